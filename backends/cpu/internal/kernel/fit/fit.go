// Package fit computes the constants and polynomials behind the assembly's
// elementary functions. Only the generators import it. size is the bytes in a
// float, and coefficients come constant first.
package fit

import (
	"math"
	"math/big"
)

// The tail of the normal distribution cancels about 1100 bits in its series.
const precision = 2000

func exact(v float64) *big.Float { return new(big.Float).SetPrec(precision).SetFloat64(v) }

func sum(a, b *big.Float) *big.Float        { return exact(0).Add(a, b) }
func difference(a, b *big.Float) *big.Float { return exact(0).Sub(a, b) }
func product(a, b *big.Float) *big.Float    { return exact(0).Mul(a, b) }
func quotient(a, b *big.Float) *big.Float   { return exact(0).Quo(a, b) }

// series sums the power series in x whose first coefficient is first, and whose
// coefficient k+1 is coefficient k times the fraction that ratio gives.
func series(first, x *big.Float, ratio func(k float64) (numerator, denominator float64)) *big.Float {
	total, term := first, first
	for k := 0.0; term.Sign() != 0 && term.MantExp(nil) > total.MantExp(nil)-precision; k++ {
		numerator, denominator := ratio(k)
		term = quotient(product(product(term, x), exact(numerator)), exact(denominator))
		total = sum(total, term)
	}
	return total
}

func oneOver(v float64) *big.Float { return quotient(exact(1), exact(v)) }

var (
	// π = 6 asin(1/2) and ln 2 = 2 atanh(1/3).
	pi  = series(exact(3), exact(0.25), func(k float64) (float64, float64) { return (2*k + 1) * (2*k + 1), (2*k + 2) * (2*k + 3) })
	ln2 = series(oneOver(1.5), oneOver(9), func(k float64) (float64, float64) { return 2*k + 1, 2*k + 3 })
)

// Ln2 is ln 2 as a sum of two floats, the larger first.
func Ln2(size int) []float64 { return parts(ln2, size, 2) }

// Pi is π as a sum of three floats, the largest first.
func Pi(size int) []float64 { return parts(pi, size, 3) }

// Exp is the P with exp(x) = 1 + x + x²·P(x), for |x| up to ln 2 / 2.
func Exp(size int) []float64 { return fit(expTail, -0.347, 0.347, bySize(size, 4, 10)) }

// Log is the P with 2 atanh(s) = 2s + s³·P(s²), for |s| up to (√2 - 1) / (√2 + 1).
func Log(size int) []float64 { return fit(logTail, 0, 0.0295, bySize(size, 3, 7)) }

// Sine is the P with sin(x) = x + x³·P(x²), for |x| up to 1.6.
func Sine(size int) []float64 { return fit(sineTail, 0, 2.56, bySize(size, 4, 8)) }

// Erf is the P with erf(x) = x + x·P(x²), for |x| up to 1.
func Erf(size int) []float64 { return fit(erfTail, 0, 1, bySize(size, 6, 12)) }

// Tail gives a multiple of erfc(a·√Spread), for a up to Limit, as
// P(a/(a + Pivot) - Center) · exp(-Spread·a²). Spread is a power of two.
type Tail struct {
	Spread, Limit, Pivot, Center float64
	P                            []float64
}

// Erfc is erfc(a), from 1 to where erf rounds to 1.
func Erfc(size int) Tail {
	return fitTail(size, 1, 1, 1, bySize(size, 4.0, 6.0), bySize(size, 5, 14))
}

// NormalTail is Φ(-a), from 0 to where a times it underflows.
func NormalTail(size int) Tail {
	return fitTail(size, 0.5, 0.5, 0, bySize(size, 15.0, 39.0), bySize(size, 9, 22))
}

func fitTail(size int, gain, spread, low, high float64, degree int) Tail {
	pivot := bySize(size, 3.0, 4.0)
	first, last := low/(low+pivot), high/(high+pivot)
	center := math.Round((first+last)/2*16) / 16
	return Tail{spread, high, pivot, center, fit(func(u *big.Float) *big.Float {
		u = sum(u, exact(center))
		x := quotient(product(u, exact(pivot)), difference(exact(1), u))
		return product(exact(gain), scaledErfc(product(x, exact(0).Sqrt(exact(spread)))))
	}, first-center, last-center, degree)}
}

func bySize[T int | float64](size int, single, double T) T {
	if size == 4 {
		return single
	}
	return double
}

// parts splits v into count floats that add up to it, largest first.
func parts(v *big.Float, size, count int) []float64 {
	parts := make([]float64, count)
	for i := range parts {
		parts[i], _ = v.Float64()
		if size == 4 {
			parts[i] = float64(float32(parts[i]))
		}
		v = difference(v, exact(parts[i]))
	}
	return parts
}

// fit returns the coefficients of the polynomial that equals f
// at the Chebyshev nodes of [low, high]. That is close to the best there is.
func fit(f func(x *big.Float) *big.Float, low, high float64, degree int) []float64 {
	nodes, c := make([]*big.Float, degree+1), make([]*big.Float, degree+1)
	for i := range nodes {
		// Rounding hides the last digits of math.Cos, which vary by machine.
		position := math.Round(math.Cos(math.Pi*(float64(i)+0.5)/float64(degree+1))*0x1p20) / 0x1p20
		nodes[i] = sum(exact(low), product(exact(high-low), exact((position+1)/2)))
		c[i] = f(nodes[i])
	}
	for order := 1; order <= degree; order++ { // Newton's divided differences
		for i := degree; i >= order; i-- {
			c[i] = quotient(difference(c[i], c[i-1]), difference(nodes[i], nodes[i-order]))
		}
	}
	for first := degree - 1; first >= 0; first-- { // to powers of x
		for i := first; i < degree; i++ {
			c[i] = difference(c[i], product(nodes[first], c[i+1]))
		}
	}
	coefficients := make([]float64, degree+1)
	for i := range c {
		coefficients[i], _ = c[i].Float64()
	}
	return coefficients
}

// expTail is (exp(x) - 1 - x) / x².
func expTail(x *big.Float) *big.Float {
	return series(exact(0.5), x, func(k float64) (float64, float64) { return 1, k + 3 })
}

// logTail is (2 atanh(s) - 2s) / s³ as a function of s².
func logTail(square *big.Float) *big.Float {
	return series(oneOver(1.5), square, func(k float64) (float64, float64) { return 2*k + 3, 2*k + 5 })
}

// sineTail is (sin(x) - x) / x³ as a function of x².
func sineTail(square *big.Float) *big.Float {
	return series(oneOver(-6), square, func(k float64) (float64, float64) { return -1, (2*k + 4) * (2*k + 5) })
}

// erfTail is erf(x)/x - 1 as a function of x².
func erfTail(square *big.Float) *big.Float {
	slope := quotient(exact(2), exact(0).Sqrt(pi))
	return difference(series(slope, square, func(k float64) (float64, float64) { return -(2*k + 1), (k + 1) * (2*k + 3) }), exact(1))
}

// scaledErfc is exp(x²) erfc(x).
func scaledErfc(x *big.Float) *big.Float {
	square := product(x, x)
	growth := series(exact(1), square, func(k float64) (float64, float64) { return 1, k + 1 })
	first := quotient(sum(x, x), exact(0).Sqrt(pi))
	return difference(growth, series(first, square, func(k float64) (float64, float64) { return 2, 2*k + 3 }))
}
