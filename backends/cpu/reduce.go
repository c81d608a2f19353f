package cpu

import (
	"unsafe"

	"github.com/orthant-go/orthant/backends/cpu/internal/kernel"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/lower"
)

const (
	// minFoldedRow is the shortest row worth folding along its length.
	minFoldedRow = 16
	// No running total takes more than about maxRunning terms. Longer folds are cut
	// into parts, by shape alone, and the parts folded again. So sums neither drift
	// nor depend on the thread count.
	maxRunning = 128
	// partsAtOnce is the most parts of a long row that one kernel call folds.
	partsAtOnce = 32
)

// reduction is one pass of a ReduceOp. Part p of result i goes to element
// p*outputs + i of values and positions.
type reduction struct {
	*device.ReduceOp
	tiling
	fold              kernel.FoldFunc
	values, positions *device.Memory
	// other is what the fold first subtracts or multiplies by, if anything.
	other          *device.Operand
	outputs, parts int
	byRows         bool
	// The folded elements form lines of lineLen, each cut into parts of partLen.
	lineLen, partLen int
}

// Reduce implements device.Device.
func (d *Device) Reduce(op *device.ReduceOp) error {
	if err := d.Sync(); err != nil {
		return err
	}
	r := reductions.get()
	defer r.release()
	r.ReduceOp, r.values, r.positions, r.outputs = op, op.Operands[0].Mem, op.Indices, op.Count(0, op.Kept)
	if r.byRows = r.prefersRows(); r.widensNeedlessly() {
		return d.reduceNarrow(op)
	}
	if r.byRows {
		r.planAlongRows()
	} else {
		r.planAcrossRows()
	}
	if r.parts = op.Count(op.Kept, op.Rank) / r.lineLen * ceilDiv(r.lineLen, r.partLen); r.parts == 1 {
		r.pass(d)
		return nil
	}
	var err error
	if r.values, err = d.Alloc(r.parts * r.outputs * op.Result().Size()); err != nil {
		return err
	}
	defer d.Free(r.values)
	if op.Indices != nil {
		if r.positions, err = d.Alloc(r.parts * r.outputs * 8); err != nil {
			return err
		}
		defer d.Free(r.positions)
	}
	r.pass(d)
	return r.foldParts(d)
}

var reductions recycler[reduction]

func (r *reduction) release() {
	r.ReduceOp, r.values, r.positions, r.other = nil, nil, nil, nil
	reductions.put(r)
}

func (r *reduction) pass(d *Device) {
	if cost := r.cols * stepCost(&r.Program); r.byRows {
		d.splitWork(r.panels(&r.Space, r.Rank), r.rows*cost, r)
	} else {
		d.splitWork(r.parts*r.panels(&r.Space, r.Kept), r.partLen*cost, r)
	}
}

func (r *reduction) Run(_, from, to int) {
	e := newEvaluator(&r.Space, &r.Program, r.tiling)
	if r.byRows {
		r.alongRows(e, from, to)
	} else {
		r.acrossRows(e, from, to)
	}
	e.release()
}

// prefersRows reports whether to run along the last folded axis, not along a kept one.
func (r *reduction) prefersRows() bool {
	last, strides := r.Rank-1, &r.Operands[r.LargestInput()].Strides
	if r.outputs > 1 && abs(strides[r.Kept-1]) == 1 && abs(strides[last]) != 1 {
		// A few columns leave most of a vector empty, so turning them into rows costs less.
		return r.Shape[r.Kept-1] <= kernel.MaxPlanes && r.Shape[last] >= 256
	}
	if r.Shape[last] < minFoldedRow && r.outputs < minFoldedRow && r.Indices == nil {
		r.MoveAxis(longestAxis(&r.Space, r.Kept, r.Rank), last)
	}
	return r.Shape[last] >= minFoldedRow || r.outputs == 1
}

// widensNeedlessly reports an extreme of long runs of narrow integers, which only the result need be cast from.
func (r *reduction) widensNeedlessly() bool {
	top, run := len(r.Steps)-1, r.Shape[r.Kept-1]
	if r.Fold < device.Max || r.Indices != nil || r.Steps[top].Op != device.OpCast || int(r.Steps[top].Args[0]) != top-1 {
		return false
	}
	if r.byRows {
		run = r.Shape[r.Rank-1]
	}
	narrow := r.Steps[top-1].DType
	return run >= 128 && narrow.Size() < 4 && r.Result() == narrow.Accumulator() && kernel.Active.Folds[r.Fold][narrow].Rows != nil
}

func (d *Device) reduceNarrow(op *device.ReduceOp) error {
	scratch, wide, shape := lower.Scratch{Device: d}, op.Operands[0], []int{op.Count(0, op.Kept)}
	defer scratch.Free()
	op.Steps = op.Steps[:len(op.Steps)-1]
	narrow := scratch.Packed(op.Result(), shape)
	if op.Operands[0].Mem, op.Operands[0].DType = narrow.Mem, narrow.DType; scratch.Err != nil {
		return scratch.Err
	}
	if err := d.Reduce(op); err != nil {
		return err
	}
	return lower.Copy(d, shape, lower.Packed(wide.Mem, wide.DType, shape), narrow)
}

// readsInPlace reports whether the program is one input whose rows are adjacent elements.
func (r *reduction) readsInPlace(colAxis int) bool {
	return len(r.Steps) == 1 && r.Operands[1].Mem != nil && r.Operands[1].Strides[colAxis] == 1
}

func (r *reduction) planAlongRows() {
	last, size, folds := r.Rank-1, r.Result().Size(), &kernel.Active.Folds[r.Fold][r.Result()]
	if r.fold = folds.Rows; r.Indices != nil {
		r.fold = folds.LocateRows
	}
	r.absorbLastSteps(folds)
	r.tiling = newTiling(&r.Space, rowAxisFor(&r.Space), last, widestType(&r.Program))
	if len(r.Steps) == len(r.Operands) && !r.flat && !r.transposes {
		// One step leaves room in L1 for longer runs.
		r.cols = evenPiece(r.Shape[last], 2*runBytes/size, 32)
		r.rows = min(max(4*runBytes/size/r.cols, 2), r.Shape[r.rowAxis])
	}
	if r.readsInPlace(last) {
		r.cols = evenPiece(r.Shape[last], 4*runBytes/size, 32)
		r.rows = min(max(4*runBytes/size/r.cols, 4), r.Shape[r.rowAxis])
	}
	if r.lineLen, r.partLen = r.Shape[last], r.cols; r.readsInPlace(last) && r.other == nil && r.lineLen > 8*r.partLen {
		r.rows, r.cols = 1, min(max(r.lineLen/r.partLen/32, 4), partsAtOnce)*r.partLen
	}
}

// absorbLastSteps leaves to the fold the square or product that ends a distance, a norm, a variance or a dot product.
func (r *reduction) absorbLastSteps(folds *kernel.Fold) {
	top := len(r.Steps) - 1
	last := r.Steps[top]
	inputAt := func(step int) *device.Operand {
		if r.Steps[step].Op != device.OpInput {
			return nil
		}
		return &r.Operands[r.Steps[step].Args[0]]
	}
	// endsInInput reports a step's arguments as the two before it, the second an input.
	endsInInput := func(step int) bool {
		return int(r.Steps[step].Args[0]) == step-2 && int(r.Steps[step].Args[1]) == step-1 && inputAt(step-1) != nil
	}
	switch {
	case last.Op == device.OpSquare && int(last.Args[0]) == top-1 && folds.SquareRows != nil:
		if r.Steps[top-1].Op == device.OpSub && folds.DistanceRows != nil && endsInInput(top-1) {
			r.fold, r.other, r.Steps = folds.DistanceRows, inputAt(top-2), r.Steps[:top-2]
		} else {
			r.fold, r.Steps = folds.SquareRows, r.Steps[:top]
		}
	case last.Op == device.OpMul && folds.ProductRows != nil && endsInInput(top):
		r.fold, r.other, r.Steps = folds.ProductRows, inputAt(top-1), r.Steps[:top-1]
	}
}

// alongRows makes a part of each row of each panel.
func (r *reduction) alongRows(e *evaluator, from, to int) {
	last, size, dst := r.Rank-1, r.Result().Size(), r.Operands[0]
	for axis, stride := last-1, r.outputs*ceilDiv(r.lineLen, r.partLen); axis >= r.Kept; axis-- {
		dst.Strides[axis] = stride
		stride *= r.Shape[axis]
	}
	values, positions := e.take(max(r.rows, partsAtOnce)*size), e.take(max(r.rows, partsAtOnce)*8)
	other := input{operand: r.other}
	e.seek(r.Rank, from)
	for range to - from {
		rows, cols := e.size()
		src, first, stride := e.value(rows, cols), e.position(&dst)+e.index[last]/r.partLen*r.outputs, dst.Strides[r.rowAxis]
		if parts := (cols - 1) / r.partLen; parts > 0 {
			r.fold(values, positions, src.Ptr, parts, r.partLen, r.partLen*size, 0)
			r.deliver(values, positions, parts, first, r.outputs)
			src, first, cols = src.From(0, parts*r.partLen), first+parts*r.outputs, cols-parts*r.partLen
		}
		if r.other != nil {
			e.load(&other, rows, cols, false)
			r.fold(values, other.rows.Ptr, src.Ptr, rows, cols, src.Row, other.rows.Row)
		} else {
			r.fold(values, positions, src.Ptr, rows, cols, src.Row, 0)
		}
		r.deliver(values, positions, rows, first, stride)
		e.advance(r.Rank)
	}
}

func (r *reduction) deliver(values, positions unsafe.Pointer, count, first, stride int) {
	put := func(dst *device.Memory, src unsafe.Pointer, size int) {
		kernel.Active.Copy(kernel.Block{Ptr: unsafe.Add(dst.Host, first*size), Col: stride * size}, kernel.Block{Ptr: src, Col: size}, 1, count, size)
	}
	put(r.values, values, r.Result().Size())
	if r.positions != nil {
		put(r.positions, positions, 8)
	}
}

func (r *reduction) planAcrossRows() {
	last, colAxis, size := r.Rank-1, r.Kept-1, widestType(&r.Program)
	r.lineLen = r.Count(r.Kept, r.Rank)
	if r.Shape[colAxis] < 8 && r.Shape[last] < 4*minFoldedRow {
		colAxis = longestAxis(&r.Space, 0, r.Kept)
	}
	r.tiling = newTiling(&r.Space, last, colAxis, size)
	if r.readsInPlace(colAxis) {
		r.cols = evenPiece(r.Shape[colAxis], 2*runBytes/size, 32)
	} else if !r.flat {
		// Gathered rows share cache lines, which must last from one row to the next.
		r.cols = evenPiece(r.Shape[colAxis], runBytes/size/2, 32)
		r.rows = max(r.rows, min(minFoldedRow, r.Shape[last]))
	}
	r.partLen = evenPiece(r.lineLen, maxRunning, 4)
	if r.fold = kernel.Active.Folds[r.Fold][r.Result()].Columns; r.Indices != nil {
		r.fold = kernel.Active.Folds[r.Fold][r.Result()].LocateColumns
	}
}

// acrossRows folds the rows of a part into a run of results.
func (r *reduction) acrossRows(e *evaluator, from, to int) {
	size, runs := r.Result().Size(), r.panels(&r.Space, r.Kept)
	values, positions := e.take(r.cols*size), e.take(r.cols*8)
	e.seek(r.Kept, from%runs)
	for item := from; item < to; item++ {
		part := item / runs
		cols := r.foldPart(e, part, values, positions)
		r.deliver(values, positions, cols, e.position(&r.Operands[0])+part*r.outputs, r.Operands[0].Strides[r.colAxis])
		e.advance(r.Kept)
	}
}

func (r *reduction) foldPart(e *evaluator, part int, values, positions unsafe.Pointer) (cols int) {
	first, size := part*r.partLen, r.Result().Size()
	for done, count := 0, min(r.partLen, r.lineLen-first); done < count; {
		for axis, rest := r.Rank-1, first+done; axis >= r.Kept; axis-- {
			e.index[axis], rest = rest%r.Shape[axis], rest/r.Shape[axis]
		}
		var rows int
		rows, cols = e.size()
		rows = min(rows, count-done)
		src, skip := e.value(rows, cols), 0
		if done == 0 {
			copy(kernel.Slice[uint8](values, cols*size), kernel.Slice[uint8](src.Ptr, cols*size))
			if skip = 1; r.positions != nil {
				clear(kernel.Slice[int64](positions, cols))
			}
		}
		if rows > skip {
			r.fold(values, positions, src.At(skip, 0), rows-skip, cols, src.Row, done+skip)
		}
		done += rows
	}
	return cols
}

// foldParts reduces the parts. They are in the order of their elements, so the
// first best part holds the first best element.
func (r *reduction) foldParts(d *Device) error {
	if err := d.Reduce(r.OverParts(r.values, r.parts)); err != nil || r.Indices == nil {
		return err
	}
	indices, within := kernel.Slice[int64](r.Indices.Host, r.outputs), kernel.Slice[int64](r.positions.Host, r.parts*r.outputs)
	perLine := ceilDiv(r.lineLen, r.partLen)
	for i := range indices {
		part := int(indices[i])
		indices[i] = int64(part/perLine*r.lineLen+part%perLine*r.partLen) + within[part*r.outputs+i]
	}
	return nil
}
