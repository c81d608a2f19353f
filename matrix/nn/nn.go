// Package nn holds neural-network primitives as functions with explicit
// gradients; there is no autograd. Semantics and weight layouts follow PyTorch's,
// so its weights load unchanged. Half types compute in float32.
//
// In a gradient function, dy is the gradient of the loss for the forward result,
// and has its shape. Weights and biases that are optional may be nil, and so are
// their gradients then.
package nn

import (
	"cmp"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
	"github.com/orthant-go/orthant/matrix"
)

func in[T matrix.Element](m *matrix.Matrix[T]) *array.Array { return (*array.Array)(m) }

func out[T matrix.Element](a *array.Array) *matrix.Matrix[T] { return (*matrix.Matrix[T])(a) }

func wide(a *array.Array) array.Expr { return array.Of(a).Wide() }

func zero(x array.Expr) array.Expr { return array.Number(x.DType(), 0) }

func oneMinus(x array.Expr) array.Expr { return array.Number(x.DType(), 1).Sub(x) }

// call is the state of one function: its temporaries, and its first error.
type call struct {
	// first gives results their type, device and scope.
	first *array.Array
	temps []*array.Array
	err   error
}

// begin checks that first holds floats, and that the others have its shape.
func begin(first *array.Array, others ...*array.Array) *call {
	c := &call{first: first, err: array.Require(array.Of(first), device.Floating)}
	for _, other := range others {
		c.check(array.CheckShapeIs("an operand", other, first.Shape()))
	}
	return c
}

func (c *call) check(err error) { c.err = cmp.Or(c.err, err) }

// optional checks the shape of an operand that may be nil.
func (c *call) optional(name string, a *array.Array, shape []int) {
	if a != nil {
		c.check(array.CheckShapeIs(name, a, shape))
	}
}

// hold frees a at the end of the call.
func (c *call) hold(a *array.Array) *array.Array {
	c.temps = append(c.temps, a)
	return a
}

func (c *call) temp(a *array.Array) array.Expr { return array.Of(c.hold(a)) }

func (c *call) end() {
	for _, a := range c.temps {
		a.Free()
	}
	c.temps = nil
}

func (c *call) failure() *array.Array { return array.Fail(c.err, array.Of(c.first)) }

// result evaluates x, unless the call has failed.
func (c *call) result(shape []int, x array.Expr) *array.Array {
	if c.err != nil {
		return c.failure()
	}
	return c.first.Filled(shape, x)
}

// like is a result of the first operand's shape.
func (c *call) like(x array.Expr) *array.Array { return c.result(c.first.Shape(), x) }

// keeping folds over axes, which stay as size 1.
func keeping(axes ...int) array.Over { return array.Over{Axes: axes, Keep: true} }
