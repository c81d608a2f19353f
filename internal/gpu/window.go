package gpu

import (
	"math"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/number"
	"github.com/orthant-go/orthant/kernels"
)

// maxFixedTaps bounds the windows whose loops are unrolled.
const maxFixedTaps = 49

// launchWindow runs window.cl on a convolution of one channel, or takes maxima in place of sums.
// winners, if not nil, is laid out like Y.
func (e *Engine) launchWindow(op *device.ConvOp, maximum bool, winners *device.Memory) error {
	const row = device.FirstSpatial + 1
	fixed, rows := op.Window[1]*op.Window[2] <= maxFixedTaps, 1
	if shape := op.YShape(); fixed && op.Dilation[1] == 1 && op.Stride[1] <= op.Window[1] && device.Count(shape[:]) >= vectorFrom*e.limits.Units {
		rows = min(8/op.Stride[1], floorPowerOfTwo(op.Out[1]), 1+2*maxFixedTaps/(op.Window[1]*op.Window[2]))
		rows = max(rows, 1)
	}
	s := outputSpace(op, []int{0, 1, 2})
	s.Operands = append(s.Operands, device.Operand{Strides: [device.MaxAxes]int{row: 1}})
	s.Shape[row] = ceilDiv(op.Out[1], rows)
	for i := range s.Operands {
		s.Operands[i].Strides[row] *= rows
	}
	s.Simplify()

	sum := op.X.DType.Accumulator()
	if !maximum {
		sum = wrapping(sum)
	}
	l := e.begin(kernels.Window)
	l.windowed(op, &s, winners)
	l.Type("sum", sum)
	l.Type("input", op.X.DType)
	l.Flag("FLOATING", sum.Is(device.Floating))
	l.Flag("MAXIMUM", maximum)
	l.Flag("LOCATE", winners != nil)
	l.Flag("DEEP", op.Window[0] > 1)
	l.Define("ROWS", rows)
	l.Define("STEP", min(rows-1, 1)*op.Stride[1])
	if l.Flag("FIXED", fixed); fixed {
		l.Define("WINDOW_H", op.Window[1])
		l.Define("WINDOW_W", op.Window[2])
		l.Define("DILATION_H", op.Dilation[1])
	}
	for axis := range device.Spatial {
		l.ints(op.In[axis], op.Window[axis], op.Dilation[axis], op.X.Strides[device.FirstSpatial+axis], op.W.Strides[device.FirstSpatial+axis])
	}
	count := s.Count(0, s.Rank)
	l.ints(count, op.Out[1], op.Y.Strides[row])
	l.bits(number.Bits(sum, math.Inf(-1)))
	return l.runItems(count)
}

// MaxPool implements device.Device.
func (e *Engine) MaxPool(op *device.MaxPoolOp) error {
	if !op.Backward {
		return e.launchWindow(&device.ConvOp{ConvShape: op.ConvShape, X: op.X, Y: op.Y}, true, op.Winners.Mem)
	}
	xShape := op.XShape()
	s := device.Space{Rank: device.ConvRank, Operands: []device.Operand{op.X, op.Y, op.Winners, {}, {}, {}}}
	copy(s.Shape[:], xShape[:])
	for axis := range device.Spatial {
		s.Operands[1].Strides[device.FirstSpatial+axis], s.Operands[2].Strides[device.FirstSpatial+axis] = 0, 0
		s.Operands[3+axis].Offset, s.Operands[3+axis].Strides[device.FirstSpatial+axis] = op.Pad[axis], 1
	}
	s.Simplify()
	l := e.begin(kernels.Unpool)
	l.Type("element", op.X.DType)
	l.space(&s, 0, 1)
	for axis := range device.Spatial {
		l.divisors(op.Stride[axis])
		l.ints(op.Window[axis], op.Out[axis], op.Y.Strides[device.FirstSpatial+axis], op.Winners.Strides[device.FirstSpatial+axis])
		l.reaches(op.Stride[axis], op.Taps())
	}
	count := device.Count(xShape[:])
	l.ints(count)
	l.operands(s.Operands[:3])
	return l.runItems(count)
}
