package cpu

import (
	"math"
	"sync/atomic"
	"unsafe"

	"github.com/orthant-go/orthant/backends/cpu/internal/kernel"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/number"
)

// Winograd's F(2x2, 3x3) gets four outputs from 16 multiplications, not 36. Its
// error follows the largest input times the largest tap, not each input times
// its own, and it turns Inf into NaN. So it gives up, and the plain sum is used,
// if an input is not finite or stands far out, or if a tap is far below the others.
const (
	winogradPoints = 16
	// winogradRun is the fewest squares of four outputs that are transformed at once.
	winogradRun = 32
	// winogradFilters is how many filters meet one point of the inputs while it is in L1.
	winogradFilters = 36
	// maxInputRatio bounds the largest magnitude under a tile over the mean one.
	maxInputRatio = 512
	// maxTapRatio bounds a filter's largest tap over its smallest, summed over channels.
	maxTapRatio = 16
	// Below maxMagnitude, no sum of products overflows.
	maxMagnitude = 0x1p55
)

func suitsWinograd(op *device.ConvOp) bool {
	return kernel.Active.Winograd[op.W.DType].Input != nil && min(op.Channels, op.Filters) >= 24 && op.Channels <= 1024 &&
		op.Window == [...]int{1, 3, 3} && op.Stride == [...]int{1, 1, 1} && op.Dilation[1] == 1 && op.Dilation[2] == 1 &&
		min(op.Out[1], op.Out[2]) >= 6 && op.Batch*device.Count(op.Out[:]) >= 512
}

type winograd struct {
	op *device.ConvOp
	// patches has a 4x4 window at stride 2, whose outputs are the squares.
	*patches
	kernel.Winograd
	// transformed holds the filters as [group, filter, point, channel], with padded rows.
	transformed kernel.Block
	filters     int
	sumPitch    int
	// squares is how many are transformed at once: a whole register tile, if L2 has the room.
	squares int
	gaveUp  atomic.Bool
}

// winograd reports whether it did the job. op.W is packed.
func (d *Device) winograd(op *device.ConvOp) (done bool, err error) {
	size, squares := op.W.DType.Size(), op.Windows
	for axis := 1; axis < device.Spatial; axis++ {
		squares.Out[axis], squares.Window[axis], squares.Stride[axis] = ceilDiv(op.Out[axis], 2), 4, 2
	}
	v := &winograd{op: op, Winograd: kernel.Active.Winograd[op.W.DType], filters: evenPiece(op.Filters, 256, kernel.MaxStripRows)}
	v.patches = newPatches(squares, &op.X, max(blockBytes/(4*size)/op.Channels, 3*winogradRun))
	if v.squares = winogradRun; op.Channels <= 128 {
		v.squares = max(winogradRun, kernel.Active.Gemm[v.wide].Cols)
	}
	v.planOffsets(1)
	v.sumPitch = 4*v.run(v.rows, v.cols) + cacheLine/size

	v.transformed.Col = roundUp(op.Channels*size, cacheLine)
	v.transformed.Row = winogradPoints*v.transformed.Col + cacheLine
	memory, err := d.Alloc(op.Groups * op.Filters * v.transformed.Row)
	if err != nil {
		return false, err
	}
	defer d.Free(memory)
	v.transformed.Ptr = memory.Host
	d.split(op.Groups*op.Filters, 2*v.transformed.Row, v.transformFilters)

	items := op.Batch * op.Groups * ceilDiv(op.Filters, v.filters) * v.tiles()
	err = d.splitWithScratch(items, longTaskBytes, v.sumBytes()+v.bytes(op.Channels), v.runItems)
	return !v.gaveUp.Load(), err
}

func (v *winograd) sumBytes() int { return roundUp(v.filters*v.sumPitch*v.wide.Size(), cacheLine) }

// magnitudes returns the sum and the largest of |x| over n elements, a multiple of a vector.
func (v *winograd) magnitudes(scratch, x unsafe.Pointer, n int) (sum, largest float64) {
	size := v.wide.Size()
	result := unsafe.Add(scratch, 2*runBytes)
	for done := 0; done < n; done += 2 * runBytes / size {
		count := min(n-done, 2*runBytes/size)
		kernel.Active.Ops[device.OpAbs][v.wide].Run(scratch, unsafe.Add(x, done*size), nil, nil, count)
		kernel.Active.Folds[device.Sum][v.wide].Rows(result, nil, scratch, 1, count, 0, 0)
		sum += number.Load(v.wide, result)
		kernel.Active.Folds[device.Max][v.wide].Rows(result, nil, scratch, 1, count, 0, 0)
		largest = max(largest, number.Load(v.wide, result))
	}
	return sum, largest
}

func (v *winograd) transformFilters(from, to int) {
	scratch := newArena()
	defer arenas.put(scratch)
	size, pitch := v.wide.Size(), v.transformed.Col
	taps, spare := kernel.Block{Ptr: scratch.take(9 * pitch), Row: pitch, Col: size}, scratch.take(2*runBytes+8)
	clear(kernel.Slice[uint8](taps.Ptr, 9*pitch))
	offsets := make([]int, 9)
	for filter := from; filter < to; filter++ {
		src := kernel.Block{Ptr: element(&v.op.W, v.op.W.Offset+filter*9*v.op.Channels), Row: size, Col: 9 * size}
		kernel.Active.Copy(taps, src, 9, v.op.Channels, size)
		least, most := math.Inf(1), 0.0
		for tap := range offsets {
			sum, _ := v.magnitudes(spare, taps.At(tap, 0), pitch/size)
			offsets[tap], least, most = tap*pitch, min(least, sum), max(most, sum)
		}
		if !(most <= maxTapRatio*least && most < maxMagnitude) {
			v.gaveUp.Store(true)
		}
		v.Filter(v.transformed.At(filter, 0), taps.Ptr, &offsets[0], pitch, pitch/size)
	}
}

func (v *winograd) runItems(scratch unsafe.Pointer, from, to int) {
	w := newConvWorker(scratch, v.sumBytes())
	defer w.release()
	op, size := v.op, v.wide.Size()
	run := v.squares * size
	// inputs is [point, channel, square], and products [point, filter, square].
	inputs := kernel.Block{Row: op.Channels*run + cacheLine, Col: run}
	products := kernel.Block{Row: winogradFilters*run + cacheLine, Col: run}
	inputs.Ptr, products.Ptr = w.take(winogradPoints*inputs.Row), w.take(winogradPoints*products.Row)
	filterBlocks := ceilDiv(op.Filters, v.filters)
	for i := from; i < to && !v.gaveUp.Load(); i++ {
		it := item{filter: i % filterBlocks * v.filters, group: i / filterBlocks % op.Groups, groups: 1}
		rest := i / filterBlocks / op.Groups
		it.batch, it.tile, it.filters = rest%op.Batch, v.tile(rest/op.Batch), min(v.filters, op.Filters-it.filter)
		w.load(v.patches, it.tile, it.firstInput(&op.X), op.Channels, op.X.Strides[2])
		count := roundUp(op.Channels*v.channel, kernel.Active.VectorBytes) / size
		if sum, largest := v.magnitudes(inputs.Ptr, w.planes, count); !(largest < maxMagnitude && largest*float64(count) <= maxInputRatio*sum) {
			v.gaveUp.Store(true)
			return
		}
		squares, lanes := v.run(it.rows, it.cols), kernel.Active.VectorBytes/size
		for first, count := 0, 0; first < squares; first += count {
			count = stripHeight((squares-first)/lanes, v.squares/lanes) * lanes
			v.compute(w, it, inputs, products, first, count)
		}
		v.finish(w, it)
	}
}

// compute leaves each filter's sums as [upper or lower row, square, column].
func (v *winograd) compute(w *convWorker, it item, inputs, products kernel.Block, first, count int) {
	size, gemm, s := v.wide.Size(), &kernel.Active.Gemm[v.wide], &w.strip
	for c := range v.op.Channels {
		v.Input(inputs.At(0, c), unsafe.Add(w.planes, c*v.channel+first*size), &v.offsets[0], inputs.Row, count)
	}
	*s = kernel.Strip{
		APitch: v.transformed.Row, BPitch: inputs.Col, BPanel: gemm.Cols * size, CPitch: products.Col,
		N: count, K: v.op.Channels, Alpha: number.Factor(v.wide, 1),
	}
	points, half := &w.points, v.half()*size
	for top, most := 0, evenPiece(it.filters, winogradFilters, gemm.Rows); top < it.filters; top += most {
		filters := min(most, it.filters-top)
		for point := range points {
			s.B, points[point] = inputs.At(point, 0), point*products.Row
			for f, height := 0, 0; f < filters; f += height {
				height = stripHeight(filters-f, gemm.Rows)
				s.A, s.C = v.transformed.At(it.group*v.op.Filters+it.filter+top+f, point), products.At(point, f)
				gemm.Strips[height](s)
			}
		}
		for f := range filters {
			v.Output(unsafe.Add(w.sums.Host, ((top+f)*v.sumPitch+2*first)*size), products.At(0, f), &points[0], half, count)
		}
	}
}

// half is the elements from a filter's upper rows to its lower ones.
func (v *winograd) half() int { return 2 * v.run(v.rows, v.cols) }

// finish stores the upper rows of the squares, then the lower.
func (v *winograd) finish(w *convWorker, it item) {
	op, sums, top := *v.op, w.sums.Host, 2*it.origin[1]
	rows := min(2*it.rows, op.Out[1]-top)
	op.Y.Strides[device.FirstSpatial+1] *= 2
	it.origin[2] *= 2
	it.cols = min(2*it.cols, op.Out[2]-it.origin[2])
	for lower := range min(rows, 2) {
		it.rows = (rows + 1 - lower) / 2
		w.sums.Host = unsafe.Add(sums, lower*v.half()*v.wide.Size())
		w.finish(&op, it, v.sumPitch, 2*v.pitch)
		op.Y.Offset += v.op.Y.Strides[device.FirstSpatial+1]
	}
	w.sums.Host = sums
}
