package gpu

import (
	"math"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/lower"
	"github.com/orthant-go/orthant/kernels"
)

const (
	// scatterDepth is how many elements a work-item has in flight, and DEPTH in scatter.cl.
	scatterDepth = 4
	// Each span of a line reads all of its indices, so beyond maxSpans one table in global memory costs less.
	maxSpans = 4
	// maxClaims keeps the numbers of the elements within 32 bits.
	maxClaims = 1 << 30
	// sectorLines neighbouring lines fill a sector with their indices.
	sectorLines = sectorBytes / 8
	// stripCells claims, and the elements that they name, stay in a GPU's cache.
	stripCells = 1 << 21
)

// Scatter implements device.Device.
func (e *Engine) Scatter(op *device.ScatterOp) error {
	items := op.Outer * op.Count * op.Inner
	work := indexing{[]int{op.Count}, device.Operand{Mem: op.Indices, DType: device.Int64, Strides: [device.MaxAxes]int{1}}, op.Len, items}
	send := e.addAtomically
	switch {
	case !op.Add:
		work.shape[0], send = items, e.replace
	case op.DType.Is(device.Floating) || items > max(16*e.fullLoad(), 64*op.Count):
		// Sorting makes float sums repeatable, and saves time when each index moves many elements.
		work.items, send = op.Count, e.addInOrder
	}
	return e.checked(work, func(verdict *device.Memory) error { return send(op, verdict) })
}

func (e *Engine) replace(op *device.ScatterOp, verdict *device.Memory) error {
	lines, longest, table := op.Outer*op.Inner, max(op.Len, op.Count), min(e.limits.LocalBytes/5, 8<<10)
	wanted, least := groupsPerUnit*e.limits.Units/2, min(op.Inner, sectorLines)
	if longest > table/sectorLines && (op.Inner > 1 || longest > maxSpans*table || lines < wanted/8) {
		return e.replaceInPasses(op, verdict)
	}
	// Work-groups take less than they could hold until there are enough of them.
	spans := ceilDiv(op.Len, table)
	groupLines := max(min(table/longest, max(lines/wanted, scatterDepth*e.group/longest, least), lines), 1)
	l := e.beginReplace(op, verdict, 0, op.Count, ceilDiv(op.Len, spans), groupLines)
	l.Define("TABLE", table)
	return l.run(ceilDiv(lines, groupLines) * spans)
}

// beginReplace sends count elements of each line, from first on.
func (e *Engine) beginReplace(op *device.ScatterOp, verdict *device.Memory, first, count, span, groupLines int) *launch {
	l := e.begin(kernels.Scatter)
	l.Type("element", op.DType.Bits())
	l.Flag("ADJACENT", op.Inner == 1)
	l.divisors(op.Inner, count, ceilDiv(op.Len, span), span, groupLines)
	l.ints(op.Outer*op.Inner, op.Len, op.Count, first)
	l.memory(op.DType.Size(), op.Dst, op.Src)
	l.memory(8, op.Indices)
	l.reporting(verdict)
	return l
}

func (e *Engine) replaceInPasses(op *device.ScatterOp, verdict *device.Memory) error {
	lines := op.Outer * op.Inner
	strips := ceilDiv(lines, min(op.Inner, max(stripCells/op.Len, 2*sectorLines)))
	width := ceilDiv(lines, strips)
	scratch, shape := lower.Scratch{Device: e}, []int{strips * op.Len * width}
	defer scratch.Free()
	claims := scratch.Packed(device.Uint32, shape)
	for first := 0; first < op.Count && scratch.Err == nil; first += maxClaims {
		count := min(op.Count-first, maxClaims)
		pass := func(claim bool, perLine int, verdict *device.Memory) error {
			l := e.beginReplace(op, verdict, first, count, op.Len, width)
			l.Define("TABLE", 0)
			l.Flag("CLAIM", claim)
			l.memory(4, claims.Mem)
			l.reaches(strips * perLine * width)
			return l.run(ceilDiv(strips*perLine*width, scatterDepth*e.group))
		}
		scratch.Err = inTurn(
			func() error { return lower.Fill(e, shape, claims, 0) },
			func() error { return pass(true, count, verdict) },
			func() error { return pass(false, op.Len, nil) })
	}
	return scratch.Err
}

func (e *Engine) addAtomically(op *device.ScatterOp, verdict *device.Memory) error {
	items, size := op.Outer*op.Count*op.Inner, op.DType.Size()
	l := e.begin(kernels.ScatterAtomic)
	l.Define("DEPTH", scatterDepth)
	l.Define("BITS", 8*size)
	l.Type("element", op.DType.Bits())
	l.divisors(op.Inner, op.Count)
	l.ints(items, op.Len)
	l.memory(size, op.Dst, op.Src)
	l.memory(8, op.Indices)
	l.reporting(verdict)
	return l.run(ceilDiv(items, scatterDepth*e.group))
}

func (e *Engine) addInOrder(op *device.ScatterOp, verdict *device.Memory) error {
	// Blocks of √Count keep both passes short even if every index is the same.
	const onePass, minBlock = 512, 64
	block := onePass
	if op.Count > onePass {
		block = max(ceilPowerOfTwo(int(math.Sqrt(float64(op.Count)))), minBlock)
	}
	blocks, size := ceilDiv(op.Count, block), op.DType.Size()
	scratch := lower.Scratch{Device: e}
	defer scratch.Free()
	order, partial := scratch.Take(op.Count*8), scratch.Take(op.Outer*blocks*op.Inner*size)
	if scratch.Err != nil {
		return scratch.Err
	}
	pass := func(slots int, second bool) error {
		// With work to spare, a work-item takes several columns, and looks up their run only once.
		columns, outers, lanes, outerStep, innerStep := 1, op.Outer, op.Inner, 0, 0
		if op.Outer*slots*op.Inner >= 2*e.fullLoad() && max(op.Outer, op.Inner) >= scatterDepth {
			if columns = scatterDepth; op.Inner >= columns*warp || op.Outer < columns {
				lanes = ceilDiv(op.Inner, columns)
				innerStep = lanes
			} else {
				outers = ceilDiv(op.Outer, columns)
				outerStep = outers
			}
		}
		l := e.begin(kernels.ScatterAdd)
		l.Flag("SECOND", second)
		l.Define("COLUMNS", columns)
		l.Type("element", wrapping(op.DType))
		l.divisors(lanes, slots)
		l.ints(outers*slots*lanes, op.Outer, op.Inner, outerStep, innerStep, op.Len, op.Count, log2(block), blocks)
		l.memory(size, op.Dst, op.Src)
		l.memory(8, op.Indices, order)
		l.memory(size, partial)
		return l.runItems(outers * slots * lanes)
	}
	err := e.sort(&device.SortOp{Indices: order, Keys: op.Indices, DType: positionType(op.Len), Rows: 1, Len: op.Count, Keep: op.Count}, op.Len, verdict)
	if err == nil {
		err = pass(op.Count, false)
	}
	if err == nil && blocks > 1 {
		err = pass(blocks, true)
	}
	return err
}
