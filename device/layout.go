package device

import (
	"math"
	"math/bits"
	"slices"
)

// MaxRank is the most axes that an array can have.
const MaxRank = 16

// End stands for the size of an axis as the stop of a slice.
const End = math.MaxInt

// Layout places an array in memory: element i is at Offset + Σ i[k]*Strides[k],
// counted in elements. Layouts share their slices, so nobody writes to them.
type Layout struct {
	Offset  int
	Shape   []int
	Strides []int
}

func newLayout(offset, rank int) Layout {
	both := make([]int, 2*rank)
	return Layout{offset, both[:rank:rank], both[rank:]}
}

func (l Layout) clone() Layout {
	c := newLayout(l.Offset, l.Rank())
	copy(c.Shape, l.Shape)
	copy(c.Strides, l.Strides)
	return c
}

// CheckShape refuses negative sizes, too many axes, and counts that overflow.
func CheckShape(shape []int) error {
	if len(shape) > MaxRank {
		return Errorf(ErrShape, "%d axes, but at most %d are supported", len(shape), MaxRank)
	}
	count := uint(1)
	for _, size := range shape {
		high, low := bits.Mul(count, uint(max(size, 1)))
		if size < 0 {
			return Errorf(ErrShape, "negative size in %v", slices.Clone(shape))
		}
		if high != 0 || low > math.MaxInt {
			return Errorf(ErrShape, "the element count of %v overflows int", slices.Clone(shape))
		}
		count = low
	}
	return nil
}

// Packed returns the row-major layout of a copy of shape.
func Packed(shape []int) (Layout, error) {
	if err := CheckShape(shape); err != nil {
		return Layout{}, err
	}
	var l Layout
	l.Pack(make([]int, 2*len(shape)), shape)
	return l, nil
}

// Pack makes l the row-major layout of a checked shape, kept in room for twice its length.
func (l *Layout) Pack(room, shape []int) {
	rank := len(shape)
	l.Offset, l.Shape, l.Strides = 0, room[:rank:rank], room[rank:2*rank:2*rank]
	for axis, stride := rank-1, 1; axis >= 0; axis-- {
		room[axis], room[rank+axis] = shape[axis], stride
		stride *= max(shape[axis], 1)
	}
}

// Count is the number of elements in shape.
func Count(shape []int) int {
	count := 1
	for _, size := range shape {
		count *= size
	}
	return count
}

// Rank is the number of axes.
func (l Layout) Rank() int { return len(l.Shape) }

// IsPacked reports whether the elements are adjacent and in row-major order.
func (l Layout) IsPacked() bool {
	for axis, stride := l.Rank()-1, 1; axis >= 0; axis-- {
		if l.Shape[axis] != 1 && l.Strides[axis] != stride {
			return false
		}
		stride *= l.Shape[axis]
	}
	return true
}

// Repeats reports whether several indices name one element, as after a broadcast.
func (l Layout) Repeats() bool {
	for axis, size := range l.Shape {
		if size > 1 && l.Strides[axis] == 0 {
			return Count(l.Shape) > 0
		}
	}
	return false
}

// Span returns the lowest and highest positions of a layout that is not empty.
func (l Layout) Span() (low, high int) {
	low, high = l.Offset, l.Offset
	for axis, size := range l.Shape {
		reach := (size - 1) * l.Strides[axis]
		low += min(reach, 0)
		high += max(reach, 0)
	}
	return low, high
}

// Axis checks an axis number and counts a negative one from the end.
func Axis(axis, rank int) (int, error) {
	if axis < -rank || axis >= rank {
		return 0, Errorf(ErrShape, "no axis %d in rank %d", axis, rank)
	}
	if axis < 0 {
		axis += rank
	}
	return axis, nil
}

// Axes applies Axis to a copy of axes, and refuses repeats.
func Axes(axes []int, rank int) ([]int, error) { return appendAxes(make([]int, 0, rank), axes, rank) }

func appendAxes(checked, axes []int, rank int) ([]int, error) {
	for _, given := range axes {
		axis, err := Axis(given, rank)
		if err != nil {
			return nil, err
		}
		if slices.Contains(checked, axis) {
			return nil, Errorf(ErrShape, "axis %d is listed twice", axis)
		}
		checked = append(checked, axis)
	}
	return checked, nil
}

// AxesOrAll is Axes, where an empty list means every axis.
func AxesOrAll(axes []int, rank int) ([]int, error) {
	return AxesOrAllIn(make([]int, 0, rank), axes, rank)
}

// AxesOrAllIn is AxesOrAll in room's memory.
func AxesOrAllIn(room, axes []int, rank int) ([]int, error) {
	checked, err := appendAxes(room[:0], axes, rank)
	if len(axes) == 0 {
		for axis := range rank {
			checked = append(checked, axis)
		}
	}
	return checked, err
}

// Broadcast returns the shape that a and b stretch to under NumPy's rules.
// The result may be a or b itself.
func Broadcast(a, b []int) ([]int, error) {
	if StretchesTo(b, a) {
		return a, nil
	}
	if StretchesTo(a, b) {
		return b, nil
	}
	long, short := a, b
	if len(b) > len(a) {
		long, short = b, a
	}
	shape := slices.Clone(long)
	tail := shape[len(long)-len(short):]
	for i, size := range short {
		if tail[i] == 1 {
			tail[i] = size
		} else if size != 1 && size != tail[i] {
			return nil, Errorf(ErrShape, "%v and %v do not broadcast together", a, b)
		}
	}
	return shape, CheckShape(shape)
}

// StretchesTo reports whether shape can be broadcast to target.
func StretchesTo(shape, target []int) bool {
	added := len(target) - len(shape)
	if added < 0 {
		return false
	}
	for i, size := range shape {
		if size != 1 && size != target[added+i] {
			return false
		}
	}
	return true
}
