package matrix_test

import (
	"errors"
	"fmt"
	"log"
	"testing"

	"github.com/orthant-go/orthant/backends/cpu"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/matrix"
)

func ExampleRecord() {
	dev := cpu.New()
	x, w := matrix.Zeros[float32](dev, 2), matrix.FromSlice(dev, []float32{1, -1, 2, -3}, 2, 2)
	var y *matrix.Matrix[float32]
	layer, err := matrix.Record(dev, func(r device.Device) error {
		y = x.On(r).MatMul(w.On(r)).ReLU().Output()
		return y.Err()
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, input := range [][]float32{{1, 2}, {-3, 0}} {
		if err := errors.Join(x.Write(input), layer.Replay()); err != nil {
			log.Fatal(err)
		}
		fmt.Println(y.Read())
	}
	// Output:
	// [5 0] <nil>
	// [0 3] <nil>
}

func TestRecordingRefusesOverlappingWraps(t *testing.T) {
	dev, data := cpu.New(), []int32{1, 2, 3, 4}
	for start, want := range map[int]error{1: device.ErrNotRecordable, 2: nil} {
		_, err := matrix.Record(dev, func(r device.Device) error {
			return matrix.Wrap(dev, data[start:start+2]).On(r).Assign(matrix.Wrap(dev, data[:2]).On(r))
		})
		if !errors.Is(err, want) {
			t.Errorf("from %d: got %v, want %v", start, err, want)
		}
	}
}

func TestOnlyCUDAHasPointers(t *testing.T) {
	dev := cpu.New()
	use := func(uintptr, []int) error { return nil }
	for i, err := range []error{matrix.WrapPointer[int8](dev, 256, 1).Err(), matrix.Ones[int8](dev, 1).UsePointer(use)} {
		if !errors.Is(err, device.ErrDeviceMismatch) {
			t.Errorf("call %d: got %v", i, err)
		}
	}
}
