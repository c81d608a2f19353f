package devicetest

import (
	"cmp"
	"math"
	"math/big"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/precise"
)

// functionULPs is the bound on transcendental functions that holds on every
// backend: OpenCL's loosest. The CPU's own tests hold it to 4.
const functionULPs = 16

var functions = map[device.Op]func(float64) float64{
	device.OpExp: precise.Exp, device.OpExpm1: precise.Expm1, device.OpLog: precise.Log, device.OpLog1p: precise.Log1p,
	device.OpSin: precise.Sin, device.OpCos: precise.Cos, device.OpTanh: precise.Tanh, device.OpErf: precise.Erf,
	device.OpSigmoid: precise.Sigmoid, device.OpGELU: precise.GELU,
	device.OpRsqrt: func(x float64) float64 { return 1 / math.Sqrt(x) },
}

// order compares, given that neither is NaN.
func order(dtype device.DType, a, b value) int {
	switch {
	case dtype.Is(device.Floating):
		return cmp.Compare(a.f, b.f)
	case dtype.Is(device.Signed):
		return cmp.Compare(a.i, b.i)
	}
	return cmp.Compare(uint64(a.i), uint64(b.i))
}

func isNaN(dtype device.DType, v value) bool { return dtype.Is(device.Floating) && math.IsNaN(v.f) }

// applyOp is the definition of every arithmetic op.
func applyOp(op device.Op, dtype device.DType, a, b value) value {
	sign, ordered := order(dtype, a, b), !isNaN(dtype, a) && !isNaN(dtype, b)
	switch op {
	case device.OpEqual:
		return truth(ordered && sign == 0)
	case device.OpNotEqual:
		return truth(!ordered || sign != 0)
	case device.OpLess:
		return truth(ordered && sign < 0)
	case device.OpLessEqual:
		return truth(ordered && sign <= 0)
	case device.OpGreater:
		return truth(ordered && sign > 0)
	case device.OpGreaterEqual:
		return truth(ordered && sign >= 0)
	case device.OpIsNaN:
		return truth(isNaN(dtype, a))
	case device.OpMaximum, device.OpMinimum:
		if isNaN(dtype, a) || ordered && sign != 0 && (sign > 0) == (op == device.OpMaximum) {
			return a
		}
		return b
	case device.OpReLU:
		return applyOp(device.OpMaximum, dtype, a, value{})
	case device.OpSign:
		if isNaN(dtype, a) {
			return a
		}
		return whole(order(dtype, a, value{}))
	case device.OpSquare:
		return applyOp(device.OpMul, dtype, a, a)
	}
	if dtype.Is(device.Floating) {
		return floatOp(op, dtype.Compute(), a.f, b.f).heldIn(dtype.Compute())
	}
	return value{i: integerOp(op, dtype, a.exact(dtype), b.exact(dtype))}.rounded(dtype)
}

// heldIn rounds an exact result, as an IEEE operation does.
func (v value) heldIn(dtype device.DType) value {
	if v.slack == 0 {
		return v.rounded(dtype)
	}
	return v
}

func floatOp(op device.Op, dtype device.DType, a, b float64) value {
	approximate := func(f, condition float64) value {
		if math.IsNaN(condition) || math.IsInf(condition, 0) {
			condition = 1
		}
		return value{f: f, slack: functionULPs * ulp(dtype, f) * max(condition, 1)}
	}
	switch op {
	case device.OpPow:
		return approximate(precise.Pow(a, b), min(math.Abs(b), 1e6)/8)
	case device.OpGELU:
		return approximate(functions[op](a), min(-a*math.Abs(a), 1600)/4)
	case device.OpSin, device.OpCos:
		// Near a zero far from the origin, the function is ill-conditioned.
		f := functions[op](a)
		return approximate(f, min(math.Abs(a), 1)/math.Abs(f)/functionULPs)
	case device.OpMod:
		r := math.Mod(a, b)
		if r != 0 && (r < 0) != (b < 0) {
			r += b
		}
		return value{f: math.Copysign(r, b)}
	}
	if f, ok := functions[op]; ok {
		return approximate(f(a), 1)
	}
	return value{f: [device.NumOps]float64{
		device.OpAdd: a + b, device.OpSub: a - b, device.OpMul: a * b, device.OpDiv: a / b,
		device.OpNeg: -a, device.OpAbs: math.Abs(a), device.OpSqrt: math.Sqrt(a),
		device.OpFloor: math.Floor(a), device.OpCeil: math.Ceil(a), device.OpRound: math.RoundToEven(a),
	}[op]}
}

func (v value) exact(dtype device.DType) *big.Int {
	if dtype.Is(device.Signed) {
		return big.NewInt(v.i)
	}
	return new(big.Int).SetUint64(uint64(v.i))
}

var twoTo64 = new(big.Int).Lsh(big.NewInt(1), 64)

func integerOp(op device.Op, dtype device.DType, a, b *big.Int) int64 {
	z, shift := new(big.Int), uint(64)
	if b.IsUint64() {
		shift = uint(min(b.Uint64(), 64))
	}
	binary := map[device.Op]func(a, b *big.Int) *big.Int{
		device.OpAdd: z.Add, device.OpSub: z.Sub, device.OpMul: z.Mul, device.OpDiv: z.Quo, device.OpMod: z.Rem,
		device.OpAnd: z.And, device.OpOr: z.Or, device.OpXor: z.Xor,
	}
	switch {
	case binary[op] != nil:
		binary[op](a, b)
	case op == device.OpPow && (b.Sign() >= 0 || a.CmpAbs(big.NewInt(1)) == 0):
		z.Exp(a, new(big.Int).Abs(b), twoTo64)
	case op == device.OpPow:
	case op == device.OpShiftLeft:
		z.Lsh(a, shift)
	case op == device.OpShiftRight:
		z.Rsh(a, shift)
	case op == device.OpNot && dtype == device.Bool:
		z.Sub(big.NewInt(1), a)
	case op == device.OpNot:
		z.Not(a)
	case op == device.OpNeg:
		z.Neg(a)
	case op == device.OpAbs:
		z.Abs(a)
	case op == device.OpMulHigh:
		z.Rsh(z.Mul(a, b), 64)
	default: // the roundings
		z.Set(a)
	}
	return int64(z.Mod(z, twoTo64).Uint64())
}

// cast is the definition of device.OpCast.
func cast(from, to device.DType, v value) value {
	switch {
	case to == device.Bool:
		return truth(isNaN(from, v) || order(from, v, value{}) != 0)
	case from.Is(device.Floating) == to.Is(device.Floating):
		return v.rounded(to)
	case to == device.Float64:
		f, _ := new(big.Float).SetInt(v.exact(from)).Float64()
		return value{f: f}
	case to.Is(device.Floating):
		f, _ := new(big.Float).SetInt(v.exact(from)).Float32()
		return value{f: float64(f)}.rounded(to)
	}
	low, limit := 0.0, math.Ldexp(1, 8*to.Size())
	if to.Is(device.Signed) {
		low, limit = -limit/2, limit/2
	}
	switch {
	case math.IsNaN(v.f):
		return value{}
	case v.f >= limit:
		return value{i: ^int64(low)}.rounded(to)
	case v.f >= 0:
		return value{i: int64(uint64(v.f))}
	}
	return value{i: int64(max(v.f, low))}
}

// total is a compensated sum, which also wraps like integers do.
type total struct {
	sum, lost, magnitude float64
	i                    int64
}

func (t *total) add(f float64, i int64) {
	next := t.sum + f
	if back := next - t.sum; !math.IsInf(next, 0) {
		t.lost += (t.sum - (next - back)) + (f - back)
	}
	t.sum, t.magnitude, t.i = next, t.magnitude+math.Abs(f), t.i+i
}

// sumEpsilons times the sum of the terms' magnitudes bounds the error of a sum or product.
const sumEpsilons = 16

func (t *total) value(dtype device.DType) value {
	v := value{f: t.sum + t.lost, i: t.i}
	if dtype.Is(device.Floating) {
		v.slack = sumEpsilons*epsilon(dtype.Compute())*t.magnitude + math.SmallestNonzeroFloat64
	}
	return v
}
