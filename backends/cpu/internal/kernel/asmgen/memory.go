package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// loadWidened reads elements into lanes of laneSize bytes.
func (t lanes) loadWidened(m vec, laneSize int) vec {
	if t.size == laneSize {
		return fresh(m)
	}
	return emit(t.widening(laneSize), m)
}

func (t lanes) widening(laneSize int) string {
	if t.family == signed {
		return "VPMOVSX" + width(t.size) + width(laneSize)
	}
	return "VPMOVZX" + width(t.size) + width(laneSize)
}

// storeNarrowed writes the low bytes of each lane.
func (t lanes) storeNarrowed(m operand.Mem, v vec, laneSize int) {
	if t.size == laneSize {
		assign(m, inRegister(v))
		return
	}
	if *avx512 {
		emitTo(m, "VPMOV"+width(laneSize)+width(t.size), inRegister(v))
		return
	}
	var order uint64
	halfBytes := 16 / laneSize * t.size
	for i := range halfBytes {
		order |= uint64(i/t.size*laneSize+i%t.size) << (8 * i)
	}
	packed := binary("VPSHUFB", v, u64.bits(order))
	join := map[int]string{2: "VPUNPCKLWD", 4: "VPUNPCKLDQ", 8: "VPUNPCKLQDQ"}[halfBytes]
	store := map[int]string{2: "VMOVD", 4: "VMOVQ", 8: "VMOVDQU"}[halfBytes]
	emitTo(m, store, emitHalf(join, highHalf(packed), lowHalf(packed)))
}

func (t lanes) broadcast(m vec) vec {
	return emit(map[int]string{4: "VBROADCASTSS", 8: "VBROADCASTSD"}[t.size], m)
}

// broadcastWord fills the 64-bit lanes from a general register.
func broadcastWord(r reg.Register) vec { return u64.broadcast(emitSized(16, "VMOVQ", r)) }

func (t lanes) storeFirstLane(m operand.Mem, v vec) {
	if t.size < 4 {
		emitTo(m, "VPEXTR"+width(t.size), imm(0), lowBytes(v, 16))
	} else {
		emitTo(m, "VMOV"+width(t.size), lowBytes(v, 16))
	}
}

// across folds the lanes of v together, and leaves the result in every
// lane, or for lanes under 4 bytes in the first.
func (t lanes) across(v vec, combine func(a, b vec) vec) vec {
	if *avx512 {
		v = combine(v, emit("VSHUFI64X2", operand.U8(0x4e), v, v))
		v = combine(v, emit("VSHUFI64X2", operand.U8(0xb1), v, v))
	} else {
		v = combine(v, emit("VPERM2I128", imm(1), v, v))
	}
	v = combine(v, emit("VPSHUFD", operand.U8(0x4e), v))
	if t.size <= 4 {
		v = combine(v, emit("VPSHUFD", operand.U8(0xb1), v))
	}
	for size := 2; size >= t.size; size /= 2 {
		v = combine(v, u32.shiftRight(v, 8*size))
	}
	return v
}

// interleave alternates the lanes of a and b over two vectors.
func (t lanes) interleave(a, b vec) (first, second vec) {
	low, high := binary("VUNPCKL"+t.packed(), a, b), binary("VUNPCKH"+t.packed(), a, b)
	if *avx512 {
		return fused("VPERMI2Q", fresh(constant(0, 1, 8, 9, 2, 3, 10, 11)), low, high),
			fused("VPERMI2Q", fresh(constant(4, 5, 12, 13, 6, 7, 14, 15)), low, high)
	}
	return emit("VPERM2F128", operand.U8(0x20), high, low), emit("VPERM2F128", operand.U8(0x31), high, low)
}

// rowsAt addresses evenly spaced rows, three from each register.
type rowsAt struct {
	bases []reg.Register
	pitch reg.Register
}

func newRowsAt(first, pitch reg.Register, count int) rowsAt {
	r := rowsAt{[]reg.Register{copyOf(first)}, pitch}
	for row := 3; row < count; row += 3 {
		next := address(r.row(row - 1))
		build.ADDQ(pitch, next)
		r.bases = append(r.bases, next)
	}
	return r
}

func (r rowsAt) row(i int) operand.Mem {
	if i%3 == 0 {
		return at(r.bases[i/3])
	}
	return at(r.bases[i/3]).Idx(r.pitch, uint8(i%3))
}

func (r rowsAt) advance(bytes int) {
	for _, base := range r.bases {
		build.ADDQ(imm(bytes), base)
	}
}

// prefetchFar asks for a line that is some kilobytes off. Zen 5 is slow to fetch
// into L2 alone, and processors with AVX-512 have the room in L1.
func prefetchFar(m operand.Mem) {
	if *avx512 {
		build.PREFETCHT0(m)
	} else {
		build.PREFETCHT1(m)
	}
}
