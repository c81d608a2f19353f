package cuda

import (
	"fmt"
	"sync"
	"unsafe"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/dl"
)

// Constants of cuda.h.
const (
	cuErrorOutOfMemory         = 2
	cuStreamNonBlocking        = 1
	cuStreamCaptureModeRelaxed = 2
	cuEventDisableTiming       = 2
	cuMemoryTypeDevice         = 2

	cuPointerAttributeMemoryType     = 2
	cuPointerAttributeDeviceOrdinal  = 9
	cuPointerAttributeRangeStartAddr = 11
	cuPointerAttributeRangeSize      = 12

	cuAttributeMaxThreadsPerBlock      = 1
	cuAttributeMaxSharedMemoryPerBlock = 8
	cuAttributeMultiprocessorCount     = 16
	cuAttributeComputeCapabilityMajor  = 75
	cuAttributeComputeCapabilityMinor  = 76

	cuLaunchAttributeProgrammaticStreamSerialization = 6
)

// launchConfig is CUlaunchConfig, and launchAttribute CUlaunchAttribute.
type (
	launchConfig struct {
		grid, block [3]uint32
		_           uint32 // bytes of dynamic shared memory
		stream      uintptr
		attributes  *launchAttribute
		count       uint32
	}
	launchAttribute struct {
		id, _ int32
		value [16]int32
	}
)

var cu struct {
	Init, DriverGetVersion, GetErrorString                           dl.Func
	DeviceGetCount, DeviceGet, DeviceGetName, DeviceGetAttribute     dl.Func
	DevicePrimaryCtxRetain, CtxSetCurrent                            dl.Func
	StreamCreate, StreamSynchronize                                  dl.Func
	LibraryLoadData, LibraryGetKernel, LibraryUnload, LaunchKernelEx dl.Func
	MemHostAlloc, MemFreeHost, PointerGetAttribute                   dl.Func
	EventCreate, EventRecord, EventSynchronize                       dl.Func
	StreamEndCapture, GraphInstantiateWithFlags                      dl.Func
	GraphLaunch, GraphDestroy, GraphExecDestroy                      dl.Func

	DeviceTotalMem, DevicePrimaryCtxRelease, StreamDestroy dl.Func `suffix:"_v2"`
	MemAlloc, MemFree, MemcpyHtoDAsync, MemcpyDtoHAsync    dl.Func `suffix:"_v2"`
	EventDestroy, StreamBeginCapture                       dl.Func `suffix:"_v2"`
}

const toolkitRemedy = "install the CUDA toolkit, version 12 or 13, and put its libraries on the library path"

var loadDriver = sync.OnceValue(func() error {
	const remedy = "install NVIDIA's driver, and check that nvidia-smi shows a GPU"
	library := dl.Library{Title: "the CUDA driver", Remedy: remedy, Unix: []string{"libcuda.so.1"}, Windows: []string{"nvcuda.dll"}}
	if err := dl.Load(library, "cu", &cu); err != nil {
		return err
	}
	if status := int32(cu.Init.Call(0)); status != 0 {
		return &device.Error{Err: device.ErrUnavailable, Code: int(status), Detail: fmt.Sprintf("CUDA did not start (%s): %s", describeStatus(status), remedy)}
	}
	return nil
})

// call invokes a function of the driver API.
//
//go:uintptrescapes
func call(f dl.Func, args ...uintptr) error {
	status := int32(f.Call(args...))
	if status == 0 {
		return nil
	}
	return vendorError(f, status, describeStatus(status), status == cuErrorOutOfMemory)
}

func describeStatus(status int32) string {
	var text *byte
	cu.GetErrorString.Call(uintptr(status), uintptr(unsafe.Pointer(&text)))
	return dl.GoString(text)
}

func vendorError(f dl.Func, status int32, text string, outOfMemory bool) *device.Error {
	err := &device.Error{Err: device.ErrDriver, Code: int(status), Detail: fmt.Sprintf("%s returned %d: %s", f.Name, status, text)}
	if outOfMemory {
		err.Err = device.ErrOutOfMemory
	}
	return err
}

// statusText calls a function that returns a constant C string for a status.
func statusText(f dl.Func, status int32) string {
	address := f.Call(uintptr(status))
	return dl.GoString(*(**byte)(unsafe.Pointer(&address)))
}
