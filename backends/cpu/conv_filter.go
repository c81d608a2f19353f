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

func (d *Device) filterGradient(op *device.ConvOp) error {
	const enoughItems = 16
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
	count := device.Count(shape[:])
	sums := scratch.Packed(wide, shape[:], 0, 2, 3, 4, 5, 1)
	if g.partial = sums.Mem; g.parts > 1 {
		g.partial = scratch.Take(g.parts * count * wide.Size())
	}
	if scratch.Err != nil {
		return scratch.Err
	}
	cost := min(op.Batch*g.tiles()/g.parts*g.rows*g.cols, taskBytes) * min(g.channels*op.Taps()*op.Filters, 1024)
	err := d.splitWithScratch(blocks*g.parts, cost, g.copyBytes()+g.bytes(g.channels), g.run)
	if err == nil && g.parts > 1 {
		err = lower.SumParts(d, sums.Mem, g.partial, wide, 1, g.parts, count)
	}
	if err != nil {
		return err
	}
	return lower.FinishConv(d, op, sums)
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
			w.load(g.patches, t, op.X.Offset+batch*op.X.Strides[0]+group*op.X.Strides[1]+first*op.X.Strides[2], channels, op.X.Strides[2])
			y, sums := underTile(op.Y, batch, group, 0, t), ((part*op.Groups+group)*op.Channels+first)*op.Taps()*op.Filters
			if g.takesDots() {
				g.addDots(w, t, channels, &y, unsafe.Add(g.partial.Host, sums*g.wide.Size()), product.Beta == 0)
				product.Beta = 1
				continue
			}
			g.pack(w, t, channels, y)
			product.M, product.N, product.K = channels*op.Taps(), op.Filters, t.rows*t.cols
			product.A, product.B, product.C = device.MatrixStrides{Row: g.rowPitch(), Col: 1}, device.MatrixStrides{Row: 1, Col: g.rowPitch()}, device.MatrixStrides{Row: op.Filters, Col: 1}
			product.Batch.Operands[0] = device.Operand{Mem: g.partial, DType: g.wide, Offset: sums}
			product.Batch.Operands[1] = device.Operand{Mem: &w.sums, DType: g.wide, Offset: op.Filters * g.rowPitch()}
			product.Batch.Operands[2] = device.Operand{Mem: &w.sums, DType: g.wide}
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

// pack copies a tile of y, then the patches without their unused outputs, into rows.
func (g *filterGradient) pack(w *convWorker, t tile, channels int, y device.Operand) {
	size, from := g.wide.Size(), y.DType.Size()
	rows := func(first, step int) cuboid {
		return cuboid{unsafe.Add(w.sums.Host, first*g.rowPitch()*size), [3]int{step * g.rowPitch() * size, t.cols * size, size}, g.wide}
	}
	w.convertCuboid(rows(0, 1), cuboid{element(&y, y.Offset), [3]int{y.Strides[1] * from, y.Strides[2] * from, y.Strides[3] * from}, y.DType}, [3]int{g.op.Filters, t.rows, t.cols})
	for tap, offset := range g.offsets[:g.Taps()] {
		w.convertCuboid(rows(g.op.Filters+tap, g.Taps()), cuboid{unsafe.Add(w.planes, offset), [3]int{g.channel, g.pitch * size, size}, g.wide}, [3]int{channels, t.rows, t.cols})
	}
}
