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
		planes := unpool[float32]
		if op.X.DType == device.Float64 {
			planes = unpool[float64]
		}
		d.split(op.Batch*op.Groups, 8*device.Count(op.In[:]), func(from, to int) { planes(op, from, to) })
		return nil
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
		w.load(p.patches, it.tile, op.X.Offset+it.batch*op.X.Strides[0]+it.group*op.X.Strides[1], it.groups, op.X.Strides[1])
		for c := range it.groups {
			kernel.Active.Windows[p.wide].Max(unsafe.Add(scratch, c*p.resultPitch*p.wide.Size()), unsafe.Add(winners, 4*c*p.resultPitch),
				unsafe.Add(w.planes, c*p.channel), &p.offsets[0], len(p.offsets), p.patches.run(it.rows, it.cols))
		}
		w.sums.Host = scratch
		w.finish(&device.ConvOp{X: op.X, Y: op.Y}, it, p.resultPitch, p.pitch)
		if w.sums.Host = winners; op.Winners.Mem != nil {
			w.finish(&device.ConvOp{X: op.Winners, Y: op.Winners}, it, p.resultPitch, p.pitch)
		}
	}
}

// unpool computes the gradient of some [batch, channel] planes.
func unpool[T kernel.Real](op *device.MaxPoolOp, from, to int) {
	const s = device.FirstSpatial
	dx, dy, winners := kernel.Slice[T](op.X.Mem.Host, op.X.Mem.Size/op.X.DType.Size()), &op.Y, &op.Winners
	strides, taps := op.X.Strides[s:], make([]int, op.Taps())
	for tap := range taps {
		taps[tap] = tap/op.Window[2]/op.Window[1]*strides[0] + tap/op.Window[2]%op.Window[1]*strides[1] + tap%op.Window[2]*strides[2]
	}
	for plane := from; plane < to; plane++ {
		start := func(o *device.Operand) int {
			return o.Offset + plane/op.Groups*o.Strides[0] + plane%op.Groups*o.Strides[1]
		}
		if pixels := dx[start(&op.X):]; strides[2] == 1 {
			clear(pixels[:device.Count(op.In[:])])
		} else {
			for i := range device.Count(op.In[:]) {
				pixels[i*strides[2]] = 0
			}
		}
		for line := range op.Out[0] * op.Out[1] {
			d, h := line/op.Out[1], line%op.Out[1]
			front, top := d*op.Stride[0]-op.Pad[0], h*op.Stride[1]-op.Pad[1]
			row := func(o *device.Operand) kernel.Block {
				return kernel.Block{Ptr: element(o, start(o)+d*o.Strides[s]+h*o.Strides[s+1]), Col: o.Strides[s+2] * o.DType.Size()}
			}
			// Padding wins only as tap 0 of a window of -Inf, whose first true element is the nearest.
			nearest := start(&op.X) + max(front, 0)*strides[0] + max(top, 0)*strides[1]
			unpoolRow(dx, row(dy), row(winners), taps, op.Out[2], nearest, start(&op.X)+front*strides[0]+top*strides[1], -op.Pad[2]*strides[2], op.Stride[2]*strides[2])
		}
	}
}

func unpoolRow[T kernel.Real](dx []T, dy, winners kernel.Block, taps []int, count, nearest, corner, left, step int) {
	col := 0
	for ; col < count && (left < 0 || corner != nearest); col, left = col+1, left+step {
		position := nearest + max(left, 0)
		if tap := *(*int32)(winners.At(0, col)); tap != 0 {
			position = corner + left + taps[tap]
		}
		dx[position] += *(*T)(dy.At(0, col))
	}
	for position := corner + left; col < count; col, position = col+1, position+step {
		dx[position+taps[*(*int32)(winners.At(0, col))]] += *(*T)(dy.At(0, col))
	}
}
