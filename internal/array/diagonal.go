package array

import (
	"cmp"
	"math"

	"github.com/orthant-go/orthant/device"
)

// Triangle zeroes the last two axes wherever keep(column - row, diagonal) is false.
func (a *Array) Triangle(keep device.Op, diagonal int) *Array {
	if err := a.Err(); err != nil {
		return Fail(err)
	}
	if a.Rank() < 2 {
		return Fail(device.Errorf(device.ErrShape, "a triangle needs rank 2 or more"), Of(a))
	}
	out, rows, cols := a.NewResult(a.dtype, a.Shape()), a.Shape()[a.Rank()-2], a.Shape()[a.Rank()-1]
	diagonal = min(max(diagonal, -rows-1), cols+1)
	cut := func(dst, src *Array, diagonal int) error {
		distance := Counter(a.Device(), device.Layout{Shape: src.Shape()[a.Rank()-2:], Strides: []int{-1, 1}})
		return dst.Assign(Of(src).Where(distance.Op(keep, Int(diagonal)), Number(a.dtype, 0)))
	}
	if out.err != nil || a.Count() < oblongCount || Of(a).LaunchBound() || max(rows, cols) < 2*min(rows, cols) {
		return out.orFail(cut(out, a, diagonal))
	}
	// The diagonal crosses only a square of an oblong. On either side, all is kept or all is zero.
	axis, size, first, keepsStart := -1, cols, diagonal, keep == device.OpLessEqual
	if rows > cols {
		axis, size, first, keepsStart = -2, rows, -diagonal, !keepsStart
	}
	start, stop := min(max(first, 0), size), min(max(first+min(rows, cols), 0), size)
	side := func(from, to int, keeps bool) error {
		if keeps {
			return out.Slice(axis, from, to).Assign(Of(a.Slice(axis, from, to)))
		}
		return out.Slice(axis, from, to).Assign(Number(a.dtype, 0))
	}
	if diagonal -= start; rows > cols {
		diagonal += 2 * start
	}
	return out.orFail(cmp.Or(side(0, start, keepsStart), cut(out.Slice(axis, start, stop), a.Slice(axis, start, stop), diagonal), side(stop, size, !keepsStart)))
}

// oblongCount is the size from which Triangle's extra calls pay.
const oblongCount = 1 << 14

// Diag makes a matrix with the vector a on a diagonal, or copies a diagonal of the matrix a.
func (a *Array) Diag(offset int) *Array {
	if a.Rank() != 1 {
		return a.Diagonal(offset).Clone()
	}
	distance := max(offset, -max(offset, -math.MaxInt))
	size := a.Count() + min(distance, math.MaxInt-a.Count())
	out := a.NewResult(a.dtype, []int{size, size}).fill(Number(a.dtype, 0))
	return out.orFail(out.Diagonal(offset).Assign(Of(a)))
}
