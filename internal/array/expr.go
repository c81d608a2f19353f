package array

import (
	"math"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/number"
)

// Expr is an element-wise expression: an array, a constant or an op on others.
type Expr struct {
	array *Array
	node  *node
	// A constant holds bits of dtype.Compute().
	bits     uint64
	dtype    device.DType
	constant bool
}

// node is immutable once built. One of a half type is held as float32.
type node struct {
	args  [3]Expr
	shape []int
	// anchor is the first array below, which gives the device and the scope.
	anchor *Array
	size   size
	op     device.Op
	dtype  device.DType
	// cut marks a node that stands for args[0] evaluated by a kernel of its own.
	cut bool
	// hasCuts and divides say what lies at or below this node.
	hasCuts, divides bool
}

// Of makes an expression of a.
func Of(a *Array) Expr { return Expr{array: a} }

// Constant makes an expression of the bits of a dtype.Compute().
func Constant(dtype device.DType, bits uint64) Expr {
	return Expr{dtype: dtype, bits: bits, constant: true}
}

// Number is the constant nearest to v, which must fit int64 for an integer type.
func Number(dtype device.DType, v float64) Expr {
	return Constant(dtype, number.Factor(dtype.Compute(), v))
}

// Int is an Int64 constant.
func Int(v int) Expr { return Constant(device.Int64, uint64(v)) }

// Counter is the Int64 expression whose value at each point of a layout is its position.
func Counter(dev device.Device, layout device.Layout) Expr {
	a := newOwner(device.Int64, layout)
	a.buf.Borrow(dev, nil)
	return Of(a)
}

func failed(err error, operands ...Expr) Expr { return Of(Fail(err, operands...)) }

// Err reports why x cannot be evaluated.
func (x Expr) Err() error {
	if x.constant || x.node != nil {
		return nil
	}
	return x.array.Err()
}

// Shape is shared, and must not be changed.
func (x Expr) Shape() []int {
	if x.node != nil {
		return x.node.shape
	}
	return x.array.Shape()
}

// DType is the element type.
func (x Expr) DType() device.DType {
	switch {
	case x.node != nil:
		return x.node.dtype
	case x.array != nil:
		return x.array.dtype
	}
	return x.dtype
}

func (x Expr) anchor() *Array {
	if x.node != nil {
		return x.node.anchor
	}
	return x.array
}

// Apply is an arithmetic op, or OpWhere, on operands that broadcast together.
func Apply(op device.Op, args ...Expr) Expr { return new(node).apply(op, args) }

// Op is Apply with x as the first operand.
func (x Expr) Op(op device.Op, args ...Expr) Expr {
	all := [3]Expr{x}
	return Apply(op, all[:1+copy(all[1:], args)]...)
}

// Add is x + y.
func (x Expr) Add(y Expr) Expr { return Apply(device.OpAdd, x, y) }

// Sub is x - y.
func (x Expr) Sub(y Expr) Expr { return Apply(device.OpSub, x, y) }

// Mul is x * y.
func (x Expr) Mul(y Expr) Expr { return Apply(device.OpMul, x, y) }

// Div is x / y.
func (x Expr) Div(y Expr) Expr { return Apply(device.OpDiv, x, y) }

// Where is x where condition holds, and otherwise elsewhere.
func (x Expr) Where(condition, otherwise Expr) Expr {
	return Apply(device.OpWhere, condition, x, otherwise)
}

// With is Apply with x and a number of x's type.
func (x Expr) With(op device.Op, v float64) Expr { return Apply(op, x, Number(x.DType(), v)) }

func (n *node) apply(op device.Op, args []Expr) Expr {
	dtype := args[len(args)-1].DType()
	x := n.build(op, op.Result(dtype), args)
	switch {
	case x.node == nil || op == device.OpWhere:
	case !op.Accepts(dtype):
		return failed(undefinedOn(dtype), args...)
	case dtype.Is(device.Integer):
		if err := n.noteDivision(); err != nil {
			return failed(err, args...)
		}
	}
	return x
}

func (n *node) build(op device.Op, dtype device.DType, args []Expr) Expr {
	n.op, n.dtype = op, dtype
	for i, arg := range args {
		err := arg.Err()
		if err != nil {
			return failed(err, args...)
		}
		switch anchor := arg.anchor(); {
		case anchor == nil:
		case n.anchor == nil:
			n.anchor, n.shape = anchor, arg.Shape()
		case anchor.Device() != n.anchor.Device():
			err = mismatch(n.anchor, anchor)
		default:
			n.shape, err = device.Broadcast(n.shape, arg.Shape())
		}
		if err != nil {
			return failed(err, args...)
		}
		n.args[i] = arg
	}
	n.fitOneKernel()
	return Expr{node: n}
}

func (n *node) operands() []Expr { return n.args[:n.op.Arity()] }

// Cast converts x.
func (x Expr) Cast(dtype device.DType) Expr {
	if x.DType() == dtype {
		return x
	}
	return new(node).build(device.OpCast, dtype, []Expr{x})
}

func (x Expr) bitcast(dtype device.DType) Expr {
	return new(node).build(device.OpBitcast, dtype, []Expr{x})
}

// Wide converts x to the type that its sums are kept in.
func (x Expr) Wide() Expr { return x.Cast(x.DType().Accumulator()) }

// checkFactor refuses a factor that integer arithmetic cannot apply.
func checkFactor(dtype device.DType, factor float64) error {
	if dtype.Is(device.Integer) && (factor != math.Trunc(factor) || math.Abs(factor) >= 1<<63) {
		return device.Errorf(device.ErrDType, "%v is not a whole number in int64's range, as %v needs", factor, dtype)
	}
	return nil
}

// Scale multiplies by a factor that is not first rounded to a half type.
func (x Expr) Scale(factor float64) Expr {
	if err := checkFactor(x.DType(), factor); err != nil {
		return failed(err, x)
	}
	return x.With(device.OpMul, factor)
}

// PowScalar is OpPow, by multiplication for the small whole powers.
func (x Expr) PowScalar(power Expr) Expr {
	switch dtype := x.DType(); power {
	case Number(dtype, 2):
		return x.Op(device.OpSquare)
	case Number(dtype, 3):
		return x.Op(device.OpSquare).Mul(x)
	}
	return x.Op(device.OpPow, power)
}
