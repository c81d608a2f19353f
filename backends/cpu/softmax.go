package cpu

import (
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/lower"
)

// Softmax implements device.Device. It takes a few rows at a time through all
// the passes, so that memory is read and written once.
func (d *Device) Softmax(op *device.SoftmaxOp) error {
	row := op.Len * op.Inner
	rows := blockBytes / 2 / (row * op.Src.DType.Size())
	if rows == 0 || rows >= op.Outer {
		return lower.Softmax(d, op)
	}
	return d.splitFallible(ceilDiv(op.Outer, rows), blockBytes, func(from, to int) (err error) {
		for first := from * rows; first < to*rows && err == nil; first += rows {
			block := *op
			block.Outer = min(rows, op.Outer-first)
			block.Src.Offset += first * row
			block.Dst.Offset += first * row
			err = lower.Softmax(d, &block)
		}
		return err
	})
}
