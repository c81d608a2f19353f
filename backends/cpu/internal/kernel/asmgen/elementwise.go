package main

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func startLoop(name, slot string, count int) (i, n reg.Register) {
	register("t.%s = Elementwise{%s, %d}", slot, function(name, "func(dst, a, b, c pointer, n int)"), count)
	return zeroed(), param("n")
}

// unrolled matches the kernels that are so short and so common that the loop itself counts.
var unrolled = regexp.MustCompile(`^op(Add|Sub|Mul|Square|Abs|Maximum|Minimum|ReLU)Float(32|64)|^cast(.*Float16|(Bool|U?[Ii]nt8)ToU?[Ii]nt32)`)

// loop emits a kernel.Elementwise. body gets the destination and arguments, whose
// element sizes are given in that order, and handles count elements.
func loop(name, slot string, count int, sizes []int, body func(m []operand.Mem)) {
	i, n := startLoop(name, slot, count)
	var m []operand.Mem
	for arg, size := range sizes {
		m = append(m, at(param([]string{"dst", "a", "b", "c"}[arg])).Idx(i, uint8(size)))
	}
	if unrolled.MatchString(name) {
		const times = 4
		wideLoop(i, n, times*count, func() {
			for arg := range m {
				// The processor fetches lines in pairs.
				for offset := 0; offset < times*count*sizes[arg]; offset += 128 {
					build.PREFETCHT0(m[arg].Offset(512 + offset))
				}
			}
			for k := range times {
				shifted := slices.Clone(m)
				for arg := range shifted {
					shifted[arg] = m[arg].Offset(k * count * sizes[arg])
				}
				body(shifted)
			}
		})
	}
	indexLoop(i, n, count, func() { body(m) })
	finish()
}

// wideLoop starts a kernel with as many steps of count, a power of two, as fit
// in n. It returns from the kernel if nothing is left.
func wideLoop(i, n reg.Register, count int, body func()) {
	whole, rest := copyOf(n), newLabel("rest")
	build.ANDQ(imm(-count), whole)
	build.JZ(rest)
	indexLoop(i, whole, count, body)
	build.CMPQ(i, n)
	build.JL(rest)
	finish()
	place(rest)
}

func indexLoop(i, n reg.Register, count int, body func()) {
	alignLoop()
	repeat(func() {
		body()
		build.ADDQ(imm(count), i)
		build.CMPQ(i, n)
	}, build.JL)
}

// longChains are the ops whose steps each wait for the last, and that leave registers for two.
var longChains = []string{"Exp", "Log", "Tanh", "Sigmoid"}

// costlyOp is unaryOp with a kernel.Prefetch.
func costlyOp(op string, f func(t lanes, a vec) vec) {
	for _, t := range floats {
		i, n := startLoop("op"+op+t.name, opSlot(op, t), t.count())
		dst, src, ahead, ready := param("dst"), param("a"), param("b"), newLabel("ready")
		streams := []reg.Register{copyOf(src), copyOf(src), copyOf(src), copyOf(src)}
		build.TESTQ(ahead, ahead)
		build.JZ(ready)
		for s, stream := range streams {
			build.MOVQ(at(ahead).Offset(8*s), stream)
		}
		place(ready)
		prefetch := func(offset int) {
			for _, stream := range streams {
				build.PREFETCHT1(at(stream).Idx(i, uint8(t.size)).Offset(offset))
			}
		}
		compute := func(vector int) {
			assign(at(dst).Idx(i, uint8(t.size)).Offset(vector*vectorBytes), f(t, fresh(at(src).Idx(i, uint8(t.size)).Offset(vector*vectorBytes))))
		}
		if slices.Contains(longChains, op) {
			wideLoop(i, n, 2*t.count(), func() {
				for offset := 0; offset < 2*vectorBytes; offset += 64 {
					prefetch(offset)
				}
				interleaved(compute)
			})
		}
		indexLoop(i, n, t.count(), func() { prefetch(0); compute(0) })
		finish()
	}
}

func opSlot(op string, t lanes) string { return fmt.Sprintf("Ops[device.Op%s][device.%s]", op, t.name) }

func opLoop(op string, t lanes, count int, sizes []int, body func(m []operand.Mem)) {
	loop("op"+op+t.name, opSlot(op, t), count, sizes, body)
}

func unaryOp(op string, types []lanes, f func(t lanes, a vec) vec) {
	for _, t := range types {
		opLoop(op, t, t.count(), []int{t.size, t.size}, func(m []operand.Mem) { assign(m[0], f(t, fresh(m[1]))) })
	}
}

func binaryOp(op string, types []lanes, f func(t lanes, a, b vec) vec) {
	for _, t := range types {
		opLoop(op, t, t.count(), []int{t.size, t.size, t.size}, func(m []operand.Mem) { assign(m[0], f(t, fresh(m[1]), m[2])) })
	}
}

func storeBool(m operand.Mem, mask vec, laneSize int) {
	boolean.storeNarrowed(m, and(mask, u8.of(1)), laneSize)
}

func comparison(op string, types []lanes, f func(t lanes, a, b vec) vec) {
	for _, t := range types {
		opLoop(op, t, t.count(), []int{1, t.size, t.size}, func(m []operand.Mem) { storeBool(m[0], f(t, m[1], m[2]), t.size) })
	}
}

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
