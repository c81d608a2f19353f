package cuda

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"unsafe"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/diskcache"
	"github.com/orthant-go/orthant/internal/dl"
)

// hopper is the compute capability whose tensor cores our kernels use.
const hopper = 90

var nvrtc struct {
	Version, GetErrorString, GetNumSupportedArchs, GetSupportedArchs dl.Func
	CreateProgram, CompileProgram, DestroyProgram                    dl.Func
	GetProgramLogSize, GetProgramLog                                 dl.Func
	GetCUBINSize, GetCUBIN, GetPTXSize, GetPTX                       dl.Func
}

var loadNVRTC = sync.OnceValue(func() error {
	return dl.Load(dl.Library{
		Title: "NVRTC, CUDA's run-time compiler,", Remedy: toolkitRemedy,
		Unix: []string{"libnvrtc.so.13", "libnvrtc.so.12"}, Windows: []string{"nvrtc64_130_0.dll", "nvrtc64_120_0.dll"},
	}, "nvrtc", &nvrtc)
})

//go:uintptrescapes
func callNVRTC(f dl.Func, args ...uintptr) error {
	if status := int32(f.Call(args...)); status != 0 {
		return vendorError(f, status, statusText(nvrtc.GetErrorString, status), false)
	}
	return nil
}

// hasWarpgroups also needs NVRTC 13, as older ones refuse the static shared memory that those kernels take.
func hasWarpgroups(architecture int) bool {
	var major, minor int32
	nvrtc.Version.Call(uintptr(unsafe.Pointer(&major)), uintptr(unsafe.Pointer(&minor)))
	return architecture == hopper && major >= 13
}

// compile returns an image for cuLibraryLoadData, from the disk cache if it can.
func compile(source string, architecture int) ([]byte, error) {
	var major, minor, count int32
	nvrtc.Version.Call(uintptr(unsafe.Pointer(&major)), uintptr(unsafe.Pointer(&minor)))
	nvrtc.GetNumSupportedArchs.Call(uintptr(unsafe.Pointer(&count)))
	known := make([]int32, max(count, 1))
	nvrtc.GetSupportedArchs.Call(uintptr(unsafe.Pointer(&known[0])))

	// A GPU newer than the compiler gets PTX, which the driver finishes.
	target, size, output := fmt.Sprint("sm_", architecture), nvrtc.GetCUBINSize, nvrtc.GetCUBIN
	if newest := int(slices.Max(known)); architecture > newest {
		target, size, output = fmt.Sprint("compute_", newest), nvrtc.GetPTXSize, nvrtc.GetPTX
	} else if architecture == hopper {
		target += "a" // its own instructions too
	}
	// Without contraction, a fused expression gives the bits that its eager form does.
	options := []string{"--gpu-architecture=" + target, "--fmad=false", "--disable-warnings"}
	return diskcache.Get(fmt.Sprint("nvrtc", major, minor, options, source), func() ([]byte, error) {
		compilerStarted.Do(func() {
			defer dl.GuardSignals()()
			_, _ = runCompiler("__global__ void empty() {}", options, size, output) // the real source reports any failure
		})
		return runCompiler(source, options, size, output)
	})
}

// compilerStarted is for NVRTC's first run, which leaves Go's handlers of SIGINT and
// SIGTERM on the wrong stack, so that either signal would crash the program.
var compilerStarted sync.Once

func runCompiler(source string, options []string, sizeOf, output dl.Func) ([]byte, error) {
	var program uintptr
	if err := callNVRTC(nvrtc.CreateProgram, uintptr(unsafe.Pointer(&program)), uintptr(unsafe.Pointer(dl.CString(source))), 0, 0, 0, 0); err != nil {
		return nil, err
	}
	defer func() { nvrtc.DestroyProgram.Call(uintptr(unsafe.Pointer(&program))) }()
	fetch := func(sizeOf, contents dl.Func) ([]byte, error) {
		var size uintptr
		if err := callNVRTC(sizeOf, program, uintptr(unsafe.Pointer(&size))); err != nil {
			return nil, err
		}
		data := make([]byte, size+1)
		return data, callNVRTC(contents, program, uintptr(unsafe.Pointer(&data[0])))
	}
	pointers := make([]*byte, len(options))
	for i, option := range options {
		pointers[i] = dl.CString(option)
	}
	err := callNVRTC(nvrtc.CompileProgram, program, uintptr(len(pointers)), uintptr(unsafe.Pointer(&pointers[0])))
	if failure, ok := errors.AsType[*device.Error](err); ok {
		if log, err := fetch(nvrtc.GetProgramLogSize, nvrtc.GetProgramLog); err == nil {
			failure.Log = dl.GoString(&log[0])
		}
		return nil, failure
	}
	return fetch(sizeOf, output)
}
