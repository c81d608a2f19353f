package nn

import (
	"math"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
	"github.com/orthant-go/orthant/matrix"
)

func sigmoidSlope(y array.Expr) array.Expr { return y.Mul(oneMinus(y)) }

func tanhSlope(y array.Expr) array.Expr { return oneMinus(y.Op(device.OpSquare)) }

func throughReLU(y, dy array.Expr) array.Expr {
	return zero(dy).Where(y.With(device.OpLessEqual, 0), dy)
}

// SigmoidBackward is the gradient for x, given y = x.Sigmoid().
func SigmoidBackward[T matrix.Element](y, dy *matrix.Matrix[T]) *matrix.Matrix[T] {
	return out[T](begin(in(y), in(dy)).like(wide(in(dy)).Mul(sigmoidSlope(wide(in(y))))))
}

// TanhBackward is the gradient for x, given y = x.Tanh().
func TanhBackward[T matrix.Element](y, dy *matrix.Matrix[T]) *matrix.Matrix[T] {
	return out[T](begin(in(y), in(dy)).like(wide(in(dy)).Mul(tanhSlope(wide(in(y))))))
}

// ReLUBackward is the gradient for x, given either x or y = x.ReLU().
func ReLUBackward[T matrix.Element](y, dy *matrix.Matrix[T]) *matrix.Matrix[T] {
	return out[T](begin(in(y), in(dy)).like(throughReLU(wide(in(y)), wide(in(dy)))))
}

// GELUBackward is the gradient for x, given x itself.
func GELUBackward[T matrix.Element](x, dy *matrix.Matrix[T]) *matrix.Matrix[T] {
	v := wide(in(x))
	distribution := v.Scale(1/math.Sqrt2).Op(device.OpErf).With(device.OpAdd, 1).Scale(0.5)
	density := v.Op(device.OpSquare).Scale(-0.5).Op(device.OpExp).Scale(1 / math.Sqrt(2*math.Pi))
	return out[T](begin(in(x), in(dy)).like(wide(in(dy)).Mul(distribution.Add(v.Mul(density)))))
}

// Softmax returns exp(x) / Σ exp(x) along an axis, without overflow.
func Softmax[T matrix.Element](x *matrix.Matrix[T], axis int) *matrix.Matrix[T] {
	return out[T](in(x).Softmax(axis, false))
}

// LogSoftmax is the logarithm of Softmax, accurate where that would underflow.
func LogSoftmax[T matrix.Element](x *matrix.Matrix[T], axis int) *matrix.Matrix[T] {
	return out[T](in(x).Softmax(axis, true))
}

// SoftmaxBackward is the gradient for x, given y = Softmax(x, axis).
func SoftmaxBackward[T matrix.Element](y, dy *matrix.Matrix[T], axis int) *matrix.Matrix[T] {
	c, p, g := begin(in(y), in(dy)), wide(in(y)), wide(in(dy))
	defer c.end()
	return out[T](c.like(p.Mul(g.Sub(c.temp(p.Mul(g).Reduce(device.Sum, keeping(axis)))))))
}

// LogSoftmaxBackward is the gradient for x, given y = LogSoftmax(x, axis).
func LogSoftmaxBackward[T matrix.Element](y, dy *matrix.Matrix[T], axis int) *matrix.Matrix[T] {
	c, g := begin(in(y), in(dy)), wide(in(dy))
	defer c.end()
	return out[T](c.like(g.Sub(wide(in(y)).Op(device.OpExp).Mul(c.temp(g.Reduce(device.Sum, keeping(axis)))))))
}

// Dropout zeroes each element with probability p, and scales the rest by 1/(1-p).
// The mask depends only on the seed and the shape, on every device.
func Dropout[T matrix.Element](x *matrix.Matrix[T], p float64, seed uint64) *matrix.Matrix[T] {
	return out[T](dropout(in(x), p, seed))
}

// DropoutBackward is the gradient for x, given the p and the seed that Dropout had.
func DropoutBackward[T matrix.Element](dy *matrix.Matrix[T], p float64, seed uint64) *matrix.Matrix[T] {
	return out[T](dropout(in(dy), p, seed))
}

func checkProbability(p float64) error {
	if !(p >= 0 && p <= 1) {
		return device.Errorf(device.ErrArgument, "the dropout probability %v is outside [0, 1]", p)
	}
	return nil
}

func dropout(x *array.Array, p float64, seed uint64) *array.Array {
	c := begin(x)
	c.check(checkProbability(p))
	return c.like(wide(x).Scale(1/(1-p)).Where(x.Survives(p, seed), zero(wide(x))))
}
