package cuda

import (
	"fmt"
	"unsafe"

	"github.com/orthant-go/orthant/internal/gpu"
)

// Versions are those of NVIDIA's software, as "major.minor" or
// "major.minor.patch". A library that cannot be loaded has none.
type Versions struct{ Driver, NVRTC, CUBLAS, CUDNN string }

// Versions loads the libraries to ask them. Driver is the newest CUDA that the driver supports.
func (d *Device) Versions() Versions {
	if d.engine() == gpu.Missing {
		return Versions{}
	}
	var driver, major, minor, blasVersion int32
	cu.DriverGetVersion.Call(uintptr(unsafe.Pointer(&driver)))
	nvrtc.Version.Call(uintptr(unsafe.Pointer(&major)), uintptr(unsafe.Pointer(&minor)))
	v := Versions{Driver: fmt.Sprintf("%d.%d", driver/1000, driver%1000/10), NVRTC: fmt.Sprintf("%d.%d", major, minor)}
	threeParts := func(n int) string { return fmt.Sprintf("%d.%d.%d", n/10000, n%10000/100, n%100) }
	if d.withBLAS(func(b *blas) error {
		return callCUBLAS(cublas.GetVersion, b.handle, uintptr(unsafe.Pointer(&blasVersion)))
	}) == nil {
		v.CUBLAS = threeParts(int(blasVersion))
	}
	if loadCUDNN() == nil {
		v.CUDNN = threeParts(int(cudnn.GetVersion.Call()))
	}
	return v
}
