package main

import (
	"fmt"
	"slices"
)

// widen converts count elements to the type of t's family that has the given size.
func (t lanes) widen(v vec, size, count int) vec {
	for from := t.size; from < size; from *= 2 {
		wide := newVec(registersFor(2 * from * count))
		for i := range wide {
			encodeWiden(t.choose("fcvtl", "sshll", "ushll"), from, i%2, wide[i], v[i/2])
		}
		v = wide
	}
	return v
}

// narrow halves the size of the lanes with the named instruction, down to the size to.
func narrow(name string, v vec, from, to int) vec {
	for ; from > to; from /= 2 {
		packed := newVec((len(v) + 1) / 2)
		for i := range v {
			encodeNarrow(name, from, i%2, packed[i/2], v[i])
		}
		v = packed
	}
	return v
}

// unzip keeps the even ("uzp1") or odd ("uzp2") lanes.
func (t lanes) unzip(name string, v vec) (kept vec) {
	for pair := range slices.Chunk(v, 2) {
		kept = append(kept, t.op(name, pair[:1], pair[len(pair)-1:])...)
	}
	return kept
}

// truncate keeps the low bytes of each lane.
func truncate(v vec, from, to int) vec {
	for size := from / 2; size >= to; size /= 2 {
		v = lanes{size: size}.unzip("uzp1", v)
	}
	return v
}

func castLoop(from, to lanes, f func(v vec) vec) {
	loop("cast"+from.name+"To"+to.name, fmt.Sprintf("Casts[device.%s][device.%s]", from.name, to.name), []lanes{to, from},
		func(args []vec) vec { return f(args[0]) })
}

func castKernels() {
	for _, from := range slices.Concat(integers, floats, []lanes{boolean}) {
		castLoop(from, boolean, func(v vec) vec { return from.whereClear(from.equal(v, zero())) })
		for _, to := range slices.Concat(integers, floats) {
			// Through float64, a 64-bit integer would be rounded twice.
			if from != to && (from.isFloat() || from.size < 8 || to != f32) {
				castLoop(from, to, func(v vec) vec { return convert(from, to, v) })
			}
		}
	}
	castLoop(f16, f32, func(v vec) vec { return convert(f16, f32, v) })
	castLoop(f32, f16, func(v vec) vec { return convert(f32, f16, v) })
	castLoop(b16, f32, fromBFloat16)
	castLoop(f32, b16, toBFloat16)
	// Rounding to odd first makes the two roundings act as one.
	castLoop(f64, f16, func(v vec) vec { return convert(f32, f16, narrow("fcvtxn", v, 8, 4)) })
	castLoop(f64, b16, func(v vec) vec { return toBFloat16(narrow("fcvtxn", v, 8, 4)) })
}

// convert relies on the instructions to saturate, and to turn NaN into 0.
func convert(from, to lanes, v vec) vec {
	wide := lanes{size: max(from.size, to.size)}
	v = from.widen(v, wide.size, blockBytes/wide.size)
	switch {
	case from.isFloat() && to.isFloat():
		return narrow("fcvtn", v, wide.size, to.size)
	case from.isFloat():
		return narrow(to.choose("", "sqxtn", "uqxtn"), wide.op(to.choose("", "fcvtzs", "fcvtzu"), v), wide.size, to.size)
	case to.isFloat():
		return to.op(from.choose("", "scvtf", "ucvtf"), v)
	}
	return truncate(v, wide.size, to.size)
}

func fromBFloat16(v vec) (wide vec) {
	low := inRegisters(zero())
	for i := range v {
		wide = slices.Concat(wide, u16.op("zip1", low, v[i:i+1]), u16.op("zip2", low, v[i:i+1]))
	}
	return wide
}

// toBFloat16 rounds ties to even, and keeps a NaN one by setting its quiet bit.
func toBFloat16(v vec) vec {
	isOdd := u32.op("cmtst", v, u32.of(0x10000))
	rounded := u32.sub(u32.add(v, u32.of(0x7fff)), isOdd)
	return u16.unzip("uzp2", pick(f32.equal(v, v), rounded, or(v, u32.of(0x400000))))
}
