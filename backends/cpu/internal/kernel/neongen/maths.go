package main

import (
	"math"
	"slices"

	"github.com/orthant-go/orthant/backends/cpu/internal/kernel/fit"
)

// format describes a float type. Beyond expLimit either way, exp is 0 or infinite.
func (t lanes) format() (fractionBits int, bias, expLimit float64) {
	if t.size == 4 {
		return 23, 127, 105
	}
	return 52, 1023, 747
}

// horner evaluates a polynomial. The registers of x keep the multipliers busy between steps.
func (t lanes) horner(x vec, coefficients []float64) vec {
	p := t.of(coefficients[len(coefficients)-1])
	for _, c := range slices.Backward(coefficients[:len(coefficients)-1]) {
		p = t.plusProduct(t.of(c), x, p)
	}
	return p
}

func (t lanes) withSignOf(x, magnitude vec) vec {
	return overwrite(magnitude, x, t.of(math.Copysign(0, -1)))
}

// reduce splits x into n·ln 2 + r. The low bits of whole are n + offset.
func (t lanes) reduce(x vec, offset float64) (whole, r vec) {
	fractionBits, _, _ := t.format()
	shifter := t.of(math.Ldexp(1.5, fractionBits) + offset)
	whole = t.plusProduct(shifter, x, t.of(math.Log2E))
	n, ln2 := t.sub(whole, shifter), fit.Ln2(t.size)
	return whole, t.minusProduct(t.minusProduct(x, n, t.of(ln2[0])), n, t.of(ln2[1]))
}

// boundedExp is exp(x + low), for x not far past expLimit. low may be nil. It
// scales by 2ⁿ in two halves, so that results overflow and fade out gradually.
func (t lanes) boundedExp(x, low vec) vec {
	fractionBits, bias, _ := t.format()
	whole, r := t.reduce(x, 2*bias)
	if low != nil {
		r = t.add(r, low)
	}
	y := t.horner(r, append([]float64{1, 1}, fit.Exp(t.size)...))
	first := t.shift("shl", t.shift("ushr", whole, 1), fractionBits)
	second := t.as(unsigned).sub(t.shift("shl", whole, fractionBits), first)
	return t.mul(t.mul(y, first), second)
}

func (t lanes) exp(x vec) vec {
	_, _, limit := t.format()
	return t.boundedExp(t.extreme("min", t.extreme("max", x, t.of(-limit)), t.of(limit)), nil)
}

func (t lanes) sigmoid(x vec) vec {
	_, _, limit := t.format()
	e := t.boundedExp(t.extreme("max", t.neg(t.abs(x)), t.of(-limit)), nil)
	return t.div(pick(t.less(x, zero()), e, t.of(1)), t.add(e, t.of(1)))
}

// tanh is (e - 1) / (e + 1) for e = exp(2|x|) = 2ⁿ(1 + q), with the 1 kept apart from the small q.
func (t lanes) tanh(x vec) vec {
	fractionBits, bias, _ := t.format()
	whole, r := t.reduce(t.extreme("min", t.abs(t.add(x, x)), t.of(40)), bias)
	p := t.horner(r, fit.Exp(t.size))
	q, scale := t.plusProduct(r, t.mul(r, r), p), t.shift("shl", whole, fractionBits)
	side := func(one float64) vec { return t.accumulate(t.add(scale, t.of(one)), q, scale) }
	return t.withSignOf(x, t.div(side(-1), side(1)))
}

// log splits x into 2ⁿ(1 + f), with √½ <= 1 + f < √2, and log(1 + f) is 2 atanh(f / (2 + f)).
func (t lanes) log(x vec) vec {
	fractionBits, bias, _ := t.format()
	integer, ln2 := t.as(signed), fit.Ln2(t.size)
	isSubnormal := t.less(x, t.of(math.Ldexp(1, 1-int(bias))))
	normal := overwrite(copyOf(x, len(x)), t.mul(x, t.of(0x1p64)), isSubnormal)
	exponent := t.shift("sshr", integer.sub(normal, t.of(math.Sqrt2/2)), fractionBits)
	f := t.sub(integer.sub(normal, t.shift("shl", exponent, fractionBits)), t.of(1))
	n := t.op("scvtf", integer.sub(exponent, and(isSubnormal, integer.of(64))))

	s := t.div(f, t.add(f, t.of(2)))
	square := t.mul(s, s)
	// 2s is f - s·f, which lets the exact f lead.
	y := t.minusProduct(f, s, t.minusProduct(f, square, t.horner(square, fit.Log(t.size))))
	y = t.accumulate(t.accumulate(y, n, t.of(ln2[1])), n, t.of(ln2[0]))

	y = pick(t.less(x, t.of(math.Inf(1))), y, x)
	return or(overwrite(y, t.of(math.Inf(-1)), t.equal(x, zero())), t.less(x, zero()))
}

// tail returns the two factors of a fit.Tail at a.
func (t lanes) tail(a vec, tail fit.Tail) (smooth, exponential vec) {
	scaled := t.mul(a, t.of(-tail.Spread))
	power := t.mul(scaled, a)
	exponential = t.boundedExp(power, t.accumulate(t.neg(power), scaled, a))
	return t.horner(t.sub(t.div(a, t.add(a, t.of(tail.Pivot))), t.of(tail.Center)), tail.P), exponential
}

func (t lanes) erf(x vec) vec {
	erfc := fit.Erfc(t.size)
	a := t.extreme("min", t.abs(x), t.of(erfc.Limit))
	smooth, exponential := t.tail(a, erfc)
	far := t.minusProduct(t.of(1), smooth, exponential)
	near := t.plusProduct(a, a, t.horner(t.mul(a, a), fit.Erf(t.size)))
	return t.withSignOf(x, pick(t.less(a, t.of(1)), near, far))
}

// gelu is max(x, 0) - |x|·Φ(-|x|), in which nothing cancels for negative x.
func (t lanes) gelu(x vec) vec {
	normal := fit.NormalTail(t.size)
	a := t.extreme("min", t.abs(x), t.of(normal.Limit))
	smooth, exponential := t.tail(a, normal)
	return t.withSignOf(x, t.minusProduct(t.extreme("max", x, zero()), t.mul(a, smooth), exponential))
}
