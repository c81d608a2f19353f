package devicetest

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"unsafe"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
	"github.com/orthant-go/orthant/internal/number"
)

// value is an element: f for floats, and otherwise i, extended to 64 bits by its
// type's sign. An expected float may be missed by slack.
type value struct {
	f, slack float64
	i        int64
}

// tensor is the oracle's array, in row-major order.
type tensor struct {
	dtype  device.DType
	shape  []int
	values []value
}

// indices yields each index of shape in row-major order, in a slice that it reuses.
func indices(shape []int) iter.Seq2[int, []int] {
	return func(yield func(int, []int) bool) {
		index := make([]int, len(shape))
		for flat := range device.Count(shape) {
			if !yield(flat, index) {
				return
			}
			for axis := len(shape) - 1; axis >= 0; axis-- {
				if index[axis]++; index[axis] < shape[axis] {
					break
				}
				index[axis] = 0
			}
		}
	}
}

func tabulate(dtype device.DType, shape []int, f func(index []int) value) tensor {
	t := tensor{dtype, shape, make([]value, device.Count(shape))}
	for flat, index := range indices(shape) {
		t.values[flat] = f(index)
	}
	return t
}

// at broadcasts.
func (t tensor) at(index []int) value {
	flat := 0
	for axis, i := range index[len(index)-len(t.shape):] {
		flat = flat*t.shape[axis] + min(i, t.shape[axis]-1)
	}
	return t.values[flat]
}

func replaced(list []int, at, v int) []int {
	list = slices.Clone(list)
	list[at] = v
	return list
}

// floatFormat holds the significant bits, and the exponents of the smallest
// normal number and of overflow.
var floatFormat = map[device.DType][3]int{
	device.Float16: {11, -14, 16}, device.BFloat16: {8, -126, 128}, device.Float32: {24, -126, 128}, device.Float64: {53, -1022, 1024},
}

// ulp is the spacing of a float type at f.
func ulp(dtype device.DType, f float64) float64 {
	format := floatFormat[dtype]
	return math.Ldexp(1, min(max(math.Ilogb(f), format[1]), format[2])+1-format[0])
}

func epsilon(dtype device.DType) float64 { return ulp(dtype, 1) }

// rounded is the nearest value of dtype.
func (v value) rounded(dtype device.DType) value {
	switch unused := 64 - 8*dtype.Size(); {
	case dtype == device.Float64:
	case dtype.Is(device.Floating):
		if spacing := ulp(dtype, v.f); !math.IsNaN(v.f) {
			v.f = math.RoundToEven(v.f/spacing) * spacing
		}
		if math.Abs(v.f) >= math.Ldexp(1, floatFormat[dtype][2]) {
			v.f *= math.Inf(1)
		}
	case dtype.Is(device.Signed):
		v.i = v.i << unused >> unused
	default:
		v.i = int64(uint64(v.i) << unused >> unused)
	}
	return v
}

func whole(n int) value { return value{f: float64(n), i: int64(n)} }

func truth(b bool) value {
	if b {
		return whole(1)
	}
	return whole(0)
}

func encode(dtype device.DType, values []value) []byte {
	data := make([]byte, len(values)*dtype.Size())
	for i, v := range values {
		if p := unsafe.Pointer(&data[i*dtype.Size()]); dtype.Is(device.Floating) {
			number.Store(dtype, p, v.f)
		} else {
			number.StoreBits(dtype.Size(), p, uint64(v.i))
		}
	}
	return data
}

func (s *suite) upload(t tensor) *array.Array {
	return array.FromBytes(s.dev, t.dtype, encode(t.dtype, t.values), []int{len(t.values)}).Reshape(t.shape...)
}

func (s *suite) download(a *array.Array) tensor {
	s.Helper()
	s.must(a.Err())
	t := tensor{array.Of(a).DType(), a.Shape(), make([]value, a.Count())}
	data := make([]byte, a.Count()*t.dtype.Size())
	s.must(a.Read(data))
	for i := range t.values {
		if p := unsafe.Pointer(&data[i*t.dtype.Size()]); t.dtype.Is(device.Floating) {
			t.values[i].f = number.Load(t.dtype, p)
		} else {
			t.values[i] = value{i: int64(number.LoadBits(t.dtype.Size(), p))}.rounded(t.dtype)
		}
	}
	return t
}

// matches allows an inexact value its slack, and then the rounding to dtype.
func (v value) matches(dtype device.DType, got value) bool {
	want := v.rounded(dtype)
	switch {
	case !dtype.Is(device.Floating):
		return got.i == want.i
	case math.IsNaN(want.f):
		return math.IsNaN(got.f)
	case v.slack == 0:
		return math.Float64bits(got.f) == math.Float64bits(want.f)
	case got.f == want.f:
		return true
	}
	return value{f: v.f - v.slack}.rounded(dtype).f <= got.f && got.f <= value{f: v.f + v.slack}.rounded(dtype).f && !math.IsInf(v.f, 0)
}

// expect checks and frees got. The context describes the case if it fails.
func (s *suite) expect(got *array.Array, want tensor, context ...fmt.Stringer) {
	s.Helper()
	defer got.Free()
	have := s.download(got)
	if have.dtype != want.dtype || !slices.Equal(have.shape, want.shape) {
		s.Fatalf("%v: got %v %v, want %v %v", context, have.dtype, have.shape, want.dtype, want.shape)
	}
	for flat, index := range indices(want.shape) {
		if v := want.values[flat]; !v.matches(want.dtype, have.values[flat]) {
			s.Errorf("%v: %v %v at %v: got %+v, want %+v", context, want.dtype, want.shape, index, have.values[flat], v)
			return
		}
	}
}

type note string

func (n note) String() string { return string(n) }

func notef(format string, args ...any) note { return note(fmt.Sprintf(format, args...)) }
