package gpu

import (
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/kernels"
)

// Gather implements device.Device.
func (e *Engine) Gather(op *device.GatherOp) error {
	if op.Trusted {
		return e.gather(op, nil)
	}
	work := indexing{op.Shape[:op.Rank], op.Operands[2], op.Len, op.Count(0, op.Rank)}
	return e.checked(work, func(verdict *device.Memory) error { return e.gather(op, verdict) })
}

func (e *Engine) gather(op *device.GatherOp, verdict *device.Memory) error {
	last, dst, src := op.Rank-1, &op.Operands[0], &op.Operands[1]
	vec := 16 / dst.DType.Size()
	for vec > 1 && (op.Operands[2].Strides[last] != 0 || (op.Shape[last]|op.Stride)%vec != 0 || !inVectors(&op.Space, src, last, vec)) {
		vec /= 2
	}
	count, depth := op.Count(0, op.Rank)/vec, 1
	if count >= e.fullLoad()/2 && (vec*dst.DType.Size() < 16 || verdict != nil) {
		depth = min(8, 64/(vec*dst.DType.Size()))
	}
	l := e.begin(kernels.Gather)
	l.Define("DEPTH", depth)
	l.Type("element", dst.DType.Bits())
	l.space(&op.Space, last, vec)
	l.ints(count, op.Len, op.Stride)
	l.reaches(count)
	l.operands(op.Operands)
	l.reporting(verdict)
	return l.run(ceilDiv(count, depth*e.group))
}
