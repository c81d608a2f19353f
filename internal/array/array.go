// Package array is Matrix without its type parameter. It checks arguments,
// settles broadcasting, overlap and empty shapes, and lowers every operation to
// the Device interface. A failure travels in the Array or Expr returned.
package array

import (
	"math"
	"reflect"
	"sync/atomic"

	"github.com/orthant-go/orthant/buffer"
	"github.com/orthant-go/orthant/device"
)

// Array is a typed view of a buffer, or an error.
type Array struct {
	buf    *buffer.Buffer
	layout device.Layout
	// scope receives the results of operations on this array.
	scope    atomic.Pointer[buffer.Scope]
	err      error
	dtype    device.DType
	owner    bool
	readOnly bool
}

// withBuffer lets an array and its buffer share one allocation.
type withBuffer struct {
	Array
	storage buffer.Buffer
}

func newOwner(dtype device.DType, layout device.Layout) *Array {
	w := &withBuffer{layout: layout, dtype: dtype, owner: true}
	w.buf = &w.storage
	return &w.Array
}

// withLayout adds the room for a shape and its strides. No other layout may
// share them, or it would keep the memory from being found dropped.
type withLayout[Room [4]int | [8]int] struct {
	withBuffer
	room Room
}

// newPacked takes one allocation up to rank 4. shape has been checked.
func newPacked(dtype device.DType, shape []int) *Array {
	var w *withBuffer
	var room []int
	switch {
	case len(shape) <= 2:
		all := new(withLayout[[4]int])
		w, room = &all.withBuffer, all.room[:]
	case len(shape) <= 4:
		all := new(withLayout[[8]int])
		w, room = &all.withBuffer, all.room[:]
	default:
		w, room = new(withBuffer), make([]int, 2*len(shape))
	}
	w.buf, w.dtype, w.owner = &w.storage, dtype, true
	w.layout.Pack(room, shape)
	return &w.Array
}

// IsNil also sees a nil pointer inside an interface.
func IsNil[T any](x T) bool {
	v := reflect.ValueOf(x)
	return !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil()
}

// CheckDevice refuses a nil device.
func CheckDevice(dev device.Device) error {
	if IsNil(dev) {
		return device.Errorf(device.ErrArgument, "the device is nil")
	}
	return nil
}

// New returns a packed array with unspecified contents.
func New(dev device.Device, dtype device.DType, shape []int) *Array {
	if err := CheckDevice(dev); err != nil {
		return Fail(err)
	}
	if err := device.CheckShape(shape); err != nil {
		return Fail(err)
	}
	if dtype == device.Float64 && !dev.Info().Float64 {
		return Fail(device.Errorf(device.ErrDType, "%s has no float64", dev.Info().ID))
	}
	return allocate(dev, dtype, shape)
}

func allocate(dev device.Device, dtype device.DType, shape []int) *Array {
	a := newPacked(dtype, shape)
	count := a.Count()
	if count > math.MaxInt/8 {
		return Fail(device.Errorf(device.ErrOutOfMemory, "%d elements of %v", count, dtype))
	}
	if err := a.buf.Alloc(dev, count*dtype.Size()); err != nil {
		return Fail(err, Of(a))
	}
	return a
}

// NewResult is New on a's device and in a's scope.
func (a *Array) NewResult(dtype device.DType, shape []int) *Array {
	if err := a.Err(); err != nil {
		return Fail(err)
	}
	if err := device.CheckShape(shape); err != nil {
		return Fail(err, Of(a))
	}
	return a.adopt(allocate(a.Device(), dtype, shape))
}

// adopt puts a new result in a's scope.
func (a *Array) adopt(result *Array) *Array {
	if s := a.scope.Load(); result.err != nil {
		s.Record(result.err)
	} else if s != nil {
		if err := s.Add(result.buf); err != nil {
			return result.orFail(err, Of(a))
		}
		result.scope.Store(s)
	}
	return result
}

// Filled is NewResult with x, converted, stored in it.
func (a *Array) Filled(shape []int, x Expr) *Array {
	dtype := Of(a).DType()
	return a.NewResult(dtype, shape).fill(x.Cast(dtype))
}

// orFail returns the new array a, unless filling it failed with err.
func (a *Array) orFail(err error, operands ...Expr) *Array {
	if err == nil {
		return a
	}
	a.Free()
	return Fail(err, operands...)
}

// Err reports why a cannot be used.
func (a *Array) Err() error {
	switch {
	case a != nil && a.err != nil:
		return a.err
	case a == nil || a.buf == nil:
		return Describe(device.Errorf(device.ErrArgument, "the matrix is nil or was never made"))
	}
	if err := a.buf.Err(); err != nil {
		return Describe(err, Of(a))
	}
	return nil
}

// Device is where a lives, or nil if a failed.
func (a *Array) Device() device.Device {
	if a == nil || a.buf == nil {
		return nil
	}
	return a.buf.Device()
}

// Shape is shared, and must not be changed.
func (a *Array) Shape() []int {
	if a == nil {
		return nil
	}
	return a.layout.Shape
}

// Rank is the number of axes.
func (a *Array) Rank() int { return len(a.Shape()) }

// Count is the number of elements.
func (a *Array) Count() int { return device.Count(a.Shape()) }

// axis checks a and resolves one of its axis numbers.
func (a *Array) axis(axis int) (int, error) {
	if err := a.Err(); err != nil {
		return 0, err
	}
	return device.Axis(axis, a.Rank())
}

// Free releases the memory, if a allocated it.
func (a *Array) Free() {
	if a != nil && a.owner {
		a.buf.Free()
	}
}

// Scope receives the results of operations on a. It may be nil.
func (a *Array) Scope() *buffer.Scope {
	if a == nil {
		return nil
	}
	return a.scope.Load()
}

// In returns a view whose results belong to s.
func (a *Array) In(s *buffer.Scope) *Array {
	v := a.alias()
	v.scope.Store(s)
	return v
}

// Keep takes a out of its scope.
func (a *Array) Keep() *Array {
	if err := a.Err(); err != nil {
		return Fail(err)
	}
	if s := a.scope.Swap(nil); s != nil {
		s.Remove(a.buf)
	}
	return a
}

// Own hands a to s. A view hands over its memory only if that is its scope's to give.
func (a *Array) Own(s *buffer.Scope) *Array {
	if s == nil || a.Err() != nil {
		return a.Keep()
	}
	if a.owner || a.scope.Load().Owns(a.buf) {
		if err := s.Add(a.buf); err != nil {
			return Fail(err, Of(a))
		}
	}
	a.scope.Store(s)
	return a
}
