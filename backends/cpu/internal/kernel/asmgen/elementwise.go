package main

import (
	"slices"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

func elementwiseKernels() {
	numbers, all := slices.Concat(integers, floats), slices.Concat(wholes, floats)

	binaryOp("Add", numbers, lanes.add)
	binaryOp("Sub", numbers, lanes.sub)
	binaryOp("Mul", numbers, lanes.mul)
	binaryOp("Div", floats, lanes.div)
	binaryOp("Pow", floats, lanes.pow)
	binaryOp("Maximum", all, lanes.maximum)
	binaryOp("Minimum", all, lanes.minimum)
	binaryOp("And", wholes, func(_ lanes, a, b vec) vec { return and(a, b) })
	binaryOp("Or", wholes, func(_ lanes, a, b vec) vec { return or(a, b) })
	binaryOp("Xor", wholes, func(_ lanes, a, b vec) vec { return xor(a, b) })
	binaryOp("Random", []lanes{u64}, splitMix)

	uniformOp("Add", lanes.add)
	uniformOp("Sub", lanes.sub)
	uniformOp("Mul", lanes.mul)
	uniformOp("Div", lanes.div)
	uniformOp("Maximum", lanes.maximum)
	uniformOp("Minimum", lanes.minimum)

	comparison("Equal", all, lanes.equal)
	comparison("NotEqual", all, func(t lanes, a, b vec) vec { return not(t.equal(a, b)) })
	comparison("Less", all, lanes.less)
	comparison("LessEqual", all, lanes.lessEqual)
	comparison("Greater", all, func(t lanes, a, b vec) vec { return t.less(b, a) })
	comparison("GreaterEqual", all, func(t lanes, a, b vec) vec { return t.lessEqual(b, a) })

	unaryOp("Not", wholes, func(t lanes, a vec) vec {
		if t == boolean {
			return xor(a, t.of(1))
		}
		return not(a)
	})
	unaryOp("Neg", integers, func(t lanes, a vec) vec { return t.sub(zero(), a) })
	unaryOp("Neg", floats, lanes.flipSign)
	unaryOp("Abs", numbers, lanes.abs)
	unaryOp("Sign", integers, func(t lanes, a vec) vec { return t.sub(t.less(a, zero()), t.less(zero(), a)) })
	unaryOp("Sign", floats, func(t lanes, a vec) vec {
		return t.pick(t.isNaN(a), a, and(t.compare(notEqual, a, zero()), or(and(a, t.signBit()), t.of(1))))
	})
	unaryOp("Square", numbers, func(t lanes, a vec) vec { return t.mul(a, a) })
	unaryOp("ReLU", numbers, lanes.relu)
	unaryOp("Floor", floats, func(t lanes, a vec) vec { return t.round(a, down) })
	unaryOp("Ceil", floats, func(t lanes, a vec) vec { return t.round(a, up) })
	unaryOp("Round", floats, func(t lanes, a vec) vec { return t.round(a, toNearest) })
	costlyOp("Sqrt", lanes.sqrt)
	costlyOp("Rsqrt", func(t lanes, a vec) vec { return t.div(t.of(1), t.sqrt(a)) })
	costlyOp("Exp", func(t lanes, a vec) vec { return t.exp(a, nil) })
	costlyOp("Expm1", lanes.expm1)
	costlyOp("Log", lanes.log)
	costlyOp("Log1p", lanes.log1p)
	costlyOp("Sin", func(t lanes, a vec) vec { return t.sine(a, false) })
	costlyOp("Cos", func(t lanes, a vec) vec { return t.sine(a, true) })
	costlyOp("Tanh", lanes.tanh)
	costlyOp("Erf", lanes.erf)
	costlyOp("Sigmoid", lanes.sigmoid)
	costlyOp("GELU", lanes.gelu)

	for _, t := range floats {
		floatMod(t)
		opLoop("IsNaN", t, t.count(), []int{1, t.size}, func(m []operand.Mem) { storeBool(m[0], t.isNaN(m[1]), t.size) })
	}
	for _, t := range all {
		opLoop("Where", t, t.count(), []int{t.size, 1, t.size, t.size}, func(m []operand.Mem) {
			isFalse := t.asInteger().equal(boolean.loadWidened(m[1], t.size), zero())
			assign(m[0], t.pick(isFalse, m[3], m[2]))
		})
	}
	for _, t := range integers {
		shifts(t)
		if t.size < 4 || t == i32 {
			integerDivision(t)
		}
	}
}

// floatMod stops at the first vector with a quotient too large to be exact, and
// leaves in the int at c how many elements it has done.
func floatMod(t lanes) {
	i, n := startLoop("opMod"+t.name, opSlot("Mod", t), t.count())
	element := func(name string) operand.Mem { return at(param(name)).Idx(i, uint8(t.size)) }
	dst, x, y, done := element("dst"), element("a"), element("b"), newLabel("done")
	indexLoop(i, n, t.count(), func() {
		a, b := fresh(x), fresh(y)
		quotient := t.round(t.div(a, b), towardZero)
		r := t.subMul(a, quotient, b)
		t.test(or(t.isNaN(r), t.compare(notLess, t.abs(quotient), t.of(t.shifter()/2))))
		build.JNZ(done)
		// A quotient rounded up to a whole number leaves r on the wrong side, which this mends too.
		r = t.pick(xor(r, b), t.add(r, b), r)
		assign(dst, or(unless(t.equal(t.subMul(a, quotient, b), zero()), t.abs(r)), and(b, t.signBit())))
	})
	place(done)
	build.MOVQ(i, at(param("c")))
	finish()
}

func splitMix(t lanes, index, state vec) vec {
	z := t.add(t.mul(t.add(index, t.of(1)), t.bits(0x9e3779b97f4a7c15)), state)
	z = t.mul(xor(z, t.shiftRight(z, 30)), t.bits(0xbf58476d1ce4e5b9))
	z = t.mul(xor(z, t.shiftRight(z, 27)), t.bits(0x94d049bb133111eb))
	return xor(z, t.shiftRight(z, 31))
}

// shifts works in lanes of 32 bits or more, the only ones with a count per lane.
func shifts(t lanes) {
	laneSize := max(t.size, 4)
	shift := func(op string, f func(a, count vec) vec) {
		opLoop(op, t, vectorBytes/laneSize, []int{t.size, t.size, t.size}, func(m []operand.Mem) {
			t.storeNarrowed(m[0], f(t.loadWidened(m[1], laneSize), t.loadWidened(m[2], laneSize)), laneSize)
		})
	}
	shift("ShiftLeft", func(a, count vec) vec { return binary("VPSLLV"+width(laneSize), a, count) })
	shift("ShiftRight", func(a, count vec) vec {
		switch {
		case t == i64:
			negative := t.less(a, zero())
			return xor(binary("VPSRLVQ", xor(a, negative), count), negative)
		case t.family == signed:
			return binary("VPSRAVD", a, count)
		}
		return binary("VPSRLV"+width(laneSize), a, count)
	})
}

// integerDivision divides in a float type with digits to spare, which truncates exactly.
func integerDivision(t lanes) {
	f := f32
	if t.size == 4 {
		f = f64
	}
	for _, op := range []string{"Div", "Mod"} {
		opLoop(op, t, f.count(), []int{t.size, t.size, t.size}, func(m []operand.Mem) {
			a, b := t.loadAsFloat(m[1], f), t.loadAsFloat(m[2], f)
			result := f.div(a, b)
			if op == "Mod" {
				result = f.subMul(a, f.round(result, towardZero), b)
			}
			t.storeTruncated(m[0], result, f)
		})
	}
}
