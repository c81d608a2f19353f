// Package opencl is the backend for OpenCL 1.2 devices. It loads the ICD loader
// at run time, so it needs neither cgo nor headers to build.
package opencl

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"sync"
	"unsafe"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/dl"
	"github.com/orthant-go/orthant/internal/gpu"
)

// Device is one OpenCL device with an in-order queue.
type Device struct{ opened *gpu.Engine }

type config struct{ memoryLimit int }

// Option configures Open.
type Option func(*config)

// WithMemoryLimit makes allocations beyond a total of bytes fail with
// device.ErrOutOfMemory. The default is the device's memory.
func WithMemoryLimit(bytes int) Option { return func(c *config) { c.memoryLimit = bytes } }

// Open opens the device at an index of List.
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
		return nil, device.Errorf(device.ErrUnavailable, "there is no opencl:%d among %d OpenCL devices", index, len(all))
	}
	d, err := newDriver(all[index])
	if err != nil {
		return nil, err
	}
	return &Device{gpu.New(d, all[index].info, all[index].limits, c.memoryLimit)}, nil
}

// List describes the devices of all platforms, GPUs first. If there are none,
// the error is device.ErrUnavailable and says what to install.
func List() ([]device.Info, error) {
	all, err := discover()
	infos := make([]device.Info, len(all))
	for i, h := range all {
		infos[i] = h.info
	}
	return infos, err
}

type hardware struct {
	id             uintptr
	info           device.Info
	limits         gpu.Limits
	maxAllocation  int
	roundsDivision bool
}

// discover runs once, since some platforms cannot start from two threads.
var discover = sync.OnceValues(func() ([]hardware, error) {
	defer dl.GuardSignals()()
	if err := loadAPI(); err != nil {
		return nil, err
	}
	// A platform that fails to answer has no devices to offer.
	var platforms, ids [64]uintptr
	var platformCount uint32
	cl.GetPlatformIDs.Call(uintptr(len(platforms)), uintptr(unsafe.Pointer(&platforms)), uintptr(unsafe.Pointer(&platformCount)))
	var gpus, others []hardware
	for _, platform := range platforms[:min(int(platformCount), len(platforms))] {
		var count uint32
		cl.GetDeviceIDs.Call(platform, clDeviceTypeAll, uintptr(len(ids)), uintptr(unsafe.Pointer(&ids)), uintptr(unsafe.Pointer(&count)))
		for _, id := range ids[:min(int(count), len(ids))] {
			if h := describe(id); h.info.GPU {
				gpus = append(gpus, h)
			} else {
				others = append(others, h)
			}
		}
	}
	all := slices.Concat(gpus, others)
	if len(all) == 0 {
		return nil, device.Errorf(device.ErrUnavailable, "OpenCL has no devices: %s", remedy)
	}
	for i := range all {
		all[i].info.ID = fmt.Sprint("opencl:", i)
	}
	return all, nil
})

// property reads as zeros if the device lacks it.
func property(id, name uintptr) []byte {
	value := make([]byte, 1024)
	cl.GetDeviceInfo.Call(id, name, uintptr(len(value)), uintptr(unsafe.Pointer(&value[0])), 0)
	return value
}

func textProperty(id, name uintptr) string {
	text, _, _ := bytes.Cut(property(id, name), []byte{0})
	return string(bytes.TrimSpace(text))
}

func describe(id uintptr) hardware {
	number := func(name uintptr) int { return int(binary.LittleEndian.Uint64(property(id, name))) }
	var lanes int
	if number(clDeviceLocalMemType) == clGlobal {
		lanes = number(clDeviceNativeVectorWidthFloat)
	}
	return hardware{
		id: id,
		info: device.Info{
			Name:    textProperty(id, clDeviceName),
			GPU:     number(clDeviceType)&clDeviceTypeGPU != 0,
			Float64: number(clDeviceDoubleFPConfig) != 0,
			Memory:  int64(number(clDeviceGlobalMemSize)),
		},
		limits: gpu.Limits{
			GroupSize:  min(number(clDeviceMaxWorkGroupSize), number(clDeviceMaxWorkItemSizes)),
			LocalBytes: number(clDeviceLocalMemSize),
			Units:      max(number(clDeviceMaxComputeUnits), 1),
			Lanes:      lanes,
		},
		maxAllocation:  number(clDeviceMaxMemAllocSize),
		roundsDivision: number(clDeviceSingleFPConfig)&clFPCorrectlyRoundedDivideSqrt != 0,
	}
}
