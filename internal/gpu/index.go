package gpu

import (
	"math"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/lower"
	"github.com/orthant-go/orthant/kernels"
)

// Gather implements device.Device.
func (e *Engine) Gather(op *device.GatherOp) error {
	return e.checkIndices(op.Shape[:op.Rank], op.Operands[2], op.Len, func(fault *device.Memory) error { return e.gather(op, fault) })
}

func (e *Engine) gather(op *device.GatherOp, fault *device.Memory) error {
	last, dst, src := op.Rank-1, &op.Operands[0], &op.Operands[1]
	vec := 16 / dst.DType.Size()
	for vec > 1 && (op.Operands[2].Strides[last] != 0 || (op.Shape[last]|op.Stride)%vec != 0 || !inVectors(&op.Space, src, last, vec)) {
		vec /= 2
	}
	count, depth := op.Count(0, op.Rank)/vec, 1
	if count >= e.fullLoad() && vec*dst.DType.Size() < 16 {
		depth = 8
	}
	l := e.begin(kernels.Gather)
	l.Define("DEPTH", depth)
	l.Type("element", dst.DType.Bits())
	l.space(&op.Space, last, vec)
	l.ints(count, op.Len, op.Stride)
	l.reaches(count)
	l.operands(op.Operands)
	l.memory(8, fault)
	return l.run(ceilDiv(count, depth*e.group))
}

const (
	// scatterDepth is DEPTH in scatter.cl.
	scatterDepth = 4
	// Each span of a line reads all of its indices, so beyond maxSpans one table in global memory costs less.
	maxSpans = 4
	// maxClaims keeps the numbers of the elements within 32 bits.
	maxClaims = 1 << 30
)

// Scatter implements device.Device.
func (e *Engine) Scatter(op *device.ScatterOp) error {
	count, send := op.Outer*op.Count*op.Inner, e.scatter
	if op.Add {
		count, send = op.Count, e.scatterAdd
	}
	indices := device.Operand{Mem: op.Indices, DType: device.Int64, Strides: [device.MaxAxes]int{1}}
	return e.checkIndices([]int{count}, indices, op.Len, func(fault *device.Memory) error { return send(op, fault) })
}

func (e *Engine) scatter(op *device.ScatterOp, fault *device.Memory) error {
	lines, table := op.Outer*op.Inner, min(e.limits.LocalBytes/5, 8<<10)
	if max(op.Len, op.Count) > maxSpans*table {
		return e.scatterLong(op, fault)
	}
	// Work-groups take less than they could hold until there are enough of them.
	wanted := groupsPerUnit * e.limits.Units / 2
	span := ceilDiv(op.Len, max(ceilDiv(op.Len, table), min(wanted/lines, op.Len/(scatterDepth*e.group), maxSpans)))
	spans := ceilDiv(op.Len, span)
	groupLines := max(min(table/max(span, op.Count), max(lines/wanted, scatterDepth*e.group/max(span, op.Count)), lines), 1)
	l := e.beginScatter(op, fault, 0, op.Count, span, groupLines)
	l.Define("TABLE", table)
	return l.run(ceilDiv(lines, groupLines) * spans)
}

// beginScatter sends count elements of each line, from first on.
func (e *Engine) beginScatter(op *device.ScatterOp, fault *device.Memory, first, count, span, groupLines int) *launch {
	l := e.begin(kernels.Scatter)
	l.Type("element", op.DType.Bits())
	l.Flag("ADJACENT", op.Inner == 1)
	l.divisors(op.Inner, count, ceilDiv(op.Len, span), span, groupLines)
	l.ints(op.Outer*op.Inner, op.Len, op.Count, first)
	l.memory(op.DType.Size(), op.Dst, op.Src)
	l.memory(8, op.Indices, fault)
	return l
}

func (e *Engine) scatterLong(op *device.ScatterOp, fault *device.Memory) error {
	lines, scratch := op.Outer*op.Inner, lower.Scratch{Device: e}
	defer scratch.Free()
	shape := []int{lines * op.Len}
	claims, err := scratch.Packed(device.Uint32, shape), scratch.Err
	for first := 0; first < op.Count && err == nil; first += maxClaims {
		count := min(op.Count-first, maxClaims)
		err = lower.Fill(e, shape, claims, 0)
		for pass, perLine := range [...]int{count, op.Len} {
			if err != nil {
				break
			}
			l := e.beginScatter(op, fault, first, count, op.Len, 1)
			l.Define("TABLE", 0)
			l.Flag("CLAIM", pass == 0)
			l.memory(4, claims.Mem)
			err = l.run(ceilDiv(lines*perLine, scatterDepth*e.group))
		}
	}
	return err
}

func (e *Engine) scatterAdd(op *device.ScatterOp, fault *device.Memory) error {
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
		if most := 4; op.Outer*slots*op.Inner >= 2*e.fullLoad() && max(op.Outer, op.Inner) >= most {
			if columns = most; op.Inner >= columns*warp || op.Outer < columns {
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
		l.memory(8, op.Indices, order, fault)
		l.memory(size, partial)
		return l.runItems(outers * slots * lanes)
	}
	err := e.sort(&device.SortOp{Indices: order, Keys: op.Indices, DType: positionType(op.Len), Rows: 1, Len: op.Count, Keep: op.Count}, op.Len)
	if err == nil {
		err = pass(op.Count, false)
	}
	if err == nil && blocks > 1 {
		err = pass(blocks, true)
	}
	return err
}
