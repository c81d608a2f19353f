package opencl

import (
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/dl"
)

// Constants of CL/cl.h.
const (
	clTrue = 1

	clDeviceTypeGPU = 1 << 2
	clDeviceTypeAll = 0xFFFFFFFF

	clDeviceType                       = 0x1000
	clDeviceMaxComputeUnits            = 0x1002
	clDeviceMaxWorkGroupSize           = 0x1004
	clDeviceMaxWorkItemSizes           = 0x1005
	clDeviceMaxMemAllocSize            = 0x1010
	clDeviceSingleFPConfig             = 0x101B
	clDeviceGlobalMemSize              = 0x101F
	clDeviceLocalMemSize               = 0x1023
	clDeviceName                       = 0x102B
	clDriverVersion                    = 0x102D
	clDeviceVersion                    = 0x102F
	clDeviceDoubleFPConfig             = 0x1032
	clProgramBuildLog                  = 0x1183
	clMigrateMemObjectContentUndefined = 1 << 1
	clMemReadWrite                     = 1 << 0
	clFPCorrectlyRoundedDivideSqrt     = 1 << 7

	clMemObjectAllocationFailure = -4
	clOutOfHostMemory            = -6
)

var cl struct {
	GetPlatformIDs, GetDeviceIDs, GetDeviceInfo                            dl.Func
	CreateContext, ReleaseContext, CreateCommandQueue, ReleaseCommandQueue dl.Func
	CreateBuffer, ReleaseMemObject, EnqueueReadBuffer, EnqueueWriteBuffer  dl.Func
	EnqueueMigrateMemObjects                                               dl.Func
	CreateProgramWithSource, BuildProgram, GetProgramBuildInfo             dl.Func
	ReleaseProgram, CreateKernel, ReleaseKernel, SetKernelArg              dl.Func
	EnqueueNDRangeKernel, Finish                                           dl.Func
}

const remedy = "install your GPU vendor's OpenCL driver, or PoCL for the CPU (on Debian, apt-get install pocl-opencl-icd)"

var loadAPI = sync.OnceValue(func() error {
	return dl.Load(dl.Library{
		Title: "the OpenCL loader", Remedy: remedy,
		Unix: []string{"libOpenCL.so.1", "libOpenCL.so"}, Windows: []string{"OpenCL.dll"},
		Darwin: []string{"/System/Library/Frameworks/OpenCL.framework/OpenCL", "libOpenCL.dylib"},
	}, "cl", &cl)
})

// check turns the status that a call returned into an error.
func check(call string, status uintptr) error {
	code := int(int32(status))
	if code == 0 {
		return nil
	}
	err := &device.Error{Err: device.ErrDriver, Code: code, Detail: fmt.Sprintf("%s returned OpenCL error %d", call, code)}
	if code == clMemObjectAllocationFailure || code == clOutOfHostMemory {
		err.Err = device.ErrOutOfMemory
	}
	return err
}

// call invokes a function that returns a status.
//
//go:uintptrescapes
func call(f dl.Func, args ...uintptr) error {
	return check(f.Name, f.Call(args...))
}

// create invokes a function that returns an object, and a status through its last argument.
//
//go:uintptrescapes
func create(f dl.Func, args ...uintptr) (uintptr, error) {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	status := new(int32)
	pinner.Pin(status)
	object := f.Call(append(args, uintptr(unsafe.Pointer(status)))...)
	return object, check(f.Name, uintptr(*status))
}
