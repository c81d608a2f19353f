package nn

import (
	"cmp"
	"slices"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
	"github.com/orthant-go/orthant/matrix"
)

func checkLinear(x, weight *array.Array) error {
	if err := cmp.Or(x.Err(), weight.Err()); err != nil || x.Rank() > 0 && weight.Rank() == 2 && x.Shape()[x.Rank()-1] == weight.Shape()[1] {
		return err
	}
	return device.Errorf(device.ErrShape, "the input %v is not [..., in] for a weight [out, in] of %v", x.Shape(), weight.Shape())
}

// Linear returns activation(x * weightᵀ + bias) for x [..., in], weight [out, in]
// and an optional bias [out].
func Linear[T matrix.Element](x, weight, bias *matrix.Matrix[T], activation matrix.Activation) *matrix.Matrix[T] {
	c := &call{first: in(x), err: checkLinear(in(x), in(weight))}
	if c.optional("the bias", in(bias), []int{weight.Dim(0)}); c.err != nil {
		return out[T](c.failure())
	}
	return out[T](array.MatMulThen(in(x), in(weight).T(), x.DType(), array.Epilogue{Bias: in(bias), Activation: array.ActivationOp(uint8(activation))}))
}

// LinearBackward returns Linear's gradients. dy is that for the value before the
// activation, as [ReLUBackward] and the like give it.
func LinearBackward[T matrix.Element](x, weight, dy *matrix.Matrix[T]) (dx, dWeight, dBias *matrix.Matrix[T]) {
	c := &call{first: in(x), err: checkLinear(in(x), in(weight))}
	defer c.end()
	leading := x.Shape()[:max(x.Rank()-1, 0)]
	if c.check(array.CheckShapeIs("dy", in(dy), slices.Concat(leading, []int{weight.Dim(0)}))); c.err != nil {
		return out[T](c.failure()), out[T](c.failure()), out[T](c.failure())
	}
	rows := device.Count(leading)
	inputs, gradients := c.hold(in(x).Reshape(rows, weight.Dim(1))), c.hold(in(dy).In(in(x).Scope()).Reshape(rows, weight.Dim(0)))
	return out[T](array.MatMul(gradients, in(weight), x.DType()).Relabel(x.Shape())),
		out[T](array.MatMul(gradients.T(), inputs, x.DType())),
		out[T](array.Of(gradients).Reduce(device.Sum, array.Over{Axes: []int{0}}))
}
