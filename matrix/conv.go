package matrix

import (
	"github.com/orthant-go/orthant/internal/array"
)

// ConvMode says which way round a filter is applied.
type ConvMode uint8

// CrossCorrelation is what neural networks call convolution. Convolution flips
// the filter along every spatial axis.
const (
	CrossCorrelation ConvMode = iota
	Convolution
)

// ConvOptions describes a convolution in 1 to 3 dimensions, of an input
// [N, C, spatial...] with filters [K, C/Groups, spatial...]. Each list has a value
// for every spatial axis, or one for all of them, or none for the default.
//
// Channels-last data is a [Matrix.Permute] view, and gives a channels-last result.
type ConvOptions struct {
	// Stride and Dilation default to 1.
	Stride, Dilation []int
	// Padding adds zeros on both sides. PaddingAfter, if set, replaces it on the far side.
	Padding, PaddingAfter []int
	// Groups splits the channels and the filters into independent sets; 0 means 1.
	// With C groups the convolution is depthwise.
	Groups int
	Mode   ConvMode
}

func (o ConvOptions) geometry() array.Geometry {
	return array.Geometry{Stride: o.Stride, Dilation: o.Dilation, PadBefore: o.Padding, PadAfter: o.PaddingAfter, Groups: o.Groups, Flip: o.Mode == Convolution}
}

// OutputShape is the shape that Conv would give, or the error.
func (o ConvOptions) OutputShape(xShape, wShape []int) ([]int, error) {
	return o.geometry().OutputShape(xShape, wShape)
}

// Activation is a function that [Matrix.ConvBias] and nn.Linear apply to their results.
type Activation uint8

// The activations are the methods of the same names.
const (
	Identity Activation = iota
	ReLU
	Sigmoid
	Tanh
	GELU
)

// Conv convolves x with the filters w.
func (x *Matrix[T]) Conv(w *Matrix[T], o ConvOptions) *Matrix[T] { return ConvWide[T](x, w, o) }

// ConvBias is Conv, plus a bias [K], through an activation. bias may be nil.
func (x *Matrix[T]) ConvBias(w, bias *Matrix[T], activation Activation, o ConvOptions) *Matrix[T] {
	return of[T](array.Conv(x.array(), w.array(), o.geometry(), DTypeOf[T](), array.Epilogue{Bias: bias.array(), Activation: array.ActivationOp(uint8(activation))}))
}

// ConvWide is Conv into the wide type of [MatMulWide], such as int32 for int8.
func ConvWide[W, T Element](x, w *Matrix[T], o ConvOptions) *Matrix[W] {
	return of[W](array.Conv(x.array(), w.array(), o.geometry(), DTypeOf[W](), array.Epilogue{}))
}

// ConvTranspose is the transposed convolution, with filters [C, K/Groups, spatial...].
// outputPadding, which is below the stride, lengthens the result at its far side.
func (x *Matrix[T]) ConvTranspose(w *Matrix[T], o ConvOptions, outputPadding ...int) *Matrix[T] {
	return of[T](array.ConvTranspose(x.array(), w.array(), o.geometry(), outputPadding))
}

// ConvBackwardData returns the gradient for Conv's input, given that for its result.
func ConvBackwardData[T Element](dy, w *Matrix[T], xShape []int, o ConvOptions) *Matrix[T] {
	return of[T](array.ConvBackwardData(dy.array(), w.array(), xShape, o.geometry()))
}

// ConvBackwardFilter returns the gradient for Conv's filters, given that for its result.
func ConvBackwardFilter[T Element](x, dy *Matrix[T], wShape []int, o ConvOptions) *Matrix[T] {
	return of[T](array.ConvBackwardFilter(x.array(), dy.array(), wShape, o.geometry()))
}

// ConvBackwardBias returns the gradient for a bias, given that for the sum it was added to.
func ConvBackwardBias[T Element](dy *Matrix[T]) *Matrix[T] {
	return of[T](array.ConvBackwardBias(dy.array()))
}
