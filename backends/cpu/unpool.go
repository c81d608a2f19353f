package cpu

import (
	"unsafe"

	"github.com/orthant-go/orthant/backends/cpu/internal/kernel"
	"github.com/orthant-go/orthant/device"
)

// unpool computes max pooling's gradient.
func (d *Device) unpool(op *device.MaxPoolOp) {
	planes := unpoolPlanes[float32]
	if op.X.DType == device.Float64 {
		planes = unpoolPlanes[float64]
	}
	d.split(op.Batch*op.Groups, 8*device.Count(op.In[:]), func(from, to int) { planes(op, from, to) })
}

// unpoolLine is a row of windows. Positions are in elements of dx.
type unpoolLine struct {
	dy, winners kernel.Block
	// taps holds the distance of each from its window's corner.
	taps []int
	// Window i has its corner at corner + left + i*step, which may lie in the padding.
	corner, left, step, count int
	// nearest is the first true element of the window's first true row.
	nearest int
}

func unpoolPlanes[T kernel.Real](op *device.MaxPoolOp, from, to int) {
	const s = device.FirstSpatial
	dx, strides, pixels := kernel.Slice[T](op.X.Mem.Host, op.X.Mem.Size/op.X.DType.Size()), op.X.Strides[s:], device.Count(op.In[:])
	line := unpoolLine{taps: make([]int, op.Taps()), left: -op.Pad[2] * strides[2], step: op.Stride[2] * strides[2], count: op.Out[2]}
	for tap := range line.taps {
		line.taps[tap] = tap/op.Window[2]/op.Window[1]*strides[0] + tap/op.Window[2]%op.Window[1]*strides[1] + tap%op.Window[2]*strides[2]
	}
	for plane := from; plane < to; plane++ {
		start := func(o *device.Operand) int {
			return o.Offset + plane/op.Groups*o.Strides[0] + plane%op.Groups*o.Strides[1]
		}
		first := start(&op.X)
		if strides[2] == 1 {
			clear(dx[first:][:pixels])
		} else {
			for i := range pixels {
				dx[first+i*strides[2]] = 0
			}
		}
		for d := range op.Out[0] {
			rows := func(o *device.Operand) kernel.Block {
				return kernel.Block{Ptr: element(o, start(o)+d*o.Strides[s]), Row: o.Strides[s+1] * o.DType.Size(), Col: o.Strides[s+2] * o.DType.Size()}
			}
			line.dy, line.winners = rows(&op.Y), rows(&op.Winners)
			for h, front := 0, d*op.Stride[0]-op.Pad[0]; h < op.Out[1]; h++ {
				top := h*op.Stride[1] - op.Pad[1]
				line.corner, line.nearest = first+front*strides[0]+top*strides[1], first+max(front, 0)*strides[0]+max(top, 0)*strides[1]
				unpoolRow(dx, &line, h)
			}
		}
	}
}

func unpoolRow[T kernel.Real](dx []T, l *unpoolLine, row int) {
	adjacent := l.dy.Col == int(unsafe.Sizeof(T(0))) && l.winners.Col == 4
	for col, left := 0, l.left; col < l.count; col, left = col+1, left+l.step {
		dy, winner := l.dy.At(row, col), l.winners.At(row, col)
		if adjacent && left >= 0 && l.corner == l.nearest {
			addAtTaps(unsafe.Pointer(&dx[l.corner+left]), kernel.Slice[T](dy, l.count-col), kernel.Slice[int32](winner, l.count-col), l.taps, l.step)
			return
		}
		// Padding wins only as tap 0 of a window of -Inf, whose first true element is the nearest.
		position := l.nearest + max(left, 0)
		if tap := *(*int32)(winner); tap != 0 {
			position = l.corner + left + l.taps[tap]
		}
		dx[position] += *(*T)(dy)
	}
}

// addAtTaps is a function of its own so that its variables all fit in registers.
//
//go:noinline
func addAtTaps[T kernel.Real](dx unsafe.Pointer, dy []T, winners []int32, taps []int, step int) {
	winners = winners[:len(dy)]
	// Neighbouring windows often share a winner, and a sum would then wait for the last.
	for first := range 2 {
		for i, position := first, first*step; i < len(dy); i, position = i+2, position+2*step {
			*(*T)(unsafe.Add(dx, uintptr(position+taps[winners[i]])*unsafe.Sizeof(T(0)))) += dy[i]
		}
	}
}
