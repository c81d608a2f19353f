package main

import "github.com/mmcloughlin/avo/operand"

var (
	f16    = lanes{"Float16", 2, unsigned}
	bf16   = lanes{"BFloat16", 2, unsigned}
	halves = []lanes{f16, bf16}
)

// loadHalves uses F16C, which every processor with AVX2 has.
func (t lanes) loadHalves(m operand.Mem) vec {
	if t == f16 {
		return emit("VCVTPH2PS", m)
	}
	return u32.shiftLeft(t.loadWidened(m, 4), 16)
}

func (t lanes) storeHalves(m operand.Mem, v vec) {
	if t == f16 {
		emitTo(m, "VCVTPS2PH", imm(0), v)
		return
	}
	rounded := u32.add(u32.add(v, u32.bits(0x7fff)), and(u32.shiftRight(v, 16), u32.of(1)))
	t.storeNarrowed(m, u32.shiftRight(f32.pick(f32.isNaN(v), or(v, u32.bits(0x400000)), rounded), 16), 4)
}

// halfKernels has the casts, and the ops so cheap that casts of their own would take most of the time.
func halfKernels() {
	for _, t := range halves {
		castLoop(t, f32, 4, func(dst, src operand.Mem) { assign(dst, t.loadHalves(src)) })
		castLoop(f32, t, 4, func(dst, src operand.Mem) { t.storeHalves(dst, fresh(src)) })
		unary := func(op string, f func(t lanes, a vec) vec) {
			opLoop(op, t, f32.count(), []int{2, 2}, func(m []operand.Mem) { t.storeHalves(m[0], f(f32, t.loadHalves(m[1]))) })
		}
		binary := func(op string, f func(t lanes, a, b vec) vec) {
			opLoop(op, t, f32.count(), []int{2, 2, 2}, func(m []operand.Mem) { t.storeHalves(m[0], f(f32, t.loadHalves(m[1]), t.loadHalves(m[2]))) })
		}
		binary("Add", lanes.add)
		binary("Sub", lanes.sub)
		binary("Mul", lanes.mul)
		binary("Div", lanes.div)
		binary("Maximum", lanes.maximum)
		binary("Minimum", lanes.minimum)
		unary("ReLU", lanes.relu)
		unary("Round", func(t lanes, a vec) vec { return t.round(a, toNearest) })
		unary("Sqrt", lanes.sqrt)
	}
	unaryOp("Abs", halves, func(t lanes, a vec) vec { return unless(t.signBit(), a) })
	unaryOp("Neg", halves, lanes.flipSign)
}
