package array

import (
	"unsafe"

	"github.com/orthant-go/orthant/buffer"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/number"
)

func dataLayout(dtype device.DType, data []byte, shape []int) (device.Layout, error) {
	count := len(data) / dtype.Size()
	if len(shape) == 0 {
		shape = []int{count}
	}
	layout, err := device.Packed(shape)
	if err == nil && device.Count(shape) != count {
		err = device.Errorf(device.ErrShape, "%d values for shape %v, which holds %d", count, layout.Shape, device.Count(shape))
	}
	return layout, err
}

// FromBytes copies row-major data to dev. With no shape it is a vector.
func FromBytes(dev device.Device, dtype device.DType, data []byte, shape []int) *Array {
	layout, err := dataLayout(dtype, data, shape)
	if err != nil {
		return Fail(err)
	}
	a := New(dev, dtype, layout.Shape)
	return a.orFail(a.Write(data))
}

// Wrap is FromBytes without the copy.
func Wrap(dev device.Device, dtype device.DType, data []byte, shape []int) *Array {
	if err := CheckDevice(dev); err != nil {
		return Fail(err)
	}
	if info := dev.Info(); !info.SharesHostMemory {
		return Fail(device.Errorf(device.ErrDeviceMismatch, "%s cannot share Go memory; use FromSlice", info.ID))
	}
	layout, err := dataLayout(dtype, data, shape)
	if err != nil {
		return Fail(err)
	}
	a := newOwner(dtype, layout)
	a.buf.Borrow(dev, &device.Memory{Host: unsafe.Pointer(unsafe.SliceData(data)), Size: len(data)})
	return a
}

// CheckFitsHost reports whether a's elements can be held in one Go slice.
func (a *Array) CheckFitsHost() error {
	if err := a.Err(); err != nil {
		return err
	}
	if a.Count() > buffer.HostLimit()/a.dtype.Size() {
		return Describe(device.Errorf(device.ErrOutOfMemory, "%d elements exceed the host's %d bytes", a.Count(), buffer.HostLimit()), Of(a))
	}
	return nil
}

func (a *Array) checkLength(data []byte) error {
	if err := a.Err(); err != nil {
		return err
	}
	if count := len(data) / a.dtype.Size(); count != a.Count() {
		return Describe(device.Errorf(device.ErrShape, "the slice has %d elements and the matrix %d", count, a.Count()), Of(a))
	}
	return nil
}

// Read copies the elements to dst in row-major order.
func (a *Array) Read(dst []byte) error {
	if err := a.checkLength(dst); err != nil || len(dst) == 0 {
		return err
	}
	if !a.layout.IsPacked() {
		packed := a.In(nil).Clone()
		defer packed.Free()
		return packed.Read(dst)
	}
	mem, err := a.buf.Pin()
	if err == nil {
		defer a.buf.Unpin()
		err = a.Device().Read(dst, mem, a.layout.Offset*a.dtype.Size())
	}
	return Describe(err, Of(a))
}

// Write replaces the elements with row-major src.
func (a *Array) Write(src []byte) error {
	if err := a.checkLength(src); err != nil {
		return err
	}
	if err := a.checkWritable(); err != nil || len(src) == 0 {
		return err
	}
	if !a.layout.IsPacked() {
		packed := FromBytes(a.Device(), a.dtype, src, a.Shape())
		defer packed.Free()
		return a.Assign(Of(packed))
	}
	mem, err := a.buf.Pin()
	if err == nil {
		defer a.buf.Unpin()
		err = a.Device().Write(mem, a.layout.Offset*a.dtype.Size(), src)
	}
	return Describe(err, Of(a))
}

// To copies a to dev.
func (a *Array) To(dev device.Device) *Array {
	if err := a.Err(); err != nil {
		return Fail(err)
	}
	if dev == a.Device() {
		return a.Clone()
	}
	out := a.adopt(New(dev, a.dtype, a.Shape()))
	if out.err != nil || a.Count() == 0 {
		return out
	}
	return out.orFail(a.copyAcross(out))
}

// copyAcross fills a new array on another device, directly if either is on the host.
func (a *Array) copyAcross(out *Array) error {
	size := a.Count() * a.dtype.Size()
	l := newLaunch()
	defer l.release()
	dst, src := l.pin(out), l.pin(a)
	switch {
	case l.err != nil:
		return l.err
	case dst.Host != nil:
		return a.Read(dst.Bytes()[:size])
	case src.Host != nil && a.layout.IsPacked():
		return out.Write(src.Bytes()[a.layout.Offset*a.dtype.Size():][:size])
	}
	if err := a.CheckFitsHost(); err != nil {
		return err
	}
	staging := make([]byte, size)
	if err := a.Read(staging); err != nil {
		return err
	}
	return out.Write(staging)
}

// readBits reads the one element of the new array a, and frees it.
func (a *Array) readBits() (uint64, error) {
	defer a.Free()
	l := newLaunch()
	defer l.release()
	err := a.Read(unsafe.Slice((*byte)(unsafe.Pointer(&l.word)), a.dtype.Size()))
	return number.LoadBits(a.dtype.Size(), unsafe.Pointer(&l.word)), err
}
