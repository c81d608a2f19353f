package gpu

import (
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/lower"
	"github.com/orthant-go/orthant/kernels"
)

// Softmax implements device.Device. Lines too long for the registers of a work-group take several passes.
func (e *Engine) Softmax(op *device.SoftmaxOp) error {
	const maxDepth = 32
	mostLanes := e.group
	if op.Inner > 1 {
		// Eight neighbouring lines fill a sector of memory.
		mostLanes = max(e.group/8, 1)
	}
	lanes := min(ceilPowerOfTwo(ceilDiv(op.Len, 4)), mostLanes)
	depth := max(ceilPowerOfTwo(ceilDiv(op.Len, lanes)), 4)
	if depth > maxDepth {
		return lower.Softmax(e, op)
	}
	l := e.begin(kernels.Softmax)
	l.Define("DEPTH", depth)
	l.Flag("LOGARITHM", op.Log)
	l.Type("sum", op.Src.DType.Compute())
	l.Type("element", op.Src.DType)
	l.divisors(op.Inner)
	l.ints(op.Outer*op.Inner, op.Len, op.Src.Offset, log2(lanes))
	l.memory(op.Src.DType.Size(), op.Dst.Mem, op.Src.Mem)
	return l.run(ceilDiv(op.Outer*op.Inner, e.group/lanes))
}
