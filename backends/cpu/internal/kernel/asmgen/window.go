package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/reg"
)

// depthwiseRows matches kernel.DepthwiseRows.
const depthwiseRows = 8

func windowKernels() {
	for _, t := range floats {
		depthwiseKernel(t)
		planeDotKernel(t)
		for rows := 1; rows <= depthwiseRows; rows++ {
			channelsKernel(t, rows)
		}
	}
	for _, t := range accumulators() {
		windowMaxKernel(fold{lanes: t, op: "Max"})
	}
}

// eachColumn covers cols elements in vectors, the last of them masked. It moves the pointers along.
func (t lanes) eachColumn(cols reg.Register, pointers []reg.Register, body func(a access)) {
	whileLeft(cols, t.count(), func() {
		body(access{})
		for _, p := range pointers {
			build.ADDQ(imm(vectorBytes), p)
		}
	})
	done := newLabel("done")
	build.JZ(done)
	body(only(fresh(t.firstLanes(cols))))
	place(done)
}

func depthwiseKernel(t lanes) {
	register("t.Windows[device.%s].Depthwise = %s", t.name, function("depthwise"+t.name, "func(s *Strip)"))
	s := strip{lanes: t, args: param("s")}
	b, c, pitch := copyOf(s.field("B")), copyOf(s.field("C")), copyOf(s.field("BPitch"))
	t.eachColumn(copyOf(s.field("N")), []reg.Register{b, c}, func(a access) {
		var sums [depthwiseRows]vec
		for row := range sums {
			sums[row] = zero()
		}
		taps, offsets := copyOf(s.field("A")), copyOf(s.field("BOffsets"))
		countDown(copyOf(s.field("K")), func() {
			tap, rows := t.broadcast(at(taps)), newRowsAt(address(at(b).Idx(copyOf(at(offsets)), 1)), pitch, len(sums))
			for row, sum := range sums {
				t.accumulate(sum, tap, rows.row(row))
			}
			build.ADDQ(imm(t.size), taps)
			build.ADDQ(imm(8), offsets)
		})
		to := copyOf(c)
		for _, sum := range sums {
			a.store(at(to), sum)
			build.ADDQ(s.field("CPitch"), to)
		}
	})
	finish()
}

func channelsKernel(t lanes, rows int) {
	register("t.Windows[device.%s].Channels[%d] = %s", t.name, rows, function(fmt.Sprint("channels", rows, t.name), "func(s *Strip)"))
	s := strip{lanes: t, rows: rows, args: param("s")}
	s.b, s.c, s.bPitch = copyOf(s.field("B")), copyOf(s.field("C")), copyOf(s.field("BPitch"))
	first, left := copyOf(s.field("A")), copyOf(s.field("N"))
	tile := func(columns ...access) {
		sums := make([][]vec, rows)
		for row := range sums {
			for range columns {
				sums[row] = append(sums[row], zero())
			}
		}
		a, offsets := copyOf(first), copyOf(s.field("BOffsets"))
		countDown(copyOf(s.field("K")), func() {
			b := newRowsAt(address(at(s.b).Idx(copyOf(at(offsets)), 1)), s.bPitch, rows)
			for i, column := range columns {
				factors := column.load(at(a).Offset(i * vectorBytes))
				for row := range sums {
					t.accumulate(sums[row][i], factors, b.row(row).Offset(i*vectorBytes))
				}
			}
			build.ADDQ(s.field("APitch"), a)
			build.ADDQ(imm(8), offsets)
		})
		s.addOld(columns, sums)
		s.store(columns, sums)
	}
	// With few rows, it takes a wider tile to keep the multipliers busy.
	if vectors := map[int]int{1: 4, 2: 4, 3: 2, 4: 2}[rows]; vectors > 0 {
		whileLeft(left, vectors*t.count(), func() {
			tile(make([]access, vectors)...)
			for _, p := range []reg.Register{first, s.b, s.c} {
				build.ADDQ(imm(vectors*vectorBytes), p)
			}
		})
	}
	t.eachColumn(left, []reg.Register{first, s.b, s.c}, func(a access) { tile(a) })
	finish()
}

func planeDotKernel(t lanes) {
	register("t.Windows[device.%s].Dot = %s", t.name, function("planeDot"+t.name, "func(total, x, y pointer, rows, cols, xPitch, yPitch int)"))
	x, y, left, xPitch, yPitch := param("x"), param("y"), param("rows"), param("xPitch"), param("yPitch")
	var sums [6]vec
	for i := range sums {
		sums[i] = zero()
	}
	for _, height := range []int{len(sums), 2, 1} {
		whileLeft(left, height, func() {
			xs, ys := newRowsAt(x, xPitch, height), newRowsAt(y, yPitch, height)
			t.eachColumn(param("cols"), append(xs.bases, ys.bases...), func(a access) {
				for row := range height {
					t.accumulate(sums[row], a.load(xs.row(row)), a.load(ys.row(row)))
				}
			})
			for range height {
				build.ADDQ(xPitch, x)
				build.ADDQ(yPitch, y)
			}
		})
	}
	total := at(param("total"))
	all := t.add(t.add(t.add(sums[0], sums[1]), t.add(sums[2], sums[3])), t.add(sums[4], sums[5]))
	t.storeFirstLane(total, t.add(t.across(all, t.add), t.broadcast(total)))
	finish()
}

func windowMaxKernel(f fold) {
	register("t.Windows[device.%s].Max = %s", f.name, function("windowMax"+f.name, "func(values, winners, src pointer, offsets *int, taps, n int)"))
	values, winners, src, integer := param("values"), param("winners"), param("src"), f.asInteger()
	whileLeft(param("n"), f.count(), func() {
		offsets := param("offsets")
		best, winner, tap := fresh(at(src).Idx(copyOf(at(offsets)), 1)), zero(), zero()
		countDown(param("taps"), func() {
			v := fresh(at(src).Idx(copyOf(at(offsets)), 1))
			beats := f.beats(v, best)
			assign(winner, integer.extreme(true, winner, and(beats, tap)))
			assign(best, f.keepNaN(v, f.combine(v, best)))
			assign(tap, integer.add(tap, integer.of(1)))
			build.ADDQ(imm(8), offsets)
		})
		assign(at(values), best)
		i32.storeNarrowed(at(winners), winner, f.size)
		build.ADDQ(imm(vectorBytes), values)
		build.ADDQ(imm(vectorBytes), src)
		build.ADDQ(imm(4*f.count()), winners)
	})
	finish()
}
