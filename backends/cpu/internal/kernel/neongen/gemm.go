package main

import (
	"fmt"
	"slices"
)

// A tile is six rows of a block. Its 24 sums, a register of each row of a and a
// pair of b fill all 32 registers.
const (
	tileRows = 6
	dotRows  = 4
)

func gemmKernels() {
	for _, t := range []lanes{i32, f32, f64} {
		register("t.Gemm[device.%s] = Gemm{Rows: %d, Cols: %d, Dots: %s}", t.name, tileRows, blockBytes/t.size,
			function("dots"+t.name, "dst, rows, vector unsafe.Pointer, pitch, k int", t.dots))
		for rows := 1; rows <= tileRows; rows++ {
			for _, form := range []string{"Strips", "IndirectStrips"} {
				s := strip{lanes: t, rows: rows, indirect: form != "Strips"}
				register("t.Gemm[device.%s].%s[%d] = %s", t.name, form, rows, function(fmt.Sprint("gemm", form, rows, t.name), "s *Strip", s.kernel))
			}
		}
	}
	register("t.Gemm[device.Uint32] = t.Gemm[device.Int32]")
}

// strip is the state of a micro-kernel as it moves along its rows of c.
type strip struct {
	lanes
	rows int
	// indirect kernels look up where each row of b is.
	indirect   bool
	args, b, c *reg
}

func (s strip) field(name string) memory { return memory{base: s.args, symbol: "Strip_" + name} }

func (s strip) read(field string) *reg { return scalar(s.field(field)) }

// spaced returns count addresses, pitch apart. The first is first itself.
func spaced(first, pitch *reg, count int) []*reg {
	pointers := []*reg{first}
	for len(pointers) < count {
		pointers = append(pointers, plus(pointers[len(pointers)-1], pitch))
	}
	return pointers
}

func (s strip) kernel() {
	s.args = param("s")
	s.b, s.c = s.read("B"), s.read("C")
	left := s.read("N")
	// With few rows, it takes two panels to keep the multipliers busy.
	widest := blockBytes
	if s.rows <= tileRows/2 {
		widest *= 2
	}
	s.eachWidth(left, widest, []*reg{s.c}, func(bytes int) {
		s.update(s.tile(bytes), bytes)
		if bytes < blockBytes {
			advance(bytes, s.b)
		}
		for range bytes / blockBytes {
			advance(s.read("BPanel"), s.b)
		}
	})
}

// tile returns the sums for each row. It reads a register of each row of a at
// once, and multiplies by one lane for each k.
func (s strip) tile(bytes int) []vec {
	sums := make([]vec, s.rows)
	for row := range sums {
		sums[row] = copyOf(zero(), registersFor(bytes))
	}
	a, left, nextRowOfB := spaced(s.read("A"), s.read("APitch"), s.rows), s.read("K"), s.rowsOfB(bytes)
	pair := min(bytes, 2*vectorBytes)
	for _, depth := range []int{vectorBytes / s.size, 1} {
		whileLeft(left, depth, func() {
			var factors []vec
			for _, p := range a {
				factors = append(factors, loadNext(p, depth*s.size))
			}
			for k := range depth {
				panels := nextRowOfB()
				for offset := 0; offset < bytes; offset += pair {
					b := load(at(panels[offset/blockBytes], offset%blockBytes), pair)
					for row, sum := range sums {
						s.accumulateLane(sum[offset/vectorBytes:][:len(b)], b, factors[row], k)
					}
				}
			}
		})
	}
	return sums
}

// rowsOfB returns a function that finds each row in turn, in every panel of a tile.
func (s strip) rowsOfB(bytes int) func() []*reg {
	panels := []*reg{scalar(s.b)}
	if bytes > blockBytes {
		panels = append(panels, plus(s.b, s.read("BPanel")))
	}
	if s.indirect {
		offsets := s.read("BOffsets")
		return func() (row []*reg) {
			offset := next(offsets)
			for _, panel := range panels {
				row = append(row, plus(panel, offset))
			}
			return row
		}
	}
	pitch := s.read("BPitch")
	for _, panel := range panels {
		emit("SUB %v, %v", pitch, panel)
	}
	return func() []*reg { advance(pitch, panels...); return panels }
}

func (s strip) update(sums []vec, bytes int) {
	emit("CMP %v, %v", s.read("Alpha"), scalar(fmt.Sprintf("$%#x", s.bitsOf(1))))
	skipIf(func() {
		all := slices.Concat(sums...)
		s.into(all, s.arithmetic("mul"), all, s.broadcast(s.field("Alpha")))
	}, "BEQ")
	rows := spaced(s.c, s.read("CPitch"), s.rows)
	skipIf(func() {
		beta := s.broadcast(s.field("Beta"))
		for row, sum := range sums {
			for offset := 0; offset < bytes; offset += blockBytes {
				old := load(at(rows[row], offset), min(bytes, blockBytes))
				s.accumulate(sum[offset/vectorBytes:][:len(old)], old, beta)
			}
		}
	}, "CBZ %v,", s.read("Beta"))
	for row, sum := range sums {
		store(at(rows[row], 0), bytes, sum)
	}
}

func (t lanes) dots() {
	rows, vector := spaced(param("rows"), param("pitch"), dotRows), param("vector")
	var sums [dotRows]vec
	for row := range sums {
		sums[row] = copyOf(zero(), registersFor(blockBytes))
	}
	t.eachWidth(param("k"), blockBytes, append(rows, vector), func(bytes int) {
		v := load(at(vector, 0), bytes)
		for row, sum := range sums {
			t.accumulate(sum[:len(v)], v, load(at(rows[row], 0), bytes))
		}
	})
	dst := param("dst")
	for row, sum := range sums {
		store(at(dst, row*t.size), t.size, t.across(sum, t.add))
	}
}
