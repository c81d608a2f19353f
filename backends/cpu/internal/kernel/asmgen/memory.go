package main

import (
	"math"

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

func (t lanes) storeFirstLane(m operand.Mem, v vec) {
	emitTo(m, map[int]string{4: "VMOVD", 8: "VMOVQ"}[t.size], lowHalf(v))
}

// firstLanes is the mask of the first count lanes. count may lie a vector's
// worth outside [0, t.count()].
func (t lanes) firstLanes(count reg.Register) operand.Mem {
	const on = math.MaxUint64
	edge := address(constant(on, on, on, on, on, on, on, on, 0, 0, 0, 0, 0, 0, 0, 0).Offset(2 * vectorBytes))
	back := copyOf(count)
	build.NEGQ(back)
	return at(address(at(edge).Idx(back, uint8(t.size))))
}

// access moves whole vectors, or only the lanes of a mask, leaving the memory
// of the others untouched.
type access struct{ mask vec }

func (a access) load(m operand.Mem) vec {
	if a.mask == nil {
		return fresh(m)
	}
	return emit("VMASKMOVPS", m, inRegister(a.mask))
}

func (a access) store(m operand.Mem, v vec) {
	if a.mask == nil {
		assign(m, v)
	} else {
		emitTo(m, "VMASKMOVPS", v, inRegister(a.mask))
	}
}

// across folds the lanes of v together, and leaves the result in every lane.
func (t lanes) across(v vec, combine func(a, b vec) vec) vec {
	v = combine(v, emit("VPERM2I128", imm(1), v, v))
	v = combine(v, emit("VPSHUFD", operand.U8(0x4e), v))
	if t.size == 4 {
		v = combine(v, emit("VPSHUFD", operand.U8(0xb1), v))
	}
	return v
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
