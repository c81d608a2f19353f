package cpu

import (
	"math"
	"unsafe"

	"github.com/orthant-go/orthant/backends/cpu/internal/kernel"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/lower"
	"github.com/orthant-go/orthant/internal/number"
)

// maxPool folds the taps of patches. An item is every tile of some channels, so
// that one thread owns their gradient.
type maxPool struct {
	op *device.MaxPoolOp
	*patches
	channels, resultPitch int
	// For a gradient, taps has the position of each in its window.
	taps   [][device.Spatial]int
	unpool func(p *maxPool, it item, channel int, winners []int64)
}

// MaxPool implements device.Device.
func (d *Device) MaxPool(op *device.MaxPoolOp) error {
	if err := d.Sync(); err != nil {
		return err
	}
	p := &maxPool{op: op, patches: newPatches(op.Windows, &op.X, 1024)}
	p.padding, p.resultPitch = number.Bits(p.wide, math.Inf(-1)), p.patches.run(p.rows, p.cols)
	p.channels = groupsAtOnce(op.Groups, &op.X, p.channel+p.resultPitch*p.wide.Size())
	p.planOffsets(1)
	if shape := op.XShape(); op.Gradient.Mem != nil {
		if err := lower.Zero(d, shape[:], op.Gradient); err != nil {
			return err
		}
		for tap := range p.Taps() {
			p.taps = append(p.taps, [...]int{tap / p.Window[2] / p.Window[1], tap / p.Window[2] % p.Window[1], tap % p.Window[2]})
		}
		if p.unpool = unpool[float32]; p.wide == device.Float64 {
			p.unpool = unpool[float64]
		}
	}
	return d.splitWithScratch(op.Batch*ceilDiv(op.Groups, p.channels), p.tiles()*p.channels*p.channel*2, p.resultBytes()+p.bytes(p.channels), p.run)
}

func (p *maxPool) resultBytes() int { return p.channels * p.resultPitch * p.wide.Size() }

func (p *maxPool) run(scratch unsafe.Pointer, from, to int) {
	w := newConvWorker(scratch, p.resultBytes())
	defer w.release()
	op, size, blocks := p.op, p.wide.Size(), ceilDiv(p.op.Groups, p.channels)
	output, winners := &device.ConvOp{X: op.X, Y: op.Y}, kernel.Slice[int64](w.take(8*p.resultPitch), p.resultPitch)
	clear(winners)
	fold := kernel.Active.Folds[device.Max][p.wide].Columns
	if op.Gradient.Mem != nil {
		fold = kernel.Active.Folds[device.Max][p.wide].LocateColumns
	}
	for t := range p.tiles() {
		for i := from; i < to; i++ {
			it := item{batch: i / blocks, group: i % blocks * p.channels, filters: 1, tile: p.tile(t)}
			it.groups = min(p.channels, op.Groups-it.group)
			w.load(p.patches, it.tile, op.X.Offset+it.batch*op.X.Strides[0]+it.group*op.X.Strides[1], it.groups, op.X.Strides[1])
			for c, n := 0, p.patches.run(it.rows, it.cols); c < it.groups; c++ {
				best, planes := unsafe.Add(w.sums.Host, c*p.resultPitch*size), unsafe.Add(w.planes, c*p.channel)
				copy(kernel.Slice[uint8](best, n*size), kernel.Slice[uint8](planes, n*size))
				for tap := 1; tap < len(p.offsets); tap++ {
					fold(best, unsafe.Pointer(&winners[0]), unsafe.Add(planes, p.offsets[tap]), 1, n, 0, tap)
				}
				if op.Gradient.Mem != nil {
					p.unpool(p, it, it.group+c, winners)
				}
			}
			if op.Gradient.Mem == nil {
				w.finish(output, it, p.resultPitch, p.pitch)
			}
		}
	}
}

// unpool adds a tile of Y where its windows' winning taps are, and zeroes winners
// for the next tile. Padding wins only in a window of -Inf, whose first true
// element is the nearest one.
func unpool[T kernel.Real](p *maxPool, it item, channel int, winners []int64) {
	dx, dy := &p.op.Gradient, underTile(p.op.Y, it.batch, channel, 0, it.tile)
	base, strides := dx.Offset+it.batch*dx.Strides[0]+channel*dx.Strides[1], dx.Strides[device.FirstSpatial:]
	place := func(axis, start, tap int) int { return min(max(start+tap, 0), p.In[axis]-1) * strides[axis] }
	front := it.origin[0]*p.Stride[0] - p.Pad[0]
	for row := range it.rows {
		top, left := (it.origin[1]+row)*p.Stride[1]-p.Pad[1], it.origin[2]*p.Stride[2]-p.Pad[2]
		for col, winner := range winners[row*p.pitch:][:it.cols] {
			tap := &p.taps[winner]
			position := base + place(0, front, tap[0]) + place(1, top, tap[1]) + place(2, left+col*p.Stride[2], tap[2])
			*(*T)(element(dx, position)) += *(*T)(element(&dy, dy.Offset+row*dy.Strides[2]+col*dy.Strides[3]))
		}
	}
	clear(winners)
}
