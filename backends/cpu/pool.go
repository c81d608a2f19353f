package cpu

import (
	"math"
	"unsafe"

	"github.com/orthant-go/orthant/backends/cpu/internal/kernel"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/number"
)

// maxPool folds the taps of patches. An item is a tile of some channels.
type maxPool struct {
	op *device.MaxPoolOp
	*patches
	channels, resultPitch int
}

// MaxPool implements device.Device.
func (d *Device) MaxPool(op *device.MaxPoolOp) error {
	if err := d.Sync(); err != nil {
		return err
	}
	if op.Backward {
		d.unpool(op)
		return nil
	}
	if windows := (&device.ConvOp{ConvShape: op.ConvShape, X: op.X, Y: op.Y}); suitsChannelwise(windows) {
		c := channelwisePool{planChannelwise(windows, depthwiseBytes), op}
		c.padding = number.Bits(c.wide, math.Inf(-1))
		return d.splitWithScratch(c.tiles()*op.Batch*c.blocks(), 4*c.outputBytes(), 2*c.outputBytes()+c.inputBytes(), c.run)
	}
	p := &maxPool{op: op, patches: newPatches(op.Windows, &op.X, 1024)}
	p.padding, p.resultPitch = number.Bits(p.wide, math.Inf(-1)), p.patches.run(p.rows, p.cols)
	p.channels = groupsAtOnce(op.Groups, &op.X, p.channel+p.resultPitch*p.wide.Size())
	p.planOffsets(1)
	items := p.tiles() * op.Batch * ceilDiv(op.Groups, p.channels)
	return d.splitWithScratch(items, 2*p.channels*p.channel, 2*p.resultBytes()+p.bytes(p.channels), p.run)
}

func (p *maxPool) resultBytes() int { return p.channels * p.resultPitch * p.wide.Size() }

func (p *maxPool) run(scratch unsafe.Pointer, from, to int) {
	w := newConvWorker(scratch, 2*p.resultBytes())
	defer w.release()
	op, blocks, winners := p.op, ceilDiv(p.op.Groups, p.channels), unsafe.Add(scratch, p.resultBytes())
	for i := from; i < to; i++ {
		it := item{batch: i / blocks % op.Batch, group: i % blocks * p.channels, filters: 1, tile: p.tile(i / blocks / op.Batch)}
		it.groups = min(p.channels, op.Groups-it.group)
		w.load(p.patches, it.tile, it.firstInput(&op.X), it.groups, op.X.Strides[1])
		for c := range it.groups {
			kernel.Active.Windows[p.wide].Max(unsafe.Add(scratch, c*p.resultPitch*p.wide.Size()), unsafe.Add(winners, 4*c*p.resultPitch),
				unsafe.Add(w.planes, c*p.channel), &p.offsets[0], len(p.offsets), p.patches.run(it.rows, it.cols))
		}
		w.finishPool(op, it, scratch, winners, [device.MaxAxes]int{p.resultPitch, 0, p.pitch, 1})
	}
}

func (w *convWorker) finishPool(op *device.MaxPoolOp, it item, values, winners unsafe.Pointer, strides [device.MaxAxes]int) {
	w.sums.Host = values
	w.finishFrom(&device.ConvOp{X: op.X, Y: op.Y}, it, strides)
	if w.sums.Host = winners; op.Winners.Mem != nil {
		w.finishFrom(&device.ConvOp{X: op.Winners, Y: op.Winners}, it, strides)
	}
}

type channelwisePool struct {
	*channelwise
	pool *device.MaxPoolOp
}

func (c channelwisePool) run(scratch unsafe.Pointer, from, to int) {
	w, winners, lanes := newConvWorker(scratch, 2*c.outputBytes()), unsafe.Add(scratch, c.outputBytes()), c.pixel/c.wide.Size()
	defer w.release()
	offsets := c.lattice(w.takeInts(c.Taps()), c.Window[2], &c.Dilation)
	for i := from; i < to; i++ {
		it := c.item(i/c.blocks(), i%c.blocks())
		c.stageInput(w, it)
		for row := range it.rows {
			for col := range it.cols {
				at, corner := row*it.cols+col, unsafe.Add(w.planes, row*c.Stride[1]*c.line+col*c.Stride[2]*c.pixel)
				kernel.Active.Windows[c.wide].Max(unsafe.Add(scratch, at*c.pixel), unsafe.Add(winners, 4*at*lanes), corner, offsets, c.Taps(), lanes)
			}
		}
		w.finishPool(c.pool, it, scratch, winners, [device.MaxAxes]int{1, 0, it.cols * lanes, lanes})
	}
}
