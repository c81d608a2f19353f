package cpu

import (
	"unsafe"

	"github.com/orthant-go/orthant/backends/cpu/internal/kernel"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/lower"
	"github.com/orthant-go/orthant/internal/number"
)

// Conv implements device.Device.
func (d *Device) Conv(op *device.ConvOp) error {
	if err := d.Sync(); err != nil {
		return err
	}
	switch op.Pass {
	case device.BackwardData:
		return d.dataGradient(op)
	case device.BackwardFilter:
		if suitsChannelwise(op) {
			return d.channelwiseGradient(op)
		}
		if suitsDenseGradient(op) {
			return d.denseGradient(op)
		}
		return d.filterGradient(op)
	}
	if suitsChannelwise(op) {
		return d.channelwise(op)
	}
	if product, ok := lower.AsGemm(op); ok {
		return d.gemmInPlace(product)
	}
	scratch, shape := lower.Scratch{Device: d}, op.WShape()
	defer scratch.Free()
	if op.W = scratch.Repack(op.W, op.X.DType.Accumulator(), shape[:]); scratch.Err != nil {
		return scratch.Err
	}
	if suitsWinograd(op) {
		if done, err := d.winograd(op); done || err != nil {
			return err
		}
	}
	c := planDirect(op)
	return d.splitWithScratch(c.items(), c.itemCost(), c.scratchBytes(), c.run)
}

// dataGradient takes a few images at a time if their phases would each pass
// over more than the cache holds, and packing the filters again is cheap.
func (d *Device) dataGradient(op *device.ConvOp) (err error) {
	const cachedElements = 1 << 20
	xShape, wShape, images := op.XShape(), op.WShape(), op.Batch
	if op.Stride[2] > 1 && op.Window[2] > 1 && 64*device.Count(wShape[:]) <= cachedElements {
		images = max(cachedElements/device.Count(xShape[1:]), 1)
	}
	for first := 0; first < op.Batch && err == nil; first += images {
		some := *op
		some.Batch = min(images, op.Batch-first)
		some.X.Offset += first * op.X.Strides[0]
		some.Y.Offset += first * op.Y.Strides[0]
		err = lower.DataGradient(d, &some, d.Conv)
	}
	return err
}

// direct is a convolution as products of the packed filters with patches.
type direct struct {
	op *device.ConvOp
	*patches
	// An item is a tile of some groups, or of some filters of one group. It takes
	// some channels at a time.
	groups, filters, channels int
	// sumPitch is the elements from one filter's sums to the next.
	sumPitch int
}

func planDirect(op *device.ConvOp) *direct {
	size := op.W.DType.Size()
	c := &direct{op: op, groups: 1, filters: evenPiece(op.Filters, 96, kernel.MaxStripRows)}
	outputs := min(max(blockBytes/2/size/max(c.filters, op.Channels), 192), 4*runBytes/size)
	c.patches = newPatches(op.Windows, &op.X, outputs)
	c.sumPitch = c.patches.run(c.rows, c.cols) + cacheLine/size
	// A strip of filters stays in L1, and the planes in L2.
	c.channels = evenPiece(op.Channels, max(min(blockBytes/c.channel, 3*blockDepth/op.Taps()), 1), 1)
	if op.Channels == 1 && c.filters == op.Filters {
		c.groups = groupsAtOnce(op.Groups, &op.X, c.channel+c.filters*c.sumPitch*size)
	}
	c.planOffsets(c.channels)
	return c
}

// groupsAtOnce fills L1, or takes whole cache lines of an input whose groups are adjacent.
func groupsAtOnce(groups int, x *device.Operand, bytesEach int) int {
	if abs(x.Strides[1]) == 1 {
		return min(groups, 16)
	}
	return min(max(6*runBytes/bytesEach, 1), groups)
}

func (c *direct) items() int {
	return c.op.Batch * ceilDiv(c.op.Groups, c.groups) * ceilDiv(c.op.Filters, c.filters) * c.tiles()
}

func (c *direct) itemCost() int {
	return c.groups * c.sumPitch * c.filters * min(4+c.op.Channels*c.Taps()/2, taskBytes)
}

func (c *direct) sumBytes() int {
	return roundUp(c.groups*c.filters*c.sumPitch*c.wide.Size(), cacheLine)
}

func (c *direct) scratchBytes() int { return c.sumBytes() + c.bytes(c.groups*c.channels) }

// convWorker is one thread's state in any windowed operation.
type convWorker struct {
	stage
	strip    kernel.Strip
	epilogue lower.Map
	sums     device.Memory
	points   [winogradPoints]int
	product  device.GemmOp
	factors  [3]device.Operand
}

var convWorkers recycler[convWorker]

func newConvWorker(scratch unsafe.Pointer, sumBytes int) *convWorker {
	w := convWorkers.get()
	w.start(unsafe.Add(scratch, sumBytes))
	w.sums.Host = scratch
	return w
}

func (w *convWorker) release() {
	clear(w.epilogue.Operands[:cap(w.epilogue.Operands)])
	clear(w.factors[:])
	w.strip, w.sums.Host, w.planes = kernel.Strip{}, nil, nil
	convWorkers.put(w)
}

// item is where some of a convolution's results belong.
type item struct {
	batch, group, groups, filter, filters int
	tile
}

// firstInput is the position in x of the item's first channel.
func (it *item) firstInput(x *device.Operand) int {
	return x.Offset + it.batch*x.Strides[0] + it.group*x.Strides[1]
}

// finish stores an item's sums, whose filters lie filterPitch apart and rows rowPitch.
func (w *convWorker) finish(op *device.ConvOp, it item, filterPitch, rowPitch int) {
	w.finishFrom(op, it, [device.MaxAxes]int{it.filters * filterPitch, filterPitch, rowPitch, 1})
}

// finishFrom takes the strides of the sums, over [group, filter, row, column].
func (w *convWorker) finishFrom(op *device.ConvOp, it item, strides [device.MaxAxes]int) {
	sums := device.Operand{Mem: &w.sums, DType: op.X.DType.Accumulator(), Strides: strides}
	w.epilogue.Restart([]int{it.groups, it.filters, it.rows, it.cols}, underTile(op.Y, it.batch, it.group, it.filter, it.tile))
	w.epilogue.Epilogue(&op.Epilogue, w.epilogue.Sums(sums), underTile(op.Bias, it.batch, it.group, it.filter, it.tile))
	mapAlone(w.epilogue.Finish())
}

// item has the tile outermost, so that the padding seldom has to be laid again.
func (c *direct) item(i int) item {
	op, groupBlocks, filterBlocks := c.op, ceilDiv(c.op.Groups, c.groups), ceilDiv(c.op.Filters, c.filters)
	it, rest := item{filter: i % filterBlocks * c.filters, group: i / filterBlocks % groupBlocks * c.groups}, i/filterBlocks/groupBlocks
	it.batch, it.tile = rest%op.Batch, c.tile(rest/op.Batch)
	it.groups, it.filters = min(c.groups, op.Groups-it.group), min(c.filters, op.Filters-it.filter)
	return it
}

func (c *direct) run(scratch unsafe.Pointer, from, to int) {
	w := newConvWorker(scratch, c.sumBytes())
	defer w.release()
	op := c.op
	for i := from; i < to; i++ {
		it := c.item(i)
		switch direct := c.writesInPlace(); {
		case direct && op.Channels == 1 && op.Filters == 1 && it.rows >= kernel.DepthwiseRows && kernel.Active.Windows[c.wide].Depthwise != nil:
			c.depthwise(w, it)
		case direct && it.cols*c.wide.Size()%cacheLine == 0 && it.cols*op.Channels*c.Taps() >= 2048:
			c.compute(w, it, c.item(i+1), true)
		default:
			c.compute(w, it, c.item(i+1), false)
			w.finish(op, it, c.sumPitch, c.pitch)
		}
	}
}

// writesInPlace reports whether sums can go straight to rows of Y.
func (c *direct) writesInPlace() bool {
	return c.op.Y.DType == c.wide && c.op.Y.Strides[device.ConvRank-1] == 1 && !c.op.HasEpilogue()
}

func (c *direct) depthwise(w *convWorker, it item) {
	op, size, s := c.op, c.wide.Size(), &w.strip
	y := underTile(op.Y, it.batch, it.group, 0, it.tile)
	w.load(c.patches, it.tile, it.firstInput(&op.X), it.groups, op.X.Strides[1])
	s.BPitch, s.CPitch, s.BOffsets, s.N, s.K = c.pitch*size, y.Strides[2]*size, &c.offsets[0], it.cols, c.Taps()
	for g := range it.groups {
		s.A = element(&op.W, op.W.Offset+(it.group+g)*op.W.Strides[0])
		for next := 0; next < it.rows; next += kernel.DepthwiseRows {
			row := min(next, it.rows-kernel.DepthwiseRows) // the last rows overlap
			s.B, s.C = unsafe.Add(w.planes, g*c.channel+row*s.BPitch), element(&y, y.Offset+g*y.Strides[0]+row*y.Strides[2])
			kernel.Active.Windows[c.wide].Depthwise(s)
		}
	}
}

// compute leaves the sums in scratch, or with byRows in Y, which spares the unused outputs too.
func (c *direct) compute(w *convWorker, it, next item, byRows bool) {
	op, size, gemm, s := c.op, c.wide.Size(), &kernel.Active.Gemm[c.wide], &w.strip
	*s = kernel.Strip{
		APitch: op.W.Strides[1] * size, BPanel: gemm.Cols * size,
		BOffsets: &c.offsets[0], N: c.patches.run(it.rows, it.cols), Alpha: number.Factor(c.wide, 1),
	}
	sums, rows := device.Operand{Mem: &w.sums, DType: c.wide, Strides: [device.MaxAxes]int{it.filters * c.sumPitch, c.sumPitch}}, 1
	if byRows {
		sums, rows, s.N = underTile(op.Y, it.batch, it.group, it.filter, it.tile), it.rows, it.cols
	}
	s.CPitch = sums.Strides[1] * size
	for first := 0; first < op.Channels; first += c.channels {
		channels, stride := min(c.channels, op.Channels-first), op.X.Strides[2]
		if c.groups > 1 {
			stride = op.X.Strides[1]
		}
		w.load(c.patches, it.tile, it.firstInput(&op.X)+first*op.X.Strides[2], it.groups*channels, stride)
		if s.K = channels * c.Taps(); first+channels < op.Channels {
			w.expect(s, c.patches, it.tile, it.firstInput(&op.X)+(first+channels)*stride, c.channels)
		} else {
			w.expect(s, c.patches, next.tile, next.firstInput(&op.X), c.channels)
		}
		for g := range it.groups {
			for f, height := 0, 0; f < it.filters; f += height {
				height = stripHeight(it.filters-f, gemm.Rows)
				s.A = element(&op.W, op.W.Offset+(it.group+g)*op.W.Strides[0]+(it.filter+f)*op.W.Strides[1]+first*op.W.Strides[2])
				for row := range rows {
					s.B = unsafe.Add(w.planes, g*c.channel+row*c.pitch*size)
					s.C = element(&sums, sums.Offset+g*sums.Strides[0]+f*sums.Strides[1]+row*sums.Strides[2])
					gemm.IndirectStrips[height](s)
				}
			}
		}
		s.Beta = s.Alpha
	}
}
