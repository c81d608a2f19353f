package opencl

import (
	"errors"
	"sync"
	"unsafe"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/dl"
	"github.com/orthant-go/orthant/kernels"
)

// driver implements gpu.Driver. OpenCL drivers keep their own disk caches of kernels.
type driver struct {
	hardware
	context, queue uintptr
	// mu lets one goroutine at a time use the queue. OpenCL allows more, but NVIDIA's
	// driver 580 crashes when a migration meets commands from other threads.
	mu sync.Mutex
	// sizes is Launch's global and local size, kept here to spare an allocation.
	sizes [2]uintptr
}

func newDriver(h hardware) (d *driver, err error) {
	defer dl.GuardSignals()()
	d = &driver{hardware: h}
	if d.context, err = create(cl.CreateContext, 0, 1, uintptr(unsafe.Pointer(&d.id)), 0, 0); err != nil {
		return nil, err
	}
	if d.queue, err = create(cl.CreateCommandQueue, d.context, d.id, 0); err != nil {
		cl.ReleaseContext.Call(d.context)
		return nil, err
	}
	return d, nil
}

func (d *driver) Reserve(size int) (device.Memory, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if size > d.maxAllocation {
		return device.Memory{}, device.Errorf(device.ErrOutOfMemory, "%d bytes requested, and %s allocates at most %d at once", size, d.info.ID, d.maxAllocation)
	}
	handle, err := create(cl.CreateBuffer, d.context, clMemReadWrite, uintptr(max(size, 1)), 0)
	if err != nil {
		return device.Memory{}, err
	}
	// Drivers allocate on first use. Forcing it now lets the pool deal with exhaustion.
	if err := call(cl.EnqueueMigrateMemObjects, d.queue, 1, uintptr(unsafe.Pointer(&handle)), clMigrateMemObjectContentUndefined, 0, 0, 0); err != nil {
		cl.ReleaseMemObject.Call(handle)
		return device.Memory{}, err
	}
	return device.Memory{Handle: handle, Size: size}, nil
}

func (d *driver) Release(m device.Memory) {
	d.mu.Lock()
	defer d.mu.Unlock()
	cl.ReleaseMemObject.Call(m.Handle)
}

func (d *driver) Write(dst uintptr, offset int, src []byte) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return call(cl.EnqueueWriteBuffer, d.queue, dst, clTrue, uintptr(offset), uintptr(len(src)), uintptr(unsafe.Pointer(&src[0])), 0, 0, 0)
}

func (d *driver) Read(dst []byte, src uintptr, offset int) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return call(cl.EnqueueReadBuffer, d.queue, src, clTrue, uintptr(offset), uintptr(len(dst)), uintptr(unsafe.Pointer(&dst[0])), 0, 0, 0)
}

func (d *driver) Compile(spec *kernels.Spec) (uintptr, error) {
	source := dl.CString(spec.Source(kernels.OpenCL))
	program, err := create(cl.CreateProgramWithSource, d.context, 1, uintptr(unsafe.Pointer(&source)), 0)
	if err != nil {
		return 0, err
	}
	defer cl.ReleaseProgram.Call(program) // the kernel keeps it alive
	options := "-cl-std=CL1.2 -w"
	if d.roundsDivision {
		options += " -cl-fp32-correctly-rounded-divide-sqrt"
	}
	err = call(cl.BuildProgram, program, 1, uintptr(unsafe.Pointer(&d.id)), uintptr(unsafe.Pointer(dl.CString(options))), 0, 0)
	if failure, ok := errors.AsType[*device.Error](err); ok {
		failure.Log = d.buildLog(program)
		return 0, failure
	}
	return create(cl.CreateKernel, program, uintptr(unsafe.Pointer(dl.CString(string(spec.Kernel)))))
}

func (d *driver) Unload(kernel uintptr) { cl.ReleaseKernel.Call(kernel) }

func (d *driver) buildLog(program uintptr) string {
	var size uintptr
	cl.GetProgramBuildInfo.Call(program, d.id, clProgramBuildLog, 0, 0, uintptr(unsafe.Pointer(&size)))
	log := make([]byte, size+1)
	cl.GetProgramBuildInfo.Call(program, d.id, clProgramBuildLog, size, uintptr(unsafe.Pointer(&log[0])), 0)
	return dl.GoString(&log[0])
}

func (d *driver) Launch(kernel uintptr, groups, groupSize int, params []int64, buffers []uintptr) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	err := call(cl.SetKernelArg, kernel, 0, uintptr(8*len(params)), uintptr(unsafe.Pointer(&params[0])))
	for i := 0; i < len(buffers) && err == nil; i++ {
		err = call(cl.SetKernelArg, kernel, uintptr(1+i), unsafe.Sizeof(buffers[i]), uintptr(unsafe.Pointer(&buffers[i])))
	}
	if err != nil {
		return err
	}
	d.sizes = [2]uintptr{uintptr(groups * groupSize), uintptr(groupSize)}
	return call(cl.EnqueueNDRangeKernel, d.queue, kernel, 1, 0, uintptr(unsafe.Pointer(&d.sizes[0])), uintptr(unsafe.Pointer(&d.sizes[1])), 0, 0, 0)
}

func (d *driver) Sync() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return call(cl.Finish, d.queue)
}

func (d *driver) Close() error {
	return errors.Join(call(cl.ReleaseCommandQueue, d.queue), call(cl.ReleaseContext, d.context))
}
