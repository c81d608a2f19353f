package main

import (
	"math"

	"github.com/orthant-go/orthant/backends/cpu/internal/kernel/fit"
)

func (t lanes) fractionBits() int { return byPrecision(t, 23, 52) }
func (t lanes) bias() int         { return byPrecision(t, 127, 1023) }

// asInteger is the type with t's width, for work on its bits.
func (t lanes) asInteger() lanes { return lanes{size: t.size, family: signed} }

// shifter, added to a float, rounds it to a whole number that is left in the low bits.
func (t lanes) shifter() float64 { return math.Ldexp(1.5, t.fractionBits()) }

// polynomial uses Horner's rule, on even and odd powers apart if the chain would be long.
func (t lanes) polynomial(x vec, c []float64) vec {
	horner := func(x vec, first, step int) vec {
		top := first + (len(c)-1-first)/step*step
		p := fresh(t.of(c[top]))
		for i := top - step; i >= first; i -= step {
			fused("VFMADD213"+t.packed(), p, x, t.of(c[i]))
		}
		return p
	}
	if len(c) <= 6 {
		return horner(x, 0, 1)
	}
	square := t.mul(x, x)
	return fused("VFMADD213"+t.packed(), horner(square, 1, 2), x, horner(square, 0, 2))
}

// twoTo is 2 to a whole power within the normal range.
func (t lanes) twoTo(n vec) vec {
	return t.asInteger().shiftLeft(t.add(n, t.of(t.shifter()+float64(t.bias()))), t.fractionBits())
}

// expParts returns the whole n and the small q with exp(x + low) = 2ⁿ(1 + q), and
// scale = 2ⁿ⁺ᵉˣᵗʳᵃ if that is normal. low may be nil.
func (t lanes) expParts(x, low vec, extra int) (n, q, scale vec) {
	shifter := t.of(t.shifter() + float64(t.bias()+extra))
	shifted := t.mulAdd(x, t.of(math.Log2E), shifter)
	n, scale = t.sub(shifted, shifter), t.asInteger().shiftLeft(shifted, t.fractionBits())
	r := x
	for _, part := range fit.Ln2(t.size) {
		r = t.subMul(r, n, t.of(part))
	}
	if low != nil {
		r = t.add(r, low)
	}
	return n, t.mulAdd(t.mul(r, r), t.polynomial(r, fit.Exp(t.size)), r), scale
}

func (t lanes) expLimit() float64 { return byPrecision(t, 105.0, 747.0) }

// exp scales in two steps, so that results overflow and fade out gradually.
func (t lanes) exp(x, low vec) vec {
	n, q, _ := t.expParts(t.atMost(t.atLeast(x, -t.expLimit()), t.expLimit()), low, 0)
	if *avx512 {
		return binary("VSCALEF"+t.packed(), t.add(q, t.of(1)), n)
	}
	half := t.round(t.mul(n, t.of(0.5)), down)
	scale := t.twoTo(half)
	return t.mul(t.mulAdd(q, scale, scale), t.twoTo(t.sub(n, half)))
}

// decay is exp for an x that is not positive.
func (t lanes) decay(x, low vec) vec {
	_, q, scale := t.expParts(t.atLeast(x, -t.expLimit()), low, 64)
	return t.mul(t.mulAdd(q, scale, scale), t.of(0x1p-64))
}

func (t lanes) expm1(x vec) vec {
	// At half scale, the largest n is in range.
	_, q, half := t.expParts(t.atMost(t.atLeast(x, -40), byPrecision(t, 89.0, 710.0)), nil, -1)
	result := t.mulAdd(q, half, t.sub(half, t.of(0.5)))
	return t.pick(t.less(t.abs(x), t.of(0x1p-60)), x, t.add(result, result))
}

func (t lanes) withSignOf(x, magnitude vec) vec { return or(magnitude, and(x, t.signBit())) }

func (t lanes) tanh(x vec) vec {
	a := t.atMost(t.abs(x), 20)
	_, q, scale := t.expParts(t.add(a, a), nil, 0)
	return t.withSignOf(x, t.div(t.mulAdd(q, scale, t.sub(scale, t.of(1))), t.mulAdd(q, scale, t.add(scale, t.of(1)))))
}

func (t lanes) sigmoid(x vec) vec {
	e := t.decay(or(x, t.signBit()), nil)
	return t.div(t.pick(x, e, t.of(1)), t.add(e, t.of(1)))
}

// logParts returns the whole n and the f with x = 2ⁿ(1 + f) and √½ <= 1 + f < √2.
func (t lanes) logParts(x vec) (n, f vec) {
	integer, digits := t.asInteger(), t.fractionBits()
	subnormal := t.less(x, t.of(math.Ldexp(1, 1-t.bias())))
	x = t.pick(subnormal, t.mul(x, t.of(0x1p64)), x)
	moved := integer.add(integer.sub(x, t.of(math.Sqrt2/2)), t.of(1))
	whole := math.Ldexp(1, digits)
	n = t.sub(or(integer.shiftRight(moved, digits), t.of(whole)), t.of(whole+float64(t.bias())))
	mantissa := integer.add(and(moved, t.bits(1<<digits-1)), t.of(math.Sqrt2/2))
	return t.sub(n, and(subnormal, t.of(64))), t.sub(mantissa, t.of(1))
}

// logSeries is s²·P(s²), where log(1 + f) = 2s + s³·P(s²) and s = f / (2 + f).
func (t lanes) logSeries(s vec) vec {
	square := t.mul(s, s)
	return t.mul(square, t.polynomial(square, fit.Log(t.size)))
}

// logSpecials replaces result where x is not positive and finite.
func (t lanes) logSpecials(x, result vec) vec {
	result = t.pick(t.compare(notLess, x, t.of(math.Inf(1))), x, result)
	return or(t.pick(t.equal(x, zero()), t.of(math.Inf(-1)), result), t.less(x, zero()))
}

func (t lanes) log(x vec) vec {
	n, f := t.logParts(x)
	s := t.div(f, t.add(f, t.of(2)))
	// 2s is f - s·f, which lets the exact f lead.
	result, parts := t.subMul(f, s, t.sub(f, t.logSeries(s))), fit.Ln2(t.size)
	return t.logSpecials(x, t.mulAdd(n, t.of(parts[0]), t.mulAdd(n, t.of(parts[1]), result)))
}

// log1p corrects the logarithm by what rounding 1 + x lost.
func (t lanes) log1p(x vec) vec {
	u := t.add(x, t.of(1))
	correction := t.div(t.sub(x, t.sub(u, t.of(1))), u)
	return t.pick(t.equal(u, t.of(1)), x, t.add(t.log(u), unless(t.isNaN(correction), correction)))
}

// twoSum returns a + b and its rounding error, given that a is 0 or no smaller than b.
func (t lanes) twoSum(a, b vec) (total, lost vec) {
	total = t.add(a, b)
	return total, t.add(t.sub(a, total), b)
}

// extendedLog returns the logarithm as high + low, with about six extra bits.
func (t lanes) extendedLog(x vec) (high, low vec) {
	n, f := t.logParts(x)
	divisor, divisorLow := t.twoSum(t.of(2), f)
	s := t.div(f, divisor)
	sLow := t.div(t.subMul(t.subMul(f, s, divisor), s, divisorLow), divisor)
	parts := fit.Ln2(t.size)
	whole := t.mul(n, t.of(parts[0]))
	low = t.mulAdd(n, t.of(parts[1]), t.mulSub(n, t.of(parts[0]), whole))
	low = t.mulAdd(s, t.logSeries(s), t.mulAdd(sLow, t.of(2), low))
	high, lost := t.twoSum(whole, t.add(s, s))
	high, low = t.twoSum(high, t.add(low, lost))
	return t.logSpecials(x, high), low
}

func (t lanes) pow(x, y vec) vec {
	magnitude := t.abs(x)
	high, low := t.extendedLog(magnitude)
	power := t.mul(high, y)
	low = and(t.less(t.abs(power), t.of(t.expLimit())), t.mulAdd(low, y, t.mulSub(high, y, power)))
	result := t.exp(power, low)

	whole, half := t.equal(t.round(y, toNearest), y), t.mul(t.of(0.5), y)
	odd := unless(t.equal(t.round(half, toNearest), half), whole)
	isOne := or(t.equal(y, zero()), or(t.equal(x, t.of(1)), and(t.equal(magnitude, t.of(1)), whole)))
	result = or(t.pick(isOne, t.of(1), result), and(and(x, odd), t.signBit()))
	return or(result, unless(whole, and(t.less(x, zero()), t.less(t.of(math.Inf(-1)), x))))
}

// sine reduces x by whole multiples of π, or for the cosine by odd multiples of
// π/2. Where that would be inexact it returns x, for Go code to finish.
func (t lanes) sine(x vec, cosine bool) vec {
	a, offset := t.abs(x), 0.0
	if cosine {
		offset = 0.5
	}
	shifted := t.add(t.mulAdd(a, t.of(1/math.Pi), t.of(offset)), t.of(t.shifter()))
	n, r := t.sub(t.sub(shifted, t.of(t.shifter())), t.of(offset)), a
	for _, part := range fit.Pi(t.size) {
		r = t.subMul(r, n, t.of(part))
	}
	square := t.mul(r, r)
	result := t.mulAdd(t.mul(square, r), t.polynomial(square, fit.Sine(t.size)), r)
	result = xor(result, t.asInteger().shiftLeft(shifted, 8*t.size-1))
	if !cosine {
		result = xor(result, and(x, t.signBit()))
	}
	return t.pick(t.less(t.of(byPrecision(t, 0x1p17, 0x1p40)), a), x, t.atMost(t.atLeast(result, -1), 1))
}

// erfc evaluates a tail as a factor times an exponential.
func (t lanes) erfc(a vec, tail fit.Tail) (factor, exponential vec) {
	factor = t.polynomial(t.sub(t.div(a, t.add(a, t.of(tail.Pivot))), t.of(tail.Center)), tail.P)
	scaled := t.mul(a, t.of(-tail.Spread))
	power := t.mul(scaled, a)
	return factor, t.decay(power, t.mulSub(scaled, a, power))
}

func (t lanes) erf(x vec) vec {
	tail := fit.Erfc(t.size)
	a := t.atMost(t.abs(x), tail.Limit)
	factor, exponential := t.erfc(a, tail)
	far := t.subMul(t.of(1), factor, exponential)
	near := t.mulAdd(a, t.polynomial(t.mul(a, a), fit.Erf(t.size)), a)
	return t.withSignOf(x, t.pick(t.less(a, t.of(1)), near, far))
}

// gelu is x·Φ(x), from the lower tail of Φ, so that it is accurate for negative x too.
func (t lanes) gelu(x vec) vec {
	tail := fit.NormalTail(t.size)
	a := t.atMost(t.abs(x), tail.Limit)
	factor, exponential := t.erfc(a, tail)
	lower := t.mul(t.mul(factor, or(a, t.signBit())), exponential)
	return t.pick(x, lower, t.mul(x, t.subMul(t.of(1), factor, exponential)))
}
