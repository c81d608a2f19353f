package opencl

import (
	"strings"
	"unsafe"

	"github.com/orthant-go/orthant/internal/dl"
)

// Versions are in the vendor's own words, such as "OpenCL 3.0 CUDA" and "580.95.05".
type Versions struct{ OpenCL, Driver string }

// Versions asks the driver what it supports on this device, and its own version.
func (d *Device) Versions() Versions {
	all, _ := discover()
	for _, h := range all {
		if h.info.ID == d.Info().ID {
			return Versions{h.text(clDeviceVersion), h.text(clDriverVersion)}
		}
	}
	return Versions{}
}

func (h hardware) text(property uintptr) string {
	var value [1024]byte
	cl.GetDeviceInfo.Call(h.id, property, uintptr(len(value)-1), uintptr(unsafe.Pointer(&value)), 0)
	return strings.TrimSpace(dl.GoString(&value[0]))
}
