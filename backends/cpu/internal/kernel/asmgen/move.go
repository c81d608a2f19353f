package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	moverSignature      = "func(dst, src pointer, rows, bytes, dstPitch, srcPitch int)"
	transposerSignature = "func(dst, src pointer, rows, cols, dstPitch, srcPitch int)"
)

func moveKernels() {
	copyRowsKernel()
	pickRowsKernel()
	rampKernel()
	anyBitsKernel()
	streamKernel()
	weaveKernels()
	for _, t := range []lanes{u8, u16, u32, u64} {
		if t != u8 {
			transposeKernel(t, 2)
			transposeKernel(t, 1)
		}
		reverseKernel(t)
		repeatKernel(t)
	}
	evensKernel(f32, 0xd8)
	evensKernel(f64, 0x0a)
}

// evensKernel copies every second element. Its second load starts one early, so
// that it never reads past the last element wanted.
func evensKernel(t lanes, shuffle uint8) {
	register("t.evens[%d] = %s", t.size, function(fmt.Sprint("evens", t.size), moverSignature))
	eachRowVector(func(dst operand.Mem, src, offset reg.Register) {
		from := at(src).Idx(offset, 2)
		mixed := emit("VSHUF"+t.packed(), operand.U8(shuffle), from.Offset(vectorBytes-t.size), fresh(from))
		assign(dst, emit("VPERMQ", operand.U8(0xd8), mixed))
	})
}

func reverseKernel(t lanes) {
	register("t.reversers[%d] = %s", t.size, function(fmt.Sprint("reverse", t.size), moverSignature))
	var order [2]uint64
	for i := range 16 {
		order[i/8] |= uint64(16-t.size-i/t.size*t.size+i%t.size) << (8 * (i % 8))
	}
	shuffle := fresh(constant(order[0], order[1], order[0], order[1]))
	// The reads go upwards, which the prefetchers follow best.
	eachRow(func(dst, src, bytes reg.Register) {
		lowest, end := address(at(src).Offset(t.size)), address(at(dst).Idx(bytes, 1))
		build.SUBQ(bytes, lowest)
		eachVector(bytes, func(offset reg.Register) {
			to, from := copyOf(end), at(lowest).Idx(offset, 1)
			build.SUBQ(offset, to)
			assign(at(to).Offset(-vectorBytes), binary("VPSHUFB", emit("VINSERTI128", imm(1), from, emit("VBROADCASTI128", from.Offset(16))), shuffle))
		})
	})
}

func repeatKernel(t lanes) {
	register("t.repeaters[%d] = %s", t.size, function(fmt.Sprint("repeat", t.size), moverSignature))
	eachRow(func(dst, src, bytes reg.Register) {
		v := emit("VPBROADCAST"+width(t.size), at(src))
		eachVector(bytes, func(offset reg.Register) { assign(at(dst).Idx(offset, 1), v) })
	})
}

func streamKernel() {
	register("t.Stream = %s", function("stream", "func(dst, src, ahead pointer, bytes int)"))
	dst, src, bytes, fence := param("dst"), param("src"), param("bytes"), newLabel("fence")
	build.TESTQ(bytes, bytes)
	build.JZ(fence)
	i, ahead := zeroed(), param("ahead")
	var inputs []reg.Register
	for input := range 3 {
		inputs = append(inputs, copyOf(at(ahead).Offset(8*input)))
	}
	indexLoop(i, bytes, 64, func() {
		for _, input := range inputs {
			prefetchFar(at(input).Idx(i, 1))
		}
		for offset := 0; offset < 64; offset += vectorBytes {
			emitTo(at(dst).Idx(i, 1).Offset(offset), "VMOVNTDQ", fresh(at(src).Idx(i, 1).Offset(offset)))
		}
	})
	finish()
	place(fence)
	build.SFENCE()
	build.RET()
}

// eachVector covers at least one vector of bytes, the last time with an overlap.
func eachVector(bytes reg.Register, visit func(offset reg.Register)) {
	offset, last, tail := zeroed(), address(at(bytes).Offset(-vectorBytes)), newLabel("tail")
	build.TESTQ(last, last)
	build.JZ(tail)
	repeat(func() {
		visit(offset)
		build.ADDQ(imm(vectorBytes), offset)
		build.CMPQ(offset, last)
	}, build.JL)
	place(tail)
	visit(last)
}

func copyRowsKernel() {
	register("t.copyRows = %s", function("copyRows", moverSignature))
	eachRowVector(func(dst operand.Mem, src, offset reg.Register) { assign(dst, fresh(at(src).Idx(offset, 1))) })
}

func eachRowVector(move func(dst operand.Mem, src, offset reg.Register)) {
	eachRow(func(dst, src, bytes reg.Register) {
		eachVector(bytes, func(offset reg.Register) { move(at(dst).Idx(offset, 1), src, offset) })
	})
}

func eachRow(move func(dst, src, bytes reg.Register)) {
	dst, src, bytes, dstPitch, srcPitch := param("dst"), param("src"), param("bytes"), param("dstPitch"), param("srcPitch")
	countDown(param("rows"), func() {
		move(dst, src, bytes)
		build.ADDQ(dstPitch, dst)
		build.ADDQ(srcPitch, src)
	})
	finish()
}

func pickRowsKernel() {
	register("t.PickRows = %s", function("pickRows", "func(dst, src pointer, offsets *int, rows, bytes, dstPitch, lead int)"))
	dst, src, offsets, bytes, dstPitch, lead := param("dst"), param("src"), param("offsets"), param("bytes"), param("dstPitch"), param("lead")
	countDown(param("rows"), func() {
		row, ahead := copyOf(at(offsets)), copyOf(at(offsets).Idx(lead, 8))
		build.ADDQ(src, row)
		build.ADDQ(src, ahead)
		build.PREFETCHT0(at(ahead))
		eachVector(bytes, func(offset reg.Register) {
			build.PREFETCHT0(at(ahead).Idx(offset, 1).Offset(vectorBytes - 1))
			assign(at(dst).Idx(offset, 1), fresh(at(row).Idx(offset, 1)))
		})
		build.ADDQ(dstPitch, dst)
		build.ADDQ(imm(8), offsets)
	})
	finish()
}

func rampKernel() {
	register("t.ramp = %s", function("ramp", "func(dst pointer, start, step int64, n int)"))
	dst, step, i := param("dst"), broadcastWord(param("step")), zeroed()
	next := i64.add(broadcastWord(param("start")), i64.mul(step, constant(0, 1, 2, 3)))
	step = i64.shiftLeft(step, 2)
	indexLoop(i, param("n"), i64.count(), func() {
		assign(at(dst).Idx(i, 8), next)
		emitTo(next, "VPADDQ", step, next)
	})
	finish()
}

// anyBitsKernel reports whether some word has a bit of pattern set.
func anyBitsKernel() {
	function("anyBits", "func(src pointer, pattern uint64, bytes int) bool")
	src, seen, result := param("src"), zero(), build.GP8()
	eachVector(param("bytes"), func(offset reg.Register) { emitTo(seen, "VPOR", at(src).Idx(offset, 1), seen) })
	build.VPTEST(broadcastWord(param("pattern")), seen)
	build.SETNE(result)
	build.Store(result, build.ReturnIndex(0))
	finish()
}

// transposeKernel loads source lines into the 16-byte parts of registers, so that
// the shuffles stay within a part. Each part turns one square.
func transposeKernel(t lanes, squares int) {
	side := 16 / t.size
	name := function(fmt.Sprint("transpose", t.size, "By", squares), transposerSignature)
	register("t.transposers[%d] = append(t.transposers[%[1]d], transposer{%s, %d, %d})", t.size, name, side, squares*side)
	suffix := map[int]string{1: "BW", 2: "WD", 4: "DQ", 8: "QDQ"}[t.size]
	ahead := tilesAhead(squares*side, 256/t.size)
	eachTile(t, side, squares*side, func(from, to, srcPitch, dstPitch reg.Register) {
		lines := make([]vec, side)
		for i := range squares * side {
			build.PREFETCHT0(at(from).Idx(ahead, 1))
			if i < side {
				lines[i] = emit(byISA("VBROADCASTI128", "VBROADCASTI32X4"), at(from))
			} else {
				lines[i%side] = emit(byISA("VINSERTI128", "VINSERTI32X4"), imm(i/side), at(from), lines[i%side])
			}
			build.ADDQ(srcPitch, from)
		}
		for _, line := range shuffled(lines, func(a, b vec) (_, _ vec) { return binary("VPUNPCKL"+suffix, a, b), binary("VPUNPCKH"+suffix, a, b) }) {
			if squares == 1 {
				line = lowBytes(line, 16)
			}
			assign(at(to), line)
			build.ADDQ(dstPitch, to)
		}
	})
}

// tilesAhead is the distance to what a transposer reads later. A panel of at least tall rows goes
// on with the next columns, and a lower one further along the same.
func tilesAhead(width, tall int) reg.Register {
	ahead, near := param("srcPitch"), copyOf(operand.U32(256))
	build.IMUL3Q(imm(width), ahead, ahead)
	build.CMPQ(param("rows"), imm(tall))
	build.CMOVQLT(near, ahead)
	return ahead
}

// shuffled transposes lines by interleaving their first half with their second, once for each bit of their number.
func shuffled(lines []vec, interleave func(a, b vec) (first, second vec)) []vec {
	for round := 1; round < len(lines); round *= 2 {
		var mixed []vec
		for i, half := 0, len(lines)/2; i < half; i++ {
			first, second := interleave(lines[i], lines[i+half])
			mixed = append(mixed, first, second)
		}
		lines = mixed
	}
	return lines
}

// eachTile is the loops of a transposer. turn moves to down a tile, and may use from up.
func eachTile(t lanes, height, width int, turn func(from, to, srcPitch, dstPitch reg.Register)) {
	dst, src, cols, dstPitch, srcPitch := param("dst"), param("src"), param("cols"), param("dstPitch"), param("srcPitch")
	whileLeft(cols, width, func() {
		from, to, rows := copyOf(src), copyOf(dst), param("rows")
		whileLeft(rows, height, func() {
			turn(copyOf(from), to, srcPitch, dstPitch)
			build.ADDQ(imm(height*t.size), from)
		})
		build.ADDQ(imm(width*t.size), dst)
		for done, step := 0, min(width, 8); done < width; done += step {
			build.LEAQ(at(src).Idx(srcPitch, uint8(step)), src)
		}
	})
	finish()
}
