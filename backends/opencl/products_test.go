//go:build opencl

package opencl

import (
	"testing"

	"github.com/orthant-go/orthant/device/devicetest"
	"github.com/orthant-go/orthant/internal/gpu"
)

// TestProductsAsOnAGPU runs the kernels that a CPU's OpenCL would otherwise never be given.
func TestProductsAsOnAGPU(t *testing.T) {
	all, err := discover()
	if err != nil {
		t.Fatal(err)
	}
	h := all[0]
	h.limits.Lanes = 0
	d, err := newDriver(h)
	if err != nil {
		t.Fatal(err)
	}
	dev := gpu.New(d, h.info, h.limits, 0)
	t.Cleanup(func() {
		if err := dev.Close(); err != nil {
			t.Error(err)
		}
	})
	devicetest.Products(t, dev)
}
