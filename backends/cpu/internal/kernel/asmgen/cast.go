package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/mmcloughlin/avo/operand"
)

func castLoop(from, to lanes, laneSize int, body func(dst, src operand.Mem)) {
	slot := fmt.Sprintf("Casts[device.%s][device.%s]", from.name, to.name)
	loop("cast"+from.name+"To"+to.name, slot, vectorBytes/laneSize, []int{to.size, from.size}, func(m []operand.Mem) { body(m[0], m[1]) })
}

func (t lanes) fitsInt32() bool { return t.size < 4 || t == i32 }

// loadAsFloat reads integers. Under AVX2, those that do not fit int32 need f64.
func (t lanes) loadAsFloat(m operand.Mem, f lanes) vec {
	switch {
	case *avx512 && !t.fitsInt32() && t.size >= f.size:
		opcode := "VCVT" + map[lanes]string{u32: "UDQ", i64: "QQ", u64: "UQQ"}[t] + "2" + f.packed()
		return emitSized(vectorBytes*f.size/t.size, opcode, m)
	case f == f32:
		return emit("VCVTDQ2PS", t.loadWidened(m, 4))
	case t == i32:
		return emit("VCVTDQ2PD", m)
	case t.fitsInt32():
		return emit("VCVTDQ2PD", emitHalf(t.widening(4), m))
	}
	// Each half becomes the low digits of a large power of two, which is then taken away.
	v, high, bias := t.loadWidened(m, 8), 0x1p84, 0.0
	if t == i64 {
		bias = 0x1p63
	}
	upper := f.sub(xor(u64.shiftRight(v, 32), f.of(high+bias)), f.of(high+bias+0x1p52))
	return f.add(upper, or(and(v, u64.bits(math.MaxUint32)), f.of(0x1p52)))
}

// storeTruncated writes floats as integers that fit int32.
func (t lanes) storeTruncated(m operand.Mem, v vec, f lanes) {
	switch {
	case f == f32:
		t.storeNarrowed(m, emit("VCVTTPS2DQ", v), 4)
	case *avx512:
		t.storeNarrowed(m, emit("VCVTTPD2QQ", v), 8)
	default:
		t.storeNarrowed(m, emit("VPMOVSXDQ", emitHalf("VCVTTPD2DQY", v)), 8)
	}
}

func castKernels() {
	for _, from := range slices.Concat(integers, floats) {
		castLoop(from, boolean, from.size, func(dst, src operand.Mem) { storeBool(dst, not(from.equal(src, zero())), from.size) })
	}
	for _, from := range wholes {
		for _, to := range integers {
			if laneSize := max(from.size, to.size); from != to {
				castLoop(from, to, laneSize, func(dst, src operand.Mem) { to.storeNarrowed(dst, from.loadWidened(src, laneSize), laneSize) })
			}
		}
		castLoop(from, f64, 8, func(dst, src operand.Mem) { assign(dst, from.loadAsFloat(src, f64)) })
		if from.fitsInt32() || *avx512 {
			castLoop(from, f32, max(from.size, 4), func(dst, src operand.Mem) { assign(dst, from.loadAsFloat(src, f32)) })
		}
	}
	for _, from := range floats {
		for _, to := range integers {
			if to.fitsInt32() {
				castLoop(from, to, from.size, func(dst, src operand.Mem) { saturate(from, to, dst, fresh(src)) })
			}
		}
		if *avx512 {
			castLoop(from, i64, 8, func(dst, src operand.Mem) {
				v := inFloat64(from, src)
				assign(dst, truncateWhole(f64, "VCVTTPD2QQ", unless(f64.isNaN(v), v)))
			})
		}
	}
	castLoop(f32, f64, 8, func(dst, src operand.Mem) { assign(dst, inFloat64(f32, src)) })
	castLoop(f64, f32, 8, func(dst, src operand.Mem) { assign(dst, emitHalf(byISA("VCVTPD2PSY", "VCVTPD2PS"), src)) })
}

func saturate(from, to lanes, dst operand.Mem, v vec) {
	low, high := 0.0, math.Ldexp(1, 8*to.size)-1
	if to.family == signed {
		low, high = -(high+1)/2, (high-1)/2
	}
	v = unless(from.isNaN(v), v)
	if from == f32 && to == i32 {
		assign(dst, truncateWhole(from, "VCVTTPS2DQ", v))
		return
	}
	to.storeTruncated(dst, from.atMost(from.atLeast(v, low), high), from)
}

// truncateWhole converts to the signed type of f's width, whose largest value is no
// float. Overflow gives the smallest, whose complement it is.
func truncateWhole(f lanes, opcode string, v vec) vec {
	return xor(emit(opcode, v), f.lessEqual(f.of(math.Ldexp(1, 8*f.size-1)), v))
}

func inFloat64(f lanes, m operand.Mem) vec {
	if f == f32 {
		return emit("VCVTPS2PD", m)
	}
	return fresh(m)
}
