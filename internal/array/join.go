package array

import (
	"cmp"
	"slices"

	"github.com/orthant-go/orthant/device"
)

// Concat joins arrays along an existing axis.
func Concat(axis int, parts []*Array) *Array {
	if len(parts) == 0 {
		return Fail(device.Errorf(device.ErrShape, "there are no matrices to join"))
	}
	first := parts[0]
	axis, err := first.axis(axis)
	if err = cmp.Or(usable(parts...), err); err != nil {
		return Fail(err, Of(first))
	}
	total := 0
	for i, part := range parts {
		if part.Rank() != first.Rank() || !slices.Equal(withSize(part.Shape(), axis, 0), withSize(first.Shape(), axis, 0)) {
			return Fail(device.Errorf(device.ErrShape, "matrix %d differs from the first off axis %d", i, axis), Of(first), Of(part))
		}
		if total += part.Shape()[axis]; total < 0 {
			return Fail(device.Errorf(device.ErrShape, "the joined size overflows int"), Of(first))
		}
	}
	out := first.NewResult(first.dtype, withSize(first.Shape(), axis, total))
	start := 0
	for _, part := range parts {
		stop := start + part.Shape()[axis]
		out = out.orFail(out.Slice(axis, start, stop).Assign(Of(part)))
		start = stop
	}
	return out
}

// Stack joins arrays of one shape along a new axis.
func Stack(axis int, parts []*Array) *Array {
	views := make([]*Array, len(parts))
	for i, part := range parts {
		views[i] = part.Unsqueeze(axis)
	}
	return Concat(axis, views)
}

// Split cuts an axis into views of the given sizes. On failure each carries the error.
func (a *Array) Split(axis int, sizes []int) []*Array {
	axis, err := a.axis(axis)
	if err == nil && !addsUpTo(sizes, a.Shape()[axis]) {
		err = device.Errorf(device.ErrShape, "sizes %v do not add up to the %d of axis %d", sizes, a.Shape()[axis], axis)
	}
	if err != nil {
		return slices.Repeat([]*Array{Fail(err, Of(a))}, max(len(sizes), 1))
	}
	parts, start := make([]*Array, len(sizes)), 0
	for i, size := range sizes {
		parts[i] = a.Slice(axis, start, start+size)
		start += size
	}
	return parts
}

func addsUpTo(sizes []int, total int) bool {
	for _, size := range sizes {
		if size < 0 || size > total {
			return false
		}
		total -= size
	}
	return total == 0
}
