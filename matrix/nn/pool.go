package nn

import (
	"github.com/orthant-go/orthant/internal/array"
	"github.com/orthant-go/orthant/matrix"
)

// PoolOptions describes pooling over [N, C, spatial...] in 1 to 3 dimensions.
// Each list has a value for every spatial axis, or one for all of them.
type PoolOptions struct {
	Window []int
	// Stride defaults to Window.
	Stride []int
	// Padding applies to both sides, and is at most half the window.
	Padding []int
}

// OutputShape is the shape that pooling would give, or the error.
func (o PoolOptions) OutputShape(xShape []int) ([]int, error) {
	return array.Pooling(o).OutputShape(xShape)
}

// MaxPool returns the maximum of each window, or NaN if it has one. Padding never wins.
func MaxPool[T matrix.Element](x *matrix.Matrix[T], o PoolOptions) *matrix.Matrix[T] {
	return out[T](array.Pooling(o).Max(in(x)))
}

// MaxPoolBackward gives each window's gradient to its first NaN, else its first maximum.
func MaxPoolBackward[T matrix.Element](x, dy *matrix.Matrix[T], o PoolOptions) *matrix.Matrix[T] {
	return out[T](array.Pooling(o).MaxBackward(in(x), in(dy)))
}

// AvgPool returns the mean of each window, counting padding as zeros.
func AvgPool[T matrix.Element](x *matrix.Matrix[T], o PoolOptions) *matrix.Matrix[T] {
	return out[T](array.Pooling(o).Average(in(x)))
}

// AvgPoolBackward shares each window's gradient evenly.
func AvgPoolBackward[T matrix.Element](dy *matrix.Matrix[T], xShape []int, o PoolOptions) *matrix.Matrix[T] {
	return out[T](array.Pooling(o).AverageBackward(in(dy), xShape))
}
