package gpu

import (
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/kernels"
)

const (
	// A work-item takes at least laneChunk terms of a running sum, and up to
	// longLane rather than wait for more launches.
	laneChunk = 32
	longLane  = 128
)

// Scan implements device.Device.
func (e *Engine) Scan(op *device.ScanOp) error {
	byRows, lanes := op.Inner == 1 && op.Len > 4, op.Outer*op.Inner
	chunk, depth, perGroup := op.Len, 64/op.DType.Size(), e.group
	if byRows {
		depth = 32 / op.DType.Size()
		chunk = min(roundUp(op.Len, depth), depth*e.group)
		perGroup = depth * e.group / chunk
	} else if op.Len > longLane && lanes < e.fullLoad()/10 {
		chunk = max(roundUp(op.Len/(e.fullLoad()/lanes), depth), laneChunk)
	}
	chunks := ceilDiv(op.Len, chunk)
	items := lanes * chunks
	pass := func(dst, carried *device.Memory, totalsOnly bool) error {
		l := e.begin(kernels.Scan)
		l.Flag("ROWS", byRows)
		l.Define("DEPTH", depth)
		l.Type("element", wrapping(op.DType))
		l.divisors(op.Inner, chunks, chunk)
		l.ints(items, op.Len)
		l.flagParam(totalsOnly)
		l.memory(op.DType.Size(), dst, op.Src, carried)
		return l.run(ceilDiv(items, perGroup))
	}
	if chunks == 1 {
		return pass(op.Dst, nil, false)
	}
	totals, err := e.Alloc(items * op.DType.Size())
	if err != nil {
		return err
	}
	defer e.Free(totals)
	if err := pass(totals, nil, true); err != nil {
		return err
	}
	if err := e.Scan(&device.ScanOp{Dst: totals, Src: totals, DType: op.DType, Outer: op.Outer, Len: chunks, Inner: op.Inner}); err != nil {
		return err
	}
	return pass(op.Dst, totals, false)
}
