// Package precise computes functions to far more digits than float64 has, and
// rounds once. It is the oracle where package math is not accurate enough.
// Special values and results out of range come from package math.
package precise

import (
	"math"
	"math/big"
)

const bits = 192

func exact(v float64, precision uint) *big.Float {
	return new(big.Float).SetPrec(precision).SetFloat64(v)
}

func rounded(v *big.Float) float64 {
	f, _ := v.Float64()
	return f
}

// series sums first, then each term times x / divisor(k), until they no longer count.
func series(first, x *big.Float, divisor func(k float64) float64) *big.Float {
	sum, term, scratch := new(big.Float).Copy(first), new(big.Float).Copy(first), new(big.Float)
	for k := 1.0; term.Sign() != 0 && term.MantExp(nil) > sum.MantExp(nil)-int(sum.Prec()); k++ {
		sum.Add(sum, term.Quo(term.Mul(term, x), scratch.SetFloat64(divisor(k))))
	}
	return sum
}

// exp halves x until its series is short, and squares the result back.
func exp(x *big.Float) *big.Float {
	halvings := max(x.MantExp(nil)+8, 0)
	y := series(exact(1, x.Prec()), new(big.Float).SetMantExp(x, -halvings), func(k float64) float64 { return k })
	for range halvings {
		y.Mul(y, y)
	}
	return y
}

// log refines float64's answer by two steps of Newton's method.
func log(x *big.Float) *big.Float {
	mantissa := new(big.Float)
	power := x.MantExp(mantissa)
	y := exact(math.Log(rounded(mantissa))+float64(power)*math.Ln2, bits)
	for range 2 {
		step := exp(new(big.Float).Neg(y))
		y.Add(y, step.Sub(step.Mul(step, x), exact(1, bits)))
	}
	return y
}

// Exp is e to the power x.
func Exp(x float64) float64 {
	if !(math.Abs(x) < 800) {
		return math.Exp(x)
	}
	return rounded(exp(exact(x, bits)))
}

func expm1(x float64) *big.Float {
	if math.Abs(x) < 1 {
		return series(exact(x, bits), exact(x, bits), func(k float64) float64 { return k + 1 })
	}
	y := exp(exact(x, bits))
	return y.Sub(y, exact(1, bits))
}

// Expm1 is Exp(x) - 1.
func Expm1(x float64) float64 {
	if !(math.Abs(x) < 800) {
		return math.Expm1(x)
	}
	return rounded(expm1(x))
}

// Tanh is the hyperbolic tangent.
func Tanh(x float64) float64 {
	if !(math.Abs(x) < 100) {
		return math.Tanh(x)
	}
	y := expm1(2 * x)
	return rounded(y.Quo(y, new(big.Float).Add(y, exact(2, bits))))
}

// Sigmoid is 1 / (1 + Exp(-x)).
func Sigmoid(x float64) float64 {
	if !(math.Abs(x) < 800) {
		return 1 / (1 + math.Exp(-x))
	}
	y := exp(exact(-x, bits))
	return rounded(y.Quo(exact(1, bits), y.Add(y, exact(1, bits))))
}

// Log is the natural logarithm.
func Log(x float64) float64 {
	if !(x > 0 && x <= math.MaxFloat64) || x == 1 {
		return math.Log(x)
	}
	return rounded(log(exact(x, bits)))
}

// Log1p is Log(1 + x).
func Log1p(x float64) float64 {
	if !(x > -1 && x <= math.MaxFloat64) || math.Abs(x) < 0x1p-60 {
		return math.Log1p(x)
	}
	y := exact(x, bits)
	return rounded(log(y.Add(y, exact(1, bits))))
}

// Pow is x to the power y.
func Pow(x, y float64) float64 {
	rough := math.Pow(x, y)
	if power := y * Log(math.Abs(x)); !(math.Abs(power) < 800) || power == 0 || math.IsNaN(rough) {
		return rough
	}
	power := log(exact(math.Abs(x), bits))
	return math.Copysign(rounded(exp(power.Mul(power, exact(y, bits)))), rough)
}

// pi comes from the arithmetic-geometric mean, which doubles its digits each round.
var pi = func() *big.Float {
	const precision = 1500
	a, b, t := exact(1, precision), exact(0.5, precision), exact(0.25, precision)
	b.Sqrt(b)
	for round := range 11 {
		mean := new(big.Float).Add(a, b)
		mean.SetMantExp(mean, -1)
		gap := new(big.Float).Sub(a, mean)
		t.Sub(t, gap.SetMantExp(gap.Mul(gap, gap), round))
		b.Sqrt(b.Mul(a, b))
		a = mean
	}
	return a.Quo(a.Mul(a, a), t)
}()

// sine is sin(x + quarters*π/2).
func sine(x, quarters float64) float64 {
	if math.IsNaN(x - x) {
		return math.NaN()
	}
	turns := exact(x, pi.Prec())
	turns.Add(turns.Quo(turns, pi), exact(quarters/2, bits))
	whole, _ := turns.Int(nil)
	r := turns.Mul(turns.Sub(turns, new(big.Float).SetInt(whole)), pi).SetPrec(bits)
	y := rounded(series(r, new(big.Float).Mul(r, r), func(k float64) float64 { return -2 * k * (2*k + 1) }))
	if whole.Bit(0) == 1 {
		return -y
	}
	return y
}

// Sin is the sine.
func Sin(x float64) float64 { return sine(x, 0) }

// Cos is the cosine.
func Cos(x float64) float64 { return sine(x, 1) }

func erf(x *big.Float) *big.Float {
	square := new(big.Float).Mul(x, x)
	y := series(x, square, func(k float64) float64 { return k + 0.5 })
	y.Quo(y, exp(square))
	return y.SetMantExp(y.Quo(y, new(big.Float).SetPrec(x.Prec()).Sqrt(pi)), 1)
}

// Erf is the error function.
func Erf(x float64) float64 {
	if !(math.Abs(x) < 7) {
		return math.Erf(x)
	}
	return rounded(erf(exact(x, bits)))
}

// GELU is x times the normal distribution function of x.
func GELU(x float64) float64 {
	switch {
	case x < -40:
		return 0
	case !(x < 10):
		return x
	}
	// The lower tail cancels about 0.72 x² bits.
	half := exact(0.5, bits+uint(0.75*x*x))
	y := erf(half.Mul(half.Sqrt(half), exact(x, bits)))
	y.Mul(y.Add(y, exact(1, bits)), exact(x, bits))
	return rounded(y.SetMantExp(y, -1))
}
