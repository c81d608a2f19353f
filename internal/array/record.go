package array

import (
	"cmp"

	"github.com/orthant-go/orthant/buffer"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/replay"
)

// recorder is the device of the arrays in a recording.
type recorder struct {
	*replay.Recorder
	// scope is never closed. It notes errors that the recorded function ignores.
	scope *buffer.Scope
}

// Record runs work on a device that records dev.
func Record(dev device.Device, work func(device.Device) error) (*replay.Recording, error) {
	if err := CheckDevice(dev); err != nil {
		return nil, Describe(err)
	}
	if work == nil {
		return nil, Describe(device.Errorf(device.ErrArgument, "the function to record is nil"))
	}
	recording, err := replay.Record(dev, func(r *replay.Recorder) error {
		scope := buffer.NewScope()
		return cmp.Or(work(&recorder{r, scope}), scope.Err())
	})
	return recording, Describe(err)
}

// On returns a view of a on dev, which is a's device or records it.
func (a *Array) On(dev device.Device) *Array {
	if err := cmp.Or(a.Err(), CheckDevice(dev)); err != nil {
		return Fail(err)
	}
	if dev == a.Device() {
		return a.alias()
	}
	r, ok := dev.(*recorder)
	if !ok || r.Real() != a.Device() {
		return Fail(device.Errorf(device.ErrDeviceMismatch, "%s is neither the matrix's device nor a recording of it", dev.Info().ID), Of(a))
	}
	standIn, err := r.Import(a.buf)
	if err != nil {
		return Fail(err, Of(a))
	}
	v := &Array{buf: new(buffer.Buffer), layout: a.layout, dtype: a.dtype, readOnly: a.readOnly}
	v.buf.Borrow(r, standIn)
	v.scope.Store(r.scope)
	return v
}

// Output returns a's elements on the device that a's own records, or else a.
func (a *Array) Output() *Array {
	r, ok := a.Device().(*recorder)
	if !ok {
		return a
	}
	standIn, err := a.buf.Pin()
	if err != nil {
		return Fail(err, Of(a))
	}
	defer a.buf.Unpin()
	out := newOwner(a.dtype, a.layout)
	owner, err := r.Export(standIn, out.buf)
	if err != nil {
		return Fail(err, Of(a))
	}
	out.buf, out.owner, out.readOnly = owner, owner == out.buf, a.readOnly
	return out
}
