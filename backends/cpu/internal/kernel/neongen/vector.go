package main

import "math"

const (
	vectorBytes = 16
	// blockBytes is what a loop takes at once: a cache line, and four chains of
	// arithmetic that do not wait for each other.
	blockBytes = 4 * vectorBytes
)

// vec is a value that spans some registers. One of a single register, such as a
// constant, serves every register of a longer operand.
type vec []*reg

type family int

const (
	floating family = iota
	signed
	unsigned
)

// lanes is an element type, named as in package device.
type lanes struct {
	name   string
	size   int
	family family
}

var (
	boolean            = lanes{"Bool", 1, unsigned}
	i8, i16, i32, i64  = lanes{"Int8", 1, signed}, lanes{"Int16", 2, signed}, lanes{"Int32", 4, signed}, lanes{"Int64", 8, signed}
	u8, u16, u32, u64  = lanes{"Uint8", 1, unsigned}, lanes{"Uint16", 2, unsigned}, lanes{"Uint32", 4, unsigned}, lanes{"Uint64", 8, unsigned}
	f16, b16, f32, f64 = lanes{"Float16", 2, floating}, lanes{"BFloat16", 2, floating}, lanes{"Float32", 4, floating}, lanes{"Float64", 8, floating}

	integers     = []lanes{i8, i16, i32, i64, u8, u16, u32, u64}
	floats       = []lanes{f32, f64}
	accumulators = []lanes{i32, i64, u32, u64, f32, f64}
)

func (t lanes) isFloat() bool { return t.family == floating }

// as is the type of another family with t's size.
func (t lanes) as(f family) lanes { return lanes{size: t.size, family: f} }

// bitsOf is the representation of v.
func (t lanes) bitsOf(v float64) uint64 {
	switch {
	case !t.isFloat():
		return uint64(int64(v)) & (math.MaxUint64 >> (64 - 8*t.size))
	case t.size == 4:
		return uint64(math.Float32bits(float32(v)))
	}
	return math.Float64bits(v)
}

// of is a constant, which costs a load each time that it is used.
func (t lanes) of(v float64) vec {
	pattern := t.bitsOf(v)
	for size := t.size; size < 8; size *= 2 {
		pattern |= pattern << (8 * size)
	}
	return vec{{constant: &pattern}}
}

func zero() vec { return u8.of(0) }

func newVec(count int) vec {
	v := make(vec, count)
	for i := range v {
		v[i] = newReg('F')
	}
	return v
}

// copyOf is v in count registers of its own. Each copy of a constant is loaded,
// which leaves the arithmetic units free.
func copyOf(v vec, count int) vec {
	c := newVec(count)
	for i, r := range c {
		if source := v[i%len(v)]; source.constant != nil {
			loadConstant(r, *source.constant)
		} else {
			encodeLanewise("orr", 1, r, source, source)
		}
	}
	return c
}

func inRegisters(v vec) vec {
	if v[0].constant != nil {
		return copyOf(v, 1)
	}
	return v
}

// into applies an instruction to each register of dst, and returns dst.
func (t lanes) into(dst vec, name string, sources ...vec) vec {
	operands := []vec{dst}
	for _, source := range sources {
		operands = append(operands, inRegisters(source))
	}
	for i := range dst {
		var regs []*reg
		for _, operand := range operands {
			regs = append(regs, operand[i%len(operand)])
		}
		encodeLanewise(name, t.size, regs...)
	}
	return dst
}

func (t lanes) op(name string, sources ...vec) vec {
	return t.into(newVec(max(len(sources[0]), len(sources[len(sources)-1]))), name, sources...)
}

// choose picks the mnemonic for t's family.
func (t lanes) choose(forFloats, forSigned, forUnsigned string) string {
	return [...]string{forFloats, forSigned, forUnsigned}[t.family]
}

// arithmetic is the mnemonic of an instruction that ignores the sign of integers.
func (t lanes) arithmetic(name string) string { return t.choose("f", "", "") + name }

func (t lanes) add(a, b vec) vec { return t.op(t.arithmetic("add"), a, b) }
func (t lanes) sub(a, b vec) vec { return t.op(t.arithmetic("sub"), a, b) }
func (t lanes) mul(a, b vec) vec { return t.op(t.arithmetic("mul"), a, b) }
func (t lanes) div(a, b vec) vec { return t.op("fdiv", a, b) }
func (t lanes) neg(a vec) vec    { return t.op(t.arithmetic("neg"), a) }
func (t lanes) abs(a vec) vec    { return t.op(t.arithmetic("abs"), a) }

// accumulate adds a·b to sum, with one rounding.
func (t lanes) accumulate(sum, a, b vec) vec { return t.into(sum, t.arithmetic("mla"), a, b) }

// accumulateLane adds a times one lane of b to sum.
func (t lanes) accumulateLane(sum, a, b vec, lane int) {
	for i := range sum {
		encodeByElement(t.arithmetic("mla"), t.size, lane, sum[i], a[i], b[0])
	}
}

// plusProduct is c + a·b, and minusProduct c - a·b.
func (t lanes) plusProduct(c, a, b vec) vec  { return t.accumulate(copyOf(c, len(a)), a, b) }
func (t lanes) minusProduct(c, a, b vec) vec { return t.into(copyOf(c, len(a)), "fmls", a, b) }

// The comparisons give masks, which are clear where a float is NaN.
func (t lanes) equal(a, b vec) vec   { return t.op(t.arithmetic("cmeq"), a, b) }
func (t lanes) greater(a, b vec) vec { return t.op(t.choose("fcmgt", "cmgt", "cmhi"), a, b) }
func (t lanes) atLeast(a, b vec) vec { return t.op(t.choose("fcmge", "cmge", "cmhs"), a, b) }
func (t lanes) less(a, b vec) vec    { return t.greater(b, a) }
func (t lanes) atMost(a, b vec) vec  { return t.atLeast(b, a) }

func and(a, b vec) vec    { return u8.op("and", a, b) }
func andNot(a, b vec) vec { return u8.op("bic", a, b) }
func or(a, b vec) vec     { return u8.op("orr", a, b) }
func not(a vec) vec       { return u8.op("not", a) }

// pick is a where mask is set and b elsewhere.
func pick(mask, a, b vec) vec { return u8.into(copyOf(mask, len(mask)), "bsl", a, b) }

// overwrite sets dst to v where mask is set.
func overwrite(dst, v, mask vec) vec { return u8.into(dst, "bit", v, mask) }

// extremeInto keeps the "max" or "min" in best. A NaN wins, and -0 is less than 0.
func (t lanes) extremeInto(best vec, which string, v vec) vec {
	if t.isFloat() || t.size < 8 {
		return t.into(best, t.choose("f", "s", "u")+which, best, v)
	}
	v = inRegisters(v)
	return overwrite(best, v, t.beats(which, v, best))
}

func (t lanes) extreme(which string, a, b vec) vec { return t.extremeInto(copyOf(a, len(a)), which, b) }

// beats marks where v takes the lead from best, which an earlier NaN keeps.
func (t lanes) beats(which string, v, best vec) vec {
	high, low := v, best
	if which == "min" {
		high, low = best, v
	}
	if t.isFloat() {
		return andNot(t.equal(best, best), t.atMost(high, low))
	}
	return t.greater(high, low)
}

func (t lanes) shift(name string, v vec, count int) vec {
	shifted := newVec(len(v))
	for i := range v {
		encodeShift(name, t.size, count, shifted[i], v[i])
	}
	return shifted
}

// together folds the registers of v, whose number is a power of two, into one.
func together(v vec, combine func(a, b vec) vec) vec {
	for len(v) > 1 {
		v = combine(v[:len(v)/2], v[len(v)/2:])
	}
	return v
}

// across folds all the lanes of v, and leaves the result in each lane of one register.
func (t lanes) across(v vec, combine func(a, b vec) vec) vec {
	v = together(v, combine)
	for bytes := vectorBytes / 2; bytes >= t.size; bytes /= 2 {
		rotated := newVec(1)
		encodeRotate(bytes, rotated[0], v[0])
		v = combine(v, rotated)
	}
	return v
}
