package gpu

import (
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/lower"
	"github.com/orthant-go/orthant/kernels"
)

// The convolutions here have too few filters to fill a product's tiles.

// hasSmallWindow reports a 2-D window that kernels can unroll, on a device that gains by that.
func (e *Engine) hasSmallWindow(op *device.ConvOp) bool {
	return e.limits.Lanes == 0 && op.In[0] == 1 && op.Out[0] == 1 && op.Window[0] == 1 && op.Pad[0] == 0 && op.Taps() > 1 && op.Taps() <= maxFixedTaps
}

// suitsChannelsAsDepth reports a forward pass with few filters and many pixels, which neighbour each other in memory.
func (e *Engine) suitsChannelsAsDepth(op *device.ConvOp) bool {
	p, many, mostFilters := convProduct(op), vectorFrom*e.limits.Units, 4
	if p.sums() >= many {
		mostFilters = 8 // as work-items then take several rows
	}
	return e.hasSmallWindow(op) && op.Filters*op.Stride[1] <= mostFilters && op.X.Strides[device.ConvRank-1] == 1 && p.sums() >= many/8 && p.k <= 4096
}

// channelsAsDepth restates a 2-D forward pass as a 3-D one with a single channel.
func channelsAsDepth(op *device.ConvOp) *device.ConvOp {
	deep := *op
	deep.Channels, deep.In[0], deep.Window[0], deep.Dilation[0] = 1, op.Channels, op.Channels, 1
	deep.X.Strides[device.FirstSpatial], deep.W.Strides[device.FirstSpatial] = op.X.Strides[2], op.W.Strides[2]
	return &deep
}

// suitsTapSums reports a filter gradient that would leave three quarters of a product's tile empty.
func (e *Engine) suitsTapSums(op *device.ConvOp) bool {
	return e.hasSmallWindow(op) && op.Filters*min(op.Channels*op.Taps(), 128) <= 1024 && op.Filters <= 32 && op.Batch*device.Count(op.Out[:]) >= 1024
}

// tapSpace is the Space of conv_taps.cl, for rows outputs at a time.
func tapSpace(op *device.ConvOp, rows int) device.Space {
	type strides = [device.MaxAxes]int
	const row, col = device.ConvRank - 2, device.ConvRank - 1
	x, y, down := op.X, op.Y, rows*op.Stride[1]
	x.Offset -= op.Pad[1]*x.Strides[row] + op.Pad[2]*x.Strides[col]
	x.Strides = strides{x.Strides[1], 0, x.Strides[2], x.Strides[0], down * x.Strides[row], op.Stride[2] * x.Strides[col]}
	y.Strides = strides{y.Strides[1], y.Strides[2], 0, y.Strides[0], rows * y.Strides[row], y.Strides[col]}
	return device.Space{
		Rank: 6, Shape: strides{op.Groups, op.Filters, op.Channels, op.Batch, ceilDiv(op.Out[1], rows), op.Out[2]},
		Operands: []device.Operand{
			y, x, {Offset: -op.Pad[1], Strides: strides{row: down}}, {Offset: -op.Pad[2], Strides: strides{col: op.Stride[2]}}, {Strides: strides{row: rows}},
		},
	}
}

// sumTaps runs a filter gradient with conv_taps.cl.
func (e *Engine) sumTaps(op *device.ConvOp) error {
	const planeAxes, row, col, itemsPerUnit, maxShare = 3, device.ConvRank - 2, device.ConvRank - 1, 1024, 1024
	rows := 1
	if op.Dilation[1] == 1 && op.Stride[1] <= op.Window[1] {
		rows = max(min(4/op.Stride[1], op.Out[1]), 1)
	}
	s, sum := tapSpace(op, rows), op.X.DType.Accumulator()
	planes, outputs := s.Count(0, planeAxes), s.Count(planeAxes, s.Rank)
	shares := min(max(itemsPerUnit*e.limits.Units/planes, outputs/maxShare, 1), ceilDiv(outputs, 2))
	items, byShares := planes*shares, abs(op.X.Strides[col]) == 1
	inner, planeStride, shareStride := planes, 1, planes
	if byShares {
		inner, planeStride, shareStride = shares, shares, 1
	}

	scratch := lower.Scratch{Device: e}
	defer scratch.Free()
	partial := lower.Packed(scratch.Take(op.Taps()*items*sum.Size()), sum, nil)
	if scratch.Err != nil {
		return scratch.Err
	}
	l := e.begin(kernels.ConvTaps)
	l.Define("PLANE_AXES", planeAxes)
	l.Flag("BY_SHARES", byShares)
	l.Define("ROWS", rows)
	l.Define("STEP", min(rows-1, 1)*op.Stride[1])
	l.Define("WINDOW_H", op.Window[1])
	l.Define("WINDOW_W", op.Window[2])
	l.Define("DILATION_H", op.Dilation[1])
	l.Flag("FLOATING", sum.Is(device.Floating))
	l.Type("sum", wrapping(sum))
	l.Type("input", op.X.DType)
	l.space(&s, 0, 1)
	l.divisors(inner)
	l.ints(items, shares, outputs, op.In[1], op.In[2], op.Out[1], op.Dilation[2], op.X.Strides[row], op.X.Strides[col], op.Y.Strides[row])
	l.reaches(outputs + shares)
	l.reachesPadding(op)
	l.memory(sum.Size(), partial.Mem)
	l.operands(s.Operands[:2])
	if err := l.runItems(items); err != nil {
		return err
	}

	partial.Strides = [device.MaxAxes]int{op.Filters * op.Channels * planeStride, op.Channels * planeStride, planeStride, 0, op.Window[2] * items, items, shareStride}
	return e.sumInto(op, func(sums device.Operand) error {
		shape := op.WShape()
		m := lower.NewMap(append(shape[:], shares), sums)
		m.Input(partial, sum)
		return e.Reduce(m.Fold(device.Sum))
	})
}

// suitsReducing reports a forward pass with one filter or one pixel, whose windows do not overhang.
func suitsReducing(op *device.ConvOp) bool {
	p := convProduct(op)
	return min(p.m, p.n) == 1 && p.k >= 16 && !op.Overhangs(0) && !op.Overhangs(1) && !op.Overhangs(2)
}

func (e *Engine) convByReducing(op *device.ConvOp) error {
	return e.sumInto(op, func(sums device.Operand) error {
		s, terms := convSpace(&device.ConvOp{ConvShape: op.ConvShape, X: op.X, W: op.W, Y: sums}, nil)
		m := lower.NewMap(s.Shape[:s.Rank], s.Operands[operandY])
		m.Apply(device.OpMul, m.Input(s.Operands[operandX], sums.DType), m.Input(s.Operands[operandW], sums.DType))
		kept := m.MergeAxes(0, terms)
		if kept == 0 {
			m.InsertAxis(0)
			kept = 1
		}
		return e.Reduce(&device.ReduceOp{Space: m.Space, Program: m.Program, Fold: device.Sum, Kept: kept})
	})
}

// sumInto has reduce fill dense sums, which are op's destination if it can take them, and finishes op.
func (e *Engine) sumInto(op *device.ConvOp, reduce func(sums device.Operand) error) error {
	scratch := lower.Scratch{Device: e}
	defer scratch.Free()
	dst, shape := op.Destination()
	sums := *dst
	if sum := dst.DType.Accumulator(); dst.DType != sum || !isDense(shape[:], sums) {
		if sums = scratch.Packed(sum, shape[:]); scratch.Err != nil {
			return scratch.Err
		}
	}
	if err := reduce(sums); err != nil || sums.Mem == dst.Mem && !op.HasEpilogue() {
		return err
	}
	return lower.FinishConv(e, op, sums)
}
