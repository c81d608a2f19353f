//go:build cuda

package cuda

import (
	"errors"
	"slices"
	"testing"
	"unsafe"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/matrix"
)

func TestWrapPointer(t *testing.T) {
	const count = 1 << 16
	dev := open(t)
	foreign, err := dev.driver.Reserve(4 * (count + 1))
	if err != nil {
		t.Fatal(err)
	}
	defer dev.driver.Release(foreign)
	// The two overlap, and the second is not aligned for vectors.
	first, second := matrix.WrapPointer[int32](dev, foreign.Handle, count), matrix.WrapPointer[int32](dev, foreign.Handle+4, count)
	counting := matrix.Arange[int32](dev, 0, count, 1)
	err = errors.Join(first.Assign(counting), second.Assign(first))
	first.Free()
	if same, sameErr := matrix.AllClose(second, counting, 0, 0); !same || err != nil {
		t.Errorf("the shifted copy is wrong: %v", errors.Join(err, sameErr))
	}
	for i, c := range []struct{ got, want error }{
		{matrix.WrapPointer[int32](dev, foreign.Handle+8, count).Err(), device.ErrShape},
		{matrix.WrapPointer[int32](dev, foreign.Handle+1).Err(), device.ErrArgument},
		{matrix.WrapPointer[int32](dev, 0).Err(), device.ErrArgument},
		{matrix.WrapPointer[int32](dev, uintptr(unsafe.Pointer(dev))).Err(), device.ErrArgument},
		{first.UsePointer(func(uintptr, []int) error { return nil }), device.ErrFreed},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("case %d: got %v, want %v", i, c.got, c.want)
		}
	}
}

func TestUsePointer(t *testing.T) {
	dev := open(t)
	m, row := matrix.Arange[int32](dev, 0, 6, 1).Reshape(2, 3), make([]int32, 3)
	err := m.Index(0, 1).UsePointer(func(address uintptr, strides []int) error {
		if !slices.Equal(strides, []int{1}) {
			t.Errorf("got strides %v", strides)
		}
		return errors.Join(dev.driver.call(cu.MemcpyDtoHAsync, uintptr(unsafe.Pointer(&row[0])), address, 12, dev.Stream()), dev.Sync())
	})
	if err != nil || !slices.Equal(row, []int32{3, 4, 5}) {
		t.Errorf("got %v, %v", row, err)
	}

	// A matrix wrapped round the address is known to overlap the original.
	const side = 1500
	square := matrix.Arange[int32](dev, 0, side*side, 1).Reshape(side, side)
	want := square.T().Clone()
	err = square.UsePointer(func(address uintptr, _ []int) error {
		return square.Assign(matrix.WrapPointer[int32](dev, address, side, side).T())
	})
	if same, sameErr := matrix.AllClose(square, want, 0, 0); !same || err != nil {
		t.Errorf("the transpose in place is wrong: %v", errors.Join(err, sameErr))
	}
}
