package devicetest

import (
	"fmt"
	"math"
	"slices"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
)

type layoutKind string

const (
	packed     layoutKind = "packed"
	transposed layoutKind = "transposed"
	stepped    layoutKind = "stepped"
	flipped    layoutKind = "flipped"
	offset     layoutKind = "offset"
	padded     layoutKind = "padded"
	broadcast  layoutKind = "broadcast"
	// channelsLast has axis 1 innermost.
	channelsLast layoutKind = "channels-last"
)

var (
	writableKinds = []layoutKind{packed, transposed, stepped, flipped, offset, padded}
	allKinds      = append(slices.Clone(writableKinds), broadcast)
)

// guard is the number of poisoned elements round a view. It keeps vectors aligned.
const guard = 64

// layoutOf builds its strides by hand, and returns how many elements back it.
func (s *suite) layoutOf(kind layoutKind, shape []int) (l device.Layout, backing int) {
	l = device.Layout{Offset: guard, Shape: shape, Strides: make([]int, len(shape))}
	order := make([]int, len(shape))
	for i := range order {
		order[i] = len(shape) - 1 - i
	}
	if kind == transposed && len(shape) > 1 {
		other := 1 + s.rand.IntN(len(shape)-1)
		order[0], order[other] = order[other], order[0]
	}
	if kind == channelsLast {
		order = slices.Insert(slices.Delete(order, len(order)-2, len(order)-1), 0, 1)
	}
	repeated, stride := s.rand.IntN(max(len(shape), 1)), 1
	for i, axis := range order {
		extent := max(shape[axis], 1)
		switch {
		case kind == broadcast && axis == repeated:
			continue
		case kind == stepped && i < 2:
			stride *= 2 + i
		case kind == padded && i == 0:
			extent += 8
		}
		if l.Strides[axis] = stride; kind == flipped {
			l.Offset, l.Strides[axis] = l.Offset+(extent-1)*stride, -stride
		}
		stride *= extent
	}
	if kind == offset {
		l.Offset++
	}
	return l, stride + 2*guard
}

// operand is a view on the device, with the values that it holds.
type operand struct {
	tensor
	kind    layoutKind
	view    *array.Array
	layout  device.Layout
	backing *array.Array
}

func (o operand) String() string { return fmt.Sprint(o.kind, o.shape, o.layout.Strides) }

func (o operand) expr() array.Expr { return array.Of(o.view) }

func (o operand) position(index []int) int {
	position := o.layout.Offset
	for axis, i := range index {
		position += i * o.layout.Strides[axis]
	}
	return position
}

func poison(dtype device.DType, count int) []value {
	v := value{f: math.NaN(), i: 0x5555555555555555}
	if dtype == device.Bool {
		v.i = 1
	}
	return slices.Repeat([]value{v.rounded(dtype)}, count)
}

// operand places values from draw amid poison. With no draw, it is all poison.
func (s *suite) operand(dtype device.DType, kind layoutKind, shape []int, draw func() value) operand {
	o := operand{kind: kind}
	var size int
	o.layout, size = s.layoutOf(kind, shape)
	memory := poison(dtype, size)
	for _, index := range indices(shape) {
		if draw != nil {
			memory[o.position(index)] = draw().rounded(dtype)
		}
	}
	o.tensor = tabulate(dtype, shape, func(index []int) value { return memory[o.position(index)] })
	o.backing = s.upload(tensor{dtype, []int{size}, memory})
	o.view = o.backing.View(func(device.Layout) (device.Layout, error) { return o.layout, nil })
	return o
}

// expectWritten checks a destination, and that the poison round it is untouched.
func (s *suite) expectWritten(dst operand, want tensor, context ...fmt.Stringer) {
	s.Helper()
	memory := poison(dst.dtype, dst.backing.Count())
	for _, index := range indices(dst.shape) {
		memory[dst.position(index)] = want.at(index)
	}
	s.expect(dst.backing, tensor{dst.dtype, dst.backing.Shape(), memory}, append(context, dst)...)
}

// plain draws floats of moderate size and integers over their whole range.
func (s *suite) plain(dtype device.DType) func() value {
	return func() value {
		if dtype == device.Bool {
			return whole(s.rand.IntN(2))
		}
		return value{f: s.rand.NormFloat64(), i: s.rand.Int64() >> s.rand.IntN(64) * choose[int64](s, -1, 1)}
	}
}

var specialFloats = []float64{
	0, math.Copysign(0, -1), 1, -1, 2, -2, 3, 0.5, -0.5, 1.5, 2.5, -2.5, math.NaN(), math.Inf(1), math.Inf(-1),
	65504, 1e-7, 1e-40, -1e-40, math.MaxFloat32, -math.MaxFloat32, 0x1p31, -0x1p31, 0x1p32, 0x1p63, 0x1p64, 255.5, -128.5,
}

// awkward mixes in special values, the ends of ranges, and every magnitude.
func (s *suite) awkward(dtype device.DType) func() value {
	plain := s.plain(dtype)
	return func() value {
		v := plain()
		switch top := int64(1) << (8*dtype.Size() - 1); {
		case dtype == device.Bool:
		case s.rand.IntN(3) == 0:
			v = value{f: choose(s, specialFloats...), i: choose(s, 0, 1, -1, 2, -2, 7, 8, 31, 32, 63, 64, top, top-1)}
		case s.rand.IntN(2) == 0:
			v.f = math.Ldexp(v.f, s.rand.IntN(40)-20)
		}
		return v
	}
}

// between draws whole numbers in [low, high).
func (s *suite) between(low, high int) func() value {
	return func() value { return whole(low + s.rand.IntN(high-low)) }
}

// shape has about limit elements, unevenly spread over its axes.
func (s *suite) shape(rank, limit int) []int {
	shape := make([]int, rank)
	for i, axis := range s.rand.Perm(rank) {
		size := choose(s, 1, 2, 3, 8, 1+s.rand.IntN(20), 1+s.rand.IntN(150), 4*(1+s.rand.IntN(80)))
		if i == rank-1 && s.rand.IntN(2) == 0 {
			size = limit
		}
		shape[axis] = min(size, limit)
		limit = max(limit/shape[axis], 1)
	}
	return shape
}
