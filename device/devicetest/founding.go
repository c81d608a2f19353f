package devicetest

import (
	"math"
	"slices"
	"testing"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
	"github.com/orthant-go/orthant/matrix"
)

func literal[T matrix.Element](s *suite, values []float64, shape ...int) *matrix.Matrix[T] {
	data := make([]T, len(values))
	for i, v := range values {
		data[i] = matrix.Scalar[T](v)
	}
	return matrix.FromSlice(s.dev, data, shape...)
}

func read[T matrix.Element](s *suite, m *matrix.Matrix[T]) []float64 {
	s.Helper()
	data, err := m.Read()
	s.must(err)
	values := make([]float64, len(data))
	for i, v := range data {
		values[i] = matrix.Float64(v)
	}
	return values
}

// holds checks every element exactly, and that NaN is where NaN is wanted.
func holds[T matrix.Element](s *suite, m *matrix.Matrix[T], want ...float64) {
	s.Helper()
	same := func(a, b float64) bool { return a == b || math.IsNaN(a) && math.IsNaN(b) }
	if got := read(s, m); !slices.EqualFunc(got, want, same) {
		s.Errorf("%v: got %v, want %v", m.DType(), got[:min(len(got), 20)], want[:min(len(want), 20)])
	}
}

// allNear checks that m has the shape, and is within a relative error of want everywhere.
func allNear[T matrix.Element](s *suite, m *matrix.Matrix[T], want, relative float64, shape ...int) {
	s.Helper()
	for i, got := range read(s, m) {
		if !(math.Abs(got-want) <= relative*math.Abs(want)) {
			s.Fatalf("%v: element %d is %v, want %v", m.DType(), i, got, want)
		}
	}
	if !slices.Equal(m.Shape(), shape) {
		s.Errorf("got shape %v, want %v", m.Shape(), shape)
	}
}

// typed runs a test of T, if the device has T.
func typed[T matrix.Element](s *suite, name string, test func(*suite)) {
	if dtype := matrix.DTypeOf[T](); slices.Contains(s.types(anyClass), dtype) {
		s.run(name+"/"+dtype.String(), test)
	}
}

func testFounding(s *suite) {
	typed[int32](s, "arithmetic", foundingArithmetic[int32])
	typed[uint32](s, "arithmetic", foundingArithmetic[uint32])
	typed[float32](s, "arithmetic", foundingArithmetic[float32])
	typed[float64](s, "arithmetic", foundingArithmetic[float64])
	typed[int16](s, "product", foundingProduct[int16])
	typed[uint64](s, "product", foundingProduct[uint64])
	typed[matrix.Float16](s, "product", foundingProduct[matrix.Float16])
	typed[float32](s, "product", foundingProduct[float32])
	typed[float64](s, "product", foundingProduct[float64])
	s.run("magnitudes", func(s *suite) {
		mixed := func() value { return value{f: s.rand.NormFloat64() * math.Pow(10, float64(s.rand.IntN(9)-4))} }
		a, b := s.operand(device.Float32, packed, []int{5, 7}, mixed), s.operand(device.Float32, packed, []int{7, 10}, mixed)
		s.expect(array.MatMul(a.view, b.view, device.Float32), product(1, a.tensor, b.tensor, 0, s.operand(device.Float32, packed, []int{5, 10}, nil).tensor))
	})
	if s.dev.Info().GPU {
		s.run("large product", func(s *suite) { LargeProduct(s.T, s.dev) })
	}
	s.run("MaxArgMax", func(s *suite) {
		for _, axes := range [][]int{{0, 2}, {2, 0}, {0, 1, 2}} {
			s.checkMaxArgMax([]int{32, 50, 79}, axes)
		}
		if !testing.Short() {
			s.checkMaxArgMax([]int{1171, 373, 2, 1, 2, 1, 2, 1}, []int{2, 4, 7, 5})
		}
	})
}

func foundingArithmetic[T matrix.Element](s *suite) {
	a := literal[T](s, []float64{1, 4, 2, 9})
	holds(s, a.Add(a), 2, 8, 4, 18)
	holds(s, a.Sub(a), 0, 0, 0, 0)
	holds(s, a.Mul(a), 1, 16, 4, 81)
}

func foundingProduct[T matrix.Element](s *suite) {
	holds(s, literal[T](s, []float64{1, 4, 2, 9}, 1, 4).MatMul(literal[T](s, []float64{5, 4, 2, 9}, 4, 1)), 106)
	holds(s, literal[T](s, []float64{15, 30, 21, 5, 8, 5}, 2, 3).MatMul(literal[T](s, []float64{3, 2, 7, 1, 9, 20}, 3, 2)), 444, 480, 116, 118)
}

// LargeProduct checks a 4000 by 4000 product of constants. Run does so on GPUs.
func LargeProduct(t *testing.T, dev device.Device) {
	t.Helper()
	c := matrix.Full[float32](dev, 2.3, 4000, 4000).MatMul(matrix.Full[float32](dev, 1.9, 4000, 4000))
	allNear(&suite{T: t}, c, 17480, 1e-4, 4000, 4000)
}

func (s *suite) checkMaxArgMax(shape, axes []int) {
	a, over := s.operand(device.Float32, packed, shape, s.plain(device.Float32)), array.Over{Axes: axes}
	values, positions := (*matrix.Matrix[float32])(a.view).MaxArgMax(axes...)
	first := func(terms []value) int { return leader(a.dtype, device.Max, terms) }
	s.expect((*array.Array)(values), reduced(a.tensor, over, a.dtype, func(terms []value) value { return terms[first(terms)] }))
	s.expect((*array.Array)(positions), reduced(a.tensor, over, device.Int64, func(terms []value) value { return whole(first(terms)) }))
}
