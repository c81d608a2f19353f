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
	if op.Inner == 1 && (op.Len >= minFoldedRow || op.Outer <= 64) && op.Len <= longestSoftmax {
		d.split(op.Outer, 16*op.Len*op.Src.DType.Size(), func(from, to int) { softmaxRows(op, from, to) })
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

// longestSoftmax is about the longest row that stays in L2, and that one thread may have to itself.
const longestSoftmax = 1 << 17

// softmaxing works on blocks that stay in L1: some short rows, or a piece of a long one.
type softmaxing struct {
	converter
	wide         device.DType
	length, cols int
	log          bool
	// finish applies each row's total, once invert has made it a factor or a logarithm.
	sub, exp, invert, finish call
	ahead                    kernel.Prefetch
	// folded has a value for each row or piece, and repeated one for each element of a block.
	folded, ones, repeated, work unsafe.Pointer
}

var softmaxings recycler[softmaxing]

func softmaxRows(op *device.SoftmaxOp, from, to int) {
	s, wide, n := softmaxings.get(), op.Src.DType.Compute(), op.Len
	defer softmaxings.put(s)
	size := wide.Size()
	most := min(max(runBytes/size/n, 1), to-from)
	s.reset()
	s.wide, s.length, s.cols, s.log = wide, n, evenPiece(n, runBytes/size, 32), op.Log
	s.sub, s.exp, s.invert, s.finish = callOf(device.OpSub, wide), callOf(device.OpExp, wide), callOf(device.OpDiv, wide), callOf(device.OpMul, wide)
	if op.Log {
		s.invert, s.finish = callOf(device.OpLog, wide), s.sub
	}
	s.folded, s.ones = s.take(max(most, ceilDiv(n, s.cols))*size), s.take(most*size)
	s.repeated, s.work = s.take(most*s.cols*size), s.take(most*s.cols*size)
	fill(s.ones, number.Factor(wide, 1), most, size)
	run := func(o *device.Operand, row int) typedBlock {
		return typedBlock{kernel.Block{Ptr: element(o, o.Offset+row*n), Col: o.DType.Size()}, o.DType}
	}
	widened := typedBlock{kernel.Block{Col: size}, wide}
	if wide != op.Src.DType {
		widened.Ptr = s.take(most * n * size)
	}
	for row := from; row < to; row += most {
		dst, src, rows := run(&op.Dst, row), run(&op.Src, row), min(most, to-row)
		if widened.Ptr == nil {
			s.normalise(dst.Ptr, src.Ptr, rows)
			continue
		}
		s.convert(widened, src, 1, rows*n)
		s.normalise(widened.Ptr, widened.Ptr, rows)
		s.convert(dst, widened, 1, rows*n)
	}
}

func (s *softmaxing) repeatFolded(rows int) {
	size := s.wide.Size()
	kernel.Active.Copy(kernel.Block{Ptr: s.repeated, Row: s.cols * size, Col: size}, kernel.Block{Ptr: s.folded, Row: size}, rows, s.cols, size)
}

// normalise loads the next rows while it takes exponentials.
func (s *softmaxing) normalise(dst, src unsafe.Pointer, rows int) {
	size, sum, pieces := s.wide.Size(), kernel.Active.Folds[device.Sum][s.wide].Rows, ceilDiv(s.length, s.cols)
	kernel.Active.Folds[device.Max][s.wide].Rows(s.folded, nil, src, rows, s.length, s.length*size, 0)
	s.repeatFolded(rows)
	for i := range pieces {
		cols, in, out := min(s.cols, s.length-i*s.cols), unsafe.Add(src, i*s.cols*size), unsafe.Add(dst, i*s.cols*size)
		shifted, powers := s.work, out
		if s.log {
			shifted, powers = powers, shifted
		}
		nextIn, nextOut := uintptr(in)+uintptr(rows*s.length*size), uintptr(out)+uintptr(rows*cols*size)
		s.ahead = kernel.Prefetch{nextIn, nextOut, nextIn, nextOut}
		s.tails.run(&s.sub, shifted, in, s.repeated, nil, rows*cols)
		s.tails.run(&s.exp, powers, shifted, unsafe.Pointer(&s.ahead), nil, rows*cols)
		sum(unsafe.Add(s.folded, i*size), nil, powers, rows, cols, cols*size, 0)
	}
	if pieces > 1 {
		sum(s.folded, nil, s.folded, 1, pieces, 0, 0)
	}
	if s.invert.padded = true; s.log {
		s.tails.run(&s.invert, s.folded, s.folded, nil, nil, rows)
	} else {
		s.tails.run(&s.invert, s.folded, s.ones, s.folded, nil, rows)
	}
	s.repeatFolded(rows)
	for first := 0; first < s.length; first += s.cols {
		out := unsafe.Add(dst, first*size)
		s.tails.run(&s.finish, out, out, s.repeated, nil, rows*min(s.cols, s.length-first))
	}
}
