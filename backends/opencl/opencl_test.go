//go:build opencl

package opencl

import (
	"errors"
	"fmt"
	"testing"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/device/devicetest"
	"github.com/orthant-go/orthant/internal/gpu"
	"github.com/orthant-go/orthant/matrix"
)

func open(t *testing.T) *Device {
	t.Helper()
	dev, err := Open(0)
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

func TestPoolSettles(t *testing.T) { devicetest.PoolSettles(t, open(t)) }

func TestRecordingsComeBack(t *testing.T) { devicetest.RecordingsComeBack(t, open(t)) }

func TestStress(t *testing.T) { devicetest.Stress(t, open(t)) }

// TestSample is for checkers such as Oclgrind, which are too slow for the whole suite.
func TestSample(t *testing.T) { devicetest.Sample(t, open(t)) }

// TestModestDevices claims less than the device has, and checks that no launch takes more.
func TestModestDevices(t *testing.T) {
	all, err := discover()
	if err != nil {
		t.Fatal(err)
	}
	for _, groupSize := range []int{1, 32} {
		h := all[0]
		h.info.Float64, h.limits, h.maxAllocation = false, gpu.Limits{GroupSize: groupSize, LocalBytes: 4 << 10, Units: 2}, 1<<20
		d, err := newDriver(h)
		if err != nil {
			t.Fatal(err)
		}
		dev := gpu.New(strictDriver{d}, h.info, h.limits, 0)
		t.Run(fmt.Sprint(groupSize), func(t *testing.T) { devicetest.Sample(t, dev) })
		if err := matrix.Zeros[uint8](dev, 1<<20+1).Err(); !errors.Is(err, device.ErrOutOfMemory) {
			t.Errorf("past the largest allocation: got %v", err)
		}
		if err := errors.Join(matrix.Zeros[uint8](dev, 1<<20).Err(), dev.Close()); err != nil {
			t.Error(err)
		}
	}
}

type strictDriver struct{ *driver }

func (d strictDriver) Launch(kernel uintptr, groups, groupSize int, params []int64, buffers []uintptr) error {
	if groupSize > d.limits.GroupSize {
		return fmt.Errorf("a work-group of %d", groupSize)
	}
	return d.driver.Launch(kernel, groups, groupSize, params, buffers)
}
