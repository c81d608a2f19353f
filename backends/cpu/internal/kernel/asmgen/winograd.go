package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/reg"
)

// The one-dimensional transforms of F(2, 3). Output i of a transform is the sum
// over j of [i][j] times input j.
var (
	inputTransform  = [][]float64{{1, 0, -1, 0}, {0, 1, 1, 0}, {0, -1, 1, 0}, {0, 1, 0, -1}}
	filterTransform = [][]float64{{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}}
	outputTransform = [][]float64{{1, 1, 1, 0}, {0, 1, -1, -1}}
)

func winogradKernels() {
	for _, t := range floats {
		planes := func(dst, i, pitch reg.Register, row []vec) {
			for _, v := range row {
				assign(at(dst).Idx(i, uint8(t.size)), v)
				build.ADDQ(pitch, dst)
			}
		}
		transformKernel(t, "Input", inputTransform, planes)
		transformKernel(t, "Filter", filterTransform, planes)
		transformKernel(t, "Output", outputTransform, func(dst, i, pitch reg.Register, row []vec) {
			to := at(dst).Idx(address(at(i).Idx(i, 1)), uint8(t.size))
			first, second := t.interleave(row[0], row[1])
			assign(to, first)
			assign(to.Offset(vectorBytes), second)
			build.ADDQ(pitch, dst)
		})
	}
}

// combination takes weights that are 0 or of one magnitude, with one positive.
func (t lanes) combination(weights []float64, value func(j int) vec) vec {
	var total vec
	var scale float64
	for j, w := range weights {
		if w > 0 && total == nil {
			total, scale = value(j), w
		} else if w > 0 {
			total = t.add(total, value(j))
		}
	}
	for j, w := range weights {
		if w < 0 {
			total = t.sub(total, value(j))
		}
	}
	if scale != 1 {
		total = t.mul(total, t.of(scale))
	}
	return inRegister(total)
}

// transformKernel applies a transform down the columns, then along the rows.
func transformKernel(t lanes, name string, transform [][]float64, storeRow func(dst, i, pitch reg.Register, row []vec)) {
	register("t.Winograd[device.%s].%s = %s", t.name, name, function("winograd"+name+t.name, "func(dst, src pointer, offsets *int, pitch, n int)"))
	first, src, offsets, pitch, n, i := param("dst"), param("src"), param("offsets"), param("pitch"), param("n"), zeroed()
	side := len(transform[0])
	repeat(func() {
		dst, loaded := copyOf(first), map[int]vec{}
		value := func(i int) vec {
			if loaded[i] != nil {
				return loaded[i]
			}
			m := at(src).Idx(copyOf(at(offsets).Offset(8*i)), 1)
			if !*avx512 {
				return m // there are too few registers to keep it
			}
			loaded[i] = fresh(m)
			return loaded[i]
		}
		for _, down := range transform {
			columns := make([]vec, side)
			for col := range columns {
				columns[col] = t.combination(down, func(row int) vec { return value(row*side + col) })
			}
			var row []vec
			for _, across := range transform {
				row = append(row, t.combination(across, func(col int) vec { return columns[col] }))
			}
			storeRow(dst, i, pitch, row)
		}
		build.ADDQ(imm(vectorBytes), src)
		build.ADDQ(imm(t.count()), i)
		build.CMPQ(i, n)
	}, build.JL)
	finish()
}
