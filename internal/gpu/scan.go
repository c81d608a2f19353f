package gpu

import (
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/kernels"
)

// laneChunk is how many terms of a running sum one work-item takes alone.
const laneChunk = 32

// Scan implements device.Device.
func (e *Engine) Scan(op *device.ScanOp) error {
	byRows, chunk := op.Inner == 1 && op.Len > laneChunk, laneChunk
	if byRows {
		chunk = e.group * 32 / op.DType.Size()
	}
	chunks := ceilDiv(op.Len, chunk)
	items := op.Outer * chunks * op.Inner
	pass := func(dst, carried *device.Memory, totalsOnly bool) error {
		l := e.begin(kernels.Scan)
		l.Flag("ROWS", byRows)
		l.Define("CHUNK", chunk)
		l.Type("element", wrapping(op.DType))
		l.divisors(op.Inner, chunks)
		l.ints(items, op.Len)
		l.flagParam(totalsOnly)
		l.memory(op.DType.Size(), dst, op.Src, carried)
		if byRows {
			return l.run(items)
		}
		return l.runItems(items)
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
