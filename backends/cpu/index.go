package cpu

import (
	"unsafe"

	"github.com/orthant-go/orthant/backends/cpu/internal/kernel"
	"github.com/orthant-go/orthant/device"
)

// Gather implements device.Device.
func (d *Device) Gather(op *device.GatherOp) error {
	if err := d.Sync(); err != nil {
		return err
	}
	if op.Rank == 1 {
		op.InsertAxis(0)
	}
	last, size := op.Rank-1, op.Operands[0].DType.Size()
	t := tiling{rowAxis: last - 1, colAxis: last, cols: min(op.Shape[last], runBytes)}
	t.rows = min(max(runBytes/t.cols, 1), op.Shape[last-1])
	gather := [9]func(dst, src, indices kernel.Block, rows, cols, length, stride int){
		1: gather[uint8], 2: gather[uint16], 4: gather[uint32], 8: gather[uint64],
	}[size]
	d.split(t.panels(&op.Space, op.Rank), 4*t.rows*t.cols*size, func(from, to int) {
		c := cursor{space: &op.Space, tiling: t}
		c.seek(op.Rank, from)
		for range to - from {
			rows, cols := c.size()
			gather(c.block(&op.Operands[0]), c.block(&op.Operands[1]), c.block(&op.Operands[2]), rows, cols, op.Len, op.Stride*size)
			c.advance(op.Rank)
		}
	})
	return nil
}

// gather relies on dst's rows being adjacent elements.
func gather[T kernel.Real](dst, src, indices kernel.Block, rows, cols, length, stride int) {
	offset := func(index unsafe.Pointer) int {
		i := int(*(*int64)(index))
		if i < 0 {
			i += length
		}
		return int(min(uint(i), uint(length-1))) * stride
	}
	for r := range rows {
		out, from, which := kernel.Slice[T](dst.At(r, 0), cols), src.At(r, 0), indices.At(r, 0)
		if indices.Col == 0 && src.Col == dst.Col {
			copy(out, kernel.Slice[T](unsafe.Add(from, offset(which)), cols))
			continue
		}
		for c := range out {
			out[c] = *(*T)(unsafe.Add(from, c*src.Col+offset(unsafe.Add(which, c*indices.Col))))
		}
	}
}

// Scatter implements device.Device. Each lane belongs to one thread, which keeps the order.
func (d *Device) Scatter(op *device.ScatterOp) error {
	if err := d.Sync(); err != nil {
		return err
	}
	switch {
	case !op.Add:
		[9]func(*Device, *device.ScatterOp){1: replace[uint8], 2: replace[uint16], 4: replace[uint32], 8: replace[uint64]}[op.DType.Size()](d, op)
	case op.DType == device.Float32:
		addAt[float32](d, op)
	case op.DType == device.Float64:
		addAt[float64](d, op)
	case op.DType.Size() == 4:
		addAt[uint32](d, op)
	default:
		addAt[uint64](d, op)
	}
	return nil
}

func replace[T kernel.Real](d *Device, op *device.ScatterOp) {
	dst, src := kernel.Slice[T](op.Dst.Host, op.Outer*op.Len*op.Inner), kernel.Slice[T](op.Src.Host, op.Outer*op.Count*op.Inner)
	indices := kernel.Slice[int64](op.Indices.Host, len(src))
	d.eachLaneBlock(op.Outer, op.Count, op.Inner, 8, func(_ *arena, outer, first, width int) {
		for lane := first; lane < first+width; lane++ {
			to, from := dst[outer*op.Len*op.Inner+lane:], src[outer*op.Count*op.Inner+lane:]
			for i, index := range indices[(outer*op.Inner+lane)*op.Count:][:op.Count] {
				to[int(index)*op.Inner] = from[i*op.Inner]
			}
		}
	})
}

// addAt moves a position's total aside after each stretch of terms, so
// that a long sum does not drift.
func addAt[T kernel.Real](d *Device, op *device.ScatterOp) {
	dst, src := kernel.Slice[T](op.Dst.Host, op.Outer*op.Len*op.Inner), kernel.Slice[T](op.Src.Host, op.Outer*op.Count*op.Inner)
	indices := kernel.Slice[int64](op.Indices.Host, op.Count)
	if op.Inner == 1 && (op.Count <= stretch || !op.DType.Is(device.Floating) || op.Outer > 1 && mostRepeats(indices, op.Len) <= stretch) {
		d.split(op.Outer, 16*op.Count, func(from, to int) {
			for outer := from; outer < to; outer++ {
				totals := dst[outer*op.Len:]
				for i, v := range src[outer*op.Count:][:op.Count] {
					totals[indices[i]] += v
				}
			}
		})
		return
	}
	d.eachLaneBlock(op.Outer, op.Count, op.Inner, op.DType.Size(), func(scratch *arena, outer, first, width int) {
		add, hits := newAdder[T](scratch, op.DType), kernel.Slice[uint8](scratch.take(op.Len), op.Len)
		clear(hits)
		aside := make(map[int64][]carry[T])
		row := func(index int64) []T { return dst[(outer*op.Len+int(index))*op.Inner+first:][:width] }
		for i, index := range indices {
			total, term := row(index), src[(outer*op.Count+i)*op.Inner+first:][:width]
			if width == 1 {
				total[0] += term[0]
			} else {
				add.run(total, total, term)
			}
			if hits[index]++; hits[index]%stretch == 0 && op.DType.Is(device.Floating) {
				if aside[index] == nil {
					aside[index] = make([]carry[T], width)
				}
				moveInto(aside[index], total)
			}
		}
		for index, carries := range aside {
			for lane, recent := range row(index) {
				carries[lane].add(recent)
				row(index)[lane] = carries[lane].value()
			}
		}
	})
}

// mostRepeats counts how often the commonest index occurs, up to 255.
func mostRepeats(indices []int64, length int) (most int) {
	counts := make([]uint8, length)
	for i := 0; i < len(indices) && most < 255; i++ {
		counts[indices[i]]++
		most = max(most, int(counts[indices[i]]))
	}
	return most
}
