package cuda

import (
	"errors"
	"runtime"
	"sync"
	"unsafe"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/dl"
	"github.com/orthant-go/orthant/internal/gpu"
	"github.com/orthant-go/orthant/kernels"
)

// driver implements gpu.Driver.
type driver struct {
	hardware
	context, stream uintptr
	ownsStream      bool
	// pointers, config and launch are Launch's arguments, kept here to spare allocations.
	pointers  []unsafe.Pointer
	config    launchConfig
	launch    [4]uintptr
	blas      blas
	convolver convolver
	staging   staging
	mailbox   *gpu.Mailbox

	mu        sync.Mutex
	libraries map[uintptr]loadedLibrary
}

func newDriver(h hardware, stream *uintptr) (*driver, error) {
	d := &driver{hardware: h, ownsStream: stream == nil, libraries: make(map[uintptr]loadedLibrary)}
	if err := call(cu.DevicePrimaryCtxRetain, uintptr(unsafe.Pointer(&d.context)), d.id); err != nil {
		return nil, err
	}
	if stream != nil {
		d.stream = *stream
	} else if err := d.call(cu.StreamCreate, uintptr(unsafe.Pointer(&d.stream)), cuStreamNonBlocking); err != nil {
		cu.DevicePrimaryCtxRelease.Call(d.id)
		return nil, err
	}
	d.config = launchConfig{grid: [3]uint32{1, 1, 1}, block: [3]uint32{1, 1, 1}, stream: d.stream}
	if d.architecture >= 90 {
		// See AWAIT_EARLIER_KERNELS in kernels/cuda.cl.
		d.config.attributes, d.config.count = &launchAttribute{id: cuLaunchAttributeProgrammaticStreamSerialization, value: [16]int32{1}}, 1
	}
	return d, nil
}

// Mailbox implements gpu.Poster. Pinned memory has the same address on the GPU. Without any, reads only take longer.
func (d *driver) Mailbox() *gpu.Mailbox {
	if d.mailbox == nil && d.call(cu.MemHostAlloc, uintptr(unsafe.Pointer(&d.mailbox)), unsafe.Sizeof(*d.mailbox), 0) == nil {
		clear(d.mailbox[:])
	}
	return d.mailbox
}

// inContext runs work on a thread where the context is current. Goroutines move
// between threads, so that cannot be set up once.
func (d *driver) inContext(work func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := call(cu.CtxSetCurrent, d.context); err != nil {
		return err
	}
	return work()
}

//go:uintptrescapes
func (d *driver) call(f dl.Func, args ...uintptr) error {
	return d.inContext(func() error { return call(f, args...) })
}

func (d *driver) Reserve(size int) (device.Memory, error) {
	var address uintptr
	err := d.call(cu.MemAlloc, uintptr(unsafe.Pointer(&address)), uintptr(max(size, 1)))
	return device.Memory{Handle: address, Size: size}, err
}

// Release waits first, since queued work may still use the block. A failure here
// means a dead context, which the next call reports.
func (d *driver) Release(m device.Memory) {
	_ = d.Sync()
	_ = d.call(cu.MemFree, m.Handle)
}

func (d *driver) Compile(spec *kernels.Spec) (uintptr, error) {
	image, err := compile(spec.Source(kernels.CUDA), d.architecture)
	if err != nil {
		return 0, err
	}
	var library, kernel uintptr
	if err := d.call(cu.LibraryLoadData, uintptr(unsafe.Pointer(&library)), uintptr(unsafe.Pointer(&image[0])), 0, 0, 0, 0, 0, 0); err != nil {
		return 0, err
	}
	if err := d.call(cu.LibraryGetKernel, uintptr(unsafe.Pointer(&kernel)), library, uintptr(unsafe.Pointer(dl.CString(string(spec.Kernel))))); err != nil {
		return 0, errors.Join(err, d.call(cu.LibraryUnload, library))
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.libraries[kernel] = loadedLibrary{library, image}
	return kernel, nil
}

// loadedLibrary keeps its image, which the driver may read as late as the first launch.
type loadedLibrary struct {
	handle uintptr
	image  []byte
}

func (d *driver) Unload(kernel uintptr) {
	d.mu.Lock()
	defer d.mu.Unlock()
	_ = d.call(cu.LibraryUnload, d.libraries[kernel].handle) // as in Release
	delete(d.libraries, kernel)
}

func (d *driver) Launch(kernel uintptr, groups, groupSize int, params []int64, buffers []uintptr) error {
	d.pointers = append(d.pointers[:0], unsafe.Pointer(&params[0]))
	for i := range buffers {
		d.pointers = append(d.pointers, unsafe.Pointer(&buffers[i]))
	}
	d.config.grid[0], d.config.block[0] = uint32(groups), uint32(groupSize)
	d.launch = [...]uintptr{uintptr(unsafe.Pointer(&d.config)), kernel, uintptr(unsafe.Pointer(&d.pointers[0])), 0}
	if !d.ownsStream {
		return d.call(cu.LaunchKernelEx, d.launch[:]...)
	}
	// A library's kernel takes its context from the stream, unless that is a default one.
	return call(cu.LaunchKernelEx, d.launch[:]...)
}

func (d *driver) Sync() error { return d.call(cu.StreamSynchronize, d.stream) }

func (d *driver) Close() error {
	quiet.Lock()
	defer quiet.Unlock()
	err := errors.Join(d.inContext(d.blas.close), d.inContext(d.convolver.close), d.inContext(d.staging.close))
	if d.mailbox != nil {
		err = errors.Join(err, d.call(cu.MemFreeHost, uintptr(unsafe.Pointer(d.mailbox))))
	}
	if d.ownsStream {
		err = errors.Join(err, d.call(cu.StreamDestroy, d.stream))
	}
	return errors.Join(err, call(cu.DevicePrimaryCtxRelease, d.id))
}
