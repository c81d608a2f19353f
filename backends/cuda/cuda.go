// Package cuda is the backend for NVIDIA GPUs. It loads the driver, NVRTC,
// cuBLAS and cuDNN at run time, so it needs neither cgo nor the toolkit to build.
//
// It works on the device's primary context, which it shares with any other CUDA
// code in the process.
package cuda

import (
	"cmp"
	"fmt"
	"unsafe"
	"weak"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/dl"
	"github.com/orthant-go/orthant/internal/gpu"
)

// Device is one GPU with one stream.
type Device struct {
	*gpu.Engine
	driver *driver
	config
	captures captures
	shared   allocations
}

type config struct {
	memoryLimit                  int
	tf32, autotune, withoutCUDNN bool
	withoutSplit                 bool
	stream                       *uintptr
}

// Option configures Open.
type Option func(*config)

// WithMemoryLimit makes allocations beyond a total of bytes fail with
// device.ErrOutOfMemory. The default is the GPU's memory.
func WithMemoryLimit(bytes int) Option { return func(c *config) { c.memoryLimit = bytes } }

// WithTF32 lets float32 products and convolutions round their inputs to 11 significant bits, and
// run on the tensor cores.
func WithTF32() Option { return func(c *config) { c.tf32 = true } }

// WithAutotune times the algorithms for each new convolution, and keeps the
// fastest. The choice, and so the last bits of results, can then vary between runs.
func WithAutotune() Option { return func(c *config) { c.autotune = true } }

// WithoutCUDNN runs every convolution on the shared kernels, as happens when cuDNN is not installed.
func WithoutCUDNN() Option { return func(c *config) { c.withoutCUDNN = true } }

// WithStream queues all work on the caller's CUstream, which must belong to the
// device's primary context and outlive the Device.
func WithStream(stream uintptr) Option { return func(c *config) { c.stream = &stream } }

// Open opens the GPU with the given CUDA device number.
func Open(index int, options ...Option) (*Device, error) {
	var c config
	for _, option := range options {
		if option != nil {
			option(&c)
		}
	}
	all, err := discover()
	if err != nil {
		return nil, err
	}
	if index < 0 || index >= len(all) {
		return nil, device.Errorf(device.ErrUnavailable, "there is no cuda:%d among %d CUDA devices", index, len(all))
	}
	d, err := newDriver(all[index], c.stream)
	if err != nil {
		return nil, err
	}
	d.limits.Warpgroups = d.limits.Warpgroups && !c.withoutSplit
	return newDevice(d, d, c), nil
}

// newDevice gives the engine front, which is d or a wrapper of it.
func newDevice(d *driver, front gpu.Driver, c config) *Device {
	dev := &Device{Engine: gpu.New(front, d.info, d.limits, c.memoryLimit), driver: d, config: c}
	dev.captures.open, dev.shared.byStart = make(map[*capture]struct{}), make(map[uintptr]weak.Pointer[device.Memory])
	return dev
}

// Close waits for queued work and releases the device, with all of its memory and recordings.
func (d *Device) Close() error {
	if d == nil {
		return nil
	}
	return d.captures.closeAll(d.Engine.Close)
}

// inContext runs calls into a vendor's library, unless the device is closed.
func (d *Device) inContext(work func() error) error {
	return d.Do(func() error { return d.driver.inContext(work) })
}

// List describes the GPUs. If none can be used, the error is
// device.ErrUnavailable and says what to install.
func List() ([]device.Info, error) {
	all, err := discover()
	infos := make([]device.Info, len(all))
	for i, h := range all {
		infos[i] = h.info
	}
	return infos, err
}

type hardware struct {
	id     uintptr
	info   device.Info
	limits gpu.Limits
	// architecture is the compute capability, as 90 for 9.0.
	architecture int
}

func discover() ([]hardware, error) {
	if err := loadDriver(); err != nil {
		return nil, err
	}
	var count int32
	if err := cmp.Or(loadNVRTC(), call(cu.DeviceGetCount, uintptr(unsafe.Pointer(&count)))); err != nil {
		return nil, err
	}
	all := make([]hardware, count)
	for i := range all {
		var err error
		if all[i], err = describe(i); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func describe(index int) (hardware, error) {
	var id int32
	var name [256]byte
	var memory uintptr
	err := call(cu.DeviceGet, uintptr(unsafe.Pointer(&id)), uintptr(index))
	err = cmp.Or(err,
		call(cu.DeviceGetName, uintptr(unsafe.Pointer(&name)), uintptr(len(name)-1), uintptr(id)),
		call(cu.DeviceTotalMem, uintptr(unsafe.Pointer(&memory)), uintptr(id)))
	attribute := func(which uintptr) int {
		var value int32
		err = cmp.Or(err, call(cu.DeviceGetAttribute, uintptr(unsafe.Pointer(&value)), which, uintptr(id)))
		return int(value)
	}
	h := hardware{
		id:   uintptr(id),
		info: device.Info{ID: fmt.Sprint("cuda:", index), Name: dl.GoString(&name[0]), GPU: true, Float64: true, Memory: int64(memory)},
		limits: gpu.Limits{
			GroupSize:  attribute(cuAttributeMaxThreadsPerBlock),
			LocalBytes: attribute(cuAttributeMaxSharedMemoryPerBlock),
			Units:      attribute(cuAttributeMultiprocessorCount),
			GroupsMeet: true,
		},
		architecture: 10*attribute(cuAttributeComputeCapabilityMajor) + attribute(cuAttributeComputeCapabilityMinor),
	}
	h.limits.Warpgroups = hasWarpgroups(h.architecture)
	return h, err
}
