package main

import (
	"fmt"
	"math"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// wideMoveKernels are the movers that gain from masks and from permutations of two vectors.
func wideMoveKernels() {
	streamKernel()
	register("t.masksMoves = true")
	register("t.copyRows = %s", function("copyRows", moverSignature))
	// Short rows take so many instructions that the processor would wait for each in turn.
	const rowsAhead = 32
	ahead := param("srcPitch")
	build.IMUL3Q(imm(rowsAhead), ahead, ahead)
	eachRowMasked(func(src reg.Register) { build.PREFETCHT0(at(src).Idx(ahead, 1)) }, func(dst operand.Mem, src, offset reg.Register, tail byteMask) {
		tail.store(dst, tail.load(at(src).Idx(offset, 1)))
	})
	for _, t := range []lanes{u8, u16, u32, u64} {
		register("t.repeaters[%d] = %s", t.size, function(fmt.Sprint("repeat", t.size), moverSignature))
		var v vec
		eachRowMasked(func(src reg.Register) { v = emit("VPBROADCAST"+width(t.size), at(src)) },
			func(dst operand.Mem, _, _ reg.Register, tail byteMask) { tail.store(dst, v) })
	}
	for _, t := range []lanes{u16, u32, u64} {
		wideEvensKernel(t)
		spreadKernel(t)
	}
	// Bytes need more registers than AVX2 has.
	transposeKernel(u8, 4)
	transposeKernel(u8, 1)
	lineTransposeKernel(u32)
	lineTransposeKernel(u64)
}

// byteMask picks the first bytes of a vector, or if it is empty all of them.
type byteMask struct{ reg.OpmaskVirtual }

// firstBytes takes a count that may lie outside a vector.
func firstBytes(count reg.Register) byteMask {
	bits, bounded, k := zeroed(), zeroed(), build.K()
	build.TESTQ(count, count)
	build.CMOVQGT(count, bounded)
	build.NOTQ(bits)
	build.BZHIQ(bounded, bits, bits)
	build.KMOVQ(bits, k)
	return byteMask{k}
}

func (b byteMask) load(m operand.Mem) vec {
	if b.OpmaskVirtual == nil {
		return fresh(m)
	}
	v := newVector(vectorBytes)
	build.VMOVDQU8_Z(m, b.OpmaskVirtual, v)
	return v
}

func (b byteMask) store(m operand.Mem, v vec) {
	if b.OpmaskVirtual == nil {
		assign(m, v)
	} else {
		build.VMOVDQU8(v, b.OpmaskVirtual, m)
	}
}

// lastPiece splits a positive count of bytes into whole vectors and a last one, which may be partial.
func lastPiece(bytes reg.Register) (start, length reg.Register) {
	start, length = address(at(bytes).Offset(-1)), copyOf(bytes)
	build.ANDQ(imm(-vectorBytes), start)
	build.SUBQ(start, length)
	return start, length
}

func eachRowMasked(startRow func(src reg.Register), move func(dst operand.Mem, src, offset reg.Register, tail byteMask)) {
	last, length := lastPiece(param("bytes"))
	tail := firstBytes(length)
	eachRow(func(dst, src, _ reg.Register) {
		if startRow != nil {
			startRow(src)
		}
		offset, end := zeroed(), newLabel("end")
		build.TESTQ(last, last)
		build.JZ(end)
		indexLoop(offset, last, vectorBytes, func() { move(at(dst).Idx(offset, 1), src, offset, byteMask{}) })
		place(end)
		move(at(dst).Idx(offset, 1), src, offset, tail)
	})
}

// permutation is the vector that takes lane i from lane source(i) of a pair.
func (t lanes) permutation(source func(i int) int) vec {
	words := make([]uint64, u64.count())
	for i := range t.count() {
		words[i*t.size/8] |= uint64(source(i)) << (i * t.size % 8 * 8)
	}
	return fresh(constant(words...))
}

func (t lanes) permute(order, low, high vec) vec {
	return fused("VPERMI2"+width(t.size), fresh(order), low, high)
}

// lastSpans masks two vectors up to the last element of a row that lies at every second one.
func (t lanes) lastSpans() (spans [2]byteMask) {
	_, length := lastPiece(param("bytes"))
	for i := range spans {
		spans[i] = firstBytes(address(at(length).Idx(length, 1).Offset(-t.size - i*vectorBytes)))
	}
	return spans
}

func spreadKernel(t lanes) {
	register("t.spreaders[%d] = %s", t.size, function(fmt.Sprint("spread", t.size), moverSignature))
	bits, evens, spans := build.GP64(), byteMask{build.K()}, t.lastSpans()
	build.MOVQ(operand.U64(math.MaxUint64/(uint64(1)<<t.size+1)), bits)
	build.KMOVQ(bits, evens.OpmaskVirtual)
	var orders [2]vec
	for half, span := range spans {
		build.KANDQ(evens.OpmaskVirtual, span.OpmaskVirtual, span.OpmaskVirtual)
		orders[half] = t.permutation(func(i int) int { return (half*t.count() + i) / 2 })
	}
	eachRowMasked(nil, func(dst operand.Mem, src, offset reg.Register, tail byteMask) {
		masks, v := spans, tail.load(at(src).Idx(offset, 1))
		if tail.OpmaskVirtual == nil {
			masks = [2]byteMask{evens, evens}
		}
		for half, mask := range masks {
			mask.store(dst.Idx(offset, 2).Offset(half*vectorBytes), binary("VPERM"+width(t.size), orders[half], v))
		}
	})
}

func wideEvensKernel(t lanes) {
	register("t.evens[%d] = %s", t.size, function(fmt.Sprint("evens", t.size), moverSignature))
	order := t.permutation(func(i int) int { return 2 * i })
	spans := t.lastSpans()
	eachRowMasked(nil, func(dst operand.Mem, src, offset reg.Register, tail byteMask) {
		var masks [2]byteMask
		if tail.OpmaskVirtual != nil {
			masks = spans
		}
		from := at(src).Idx(offset, 2)
		tail.store(dst, t.permute(order, masks[0].load(from), masks[1].load(from.Offset(vectorBytes))))
	})
}

// lineTransposeKernel turns squares of whole cache lines, so that no stride can evict one that is half used.
func lineTransposeKernel(t lanes) {
	side := t.count()
	name := function(fmt.Sprint("transpose", t.size), transposerSignature)
	register("t.transposers[%d] = append([]transposer{{%s, %d, %[3]d}}, t.transposers[%[1]d]...)", t.size, name, side)
	alternate := func(first int) vec { return t.permutation(func(i int) int { return first + i/2 + i%2*side }) }
	low, high := alternate(0), alternate(side/2)
	ahead := tilesAhead(side, 4*side)
	eachTile(t, side, side, func(from, to, srcPitch, dstPitch reg.Register) {
		lines := make([]vec, side)
		for i := range lines {
			lines[i] = fresh(at(from))
			build.PREFETCHT0(at(from).Idx(ahead, 1))
			build.ADDQ(srcPitch, from)
		}
		for _, line := range shuffled(lines, func(a, b vec) (_, _ vec) { return t.permute(low, a, b), t.permute(high, a, b) }) {
			assign(at(to), line)
			build.ADDQ(dstPitch, to)
		}
	})
}
