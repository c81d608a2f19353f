package gpu

import (
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/lower"
	"github.com/orthant-go/orthant/kernels"
)

// Gather implements device.Device.
func (e *Engine) Gather(op *device.GatherOp) error {
	last, dst, src := op.Rank-1, &op.Operands[0], &op.Operands[1]
	vec := 16 / dst.DType.Size()
	if op.Operands[2].Strides[last] != 0 || (op.Shape[last]|op.Stride)%vec != 0 || !inVectors(&op.Space, src, last, vec) {
		vec = 1
	}
	count := op.Count(0, op.Rank) / vec
	l := e.begin(kernels.Gather)
	l.Type("element", dst.DType.Bits())
	l.space(&op.Space, last, vec)
	l.ints(count, op.Len, op.Stride)
	l.operands(op.Operands)
	return l.runItems(count)
}

// Scatter implements device.Device.
func (e *Engine) Scatter(op *device.ScatterOp) error {
	const fanIn = 32
	items, rows, element := op.Outer*op.Count*op.Inner, op.Outer*op.Inner, op.DType.Bits()
	scratch := lower.Scratch{Device: e}
	defer scratch.Free()
	var partial *device.Memory
	if op.Add {
		rows, element, partial = 1, wrapping(op.DType), scratch.Take(items*op.DType.Size())
	}
	order := scratch.Take(rows * op.Count * 8)
	if scratch.Err != nil {
		return scratch.Err
	}
	err := e.Sort(&device.SortOp{Indices: order, Keys: op.Indices, DType: device.Uint64, Rows: rows, Len: op.Count, Keep: op.Count})
	for span := 1; err == nil && (span == 1 || op.Add && span < op.Count); span *= fanIn {
		l := e.begin(kernels.Scatter)
		l.Flag("ADD", op.Add)
		l.Define("FAN_IN", fanIn)
		l.Type("element", element)
		l.divisors(op.Inner, op.Count)
		l.ints(items, op.Len, span)
		l.memory(element.Size(), op.Dst, op.Src)
		l.memory(8, op.Indices, order)
		l.memory(element.Size(), partial)
		err = l.runItems(items)
	}
	return err
}
