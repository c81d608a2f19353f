package array

import (
	"cmp"
	"errors"

	"github.com/orthant-go/orthant/device"
)

// indexed resolves an axis of a. It checks indices only if no device will get to see them.
func (a *Array) indexed(axis int, indices *Array) (int, error) {
	axis, err := a.axis(axis)
	if err = cmp.Or(err, usable(a, indices)); err != nil || indices.Count() == 0 || a.Count() > 0 {
		return axis, err
	}
	return axis, a.checkIndices(axis, indices)
}

func (a *Array) checkIndices(axis int, indices *Array) error {
	// ^i is -i-1, which is below the size just when a negative i is in range.
	reach := Of(indices).Op(device.OpMaximum, Of(indices).Op(device.OpNot))
	farthest, err := reach.Reduce(device.Max, Over{}).readBits()
	size := a.Shape()[axis]
	if err != nil || farthest < uint64(size) {
		return err
	}
	if highest, _ := Of(indices).Reduce(device.Max, Over{}).readBits(); highest != farthest {
		farthest = ^farthest
	}
	return device.Errorf(device.ErrIndex, "index %d along axis %d, which has size %d", int64(farthest), axis, size)
}

// nameIndex puts the index itself into a device's ErrIndex.
func (a *Array) nameIndex(err error, axis int, indices *Array) error {
	if errors.Is(err, device.ErrIndex) {
		return cmp.Or(a.checkIndices(axis, indices), err)
	}
	return err
}

// Take replaces an axis with the axes of indices.
func (a *Array) Take(axis int, indices *Array) *Array {
	axis, err := a.indexed(axis, indices)
	if err != nil {
		return Fail(err, Of(a), Of(indices))
	}
	shape := append(make([]int, 0, 2*device.MaxRank), a.Shape()[:axis]...)
	out := a.NewResult(a.dtype, append(append(shape, indices.Shape()...), a.Shape()[axis+1:]...))
	return a.gather(out, axis, indices, false, func(src, picks []int) {
		clear(src)
		clear(picks)
		copy(src, a.layout.Strides[:axis])
		copy(src[axis+indices.Rank():], a.layout.Strides[axis+1:])
		copy(picks[axis:], indices.layout.Strides)
	})
}

// TakeAlong picks a[..., indices[..., i, ...], ...] along an axis.
func (a *Array) TakeAlong(axis int, indices *Array) *Array {
	axis, err := a.indexed(axis, indices)
	if err != nil {
		return Fail(err, Of(a), Of(indices))
	}
	return a.takeAlong(axis, indices, false)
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

func (a *Array) takeAlong(axis int, indices *Array, trusted bool) *Array {
	shape, err := a.alongShape(axis, indices)
	if err != nil {
		return Fail(err, Of(a), Of(indices))
	}
	return a.gather(a.NewResult(a.dtype, shape), axis, indices, trusted, func(src, picks []int) {
		a.layout.StretchStrides(src)
		src[axis] = 0
		indices.layout.StretchStrides(picks)
	})
}

// gather fills the new array out. place sets the strides, over out's axes, of
// what index 0 would pick and of the indices.
func (a *Array) gather(out *Array, axis int, indices *Array, trusted bool, place func(src, picks []int)) *Array {
	if out.err != nil || out.Count() == 0 {
		return out
	}
	l := newLaunch()
	defer l.release()
	l.setShape(out.Shape())
	l.bind(out)
	l.operand(a)
	l.operand(indices)
	if l.err != nil {
		return out.orFail(l.err)
	}
	place(l.Operands[1].Strides[:l.Rank], l.Operands[2].Strides[:l.Rank])
	l.Simplify()
	l.gather.Space, l.gather.Len, l.gather.Stride = l.Space, a.Shape()[axis], a.layout.Strides[axis]
	l.gather.Trusted = trusted
	return out.orFail(a.nameIndex(a.Device().Gather(&l.gather), axis, indices), Of(a), Of(indices))
}

// Scatter is a copy of a with src put where TakeAlong would read.
func (a *Array) Scatter(axis int, indices, src *Array) *Array {
	axis, err := a.indexed(axis, indices)
	if err == nil {
		_, err = a.alongShape(axis, indices)
	}
	if err = cmp.Or(err, usable(a, src)); err != nil {
		return Fail(err, Of(a), Of(indices), Of(src))
	}
	shape := withSize(a.Shape(), axis, indices.Shape()[axis])
	return a.scatter(axis, indices.BroadcastTo(shape), src.BroadcastTo(shape), false)
}

// IndexAdd is a copy of a with slice i of src added to slice indices[i].
func (a *Array) IndexAdd(axis int, indices, src *Array) *Array {
	axis, err := a.indexed(axis, indices)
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
	positions := indices.packedAs(device.Int64)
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
		err = a.nameIndex(a.Device().Scatter(&op), axis, indices)
	}
	return out.orFail(err, Of(a), Of(indices), Of(src)).Narrow(a.dtype)
}
