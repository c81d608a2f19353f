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
