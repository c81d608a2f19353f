package main

import (
	"fmt"
	"slices"
)

// leastBytes matches kernel.minMoveBytes.
const leastBytes = 32

func moveKernels() {
	register("t.copyRows = %s", rowsKernel("copyRows", 1, func(src *reg, bytes int) vec { return load(at(src, 0), bytes) }))
	for _, t := range []lanes{u8, u16, u32, u64} {
		register("t.evens[%d] = %s", t.size, rowsKernel(fmt.Sprint("evens", t.size), 2, t.evens))
		t.repeatKernel()
		t.transposeKernel()
	}
}

// writeRow stores the parameter "bytes" of values at dst, the last of them with an
// overlap. src, if not nil, moves stride times as fast as dst.
func writeRow(dst, src *reg, stride int, value func(bytes int) vec) {
	left := plus(param("bytes"), -1)
	for _, bytes := range []int{blockBytes, leastBytes} {
		whileLeft(left, bytes, func() {
			store(at(dst, 0), bytes, value(bytes))
			if advance(bytes, dst); src != nil {
				advance(stride*bytes, src)
			}
		})
	}
	back := plus(left, 1-leastBytes)
	advance(back, dst)
	for range stride {
		advance(back, src)
	}
	store(at(dst, 0), leastBytes, value(leastBytes))
}

func eachRow(name string, move func(dst, src *reg)) string {
	return function(name, "dst, src unsafe.Pointer, rows, bytes, dstPitch, srcPitch int", func() {
		dst, src, dstPitch, srcPitch := param("dst"), param("src"), param("dstPitch"), param("srcPitch")
		countDown(param("rows"), 1, func() {
			move(scalar(dst), scalar(src))
			advance(dstPitch, dst)
			advance(srcPitch, src)
		})
	})
}

func rowsKernel(name string, stride int, read func(src *reg, bytes int) vec) string {
	return eachRow(name, func(dst, src *reg) { writeRow(dst, src, stride, func(bytes int) vec { return read(src, bytes) }) })
}

func (t lanes) repeatKernel() {
	register("t.repeaters[%d] = %s", t.size, eachRow(fmt.Sprint("repeat", t.size), func(dst, src *reg) {
		bits := scalar(src)
		emit("%s %v, %v", map[int]string{1: "MOVBU", 2: "MOVHU", 4: "MOVWU", 8: "MOVD"}[t.size], at(src, 0), bits)
		element := t.splat(broadcastWord(bits))
		writeRow(dst, nil, 0, func(int) vec { return element })
	}))
}

// evens reads every second element. Its second half starts one element early and
// takes the odd ones, so that it never reads past the last element wanted.
func (t lanes) evens(src *reg, bytes int) vec {
	return slices.Concat(t.unzip("uzp1", load(at(src, 0), bytes)), t.unzip("uzp2", load(at(plus(src, bytes-t.size), 0), bytes)))
}

// transposeKernel turns squares of one register a side, two at once where they are small.
func (t lanes) transposeKernel() {
	side, squares := vectorBytes/t.size, 1
	if side <= 4 {
		squares = 2
	}
	name := function(fmt.Sprint("transpose", t.size), "dst, src unsafe.Pointer, rows, cols, dstPitch, srcPitch int", func() {
		dst, src, dstPitch, srcPitch := param("dst"), param("src"), param("dstPitch"), param("srcPitch")
		countDown(param("cols"), squares*side, func() {
			from, to := scalar(src), scalar(dst)
			countDown(param("rows"), side, func() {
				lines, nextLine := make([]vec, side), walkDown(from, srcPitch, vectorBytes)
				for i := range squares * side {
					lines[i%side] = append(lines[i%side], nextLine()...)
				}
				for range log2(side) {
					var zipped []vec
					for i, line := range lines[:side/2] {
						zipped = append(zipped, t.op("zip1", line, lines[i+side/2]), t.op("zip2", line, lines[i+side/2]))
					}
					lines = zipped
				}
				for _, line := range lines {
					store(at(to, 0), squares*vectorBytes, line)
					advance(dstPitch, to)
				}
				advance(vectorBytes, from)
			})
			advance(squares*vectorBytes, dst)
			emit("ADD %v<<%d, %v", srcPitch, log2(squares*side), src)
		})
	})
	register("t.transposers[%d] = []transposer{{run: %s, rows: %d, cols: %d}}", t.size, name, side, squares*side)
}
