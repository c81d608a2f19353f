// Package matrixcmp lets github.com/google/go-cmp compare and diff matrices.
package matrixcmp

import (
	"math"

	"github.com/google/go-cmp/cmp"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/matrix"
)

// value keeps the tolerance away from floats that are not in a matrix of T.
type value[T matrix.Element] float64

type contents[T matrix.Element] struct {
	Shape  []int
	Floats []value[T]
	Exact  []T
	Err    string
}

// EquateApprox compares matrices of T, on any devices, by shape and elements.
// Floats match if |x - y| <= absolute + relative*max(|x|, |y|), or if both are
// NaN; other types must be equal. A failed matrix matches only the same error.
func EquateApprox[T matrix.Element](relative, absolute float64) cmp.Option {
	return cmp.Options{
		cmp.Transformer("Read", read[T]),
		cmp.Comparer(func(a, b value[T]) bool {
			x, y := float64(a), float64(b)
			distance := math.Abs(x - y)
			return x == y || math.IsNaN(x) && math.IsNaN(y) ||
				!math.IsInf(distance, 0) && distance <= absolute+relative*max(math.Abs(x), math.Abs(y))
		}),
	}
}

func read[T matrix.Element](m *matrix.Matrix[T]) contents[T] {
	if m == nil {
		return contents[T]{Err: "nil"}
	}
	data, err := m.Read()
	if err != nil {
		return contents[T]{Err: err.Error()}
	}
	if !m.DType().Is(device.Floating) {
		return contents[T]{Shape: m.Shape(), Exact: data}
	}
	floats := make([]value[T], len(data))
	for i, v := range data {
		floats[i] = value[T](matrix.Float64(v))
	}
	return contents[T]{Shape: m.Shape(), Floats: floats}
}
