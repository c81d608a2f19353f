package gpu

import (
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/kernels"
)

// Softmax implements device.Device.
func (e *Engine) Softmax(op *device.SoftmaxOp) error {
	const usualDepth, maxDepth = 16, 32
	// Neighbouring work-items, of one line or of neighbouring lines, fill a burst if they can.
	neighbours := min(burstBytes/op.Src.DType.Size(), e.group)
	lanes := ceilPowerOfTwo(ceilDiv(op.Len, usualDepth))
	if op.Inner == 1 {
		lanes = min(max(lanes, min(floorPowerOfTwo(op.Len/4), neighbours), min(floorPowerOfTwo(op.Len/2), 4)), e.group)
	} else {
		lanes = min(lanes, e.group/neighbours)
	}
	// Lengths share a variant in steps.
	depth := ceilDiv(op.Len, lanes)
	step := max(ceilPowerOfTwo(depth)/8, 1)
	if depth = roundUp(depth, step); depth > maxDepth {
		return e.softmaxLong(op)
	}
	l := e.beginSoftmax(kernels.Softmax, op, lanes, depth)
	l.Define("SURE", depth-step)
	l.ints(op.Src.Offset)
	return l.run(ceilDiv(op.Outer*op.Inner, e.group/lanes))
}

func (e *Engine) beginSoftmax(kernel kernels.Kernel, op *device.SoftmaxOp, lanes, depth int) *launch {
	l := e.begin(kernel)
	l.Define("DEPTH", depth)
	l.Define("LANES", lanes)
	l.Flag("ADJACENT", op.Inner == 1)
	l.Flag("LOGARITHM", op.Log)
	l.Type("sum", op.Src.DType.Compute())
	l.Type("element", op.Src.DType)
	l.divisors(op.Inner)
	l.ints(op.Outer*op.Inner, op.Len)
	l.memory(op.Src.DType.Size(), op.Dst.Mem, op.Src.Mem)
	return l
}

func (e *Engine) softmaxLong(op *device.SoftmaxOp) error {
	lines, sum := op.Outer*op.Inner, op.Src.DType.Compute()
	lanes, depth := max(e.group/min(ceilPowerOfTwo(op.Inner), warp), 1), min(64/op.Src.DType.Size(), 16)
	blocks, batches := ceilDiv(lines, e.group/lanes), ceilDiv(op.Len, lanes*depth)
	parts := 1
	if batches > 5 && blocks < 4*e.limits.Units {
		parts = min(ceilDiv(2*groupsPerUnit*e.limits.Units, blocks), batches, 8*lanes)
	}
	partLength := ceilDiv(batches, parts) * lanes * depth
	parts = ceilDiv(op.Len, partLength)
	pass := func(measures *device.Memory, measure, store bool) error {
		l := e.beginSoftmax(kernels.SoftmaxLong, op, lanes, depth)
		l.Flag("MEASURE", measure)
		l.Flag("STORE", store)
		l.divisors(parts)
		l.ints(op.Src.Offset, partLength)
		l.reaches(parts * partLength)
		l.memory(sum.Size(), measures)
		return l.run(blocks * parts)
	}
	if parts == 1 {
		return pass(nil, true, true)
	}
	measures, err := e.Alloc(2 * lines * parts * sum.Size())
	if err != nil {
		return err
	}
	defer e.Free(measures)
	if err := pass(measures, true, false); err != nil {
		return err
	}
	return pass(measures, false, true)
}
