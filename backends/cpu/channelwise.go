package cpu

import (
	"unsafe"

	"github.com/orthant-go/orthant/backends/cpu/internal/kernel"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/lower"
	"github.com/orthant-go/orthant/internal/number"
)

// channelwise is a depthwise convolution or a max pooling whose vectors run across the channels.
// That suits channels-last data, and rows too short to fill a vector.
type channelwise struct {
	op *device.ConvOp
	grid
	wide    device.DType
	padding uint64
	// An item takes some groups. The input under its tile is staged as [row, column, group],
	// with pixel and line bytes from one column and row to the next.
	groups, pixel, line int
	// filters is [tap, group]. For the gradient there is one for each of the parts that the tiles are cut into.
	filters unsafe.Pointer
	parts   int
}

// groupsLast is the order of the filters' axes in channelwise.filters.
var groupsLast = []int{1, 2, 3, 4, 5, 0}

func suitsChannelwise(op *device.ConvOp) bool {
	wide := op.X.DType.Accumulator()
	lanes := kernel.Active.VectorBytes / wide.Size()
	if op.Channels > 1 || op.Filters > 1 || op.Groups < lanes || kernel.Active.Windows[wide].Channels[1] == nil {
		return false
	}
	short := op.Out[2] < 12 || op.Pass == device.BackwardFilter && op.Out[2] < 32
	return (short || op.X.Strides[1] == 1) && suitsStaging(op)
}

// suitsStaging reports flat windows that are small and close, so that little of what is staged goes unread.
func suitsStaging(op *device.ConvOp) bool {
	const longestReach = 16
	return op.Window[0] == 1 && !op.Overhangs(0) && max(op.Stride[1], op.Stride[2]) <= 4 &&
		max((op.Window[1]-1)*op.Dilation[1], (op.Window[2]-1)*op.Dilation[2]) < longestReach
}

// depthwiseBytes is how much of a pixel is staged at once where channels do not mix.
const depthwiseBytes = 384

func planChannelwise(op *device.ConvOp, mostBytes int) *channelwise {
	c := &channelwise{op: op, wide: op.X.DType.Accumulator()}
	size := c.wide.Size()
	c.groups = evenPiece(op.Groups, mostBytes/size, cacheLine/size)
	c.pixel = roundUp(c.groups*size, cacheLine)
	c.grid = newGrid(op.Windows, min(blockBytes/2/c.pixel/op.Stride[1]/op.Stride[2], 2*blockDepth))
	c.line = c.extent(2, c.cols) * c.pixel
	return c
}

// extent is how many inputs lie under some outputs along an axis.
func (c *channelwise) extent(axis, outputs int) int {
	return (outputs-1)*c.Stride[axis] + (c.Window[axis]-1)*c.Dilation[axis] + 1
}

func (c *channelwise) blocks() int { return ceilDiv(c.op.Groups, c.groups) }

func (c *channelwise) outputBytes() int { return c.rows * c.cols * c.pixel }

func (c *channelwise) inputBytes() int { return c.extent(1, c.rows) * c.line }

// item takes the number of a tile over the whole batch. With the tile outermost,
// the padding seldom has to be laid again.
func (c *channelwise) item(tile, block int) item {
	group := block * c.groups
	return item{batch: tile % c.op.Batch, group: group, groups: min(c.groups, c.op.Groups-group), filters: 1, tile: c.tile(tile / c.op.Batch)}
}

// stagePixels copies rows by cols pixels of src, an operand that underTile made.
func (c *channelwise) stagePixels(w *convWorker, dst unsafe.Pointer, line int, src device.Operand, groups, rows, cols int) {
	if line == cols*c.pixel && src.Strides[2] == cols*src.Strides[3] {
		rows, cols = 1, rows*cols
	}
	size := src.DType.Size()
	for row := range rows {
		from := kernel.Block{Ptr: element(&src, src.Offset+row*src.Strides[2]), Row: src.Strides[3] * size, Col: src.Strides[0] * size}
		w.convert(typedBlock{kernel.Block{Ptr: unsafe.Add(dst, row*line), Row: c.pixel, Col: c.wide.Size()}, c.wide}, typedBlock{from, src.DType}, cols, groups)
	}
}

func (c *channelwise) stageInput(w *convWorker, it item) {
	var corner tile
	for axis := range corner.origin {
		corner.origin[axis] = it.origin[axis]*c.Stride[axis] - c.Pad[axis]
	}
	top, bottom := inside(corner.origin[1], 1, c.extent(1, it.rows), c.In[1])
	left, right := inside(corner.origin[2], 1, c.extent(2, it.cols), c.In[2])
	if w.padded.origin != it.origin || w.padded.channels == 0 {
		w.padded.origin, w.padded.channels = it.origin, c.groups
		fill(w.planes, c.padding, c.inputBytes()/c.wide.Size(), c.wide.Size())
	}
	if top < bottom && left < right {
		corner.origin[1] += top
		corner.origin[2] += left
		c.stagePixels(w, unsafe.Add(w.planes, top*c.line+left*c.pixel), c.line, underTile(c.op.X, it.batch, it.group, 0, corner), it.groups, bottom-top, right-left)
	}
}

// lattice fills offsets with the places in the staged input of points that lie steps apart.
func (c *channelwise) lattice(offsets []int, cols int, steps *[device.Spatial]int) *int {
	for row := 0; row*cols < len(offsets); row++ {
		for col := range cols {
			offsets[row*cols+col] = row*steps[1]*c.line + col*steps[2]*c.pixel
		}
	}
	return &offsets[0]
}

// sweep computes rows by cols pixels of dst, for which s.BOffsets is moved over the staged input by steps.
func (c *channelwise) sweep(w *convWorker, dst kernel.Block, rows, cols int, steps *[device.Spatial]int) {
	s, height := &w.strip, evenPiece(cols, kernel.DepthwiseRows, 1)
	s.BPitch, s.CPitch = steps[2]*c.pixel, dst.Col
	for row := range rows {
		for col := 0; col < cols; col += height {
			s.B, s.C = unsafe.Add(w.planes, row*steps[1]*c.line+col*s.BPitch), dst.At(row, col)
			kernel.Active.Windows[c.wide].Channels[min(height, cols-col)](s)
		}
	}
}

func (d *Device) channelwise(op *device.ConvOp) error {
	c, scratch, shape := planChannelwise(op, depthwiseBytes), lower.Scratch{Device: d}, op.WShape()
	defer scratch.Free()
	filters := scratch.Repack(op.W, c.wide, shape[:], groupsLast...)
	if scratch.Err != nil {
		return scratch.Err
	}
	c.filters = element(&filters, filters.Offset)
	return d.splitWithScratch(c.tiles()*op.Batch*c.blocks(), 4*c.outputBytes(), c.outputBytes()+c.inputBytes(), c.forward)
}

func (c *channelwise) forward(scratch unsafe.Pointer, from, to int) {
	w, op, size := newConvWorker(scratch, c.outputBytes()), c.op, c.wide.Size()
	defer w.release()
	w.strip = kernel.Strip{APitch: op.Groups * size, BOffsets: c.lattice(w.takeInts(c.Taps()), c.Window[2], &c.Dilation), K: c.Taps()}
	for i := from; i < to; i++ {
		it := c.item(i/c.blocks(), i%c.blocks())
		c.stageInput(w, it)
		w.strip.A, w.strip.N = unsafe.Add(c.filters, it.group*size), it.groups
		if y := underTile(op.Y, it.batch, it.group, 0, it.tile); y.DType == c.wide && y.Strides[0] == 1 && !op.HasEpilogue() {
			c.sweep(w, kernel.Block{Ptr: element(&y, y.Offset), Row: y.Strides[2] * size, Col: y.Strides[3] * size}, it.rows, it.cols, &c.Stride)
			continue
		}
		c.sweep(w, kernel.Block{Ptr: scratch, Row: it.cols * c.pixel, Col: c.pixel}, it.rows, it.cols, &c.Stride)
		w.finishFrom(op, it, [device.MaxAxes]int{1, 0, it.cols * c.pixel / size, c.pixel / size})
	}
}

// channelwiseGradient slides Y over the input, as the forward pass does the filters.
func (d *Device) channelwiseGradient(op *device.ConvOp) error {
	c, scratch, shape := planChannelwise(op, depthwiseBytes), lower.Scratch{Device: d}, op.WShape()
	defer scratch.Free()
	c.parts = min(ceilDiv(enoughItems, c.blocks()), op.Batch*c.tiles())
	return sumFilterParts(&scratch, op, c.parts, scratch.Packed(c.wide, shape[:], groupsLast...), func(partial *device.Memory) error {
		c.filters = partial.Host
		return d.splitWithScratch(c.parts*c.blocks(), min(op.Batch*c.tiles()/c.parts, 64)*4*c.outputBytes(), c.outputBytes()+c.inputBytes(), c.gradient)
	})
}

func (c *channelwise) gradient(scratch unsafe.Pointer, from, to int) {
	w, op, size := newConvWorker(scratch, c.outputBytes()), c.op, c.wide.Size()
	defer w.release()
	offsets, total, tap := w.takeInts(c.rows*c.cols), op.Batch*c.tiles(), op.Groups*size
	for i := from; i < to; i++ {
		part, s := i/c.blocks(), &w.strip
		s.Beta = 0
		for n := part * total / c.parts; n < (part+1)*total/c.parts; n++ {
			it := c.item(n, i%c.blocks())
			c.stageInput(w, it)
			y := underTile(op.Y, it.batch, it.group, 0, it.tile)
			if s.A, s.APitch = element(&y, y.Offset), y.Strides[3]*size; y.DType != c.wide || y.Strides[0] != 1 || y.Strides[2] != it.cols*y.Strides[3] {
				s.A, s.APitch = scratch, c.pixel
				c.stagePixels(w, scratch, it.cols*c.pixel, y, it.groups, it.rows, it.cols)
			}
			s.BOffsets, s.N, s.K = c.lattice(offsets[:it.rows*it.cols], it.cols, &c.Stride), it.groups, it.rows*it.cols
			sums := kernel.Block{Ptr: unsafe.Add(c.filters, part*c.Taps()*tap+it.group*size), Row: c.Window[2] * tap, Col: tap}
			c.sweep(w, sums, c.Window[1], c.Window[2], &c.Dilation)
			s.Beta = number.Factor(c.wide, 1)
		}
	}
}
