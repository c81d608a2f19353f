package cpu

import (
	"unsafe"

	"github.com/orthant-go/orthant/backends/cpu/internal/kernel"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/lower"
	"github.com/orthant-go/orthant/internal/number"
)

// Softmax implements device.Device. It takes a few rows at a time through all
// the passes, so that memory is read and written once.
func (d *Device) Softmax(op *device.SoftmaxOp) error {
	if dtype := op.Src.DType; op.Inner == 1 && !op.Log && !dtype.IsHalf() && op.Len >= 128 && op.Len*dtype.Size() <= 8*runBytes {
		d.split(op.Outer, 16*op.Len*dtype.Size(), func(from, to int) { softmaxRows(op, from, to) })
		return d.Sync()
	}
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

// softmaxRows keeps each row in L1, and loads the next while it takes exponentials.
func softmaxRows(op *device.SoftmaxOp, from, to int) {
	scratch := newArena()
	defer arenas.put(scratch)
	dtype, n, size := op.Src.DType, op.Len, op.Src.DType.Size()
	work, folded, pad := scratch.take(n*size), scratch.take(8), scratch.newTails()
	ahead := (*kernel.Prefetch)(scratch.take(int(unsafe.Sizeof(kernel.Prefetch{}))))
	sub, exp, mul := callOf(device.OpSub, dtype), callOf(device.OpExp, dtype), callOf(device.OpMul, dtype)
	for row := from; row < to; row++ {
		src, dst := element(&op.Src, op.Src.Offset+row*n), element(&op.Dst, op.Dst.Offset+row*n)
		nextSrc, nextDst := uintptr(src)+uintptr(n*size), uintptr(dst)+uintptr(n*size)
		*ahead = kernel.Prefetch{nextSrc, nextDst, nextSrc, nextDst}
		kernel.Active.Folds[device.Max][dtype].Rows(folded, nil, src, 1, n, 0, 0)
		fill(work, number.LoadBits(size, folded), n, size)
		pad.run(&sub, work, src, work, nil, n)
		pad.run(&exp, dst, work, unsafe.Pointer(ahead), nil, n)
		kernel.Active.Folds[device.Sum][dtype].Rows(folded, nil, dst, 1, n, 0, 0)
		fill(work, number.Factor(dtype, 1/number.Load(dtype, folded)), n, size)
		pad.run(&mul, dst, dst, work, nil, n)
	}
}
