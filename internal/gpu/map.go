package gpu

import (
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/kernels"
)

const (
	// Below vectorFrom elements the launch is the whole cost, so one variant serves all.
	vectorFrom = 1 << 14
	// From splitTailFrom elements, a second launch for a ragged end costs less than doing without vectors.
	splitTailFrom = 1 << 22
	tile          = 32
	minTiledSide  = 16
)

// Map implements device.Device.
func (e *Engine) Map(op *device.MapOp) error {
	last := op.Rank - 1
	if axis := op.TransposedAxis(); axis >= 0 && min(op.Shape[axis], op.Shape[last]) >= minTiledSide && e.group >= 64 {
		op.MoveAxis(axis, last-1)
		return e.mapTiled(op)
	}
	vec := vectorLength(op.Operands, 16)
	tail := op.Shape[last] % vec
	switch {
	case op.Count(0, op.Rank) < vectorFrom || !inVectors(&op.Space, &op.Operands[0], last, vec):
		return e.mapVectors(op, 1)
	case tail == 0:
		return e.mapVectors(op, vec)
	case op.Shape[last] < splitTailFrom:
		return e.mapVectors(op, 1)
	}
	op.Shape[last] -= tail
	if err := e.mapVectors(op, vec); err != nil {
		return err
	}
	for i := range op.Operands {
		op.Operands[i].Offset += op.Shape[last] * op.Operands[i].Strides[last]
	}
	op.Shape[last] = tail
	return e.mapVectors(op, 1)
}

func (e *Engine) mapVectors(op *device.MapOp, vec int) error {
	count, depth := op.Count(0, op.Rank)/vec, 1
	if vec == 1 && count >= vectorFrom {
		depth = 4
	}
	l := e.begin(kernels.Map)
	l.Define("DEPTH", depth)
	l.space(&op.Space, op.Rank-1, vec)
	l.program(&op.Space, &op.Program, op.Rank-1, vec)
	l.ints(count)
	l.reaches(count)
	l.operands(op.Operands)
	return l.run(ceilDiv(count, depth*l.group))
}

func (e *Engine) mapTiled(op *device.MapOp) error {
	row, col := op.Rank-2, op.Rank-1
	l := e.begin(kernels.MapTiled)
	l.space(&op.Space, col, 1)
	l.program(&op.Space, &op.Program, col, 1)
	budget, cellBytes := min(e.limits.LocalBytes, 32<<10), 0
	for i := range l.Access {
		in := &op.Operands[i+1]
		if in.Mem != nil && in.Strides[row] == 1 && abs(in.Strides[col]) > 1 && (cellBytes+in.DType.Size())*tile*(tile+1) <= budget {
			l.Access[i] = kernels.Tiled
			cellBytes += in.DType.Size()
		}
	}
	down, across := ceilDiv(op.Shape[row], tile), ceilDiv(op.Shape[col], tile)
	l.Define("TILE", tile)
	l.divisors(down, across)
	l.operands(op.Operands)
	return l.run(op.Count(0, row) * down * across)
}
