package array

import (
	"cmp"
	"slices"

	"github.com/orthant-go/orthant/device"
)

func addressable(dev device.Device) (device.Addressable, error) {
	if err := CheckDevice(dev); err != nil {
		return nil, err
	}
	if memory, ok := dev.(device.Addressable); ok {
		return memory, nil
	}
	return nil, device.Errorf(device.ErrDeviceMismatch, "%s has no device pointers", dev.Info().ID)
}

// WrapPointer returns a packed array over device memory that is not the library's to free.
func WrapPointer(dev device.Device, dtype device.DType, address uintptr, shape []int) *Array {
	memory, err := addressable(dev)
	layout, shapeErr := device.Packed(shape)
	if err = cmp.Or(err, shapeErr); err != nil {
		return Fail(err)
	}
	mem, offset, err := memory.MemoryAt(address)
	switch {
	case err != nil:
		return Fail(err)
	case offset%dtype.Size() != 0:
		return Fail(device.Errorf(device.ErrArgument, "%#x is not aligned for %v", address, dtype))
	case device.Count(shape) > (mem.Size-offset)/dtype.Size():
		return Fail(device.Errorf(device.ErrShape, "shape %v of %v exceeds the %d bytes allocated from %#x on", layout.Shape, dtype, mem.Size-offset, address))
	}
	layout.Offset = offset / dtype.Size()
	a := newOwner(dtype, layout)
	a.buf.Borrow(dev, mem)
	return a
}

// UsePointer keeps a's memory in place while use has the address of its first element.
func (a *Array) UsePointer(use func(address uintptr, strides []int) error) error {
	if err := a.Err(); err != nil {
		return err
	}
	if use == nil {
		return Describe(device.Errorf(device.ErrArgument, "the function is nil"), Of(a))
	}
	memory, err := addressable(a.Device())
	if err != nil {
		return Describe(err, Of(a))
	}
	mem, err := a.buf.Pin()
	if err != nil {
		return Describe(err, Of(a))
	}
	defer a.buf.Unpin()
	start, err := memory.Address(mem)
	if err != nil {
		return Describe(err, Of(a))
	}
	return use(start+uintptr(a.layout.Offset*a.dtype.Size()), slices.Clone(a.layout.Strides))
}
