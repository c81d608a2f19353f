package cpu

import (
	"unsafe"

	"github.com/orthant-go/orthant/backends/cpu/internal/kernel"
)

// isRuns reports whether a panel of b can be read or written in place.
func (e *evaluator) isRuns(b kernel.Block, rows, cols, size int) bool {
	return (b.Col == size || cols == 1) && (!e.flat || rows == 1 || b.Row == cols*size)
}

// scratchBlock lays out a panel in scratch memory. The padding keeps long rows
// out of each other's cache sets.
func (e *evaluator) scratchBlock(memory *unsafe.Pointer, cols, size int) kernel.Block {
	if *memory == nil {
		*memory = e.take(e.rows * (e.cols*size + cacheLine))
	}
	b := kernel.Block{Ptr: *memory, Row: cols * size, Col: size}
	if !e.flat {
		b.Row += cacheLine
	}
	return b
}

// load makes the current panel of an input into rows of adjacent elements.
func (e *evaluator) load(in *input, rows, cols int, wholeRun bool) {
	o, size := in.operand, in.operand.DType.Size()
	var src kernel.Block
	if o.Mem != nil {
		if src = e.block(o); in.uniform || e.isRuns(src, rows, cols, size) || !wholeRun && src.Col == size {
			in.rows = src
			return
		}
	}
	if in.rows = e.scratchBlock(&in.copy, cols, size); o.Strides[e.rowAxis] == 0 && !e.flat {
		in.rows.Row, rows = 0, 1
	}
	id := panelID{e.position(o), rows, cols}
	switch {
	case id == in.copied:
	case o.Mem != nil:
		kernel.Active.Copy(in.rows, src, rows, cols, size)
	default:
		for r := range rows {
			kernel.Active.Count(kernel.Slice[int64](in.rows.At(r, 0), cols), int64(id.position+r*o.Strides[e.rowAxis]), int64(o.Strides[e.colAxis]))
		}
	}
	in.copied = id
}

// value returns the current panel of the program's value, as rows of adjacent elements.
func (e *evaluator) value(rows, cols int) kernel.Block {
	switch {
	case len(e.calls) > 0:
		out := e.scratchBlock(&e.result, cols, e.resultSize)
		e.compute(out, rows, cols)
		return out
	case len(e.inputs) == 0:
		return kernel.Block{Ptr: e.values[0], Col: e.resultSize}
	}
	e.load(&e.inputs[0], rows, cols, false)
	return e.inputs[0].rows
}

// store writes the current panel of the program's value to dst.
func (e *evaluator) store(dst kernel.Block, rows, cols int) {
	switch {
	case (len(e.calls) > 0 || e.streams) && e.isRuns(dst, rows, cols, e.resultSize):
		e.compute(dst, rows, cols)
	case len(e.calls) == 0 && len(e.inputs) == 1 && e.inputs[0].operand.Mem != nil && !e.turnsInScratch(dst):
		if src := e.block(e.inputs[0].operand); src != dst {
			kernel.Active.Copy(dst, src, rows, cols, e.resultSize)
		}
	case len(e.calls) == 0 && len(e.inputs) == 0:
		kernel.Active.Copy(dst, kernel.Block{Ptr: e.values[0]}, rows, cols, e.resultSize)
	default:
		kernel.Active.Copy(dst, e.value(rows, cols), rows, cols, e.resultSize)
	}
}

// turnsInScratch is false where a transposer writes whole cache lines, to rows that spread over the sets.
func (e *evaluator) turnsInScratch(dst kernel.Block) bool {
	return e.transposes && (kernel.Active.VectorBytes < cacheLine || e.resultSize < 4 || dst.Row%(2<<10) == 0)
}

func (e *evaluator) compute(dst kernel.Block, rows, cols int) {
	for i := range e.inputs {
		e.load(&e.inputs[i], rows, cols, true)
	}
	if e.flat {
		rows, cols = 1, rows*cols
	}
	if e.runChainOnPanel(dst, rows, cols) {
		return
	}
	for r := range rows {
		for col := 0; col < cols; col += e.run {
			for i := range e.inputs {
				in := &e.inputs[i]
				e.values[in.step] = in.rows.At(r, col)
			}
			out, n := dst.At(r, col), min(e.run, cols-col)
			if !e.streams {
				e.values[len(e.values)-1] = out
				e.runCalls(n)
				continue
			}
			if len(e.calls) > 0 {
				e.values[len(e.values)-1] = e.staged
				e.runCalls(n)
			}
			e.stream(out, e.values[len(e.values)-1], n)
		}
	}
}

// stream writes the whole cache lines of a run past the caches.
func (e *evaluator) stream(dst, src unsafe.Pointer, n int) {
	to, from := kernel.Slice[uint8](dst, n*e.resultSize), kernel.Slice[uint8](src, n*e.resultSize)
	head := min(int(-uintptr(dst)%kernel.MaxVectorBytes), len(to))
	lines := (len(to) - head) &^ (kernel.MaxVectorBytes - 1)
	copy(to[:head], from)
	if lines > 0 {
		kernel.Active.Stream(unsafe.Add(dst, head), unsafe.Add(src, head), e.nextRuns(n), lines)
	}
	copy(to[head+lines:], from[head+lines:])
}

func (e *evaluator) runCalls(n int) {
	values := e.values
	if e.sharesPrefetching {
		e.nextRuns(n)
	}
	for i := range e.calls {
		c := &e.calls[i]
		dst, a, b, third := values[c.steps[0]], values[c.steps[1]], values[c.steps[2]], unsafe.Pointer(nil)
		switch {
		case c.chain != nil:
			e.runChain(c, 1, n)
			continue
		case c.prefetches:
			b = e.nextRuns(n)
		case c.isTernary:
			third = values[c.steps[3]]
		case e.sharesPrefetching && i < len(e.ahead):
			third = unsafe.Pointer(&e.ahead[i])
		}
		if n&c.ragged == 0 {
			c.Run(dst, a, b, third, n)
		} else {
			e.tails.run(c, dst, a, b, third, n)
		}
	}
}

// nextRuns guesses that the moving values go on in memory after the current run of n.
func (e *evaluator) nextRuns(n int) unsafe.Pointer {
	for i := range e.ahead {
		// A spare address repeats one that is in the cache.
		if e.ahead[i] = uintptr(e.values[len(e.values)-1]); i < len(e.moving) {
			e.ahead[i] = uintptr(e.values[e.moving[i].step]) + uintptr(n*e.moving[i].size)
		}
	}
	return unsafe.Pointer(&e.ahead)
}
