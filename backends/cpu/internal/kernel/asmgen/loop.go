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
var unrolled = regexp.MustCompile(`^(op|uniform)(Add|Sub|Mul|Square|Abs|Maximum|Minimum|ReLU)Float(32|64)|^cast(.*Float16|(Bool|U?[Ii]nt8)ToU?[Ii]nt32)`)

// loop emits a kernel.Elementwise. body gets the destination and arguments, whose
// element sizes are given in that order, and handles count elements.
func loop(name, slot string, count int, sizes []int, body func(m []operand.Mem)) {
	i, n := startLoop(name, slot, count)
	finishLoop(name, i, n, count, sizes, nil, func(m []operand.Mem, _ access) { body(m) })
}

type loopBody func(m []operand.Mem, a access)

// lanewise is a loop that takes any length where masks are cheap. prepare returns the body.
func lanewise(name, slot string, t lanes, operands int, prepare func() loopBody) {
	masked, multiple := &t, 0
	if !*avx512 || t.size < 4 {
		masked, multiple = nil, t.count()
	}
	i, n := startLoop(name, slot, multiple)
	finishLoop(name, i, n, t.count(), slices.Repeat([]int{t.size}, operands), masked, prepare())
}

// finishLoop ends with a partial vector of masked, unless that is nil.
func finishLoop(name string, i, n reg.Register, count int, sizes []int, masked *lanes, body loopBody) {
	var m []operand.Mem
	for arg, size := range sizes {
		m = append(m, at(param([]string{"dst", "a", "b", "c"}[arg])).Idx(i, uint8(size)))
	}
	hoistConstants(14, func() { body(m, access{}) })
	if unrolled.MatchString(name) {
		const times = 4
		// What follows a short run may be another thread's, so such a run looks no further than itself.
		lead, ahead := 512/slices.Max(sizes), copyOf(i)
		build.CMPQ(n, imm(4*lead))
		build.CMOVQGE(copyOf(operand.U32(lead)), ahead)
		given, other, ready := param("c"), param("dst"), newLabel("ready")
		build.TESTQ(given, given)
		build.JZ(ready)
		build.MOVQ(at(given), other)
		place(ready)
		wideLoop(i, n, times*count, func() {
			for offset := 0; offset < times*count*sizes[0]; offset += 64 {
				build.PREFETCHT0(at(other).Idx(i, uint8(sizes[0])).Offset(offset))
			}
			// Zen 5 follows one input of its own accord, and hints slow it by a third.
			follows := *avx512 && len(sizes) == 2 && slices.Min(sizes) >= 4
			for arg, size := range sizes {
				// The processor fetches lines in pairs.
				for offset := 0; !follows && offset < times*count*size; offset += 128 {
					build.PREFETCHT0(m[arg].Idx(ahead, uint8(size)).Offset(offset))
				}
			}
			build.ADDQ(imm(times*count), ahead)
			for k := range times {
				shifted := slices.Clone(m)
				for arg := range shifted {
					shifted[arg] = m[arg].Offset(k * count * sizes[arg])
				}
				body(shifted, access{})
			}
		})
	}
	if masked == nil {
		indexLoop(i, n, count, func() { body(m, access{}) })
	} else {
		wideLoop(i, n, count, func() { body(m, access{}) })
		build.SUBQ(i, n)
		body(m, only(masked.firstLanes(n)))
	}
	finish()
}

// wideLoop goes on from i with as many steps of count, a power of two, as fit
// in n. It returns from the kernel if nothing is left.
func wideLoop(i, n reg.Register, count int, body func()) {
	whole, rest := copyOf(n), newLabel("rest")
	build.ANDQ(imm(-count), whole)
	build.CMPQ(i, whole)
	build.JGE(rest)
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

// longChains are the ops whose steps each wait for the last, and that leave AVX2 registers for two.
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
				prefetchFar(at(stream).Idx(i, uint8(t.size)).Offset(offset))
			}
		}
		compute := func(vector int) {
			assign(at(dst).Idx(i, uint8(t.size)).Offset(vector*vectorBytes), f(t, fresh(at(src).Idx(i, uint8(t.size)).Offset(vector*vectorBytes))))
		}
		hoistConstants(10, func() { compute(0) })
		if *avx512 || slices.Contains(longChains, op) {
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
		lanewise("op"+op+t.name, opSlot(op, t), t, 2, func() loopBody {
			return func(m []operand.Mem, a access) { a.store(m[0], f(t, a.load(m[1]))) }
		})
	}
}

func binaryOp(op string, types []lanes, f func(t lanes, a, b vec) vec) {
	for _, t := range types {
		lanewise("op"+op+t.name, opSlot(op, t), t, 3, func() loopBody {
			return func(m []operand.Mem, a access) { a.store(m[0], f(t, a.load(m[1]), a.operand(m[2]))) }
		})
	}
}

// uniformOp is binaryOp on floats, whose second argument is one element.
func uniformOp(op string, f func(t lanes, a, b vec) vec) {
	for _, t := range floats {
		lanewise("uniform"+op+t.name, fmt.Sprintf("Uniform[device.Op%s][device.%s]", op, t.name), t, 2, func() loopBody {
			b := t.broadcast(at(param("b")))
			return func(m []operand.Mem, a access) { a.store(m[0], f(t, a.load(m[1]), b)) }
		})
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
