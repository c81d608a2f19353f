package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	unrollK = 4
	dotRows = 4
	// prefetchAhead is how many rows of b are asked for early.
	prefetchAhead = 8
)

// tileVectors leaves just enough registers beside the sums for a row of b and an element of a.
func tileVectors() int { return byISA(2, 4) }

func gemmKernels() {
	for _, t := range []lanes{i32, i64, f32, f64} {
		stripKernels(strip{lanes: t, multiplyAdd: t.accumulate}, "Gemm", t.name, false, true)
		dotsKernel(t, t, "Gemm[device."+t.name+"].Dots")
	}
	for _, half := range halves {
		dotsKernel(f32, half, "HalfDots[device."+half.name+"]")
	}
	register("t.Gemm[device.Uint32], t.Gemm[device.Uint64] = t.Gemm[device.Int32], t.Gemm[device.Int64]")
	stripKernels(strip{lanes: i32, multiplyAdd: func(sum, a, b vec) { emitTo(sum, "VPADDD", binary("VPMADDWD", a, b), sum) }}, "Pairs", "Int16", false)
	if *avx512 {
		stripKernels(strip{lanes: f32, multiplyAdd: func(sum, a, b vec) { fused(bfloatDot, sum, a, b) }}, "Pairs", bf16.name, false)
	}
}

// stripKernels fills an entry of the table that is a kernel.Gemm.
func stripKernels(s strip, field, dtype string, indirect ...bool) {
	slot, tileRows := fmt.Sprintf("t.%s[device.%s]", field, dtype), 6
	if s.lanes == i64 {
		tileRows = 4 // its products take spare registers, and long enough to hide the loads
	}
	register("%s.Rows, %[1]s.Cols, %[1]s.Finishes = %d, %d, %t", slot, tileRows, tileVectors()*s.count(), s.isFloat())
	for s.rows = 1; s.rows <= tileRows; s.rows++ {
		for _, s.indirect = range indirect {
			form := map[bool]string{false: "Strips", true: "IndirectStrips"}[s.indirect]
			register("%s.%s[%d] = %s", slot, form, s.rows, function(fmt.Sprint(strings.ToLower(field), form, s.rows, dtype), "func(s *Strip)"))
			s.kernel()
		}
	}
}

// strip is the state of a micro-kernel as it moves along its rows of c.
type strip struct {
	lanes
	rows           int
	args           reg.Register
	b, c           reg.Register
	aPitch, bPitch reg.Register
	// indirect kernels look up where each row of b is.
	indirect bool
	// multiplyAdd takes registers.
	multiplyAdd func(sum, a, b vec)
}

func (s strip) field(name string) operand.Mem {
	return at(s.args).Offset(8 * stripField(name))
}

func (s strip) kernel() {
	t := s.lanes
	s.args = param("s")
	s.b, s.c, s.aPitch, s.bPitch = copyOf(s.field("B")), copyOf(s.field("C")), copyOf(s.field("APitch")), copyOf(s.field("BPitch"))
	left := copyOf(s.field("N"))
	// With few rows, it takes a wider tile to keep the multipliers busy.
	if vectors := map[int]int{1: 8, 2: 4, 3: 3}[s.rows]; s.indirect && vectors > tileVectors() && t != i64 {
		whileLeft(left, vectors*t.count(), func() {
			s.tile(make([]access, vectors))
			build.ADDQ(imm(vectors*vectorBytes), s.b)
			build.ADDQ(imm(vectors*vectorBytes), s.c)
		})
	}
	whileLeft(left, tileVectors()*t.count(), func() {
		s.tile(make([]access, tileVectors()))
		build.ADDQ(s.field("BPanel"), s.b)
		build.ADDQ(imm(tileVectors()*vectorBytes), s.c)
	})
	done := newLabel("done")
	build.JZ(done)
	for vectors := 1; vectors <= tileVectors(); vectors++ {
		wider, ragged, columns := newLabel("wider"), newLabel("ragged"), make([]access, vectors)
		build.CMPQ(left, imm(t.count()))
		build.JG(wider)
		// AVX2's masked moves are slow.
		if !*avx512 && vectors < tileVectors() {
			build.JL(ragged)
			s.tile(columns)
			build.JMP(done)
			place(ragged)
		}
		columns[vectors-1] = only(t.firstLanes(left))
		s.tile(columns)
		build.JMP(done)
		place(wider)
		build.SUBQ(imm(t.count()), left)
	}
	place(done)
	finish()
}

func (s strip) eachRowOfC(visit func(row int, m operand.Mem)) {
	p := copyOf(s.c)
	for row := range s.rows {
		visit(row, at(p))
		build.ADDQ(s.field("CPitch"), p)
	}
}

func (s strip) unrolls() []int {
	if s.lanes == i64 {
		return []int{1}
	}
	return []int{unrollK, 1}
}

func (s strip) tile(columns []access) {
	sums := make([][]vec, s.rows)
	s.eachRowOfC(func(row int, m operand.Mem) {
		for end := len(columns) * vectorBytes; end > 0; end -= 64 {
			build.PREFETCHT0(m.Offset(end - 1))
		}
		for range columns {
			sums[row] = append(sums[row], zero())
		}
	})
	a, b, left := newRowsAt(copyOf(s.field("A")), s.aPitch, s.rows), copyOf(s.b), copyOf(s.field("K"))
	var offsets reg.Register
	if s.indirect {
		offsets = copyOf(s.field("BOffsets"))
	}
	for _, unroll := range s.unrolls() {
		whileLeft(left, unroll, func() {
			if unroll > 1 {
				s.loadComing()
			}
			for k := range unroll {
				if s.indirect {
					s.step(columns, sums, a, k, at(s.b).Idx(copyOf(at(offsets).Offset(8*k)), 1))
				} else {
					s.step(columns, sums, a, k, at(b))
					for i := 0; *avx512 && len(columns) == tileVectors() && i < len(columns); i++ {
						build.PREFETCHT0(at(b).Idx(s.bPitch, prefetchAhead).Offset(i * vectorBytes))
					}
					build.ADDQ(s.bPitch, b)
				}
			}
			if a.advance(unroll * s.size); s.indirect {
				build.ADDQ(imm(8*unroll), offsets)
			}
		})
	}
	s.update(columns, sums)
}

// loadComing uses the time that the multipliers take to bring the caller's next operand into L2.
func (s strip) loadComing() {
	left, none := copyOf(s.field("SoonLeft")), newLabel("none")
	build.DECQ(left)
	build.JS(none)
	build.MOVQ(left, s.field("SoonLeft"))
	build.SHLQ(imm(3), left)
	build.ADDQ(s.field("Soon"), left)
	build.MOVQ(at(left), left)
	build.ADDQ(s.field("Coming"), left)
	for offset := 0; offset < 2*vectorBytes; offset += 64 {
		build.PREFETCHT1(at(left).Offset(offset))
	}
	place(none)
}

// step adds one outer product, holding in registers whichever factor is shorter.
func (s strip) step(columns []access, sums [][]vec, a rowsAt, k int, b operand.Mem) {
	elements, vectors := make([]vec, s.rows), make([]vec, len(columns))
	add := func(row, i int) {
		if vectors[i] == nil {
			vectors[i] = columns[i].load(b.Offset(i * vectorBytes))
		}
		if elements[row] == nil {
			elements[row] = s.broadcast(a.row(row).Offset(k * s.size))
		}
		s.multiplyAdd(sums[row][i], elements[row], vectors[i])
	}
	for n := range s.rows * len(columns) {
		if s.rows < len(columns) {
			add(n%s.rows, n/s.rows)
		} else {
			add(n/len(columns), n%len(columns))
		}
	}
}

func (s strip) update(columns []access, sums [][]vec) {
	scaled, one := newLabel("scaled"), build.GP64()
	build.MOVQ(operand.U64(map[lanes]uint64{i32: 1, i64: 1, f32: uint64(math.Float32bits(1)), f64: math.Float64bits(1)}[s.lanes]), one)
	build.CMPQ(s.field("Alpha"), one)
	build.JE(scaled)
	alpha := s.broadcast(s.field("Alpha"))
	for _, row := range sums {
		for _, sum := range row {
			assign(sum, s.mul(sum, alpha))
		}
	}
	place(scaled)
	s.addOld(columns, sums)
	if s.isFloat() && !s.indirect {
		s.finishSums(columns, sums)
	}
	s.store(columns, sums)
}

// unlessZero emits body for when a field is set.
func (s strip) unlessZero(field string, body func()) {
	skip := newLabel("skip")
	build.CMPQ(s.field(field), imm(0))
	build.JE(skip)
	body()
	place(skip)
}

func (s strip) finishSums(columns []access, sums [][]vec) {
	add := func(sum, bias vec) { emitTo(sum, "VADD"+s.packed(), bias, sum) }
	s.unlessZero("RowBias", func() {
		biases := copyOf(s.field("RowBias"))
		for i, row := range sums {
			bias := s.broadcast(at(biases).Offset(i * s.size))
			for _, sum := range row {
				add(sum, bias)
			}
		}
	})
	s.unlessZero("ColumnBias", func() {
		biases := copyOf(s.c)
		build.SUBQ(s.field("C"), biases)
		build.ADDQ(s.field("ColumnBias"), biases)
		for i, column := range columns {
			bias := column.load(at(biases).Offset(i * vectorBytes))
			for _, row := range sums {
				add(row[i], bias)
			}
		}
	})
	s.unlessZero("Rectifies", func() {
		for _, sum := range slices.Concat(sums...) {
			assign(sum, s.relu(sum))
		}
	})
}

// addOld adds Beta times c to the sums.
func (s strip) addOld(columns []access, sums [][]vec) {
	s.unlessZero("Beta", func() {
		beta := s.broadcast(s.field("Beta"))
		s.eachRowOfC(func(row int, m operand.Mem) {
			for i, column := range columns {
				s.accumulate(sums[row][i], beta, column.load(m.Offset(i*vectorBytes)))
			}
		})
	})
}

func (s strip) store(columns []access, sums [][]vec) {
	s.eachRowOfC(func(row int, m operand.Mem) {
		for i, column := range columns {
			column.store(m.Offset(i*vectorBytes), sums[row][i])
		}
	})
}

// dotsKernel computes in t on rows that are stored as t or as halves.
func dotsKernel(t, stored lanes, slot string) {
	register("t.%s = %s", slot, function("dots"+stored.name, "func(dst, rows, vector pointer, pitch, k int)"))
	rows, vector, left := newRowsAt(param("rows"), param("pitch"), dotRows), param("vector"), param("k")
	var sums [dotRows][2]vec
	for row := range sums {
		sums[row] = [2]vec{zero(), zero()}
	}
	step := func(vectors int, a access) {
		for i := range vectors {
			v := a.load(at(vector).Offset(i * vectorBytes))
			for row := range sums {
				load := a.load
				if stored != t {
					load = stored.loadHalves
				}
				t.accumulate(sums[row][i], v, load(rows.row(row).Offset(i*t.count()*stored.size)))
			}
		}
		rows.advance(vectors * t.count() * stored.size)
		build.ADDQ(imm(vectors*vectorBytes), vector)
	}
	whileLeft(left, 2*t.count(), func() { step(2, access{}) })
	whileLeft(left, t.count(), func() { step(1, access{}) })
	if stored == t {
		done := newLabel("done")
		build.JZ(done)
		step(1, only(fresh(t.firstLanes(left))))
		place(done)
	}
	dst := param("dst")
	for row := range sums {
		t.storeFirstLane(at(dst).Offset(row*t.size), t.across(t.add(sums[row][0], sums[row][1]), t.add))
	}
	finish()
}
