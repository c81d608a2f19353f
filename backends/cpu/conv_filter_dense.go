package cpu

import (
	"unsafe"

	"github.com/orthant-go/orthant/backends/cpu/internal/kernel"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/lower"
	"github.com/orthant-go/orthant/internal/number"
)

// denseGradient is a filter gradient whose vectors run across the channels. Each tap's product reads the
// staged input through the same offsets, so no patch is copied. An item is some filters and channels of one part.
type denseGradient struct {
	// channelwise stages the channels, which its op has as groups.
	*channelwise
	filterCount, filterBlock int
	// partial is [part, filter, tap, channel].
	partial unsafe.Pointer
}

func suitsDenseGradient(op *device.ConvOp) bool {
	lanes := kernel.Active.VectorBytes / op.X.DType.Accumulator().Size()
	return op.Groups == 1 && op.Taps() > 1 && op.Channels >= 2*lanes && op.Filters >= kernel.MaxStripRows && op.Out[1]*op.Out[2] >= 128 && suitsStaging(op)
}

func (d *Device) denseGradient(op *device.ConvOp) error {
	const pixelBytes, mostFilters = 256, 132
	asGroups, wide := *op, op.X.DType.Accumulator()
	asGroups.Groups, asGroups.X.Strides[1], asGroups.Y.Strides[1] = op.Channels, op.X.Strides[2], op.Y.Strides[2]
	g := &denseGradient{channelwise: planChannelwise(&asGroups, pixelBytes), filterCount: op.Filters, filterBlock: evenPiece(op.Filters, mostFilters, kernel.MaxStripRows)}
	blocks, tiles := g.blocks()*ceilDiv(op.Filters, g.filterBlock), op.Batch*g.tiles()
	g.parts = min(ceilDiv(enoughItems, blocks), tiles)

	scratch, shape := lower.Scratch{Device: d}, op.WShape()
	defer scratch.Free()
	return sumFilterParts(&scratch, op, g.parts, scratch.Packed(wide, shape[:], 0, 1, 3, 4, 5, 2), func(partial *device.Memory) error {
		g.partial = partial.Host
		return d.splitWithScratch(blocks*g.parts, longTaskBytes, g.yBytes()+g.inputBytes(), g.run)
	})
}

// yPitch keeps the copied rows of Y out of each other's cache sets.
func (g *denseGradient) yPitch() int {
	return (ceilDiv(g.rows*g.cols*g.wide.Size(), cacheLine) | 1) * cacheLine
}

func (g *denseGradient) yBytes() int { return g.filterBlock * g.yPitch() }

func (g *denseGradient) run(scratch unsafe.Pointer, from, to int) {
	w, size, gemm := newConvWorker(scratch, g.yBytes()), g.wide.Size(), &kernel.Active.Gemm[g.wide]
	defer w.release()
	s, pixels, taps := &w.strip, w.takeInts(g.rows*g.cols), w.takeInts(g.Taps())
	g.lattice(taps, g.Window[2], &g.Dilation)
	tapBytes, tiles, filterBlocks := g.op.Groups*size, g.op.Batch*g.tiles(), ceilDiv(g.filterCount, g.filterBlock)
	s.BPanel, s.CPitch, s.Alpha = gemm.Cols*size, g.Taps()*tapBytes, number.Factor(g.wide, 1)
	for i := from; i < to; i++ {
		part, block, first := i/filterBlocks/g.blocks(), i/filterBlocks%g.blocks(), i%filterBlocks*g.filterBlock
		filters := min(g.filterBlock, g.filterCount-first)
		s.Beta = 0
		for n := part * tiles / g.parts; n < (part+1)*tiles/g.parts; n++ {
			it := g.item(n, block)
			g.stageInput(w, it)
			y := g.rowsOfY(w, it, first, filters)
			s.APitch, s.BOffsets, s.N, s.K = y.Row, g.lattice(pixels[:it.rows*it.cols], it.cols, &g.Stride), it.groups, it.rows*it.cols
			sums := kernel.Block{Ptr: unsafe.Add(g.partial, (part*g.filterCount+first)*s.CPitch+it.group*size), Row: s.CPitch, Col: tapBytes}
			for f, height := 0, 0; f < filters; f += height {
				height, s.A = stripHeight(filters-f, gemm.Rows), y.At(f, 0)
				w.coming.armBlock(s, y, f+height, gemm.Rows, g.rows*g.cols)
				for tap, offset := range taps {
					s.B, s.C = unsafe.Add(w.planes, offset), sums.At(f, tap)
					gemm.IndirectStrips[height](s)
				}
			}
			s.Beta = s.Alpha
		}
	}
}

// rowsOfY has a tile's pixels in a row for each filter. It is a copy unless they lie so already.
func (g *denseGradient) rowsOfY(w *convWorker, it item, first, filters int) typedBlock {
	y, size := underTile(g.op.Y, it.batch, first, 0, it.tile), g.op.Y.DType.Size()
	src := cuboid{element(&y, y.Offset), [3]int{y.Strides[0] * size, y.Strides[2] * size, y.Strides[3] * size}, y.DType}
	if y.DType != g.wide || y.Strides[3] != 1 || it.rows > 1 && y.Strides[2] != it.cols {
		copied := cuboid{w.sums.Host, [3]int{g.yPitch(), it.cols * g.wide.Size(), g.wide.Size()}, g.wide}
		w.convertCuboid(copied, src, [3]int{filters, it.rows, it.cols})
		src = copied
	}
	return typedBlock{kernel.Block{Ptr: src.ptr, Row: src.strides[0], Col: src.strides[2]}, g.wide}
}
