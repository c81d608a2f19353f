package cpu

import (
	"unsafe"

	"github.com/orthant-go/orthant/backends/cpu/internal/kernel"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/lower"
)

// filterGradient sums, over tiles, each tile's patches times the transpose of Y.
type filterGradient struct {
	op *device.ConvOp
	*patches
	// An item is some channels and filters of one group, over one of the parts that
	// the tiles are cut into. There are few parts, however large the batch.
	channels, filters, parts int
	// together is how many small tiles make one product.
	together int
	// partial is [part, group, channel, taps, filter].
	partial *device.Memory
}

// enoughItems is how many a filter gradient is cut into, if its tiles allow.
const enoughItems = 16

// sumFilterParts has compute fill parts arrays that are laid out like sums, and stores their total in the filters.
func sumFilterParts(scratch *lower.Scratch, op *device.ConvOp, parts int, sums device.Operand, compute func(partial *device.Memory) error) error {
	shape, partial := op.WShape(), sums.Mem
	count := device.Count(shape[:])
	if parts > 1 {
		partial = scratch.Take(parts * count * sums.DType.Size())
	}
	if scratch.Err != nil {
		return scratch.Err
	}
	err := compute(partial)
	if err == nil && parts > 1 {
		err = lower.SumParts(scratch.Device, sums.Mem, partial, sums.DType, 1, parts, count)
	}
	if err != nil {
		return err
	}
	return lower.FinishConv(scratch.Device, op, sums)
}

func (d *Device) filterGradient(op *device.ConvOp) error {
	wide := op.X.DType.Accumulator()
	g := &filterGradient{op: op, channels: evenPiece(op.Channels, max(blockDepth*5/4/op.Taps(), 1), 1), filters: evenPiece(op.Filters, blockDepth, 64), together: 1}
	outputs := min(max(blockBytes/4/wide.Size()/max(g.channels*op.Taps(), g.filters), 2*blockDepth), runBytes)
	if op.Filters == 1 && op.Channels == 1 {
		outputs = runBytes
	}
	g.patches = newPatches(op.Windows, &op.X, outputs)
	g.planOffsets(g.channels)
	if !g.takesDots() && g.rows*g.cols <= blockDepth/2 {
		g.together = evenPiece(op.Batch*g.tiles(), 2*blockDepth/(g.rows*g.cols), 1)
	}
	blocks := op.Groups * g.blocks()
	g.parts = min(ceilDiv(enoughItems, blocks), ceilDiv(op.Batch*g.tiles(), g.together))

	scratch, shape := lower.Scratch{Device: d}, op.WShape()
	defer scratch.Free()
	return sumFilterParts(&scratch, op, g.parts, scratch.Packed(wide, shape[:], 0, 2, 3, 4, 5, 1), func(partial *device.Memory) error {
		g.partial = partial
		cost := min(op.Batch*g.tiles()/g.parts*g.rows*g.cols, taskBytes) * min(g.channels*op.Taps()*g.filters, 1024)
		return d.splitWithScratch(blocks*g.parts, cost, g.copyBytes()+g.bytes(g.channels), g.run)
	})
}

// blocks counts the items in one part of one group.
func (g *filterGradient) blocks() int {
	return ceilDiv(g.op.Channels, g.channels) * ceilDiv(g.op.Filters, g.filters)
}

// rowPitch is the elements from one patch, or one channel of Y, to the next in scratch.
func (g *filterGradient) rowPitch() int { return roundUp(g.together*g.rows*g.cols, 32) + 16 }

func (g *filterGradient) copyBytes() int {
	return (len(g.offsets) + g.filters) * g.rowPitch() * g.wide.Size()
}

func (g *filterGradient) run(scratch unsafe.Pointer, from, to int) {
	w := newConvWorker(scratch, g.copyBytes())
	defer w.release()
	op, blocks, filterBlocks := g.op, g.blocks(), ceilDiv(g.op.Filters, g.filters)
	product := &device.GemmOp{Batch: device.Space{Operands: make([]device.Operand, 1)}, Alpha: 1, C: device.MatrixStrides{Row: op.Filters, Col: 1}}
	for i := from; i < to; i++ {
		part, channel := i/blocks/op.Groups, i%blocks/filterBlocks*g.channels
		it := item{group: i / blocks % op.Groups, filter: i % filterBlocks * g.filters}
		it.filters = min(g.filters, op.Filters-it.filter)
		product.M, product.N, product.Beta = min(g.channels, op.Channels-channel)*op.Taps(), it.filters, 0
		product.Batch.Operands[0] = device.Operand{Mem: g.partial, DType: g.wide, Offset: ((part*op.Groups+it.group)*op.Channels+channel)*op.Taps()*op.Filters + it.filter}
		g.sumPart(w, product, it, part, channel)
	}
}

// sumPart takes a product whose result is set.
func (g *filterGradient) sumPart(w *convWorker, product *device.GemmOp, it item, part, channel int) {
	op, total, channels, sums := g.op, g.op.Batch*g.tiles(), product.M/g.Taps(), &product.Batch.Operands[0]
	for first, n, end := part*total/g.parts, part*total/g.parts, (part+1)*total/g.parts; n < end; n++ {
		it.batch, it.tile = n%op.Batch, g.tile(n/op.Batch)
		x, y := underTile(op.X, it.batch, it.group, channel, it.tile), underTile(op.Y, it.batch, it.group, it.filter, it.tile)
		if !g.readsXInPlace() {
			w.load(g.patches, it.tile, it.firstInput(&op.X)+channel*op.X.Strides[2], channels, op.X.Strides[2])
		}
		if g.takesDots() {
			g.addDots(w, it.tile, channels, &y, element(sums, sums.Offset), n == first)
			continue
		}
		if !g.readsXInPlace() {
			x = g.packPatches(w, it.tile, channels, product.K)
		}
		if !g.isOneRun(&op.Y) {
			y = g.packY(w, it, &y, product.K)
		}
		if product.K += it.rows * it.cols; (n+1-first)%g.together != 0 && n+1 < end {
			continue
		}
		// Planning may transpose a product, so it gets a copy.
		step := &w.product
		*step, w.factors = *product, [...]device.Operand{*sums, x, y}
		step.Batch.Operands = w.factors[:]
		step.A, step.B = device.MatrixStrides{Row: x.Strides[1], Col: x.Strides[3]}, device.MatrixStrides{Row: y.Strides[3], Col: y.Strides[1]}
		plan := newGemmPlan(step)
		plan.runAlone()
		product.K, product.Beta = 0, 1
	}
}

// takesDots reports a single filter to a group, for which packing would cost more than the products.
func (g *filterGradient) takesDots() bool {
	y := &g.op.Y
	return g.op.Filters == 1 && y.DType == g.wide && y.Strides[device.ConvRank-1] == 1 && kernel.Active.Windows[g.wide].Dot != nil
}

func (g *filterGradient) addDots(w *convWorker, t tile, channels int, y *device.Operand, sums unsafe.Pointer, first bool) {
	size, offsets := g.wide.Size(), g.offsets[:channels*g.Taps()]
	if first {
		clear(kernel.Slice[uint8](sums, len(offsets)*size))
	}
	for i, offset := range offsets {
		kernel.Active.Windows[g.wide].Dot(unsafe.Add(sums, i*size), unsafe.Add(w.planes, offset), element(y, y.Offset), t.rows, t.cols, g.pitch*size, y.Strides[2]*size)
	}
}

// isOneRun reports whether the pixels of a product are wide elements at one stride.
func (g *filterGradient) isOneRun(o *device.Operand) bool {
	return g.together == 1 && o.DType == g.wide && (g.rows == 1 || g.cols == g.Out[2] && o.Strides[device.ConvRank-2] == g.cols*o.Strides[device.ConvRank-1])
}

// readsXInPlace reports that each patch is the pixel under its output.
func (g *filterGradient) readsXInPlace() bool {
	return g.Taps() == 1 && g.In == g.Out && g.Pad == [device.Spatial]int{} && g.Stride == [...]int{1, 1, 1} && g.isOneRun(&g.op.X) && !g.takesDots()
}

// packedRows is a [channel, row, column] view of the scratch rows first, first + step,
// and so on, after the pixels that are in them already.
func (g *filterGradient) packedRows(w *convWorker, t tile, first, step, filled int) cuboid {
	size := g.wide.Size()
	return cuboid{unsafe.Add(w.sums.Host, (first*g.rowPitch()+filled)*size), [3]int{step * g.rowPitch() * size, t.cols * size, size}, g.wide}
}

// packed is the scratch rows from first on, with the axes that underTile gives.
func (g *filterGradient) packed(w *convWorker, first int) device.Operand {
	return device.Operand{Mem: &w.sums, DType: g.wide, Offset: first * g.rowPitch(), Strides: [device.MaxAxes]int{1: g.rowPitch(), 3: 1}}
}

func (g *filterGradient) packY(w *convWorker, it item, y *device.Operand, filled int) device.Operand {
	size := y.DType.Size()
	w.convertCuboid(g.packedRows(w, it.tile, 0, 1, filled), cuboid{element(y, y.Offset), [3]int{y.Strides[1] * size, y.Strides[2] * size, y.Strides[3] * size}, y.DType}, [3]int{it.filters, it.rows, it.cols})
	return g.packed(w, 0)
}

// packPatches leaves out their unused outputs.
func (g *filterGradient) packPatches(w *convWorker, t tile, channels, filled int) device.Operand {
	size := g.wide.Size()
	for tap, offset := range g.offsets[:g.Taps()] {
		w.convertCuboid(g.packedRows(w, t, g.filters+tap, g.Taps(), filled), cuboid{unsafe.Add(w.planes, offset), [3]int{g.channel, g.pitch * size, size}, g.wide}, [3]int{channels, t.rows, t.cols})
	}
	return g.packed(w, g.filters)
}
