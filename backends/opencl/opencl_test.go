//go:build opencl

package opencl

import (
	"testing"

	"github.com/orthant-go/orthant/device/devicetest"
)

func open(t *testing.T, options ...Option) *Device {
	t.Helper()
	dev, err := Open(0, options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := dev.Close(); err != nil {
			t.Error(err)
		}
	})
	return dev
}

func TestConformance(t *testing.T) { devicetest.Run(t, open(t)) }

func TestPoolSettles(t *testing.T) {
	dev := open(t)
	devicetest.PoolSettles(t, dev, dev.Stats)
}
