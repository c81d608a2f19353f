package array

import (
	"cmp"
	"math"
	"slices"

	"github.com/orthant-go/orthant/device"
)

// PadMode says what fills the border.
type PadMode uint8

// The modes are documented in package matrix.
const (
	PadConstant PadMode = iota
	PadEdge
	PadReflect
	PadWrap
)

// Pad grows the last len(widths) axes by {before, after} elements.
func (a *Array) Pad(mode PadMode, value Expr, widths [][2]int) *Array {
	shape, err := a.paddedShape(mode, widths)
	if err != nil {
		return Fail(err, Of(a))
	}
	out := a.NewResult(a.dtype, shape)
	if out.err != nil || out.Count() == 0 {
		return out
	}
	// bands[i] is out narrowed to a's extent along the first i padded axes.
	first := a.Rank() - len(widths)
	bands := []*Array{out}
	for i, width := range widths {
		bands = append(bands, bands[i].Slice(first+i, width[0], width[0]+a.Shape()[first+i]))
	}
	// Narrow borders take as long to write as the whole rows do.
	if mode == PadConstant && len(widths) > 0 && (Of(out).LaunchBound() || shape[len(shape)-1]*a.dtype.Size() <= 128) {
		if out = out.fill(value); out.err != nil {
			return out
		}
		return out.orFail(bands[len(widths)].Assign(Of(a)))
	}
	err = bands[len(widths)].Assign(Of(a))
	for i, width := range slices.Backward(widths) {
		axis, size := first+i, a.Shape()[first+i]
		err = cmp.Or(err,
			bands[i].Slice(axis, width[0], device.End).extend(axis, size, mode, value),
			bands[i].Slice(axis, 0, width[0]+size).Step(axis, -1).extend(axis, size, mode, value))
	}
	return out.orFail(err)
}

func (a *Array) paddedShape(mode PadMode, widths [][2]int) ([]int, error) {
	if err := a.Err(); err != nil {
		return nil, err
	}
	if mode > PadWrap {
		return nil, device.Errorf(device.ErrArgument, "unknown padding mode %d", mode)
	}
	if len(widths) > a.Rank() {
		return nil, device.Errorf(device.ErrShape, "%d pairs of widths for rank %d", len(widths), a.Rank())
	}
	shape := slices.Clone(a.Shape())
	for i, width := range widths {
		axis := a.Rank() - len(widths) + i
		if min(width[0], width[1]) < 0 || width[0] > math.MaxInt-shape[axis]-width[1] {
			return nil, device.Errorf(device.ErrShape, "cannot pad axis %d by %v", axis, width)
		}
		if shape[axis] == 0 && mode != PadConstant && width != [2]int{} {
			return nil, device.Errorf(device.ErrShape, "axis %d is empty, so only a constant can pad it", axis)
		}
		shape[axis] += width[0] + width[1]
	}
	return shape, nil
}

// extend fills an axis from position size on, given what lies before it.
func (a *Array) extend(axis, size int, mode PadMode, value Expr) error {
	if err := a.Err(); err != nil {
		return err
	}
	total, filled, period := a.Shape()[axis], size, size
	switch {
	case total == size:
		return nil
	case mode == PadConstant:
		return a.Slice(axis, size, total).Assign(value)
	case mode == PadEdge || size == 1:
		return a.Slice(axis, size, total).Assign(Of(a.Slice(axis, size-1, size)))
	case mode == PadReflect:
		count := min(size-1, total-size)
		if err := a.Slice(axis, size, size+count).Assign(Of(a.Slice(axis, size-1-count, size-1).Step(axis, -1))); err != nil {
			return err
		}
		filled, period = size+count, 2*(size-1)
	}
	// What is filled repeats, so each copy can double it.
	for ; filled < total; period *= 2 {
		count := min(period, total-filled)
		if err := a.Slice(axis, filled, filled+count).Assign(Of(a.Slice(axis, filled-period, filled-period+count))); err != nil {
			return err
		}
		filled += count
	}
	return nil
}
