//go:build cuda

package cuda

import (
	"errors"
	"testing"
	"unsafe"

	"github.com/orthant-go/orthant/device/devicetest"
	"github.com/orthant-go/orthant/matrix"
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

func TestCallersStream(t *testing.T) {
	owner := open(t).driver
	var stream uintptr
	if err := owner.call(cu.StreamCreate, uintptr(unsafe.Pointer(&stream)), cuStreamNonBlocking); err != nil {
		t.Fatal(err)
	}
	dev := open(t, WithStream(stream))
	devicetest.LargeProduct(t, dev)
	// The stream must outlive the device.
	if err := errors.Join(dev.Close(), owner.call(cu.StreamSynchronize, stream), owner.call(cu.StreamDestroy, stream)); err != nil {
		t.Error(err)
	}
}

func TestTF32OnRequest(t *testing.T) {
	dev := open(t, WithTF32())
	got, err := matrix.Full[float32](dev, 1024.25, 1024, 1024).MatMul(matrix.Eye[float32](dev, 1024)).Max().Item()
	if got != 1024 || err != nil {
		t.Errorf("got %v, %v; TF32 rounds 1024.25 to 1024", got, err)
	}
}

func TestDroppedMatricesComeBack(t *testing.T) {
	dev := open(t, WithMemoryLimit(6<<30))
	for range 500 {
		if err := matrix.Zeros[uint8](dev, 1<<30).Err(); err != nil {
			t.Fatal(err)
		}
	}
}
