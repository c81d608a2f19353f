package cpu

import (
	"unsafe"

	"github.com/orthant-go/orthant/backends/cpu/internal/kernel"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/lower"
	"github.com/orthant-go/orthant/internal/number"
)

// gemmWorker computes blocks of c on one thread.
type gemmWorker struct {
	gemmPlan
	converter
	strip kernel.Strip
	// Scratch for each operand, taken when first needed.
	a, b, c, dotRows unsafe.Pointer
	// loaded is the part of b that strip points at.
	loaded typedBlock
	// nextB is the part of b that the next block starts with.
	nextB            typedBlock
	comingA, comingB coming
	finish           lower.Map
	// rowBiases, if not nil, is for the strips to add to the block's rows.
	rowBiases unsafe.Pointer
}

var gemmWorkers recycler[gemmWorker]

func newGemmWorker(p *gemmPlan) *gemmWorker {
	w := gemmWorkers.get()
	w.gemmPlan = *p
	w.reset()
	return w
}

func (w *gemmWorker) release() {
	w.gemmPlan, w.strip, w.loaded, w.nextB = gemmPlan{}, kernel.Strip{}, typedBlock{}, typedBlock{}
	w.a, w.b, w.c, w.dotRows = nil, nil, nil, nil
	gemmWorkers.put(w)
}

// run computes blocks [from, to), counted over the whole batch.
func (w *gemmWorker) run(from, to int) {
	for i := from; i < to; i++ {
		batch, row, col := w.locate(i)
		nextBatch, _, nextCol := w.locate(min(i+1, w.blocks-1))
		w.nextB = w.matrix(2, nextBatch, w.B).from(0, nextCol)
		w.block(w.matrix(1, batch, w.A).from(row, 0), w.matrix(2, batch, w.B).from(0, col), w.matrix(0, batch, w.C).from(row, col),
			row, col, min(w.rows, w.M-row), min(w.cols, w.N-col))
	}
}

func (p *gemmPlan) locate(block int) (batch, row, col int) {
	down, across := ceilDiv(p.M, p.rows), ceilDiv(p.N, p.cols)
	if p.keepsB() {
		return block / (down * across), block % down * p.rows, block / down % across * p.cols
	}
	return block / (down * across), block / across % down * p.rows, block % across * p.cols
}

// scratch is a block of wide elements, with rows that fall in different cache sets.
func (w *gemmWorker) scratch(memory *unsafe.Pointer, rows, cols int) typedBlock {
	pitch := roundUp(cols*w.wide.Size(), 2*cacheLine) + cacheLine
	if *memory == nil {
		*memory = w.take(rows * pitch)
	}
	return typedBlock{kernel.Block{Ptr: *memory, Row: pitch, Col: w.wide.Size()}, w.wide}
}

// readable returns src, or a copy in scratch if its rows are not adjacent wide elements.
func (w *gemmWorker) readable(src typedBlock, rows, cols int, memory *unsafe.Pointer, maxRows, maxCols int) typedBlock {
	if src.dtype == w.wide && (src.Col == w.wide.Size() || cols == 1) {
		return src
	}
	dst := w.scratch(memory, maxRows, maxCols)
	w.convert(dst, src, rows, cols)
	return dst
}

// block computes the m by n elements of c at (row, col).
func (w *gemmWorker) block(a, b, c typedBlock, row, col, m, n int) {
	sums := c
	if !w.writesInPlace() {
		if sums = w.scratch(&w.c, w.rows, w.cols); w.beta != 0 {
			w.convert(sums, c, m, n)
		}
	}
	w.strip.Alpha, w.strip.Beta, w.strip.CPitch = w.alpha, w.beta, sums.Row
	finishes := w.finishesInStrips()
	for k := 0; k < w.K; k += w.depth {
		if finishes && k+w.depth >= w.K {
			w.armEpilogue(row, col)
		}
		if depth := min(w.depth, w.K-k); w.dots {
			w.addDots(a.from(0, k), b.from(k, 0), sums, m, n, depth)
		} else {
			w.loadB(b.from(k, 0), depth, n)
			next := w.nextB
			if k+depth < w.K {
				next = b.from(k+depth, 0)
			}
			w.addStrips(a.from(0, k), sums, next, m, depth)
		}
		w.strip.Beta = w.one
	}
	w.strip.RowBias, w.strip.ColumnBias, w.strip.Rectifies, w.rowBiases = nil, nil, 0, nil
	switch {
	case finishes:
	case w.HasEpilogue():
		bias := w.Bias
		bias.Offset += row*bias.Strides[0] + col*bias.Strides[1]
		w.finish.Restart([]int{m, n}, c.operand())
		w.finish.Epilogue(&w.Epilogue, w.finish.Sums(sums.operand()), bias)
		mapAlone(w.finish.Finish())
		clear(w.finish.Operands) // so that the bias can be found dropped
	case sums != c:
		w.convert(c, sums, m, n)
	}
}

// finishesInStrips reports an epilogue that the micro-kernel can apply to the sums in its registers.
func (p *gemmPlan) finishesInStrips() bool {
	if !p.HasEpilogue() || !p.Finishes || p.dots || !p.writesInPlace() || p.Divisor != 0 || p.Activation != device.OpInput && p.Activation != device.OpReLU {
		return false
	}
	strides := [2]int(p.Bias.Strides[:2])
	return p.Bias.Mem == nil || strides == [2]int{0, 1} || strides == [2]int{1, 0}
}

// armEpilogue has the strips finish the block at (row, col).
func (w *gemmWorker) armEpilogue(row, col int) {
	if w.Activation == device.OpReLU {
		w.strip.Rectifies = 1
	}
	switch {
	case w.Bias.Mem == nil:
	case w.Bias.Strides[0] == 1:
		w.rowBiases = element(&w.Bias, w.Bias.Offset+row)
	default:
		w.strip.ColumnBias = element(&w.Bias, w.Bias.Offset+col)
	}
}

// loadB points the micro-kernel at depth rows of b, packed into panels if the plan says so.
func (w *gemmWorker) loadB(b typedBlock, depth, n int) {
	s, size := &w.strip, w.wide.Size()
	if b == w.loaded && n == s.N && depth == s.K {
		return
	}
	w.loaded, s.N, s.K = b, n, depth
	if !w.packsB || w.depth <= streamedDepth {
		b = w.readable(b, depth, n, &w.b, w.depth, w.cols)
		s.B, s.BPitch, s.BPanel = b.Ptr, b.Row, w.Cols*size
		return
	}
	if w.b == nil {
		w.b = w.take(w.depth * w.cols * size)
	}
	s.B, s.BPitch, s.BPanel = w.b, w.Cols*size, depth*w.Cols*size
	whole := n / w.Cols
	if b.Col == b.dtype.Size() && whole > 1 {
		// Row by row, the reads are sequential.
		for k := range depth {
			panels := typedBlock{kernel.Block{Ptr: unsafe.Add(w.b, k*s.BPitch), Row: s.BPanel, Col: size}, w.wide}
			w.convert(panels, typedBlock{kernel.Block{Ptr: b.At(k, 0), Row: w.Cols * b.Col, Col: b.Col}, b.dtype}, whole, w.Cols)
		}
	} else {
		whole = 0
	}
	for col := whole * w.Cols; col < n; col += w.Cols {
		panel := typedBlock{kernel.Block{Ptr: unsafe.Add(w.b, col/w.Cols*s.BPanel), Row: s.BPitch, Col: size}, w.wide}
		w.convert(panel, b.from(0, col), depth, min(w.Cols, n-col))
	}
}

// addStrips has each strip load the rows of a that follow it, and the last ones nextB. A small operand is near already.
func (w *gemmWorker) addStrips(a, c, nextB typedBlock, m, depth int) {
	s, near := &w.strip, blockBytes/a.dtype.Size()
	farA, farB := w.M*w.K > near, w.packsB && nextB != w.loaded && w.N*w.K > near
	for top := 0; top < m; top += stagedRows {
		count := min(stagedRows, m-top)
		rows := w.readable(a.from(top, 0), count, depth, &w.a, min(stagedRows, w.rows), w.depth)
		staged := rows.Ptr == w.a
		if s.APitch = rows.Row; farB && top+2*stagedRows > m {
			farB = false
			w.comingB.armBlock(s, nextB, 0, w.depth, w.cols)
		} else if farA && staged && s.SoonLeft == 0 {
			w.comingA.armBlock(s, a, top+count, stagedRows, w.depth)
		}
		for row, armed := 0, false; row < count; {
			height := stripHeight(count-row, w.Rows)
			if s.A, s.C = rows.At(row, 0), c.At(top+row, 0); w.rowBiases != nil {
				s.RowBias = unsafe.Add(w.rowBiases, (top+row)*w.wide.Size())
			}
			if row += height; farA && !staged && s.SoonLeft == 0 {
				if armed {
					w.comingA.rearm(s, uintptr(rows.Ptr)+uintptr(row*rows.Row))
				} else {
					w.comingA.armBlock(s, rows, row, w.Rows, w.depth)
					armed = s.SoonLeft > 0
				}
			}
			w.Strips[height](s)
		}
	}
}

// stripHeight avoids ending on one or two rows, which cannot keep the multipliers busy.
func stripHeight(left, most int) int {
	if left > most && left < most+most/2 {
		return left / 2
	}
	return min(left, most)
}

// addDots serves a few rows of a against a b whose columns are adjacent elements.
func (w *gemmWorker) addDots(a, b, c typedBlock, m, n, depth int) {
	size := w.wide.Size()
	a = w.readable(a, m, depth, &w.a, kernel.DotRows, w.depth)
	dots := w.scratch(&w.dotRows, kernel.DotRows+1, w.cols+kernel.DotRows)
	for col := 0; col < n; {
		count := kernel.DotRows
		if n-col < count {
			count = 1
		}
		columns, run := typedBlock{b.From(0, col).T(), b.dtype}, kernel.Active.HalfDots[b.dtype]
		if run == nil || depth*size%kernel.Active.VectorBytes != 0 {
			columns, run = w.readable(columns, count, depth, &w.b, kernel.DotRows, w.depth), w.Dots
		}
		for row := range m {
			run(dots.At(row, col), columns.Ptr, a.At(row, 0), columns.Row*min(count-1, 1), depth)
		}
		col += count
	}
	// A product with the 1 by 1 matrix [1] applies alpha and beta.
	s := &w.strip
	s.A, s.N, s.K, s.BPanel = dots.At(kernel.DotRows, 0), n, 1, w.Cols*size
	number.StoreBits(size, s.A, w.one)
	for row := range m {
		s.B, s.C = dots.At(row, 0), c.At(row, 0)
		w.Strips[1](s)
	}
}
