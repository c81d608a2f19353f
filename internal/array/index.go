package array

import (
	"cmp"
	"slices"

	"github.com/orthant-go/orthant/device"
)

// checkIndices resolves an axis of a and waits to learn that indices lie within it.
func (a *Array) checkIndices(axis int, indices *Array) (int, error) {
	axis, err := a.axis(axis)
	if err = cmp.Or(err, usable(a, indices)); err != nil || indices.Count() == 0 {
		return axis, err
	}
	// ^i is -i-1, which is below the size just when a negative i is in range.
	reach := Of(indices).Op(device.OpMaximum, Of(indices).Op(device.OpNot))
	farthest, err := reach.Reduce(device.Max, Over{}).readInt64()
	size := a.Shape()[axis]
	if err != nil || farthest < int64(size) {
		return axis, err
	}
	if highest, _ := Of(indices).Reduce(device.Max, Over{}).readInt64(); highest != farthest {
		farthest = ^farthest
	}
	return axis, device.Errorf(device.ErrIndex, "index %d along axis %d, which has size %d", farthest, axis, size)
}

// Take replaces an axis with the axes of indices.
func (a *Array) Take(axis int, indices *Array) *Array {
	axis, err := a.checkIndices(axis, indices)
	if err != nil {
		return Fail(err, Of(a), Of(indices))
	}
	layout := a.layout
	layout.Shape = slices.Concat(layout.Shape[:axis], indices.Shape(), layout.Shape[axis+1:])
	layout.Strides = slices.Concat(layout.Strides[:axis], make([]int, indices.Rank()), layout.Strides[axis+1:])
	trailing := make([]int, a.Rank()-axis-1)
	for i := range trailing {
		trailing[i] = indices.Rank() + i
	}
	return a.gather(axis, layout, indices.Unsqueeze(trailing...))
}

// TakeAlong picks a[..., indices[..., i, ...], ...] along an axis.
func (a *Array) TakeAlong(axis int, indices *Array) *Array {
	axis, err := a.checkIndices(axis, indices)
	if err != nil {
		return Fail(err, Of(a), Of(indices))
	}
	return a.takeAlongUnchecked(axis, indices)
}

// alongShape broadcasts a and indices on every axis but one, where indices decides.
func (a *Array) alongShape(axis int, indices *Array) ([]int, error) {
	if err := indices.Err(); err != nil {
		return nil, err
	}
	if indices.Rank() != a.Rank() {
		return nil, device.Errorf(device.ErrShape, "the indices have rank %d and the matrix %d", indices.Rank(), a.Rank())
	}
	return device.Broadcast(withSize(a.Shape(), axis, 1), indices.Shape())
}

func (a *Array) takeAlongUnchecked(axis int, indices *Array) *Array {
	shape, err := a.alongShape(axis, indices)
	if err != nil {
		return Fail(err, Of(a), Of(indices))
	}
	first := device.Layout{Offset: a.layout.Offset, Shape: shape, Strides: make([]int, a.Rank())}
	a.layout.StretchStrides(first.Strides)
	first.Strides[axis] = 0
	return a.gather(axis, first, indices)
}

// gather takes the result's shape from first, the layout of what index 0 would pick.
func (a *Array) gather(axis int, first device.Layout, indices *Array) *Array {
	out := a.NewResult(a.dtype, first.Shape)
	if out.err != nil || out.Count() == 0 {
		return out
	}
	l := newLaunch()
	defer l.release()
	l.setShape(first.Shape)
	l.bind(out)
	l.bind(a.View(func(device.Layout) (device.Layout, error) { return first, nil }))
	l.bind(indices)
	if l.err != nil {
		return out.orFail(l.err)
	}
	l.Simplify()
	op := device.GatherOp{Space: l.Space, Len: a.Shape()[axis], Stride: a.layout.Strides[axis]}
	return out.orFail(a.Device().Gather(&op), Of(a), Of(indices))
}

// Scatter is a copy of a with src put where TakeAlong would read.
func (a *Array) Scatter(axis int, indices, src *Array) *Array {
	axis, err := a.checkIndices(axis, indices)
	if err == nil {
		_, err = a.alongShape(axis, indices)
	}
	if err = cmp.Or(err, usable(a, src)); err != nil {
		return Fail(err, Of(a), Of(indices), Of(src))
	}
	shape := withSize(a.Shape(), axis, indices.Shape()[axis])
	return a.scatter(axis, indices.BroadcastTo(shape).moveAxis(axis, a.Rank()-1), src.BroadcastTo(shape), false)
}

// IndexAdd is a copy of a with slice i of src added to slice indices[i].
func (a *Array) IndexAdd(axis int, indices, src *Array) *Array {
	axis, err := a.checkIndices(axis, indices)
	if err == nil && indices.Rank() != 1 {
		err = device.Errorf(device.ErrShape, "the indices have rank %d, not 1", indices.Rank())
	}
	if err = cmp.Or(err, usable(a, src), Require(Of(a), device.Numeric)); err != nil {
		return Fail(err, Of(a), Of(indices), Of(src))
	}
	return a.scatter(axis, indices, src.BroadcastTo(withSize(a.Shape(), axis, indices.Count())), true)
}

func (a *Array) scatter(axis int, indices, src *Array, add bool) *Array {
	op := device.ScatterOp{DType: a.dtype, Add: add}
	if add {
		op.DType = a.dtype.Accumulator()
	}
	op.Outer, op.Len, op.Inner = aroundAxis(a.Shape(), axis)
	// The clamp keeps writes in bounds even if a data race changed the checked indices.
	i := Of(indices)
	fromStart := Apply(device.OpWhere, i.With(device.OpLess, 0), i.Add(Int(op.Len)), i)
	positions := fromStart.Op(device.OpReLU).Op(device.OpMinimum, Int(op.Len-1)).Eval()
	defer positions.Free()
	values := src.packedAs(op.DType)
	defer values.Free()
	out := Of(a).Cast(op.DType).Eval()

	l := newLaunch()
	defer l.release()
	op.Indices, op.Src, op.Dst = l.pin(positions), l.pin(values), l.pin(out)
	err := l.err
	if err == nil && values.Count() > 0 {
		op.Count = values.Shape()[axis]
		err = a.Device().Scatter(&op)
	}
	return out.orFail(err, Of(a), Of(indices), Of(src)).Narrow(a.dtype)
}
