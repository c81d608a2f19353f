package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/reg"
)

func scanKernel(t lanes) {
	register("t.Scans[device.%s] = %s", t.name, function("scan"+t.name, "func(dst, src, base, sums pointer, rows, cols, pitch int)"))
	dst, src, base, sums, pitch := param("dst"), param("src"), param("base"), param("sums"), param("pitch")
	t.eachColumn(param("cols"), []reg.Register{dst, src, base, sums}, func(a access) {
		start, sum, offset := a.load(at(base)), a.load(at(sums)), zeroed()
		countDown(param("rows"), func() {
			assign(sum, t.add(sum, a.load(at(src).Idx(offset, 1))))
			a.store(at(dst).Idx(offset, 1), t.add(start, sum))
			build.ADDQ(pitch, offset)
		})
		a.store(at(sums), sum)
	})
	finish()
}

// rowScanKernel adds the end of each half of a block to the half after it, in ever
// longer blocks. Unlike shifted sums, those of terms that are not negative never fall.
func rowScanKernel(t lanes) {
	register("t.RowScans[device.%s] = %s", t.name, function("scanRows"+t.name, "func(dst, src, base, sum pointer, rows, cols int)"))
	dst, src, start := param("dst"), param("src"), t.broadcast(at(param("base")))
	var ends, uppers []vec
	for half := 1; half <= t.count(); half *= 2 {
		ends = append(ends, t.wordTable(func(lane, word int) int { return (lane&-(2*half)+half-1)*t.size/4 + word }))
		if half < t.count() {
			uppers = append(uppers, t.wordTable(func(lane, _ int) int { return -(lane / half % 2) }))
		}
	}
	sum := zero()
	countDown(param("rows"), func() {
		assign(sum, zero())
		to, from := copyOf(dst), copyOf(src)
		t.eachColumn(param("cols"), []reg.Register{to, from}, func(a access) {
			v := a.load(at(from))
			for i, upper := range uppers {
				v = t.add(v, and(emit("VPERMD", v, ends[i]), upper))
			}
			a.store(at(to), t.add(start, t.add(sum, v)))
			assign(sum, t.add(sum, emit("VPERMD", v, ends[len(uppers)])))
		})
		cols := param("cols")
		build.LEAQ(at(dst).Idx(cols, uint8(t.size)), dst)
		build.LEAQ(at(src).Idx(cols, uint8(t.size)), src)
	})
	t.storeFirstLane(at(param("sum")), sum)
	finish()
}

// wordTable loads a constant that is given by the 32-bit words of each lane.
func (t lanes) wordTable(value func(lane, word int) int) vec {
	words := make([]uint64, u64.count())
	for i := range u32.count() {
		words[i/2] |= uint64(uint32(value(i*4/t.size, i%(t.size/4)))) << (i % 2 * 32)
	}
	return fresh(constant(words...))
}
