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
	// An item is some channels of one group, over one of the parts that the tiles
	// are cut into. There are few parts, however large the batch.
	channels, parts int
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
	g := &filterGradient{op: op, channels: evenPiece(op.Channels, max(blockDepth*5/4/op.Taps(), 1), 1)}
	outputs := min(max(blockBytes/4/wide.Size()/max(g.channels*op.Taps(), op.Filters), 2*blockDepth), runBytes)
	if op.Filters == 1 && op.Channels == 1 {
		outputs = runBytes
	}
	g.patches = newPatches(op.Windows, &op.X, outputs)
	g.planOffsets(g.channels)
	blocks := op.Groups * ceilDiv(op.Channels, g.channels)
	g.parts = min(ceilDiv(enoughItems, blocks), op.Batch*g.tiles())

	scratch, shape := lower.Scratch{Device: d}, op.WShape()
	defer scratch.Free()
	return sumFilterParts(&scratch, op, g.parts, scratch.Packed(wide, shape[:], 0, 2, 3, 4, 5, 1), func(partial *device.Memory) error {
		g.partial = partial
		cost := min(op.Batch*g.tiles()/g.parts*g.rows*g.cols, taskBytes) * min(g.channels*op.Taps()*op.Filters, 1024)
		return d.splitWithScratch(blocks*g.parts, cost, g.copyBytes()+g.bytes(g.channels), g.run)
	})
}

// rowPitch is the elements from one patch, or one channel of Y, to the next in scratch.
func (g *filterGradient) rowPitch() int { return roundUp(g.rows*g.cols, 32) + 16 }

func (g *filterGradient) copyBytes() int {
	return (len(g.offsets) + g.op.Filters) * g.rowPitch() * g.wide.Size()
}

func (g *filterGradient) run(scratch unsafe.Pointer, from, to int) {
	w := newConvWorker(scratch, g.copyBytes())
	defer w.release()
	op, blocks, total := g.op, ceilDiv(g.op.Channels, g.channels), g.op.Batch*g.tiles()
	product := &device.GemmOp{Batch: device.Space{Operands: make([]device.Operand, 3)}, Alpha: 1}
	for i := from; i < to; i++ {
		part, group, first := i/blocks/op.Groups, i/blocks%op.Groups, i%blocks*g.channels
		channels := min(g.channels, op.Channels-first)
		product.Beta = 0
		for n := part * total / g.parts; n < (part+1)*total/g.parts; n++ {
			batch, t := n%op.Batch, g.tile(n/op.Batch)
			x, y := underTile(op.X, batch, group, first, t), underTile(op.Y, batch, group, 0, t)
			if !g.readsXInPlace() {
				w.load(g.patches, t, op.X.Offset+batch*op.X.Strides[0]+group*op.X.Strides[1]+first*op.X.Strides[2], channels, op.X.Strides[2])
			}
			sums := ((part*op.Groups+group)*op.Channels + first) * op.Taps() * op.Filters
			if g.takesDots() {
				g.addDots(w, t, channels, &y, unsafe.Add(g.partial.Host, sums*g.wide.Size()), product.Beta == 0)
				product.Beta = 1
				continue
			}
			if !g.readsXInPlace() {
				x = g.packPatches(w, t, channels)
			}
			if !g.isOneRun(&op.Y) {
				y = g.packY(w, t, &y)
			}
			product.M, product.N, product.K = channels*op.Taps(), op.Filters, t.rows*t.cols
			product.A, product.B = device.MatrixStrides{Row: x.Strides[1], Col: x.Strides[3]}, device.MatrixStrides{Row: y.Strides[3], Col: y.Strides[1]}
			product.C = device.MatrixStrides{Row: op.Filters, Col: 1}
			product.Batch.Operands[0], product.Batch.Operands[1], product.Batch.Operands[2] = device.Operand{Mem: g.partial, DType: g.wide, Offset: sums}, x, y
			plan := newGemmPlan(product)
			plan.runAlone()
			product.Beta = 1
		}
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

// isOneRun reports whether the pixels under a tile are wide elements at one stride.
func (g *filterGradient) isOneRun(o *device.Operand) bool {
	return o.DType == g.wide && (g.rows == 1 || g.cols == g.Out[2] && o.Strides[device.ConvRank-2] == g.cols*o.Strides[device.ConvRank-1])
}

// readsXInPlace reports that each patch is the pixel under its output.
func (g *filterGradient) readsXInPlace() bool {
	return g.Taps() == 1 && g.In == g.Out && g.Pad == [device.Spatial]int{} && g.Stride == [...]int{1, 1, 1} && g.isOneRun(&g.op.X) && !g.takesDots()
}

// packedRows is a [channel, row, column] view of the scratch rows first, first + step, and so on.
func (g *filterGradient) packedRows(w *convWorker, t tile, first, step int) cuboid {
	size := g.wide.Size()
	return cuboid{unsafe.Add(w.sums.Host, first*g.rowPitch()*size), [3]int{step * g.rowPitch() * size, t.cols * size, size}, g.wide}
}

// packed is the scratch rows from first on, with the axes that underTile gives.
func (g *filterGradient) packed(w *convWorker, first int) device.Operand {
	return device.Operand{Mem: &w.sums, DType: g.wide, Offset: first * g.rowPitch(), Strides: [device.MaxAxes]int{1: g.rowPitch(), 3: 1}}
}

func (g *filterGradient) packY(w *convWorker, t tile, y *device.Operand) device.Operand {
	size := y.DType.Size()
	w.convertCuboid(g.packedRows(w, t, 0, 1), cuboid{element(y, y.Offset), [3]int{y.Strides[1] * size, y.Strides[2] * size, y.Strides[3] * size}, y.DType}, [3]int{g.op.Filters, t.rows, t.cols})
	return g.packed(w, 0)
}

// packPatches leaves out their unused outputs.
func (g *filterGradient) packPatches(w *convWorker, t tile, channels int) device.Operand {
	size := g.wide.Size()
	for tap, offset := range g.offsets[:g.Taps()] {
		w.convertCuboid(g.packedRows(w, t, g.op.Filters+tap, g.Taps()), cuboid{unsafe.Add(w.planes, offset), [3]int{g.channel, g.pitch * size, size}, g.wide}, [3]int{channels, t.rows, t.cols})
	}
	return g.packed(w, g.op.Filters)
}
