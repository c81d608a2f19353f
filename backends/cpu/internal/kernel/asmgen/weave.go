package main

import (
	"fmt"
	"slices"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// partBytes is how much of a register a byte shuffle can reach.
const partBytes = 16

// weaveKernels transpose where one side is too short for a square, as between an image's pixels and its planes.
func weaveKernels() {
	for _, t := range []lanes{u8, u16, u32} {
		for planes := 2; planes <= min(partBytes/t.size-1, 8); planes++ {
			weaveKernel(t, planes, true)
			weaveKernel(t, planes, false)
		}
	}
}

// weaveKernel has a part of each plane, or as many parts of the woven side, in each half of its registers.
func weaveKernel(t lanes, planes int, joins bool) {
	name, each := map[bool]string{true: "weavers", false: "unweavers"}[joins], partBytes/t.size
	register("t.%s[%d][%d] = %s", name, t.size, planes, function(fmt.Sprint(name, t.size, "By", planes), "func(woven, planes pointer, bytes, pitch int)"))
	woven, first, pitch := param("woven"), param("planes"), param("pitch")
	// source is where an element of the result comes from. Both count through all the parts.
	source := func(i int) int {
		if joins {
			return i%planes*each + i/planes
		}
		return i%each*planes + i/each
	}
	eachVector(param("bytes"), func(offset reg.Register) {
		plane, together := address(at(first).Idx(offset, 1)), build.GP64()
		build.IMUL3Q(imm(planes), offset, together)
		halves := func(i int) (low, high operand.Mem) {
			low = at(woven).Idx(together, 1).Offset(i * partBytes)
			return low, low.Offset(planes * partBytes)
		}
		parts := make([]vec, planes)
		for i := range parts {
			if low, high := halves(i); joins {
				parts[i] = fresh(at(plane))
				build.ADDQ(pitch, plane)
			} else {
				parts[i] = emit("VINSERTI128", imm(1), high, emit("VBROADCASTI128", low))
			}
		}
		for i := range parts {
			v := t.collect(parts, func(lane int) int { return source(i*each + lane) })
			if low, high := halves(i); joins {
				assign(low, lowHalf(v))
				emitTo(high, "VEXTRACTI128", imm(1), v)
			} else {
				assign(at(plane), v)
				build.ADDQ(pitch, plane)
			}
		}
	})
	finish()
}

// collect takes each lane of a part from element source(lane) of the parts laid end to end.
func (t lanes) collect(parts []vec, source func(lane int) int) (result vec) {
	const nothing = 0x8080808080808080
	for p, part := range parts {
		order := []uint64{nothing, nothing}
		for i := range partBytes {
			if from := source(i/t.size)*t.size + i%t.size; from/partBytes == p {
				order[i/8] ^= uint64(0x80|from%partBytes) << (i % 8 * 8)
			}
		}
		switch {
		case order[0] == nothing && order[1] == nothing:
		case result == nil:
			result = binary("VPSHUFB", part, constant(slices.Repeat(order, 2)...))
		default:
			result = or(result, binary("VPSHUFB", part, constant(slices.Repeat(order, 2)...)))
		}
	}
	return result
}
