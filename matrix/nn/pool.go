package nn

import (
	"slices"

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

// Winners records where a max pool found its results.
type Winners struct {
	taps    *array.Array
	pooling array.Pooling
	xShape  []int
}

// Free is like a matrix's. The record also joins its input's scope.
func (w Winners) Free() { w.taps.Free() }

// MaxPoolTrain is MaxPool, with the record that its gradient needs.
func MaxPoolTrain[T matrix.Element](x *matrix.Matrix[T], o PoolOptions) (*matrix.Matrix[T], Winners) {
	p := array.Pooling{Window: slices.Clone(o.Window), Stride: slices.Clone(o.Stride), Padding: slices.Clone(o.Padding)}
	y, taps := p.MaxWithWinners(in(x))
	return out[T](y), Winners{taps, p, x.Shape()}
}

// MaxPoolBackward gives each window's gradient to its first NaN, else its first maximum.
func MaxPoolBackward[T matrix.Element](dy *matrix.Matrix[T], w Winners) *matrix.Matrix[T] {
	return out[T](w.pooling.MaxBackward(in(dy), w.taps, w.xShape))
}

// AvgPool returns the mean of each window, counting padding as zeros.
func AvgPool[T matrix.Element](x *matrix.Matrix[T], o PoolOptions) *matrix.Matrix[T] {
	return out[T](array.Pooling(o).Average(in(x)))
}

// AvgPoolBackward shares each window's gradient evenly.
func AvgPoolBackward[T matrix.Element](dy *matrix.Matrix[T], xShape []int, o PoolOptions) *matrix.Matrix[T] {
	return out[T](array.Pooling(o).AverageBackward(in(dy), xShape))
}
