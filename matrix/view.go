package matrix

import "github.com/orthant-go/orthant/device"

// End is the stop of a [Matrix.Slice] that runs to the end of its axis.
const End = device.End

func (x *Matrix[T]) view(change func(device.Layout) (device.Layout, error)) *Matrix[T] {
	return of[T](x.array().View(change))
}

// Reshape regroups the elements; one size may be -1. The result is a view where
// the strides allow it. Elsewhere it is a read-only copy, so that a write
// through it is [device.ErrReadOnly] and is never silently lost.
func (x *Matrix[T]) Reshape(shape ...int) *Matrix[T] { return of[T](x.array().Reshape(shape...)) }

// Permute returns the view whose axis i is axis order[i] of x.
func (x *Matrix[T]) Permute(order ...int) *Matrix[T] { return of[T](x.array().Permute(order...)) }

// T returns the view with the last two axes swapped. Below rank 2 it changes nothing.
func (x *Matrix[T]) T() *Matrix[T] { return of[T](x.array().T()) }

// Slice returns the view of [start, stop) along an axis. A bound outside the
// axis is [device.ErrIndex].
func (x *Matrix[T]) Slice(axis, start, stop int) *Matrix[T] {
	return of[T](x.array().Slice(axis, start, stop))
}

// Step returns the view of every step-th element along an axis. A negative step
// starts from the last.
func (x *Matrix[T]) Step(axis, step int) *Matrix[T] { return of[T](x.array().Step(axis, step)) }

// Index returns the view at position i of an axis, without that axis.
func (x *Matrix[T]) Index(axis, i int) *Matrix[T] { return of[T](x.array().Index(axis, i)) }

// Flip returns the view with the given axes, or all of them, reversed.
func (x *Matrix[T]) Flip(axes ...int) *Matrix[T] {
	return x.view(func(l device.Layout) (device.Layout, error) { return l.Flip(axes) })
}

// BroadcastTo returns the view of x repeated to fill shape. It cannot be written to.
func (x *Matrix[T]) BroadcastTo(shape ...int) *Matrix[T] { return of[T](x.array().BroadcastTo(shape)) }

// Squeeze returns the view without the given axes of size 1, or without all of them.
func (x *Matrix[T]) Squeeze(axes ...int) *Matrix[T] {
	return x.view(func(l device.Layout) (device.Layout, error) { return l.Squeeze(axes) })
}

// Unsqueeze returns the view with axes of size 1 at the given positions of the result.
func (x *Matrix[T]) Unsqueeze(axes ...int) *Matrix[T] { return of[T](x.array().Unsqueeze(axes...)) }

// Diagonal returns the view of the elements (i, i+offset) of the last two axes.
func (x *Matrix[T]) Diagonal(offset int) *Matrix[T] { return of[T](x.array().Diagonal(offset)) }

// Split cuts an axis into views whose sizes add up to its own. If they do not,
// each carries the error.
func (x *Matrix[T]) Split(axis int, sizes ...int) []*Matrix[T] {
	parts := x.array().Split(axis, sizes)
	views := make([]*Matrix[T], len(parts))
	for i, part := range parts {
		views[i] = of[T](part)
	}
	return views
}
