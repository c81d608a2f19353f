package array

import (
	"slices"

	"github.com/orthant-go/orthant/device"
)

// View returns a's memory under the layout that change makes of a's.
func (a *Array) View(change func(device.Layout) (device.Layout, error)) *Array {
	if err := a.Err(); err != nil {
		return Fail(err)
	}
	layout, err := change(a.layout)
	if err != nil {
		return Fail(err, Of(a))
	}
	v := &Array{buf: a.buf, layout: layout, dtype: a.dtype, readOnly: a.readOnly}
	v.scope.Store(a.scope.Load())
	return v
}

// alias is a view of all of a, which is safe to Free.
func (a *Array) alias() *Array {
	return a.View(func(l device.Layout) (device.Layout, error) { return l, nil })
}

// Slice keeps [start, stop) of an axis.
func (a *Array) Slice(axis, start, stop int) *Array {
	return a.View(func(l device.Layout) (device.Layout, error) { return l.Slice(axis, start, stop) })
}

// Index fixes an axis at i and drops it.
func (a *Array) Index(axis, i int) *Array {
	return a.View(func(l device.Layout) (device.Layout, error) { return l.Index(axis, i) })
}

// Step keeps every step-th element of an axis.
func (a *Array) Step(axis, step int) *Array {
	return a.View(func(l device.Layout) (device.Layout, error) { return l.Step(axis, step) })
}

// Unsqueeze adds axes of size 1.
func (a *Array) Unsqueeze(axes ...int) *Array {
	return a.View(func(l device.Layout) (device.Layout, error) { return l.Unsqueeze(axes) })
}

// BroadcastTo stretches a to shape.
func (a *Array) BroadcastTo(shape []int) *Array {
	if slices.Equal(a.Shape(), shape) {
		return a.alias()
	}
	return a.View(func(l device.Layout) (device.Layout, error) { return l.BroadcastTo(shape) })
}

// Diagonal replaces the last two axes with the elements (i, i+offset).
func (a *Array) Diagonal(offset int) *Array {
	return a.View(func(l device.Layout) (device.Layout, error) { return l.Diagonal(offset) })
}

// Permute reorders the axes.
func (a *Array) Permute(order ...int) *Array {
	return a.View(func(l device.Layout) (device.Layout, error) { return l.Permute(order) })
}

// T swaps the last two axes, if there are two.
func (a *Array) T() *Array {
	if a.Rank() < 2 {
		return a.alias()
	}
	return a.View(func(l device.Layout) (device.Layout, error) { return l.SwapAxes(-2, -1) })
}

// moveAxis takes checked axis numbers.
func (a *Array) moveAxis(from, to int) *Array {
	if from == to || a.Err() != nil {
		return a.alias()
	}
	order, _ := device.AxesOrAll(nil, a.Rank())
	return a.Permute(slices.Insert(slices.Delete(order, from, from+1), to, from)...)
}

// Reshape is a view where the strides allow it, and a read-only copy elsewhere.
func (a *Array) Reshape(shape ...int) *Array {
	if err := a.Err(); err != nil {
		return Fail(err)
	}
	layout, isView, err := a.layout.Reshape(shape)
	if isView || err != nil {
		return a.View(func(device.Layout) (device.Layout, error) { return layout, err })
	}
	c := a.Clone()
	if c.err == nil {
		c.layout, c.readOnly = layout, true
	}
	return c
}

// Relabel gives a new, packed result another shape with the same count.
func (a *Array) Relabel(shape []int) *Array {
	if a.err != nil {
		return a
	}
	var err error
	a.layout, err = device.Packed(shape)
	return a.orFail(err)
}

// withSize returns a copy of shape with one axis resized.
func withSize(shape []int, axis, size int) []int {
	shape = slices.Clone(shape)
	shape[axis] = size
	return shape
}
