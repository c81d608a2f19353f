package cpu

import (
	"math/bits"
	"sync/atomic"
	"unsafe"

	"github.com/orthant-go/orthant/backends/cpu/internal/kernel"
	"github.com/orthant-go/orthant/device"
)

// resolveIndex counts a negative index back from length. ok is false if it is out of range.
func resolveIndex(index int64, length int) (position int, ok bool) {
	index += index >> 63 & int64(length)
	return int(index), uint64(index) < uint64(length)
}

// indexCheck remembers an index out of range, from any thread.
type indexCheck struct{ failed atomic.Bool }

func (c *indexCheck) note(ok bool) {
	if !ok {
		c.failed.Store(true)
	}
}

func (c *indexCheck) err() error {
	if c.failed.Load() {
		return device.Errorf(device.ErrIndex, "an index is out of range")
	}
	return nil
}

type gathering struct {
	*device.GatherOp
	tiling
	indexCheck
}

// laneWidth is how many columns are gathered or scattered together. They are
// few, so that the part of the indexed axis under them stays in cache.
func laneWidth(length, size int) int { return max(blockBytes/length, 1<<10) / size }

// Gather implements device.Device.
func (d *Device) Gather(op *device.GatherOp) error {
	if err := d.Sync(); err != nil {
		return err
	}
	if op.Rank == 1 {
		op.InsertAxis(0)
	}
	last, size := op.Rank-1, op.Operands[0].DType.Size()
	g := &gathering{GatherOp: op, rowAxis: last - 1, colAxis: last, cols: min(op.Shape[last], runBytes)}
	if src := &op.Operands[1]; src.Strides[last] == 1 && src.Strides[last-1] == 0 && op.Operands[2].Strides[last] != 0 && op.Len*op.Shape[last]*size > 16*blockBytes {
		g.cols = min(g.cols, laneWidth(op.Len, size))
		op.MoveAxis(last, last-1)
		g.rowAxis, g.colAxis = last, last-1
	}
	g.rows = min(max(runBytes/g.cols, 1), op.Shape[g.rowAxis])
	if op.Operands[2].Strides[g.colAxis] == 0 && g.cols*size <= longestPicked && op.Len*g.cols*size > 4*blockBytes {
		g.rows = min(8*g.rows, op.Shape[g.rowAxis]) // rows are loaded ahead only within a panel
	}
	d.splitWork(g.panels(&op.Space, op.Rank), g.rows*g.cols*(2*size+12), g)
	return g.err()
}

var gatherers = [9]func(dst, src, indices kernel.Block, rows, cols, length, stride int) bool{
	1: gather[uint8], 2: gather[uint16], 4: gather[uint32], 8: gather[uint64],
}

func (g *gathering) Run(_, from, to int) {
	c, size := cursor{space: &g.Space, tiling: g.tiling}, g.Operands[0].DType.Size()
	c.seek(g.Rank, from)
	for range to - from {
		rows, cols := c.size()
		g.note(gatherers[size](c.block(&g.Operands[0]), c.block(&g.Operands[1]), c.block(&g.Operands[2]), rows, cols, g.Len, g.Stride*size))
		c.advance(g.Rank)
	}
}

// gather relies on dst's rows being adjacent elements.
func gather[T kernel.Real](dst, src, indices kernel.Block, rows, cols, length, stride int) bool {
	if indices.Col == 0 && src.Col == dst.Col {
		bytes := cols * int(unsafe.Sizeof(T(0)))
		if bytes < kernel.MinPickedBytes {
			return shortRowGatherers[bits.Len(uint(bytes))-1](dst, src, indices, rows, bytes, length, stride)
		}
		return gatherRows(dst, src, indices, rows, bytes, length, stride)
	}
	if cols < 8 {
		dst, src, indices, rows, cols = dst.T(), src.T(), indices.T(), cols, rows
	}
	for r := range rows {
		if !gatherLine[T](dst.At(r, 0), src.At(r, 0), indices.At(r, 0), cols, dst.Col, src.Col, indices.Col, length, stride) {
			return false
		}
	}
	return true
}

// Along a row of more than longestPicked bytes, the processor loads ahead by itself.
const longestPicked = 4 << 10

// rowOffsets holds some rows' places in the source, and those of the rows that are loaded meanwhile.
type rowOffsets [256]int

var spareOffsets recycler[rowOffsets]

func gatherRows(dst, src, indices kernel.Block, rows, bytes, length, stride int) bool {
	const leadBytes = 1 << 10
	offsets, lead, pick := spareOffsets.get(), ceilDiv(leadBytes, bytes), kernel.Active.PickRows
	defer spareOffsets.put(offsets)
	if bytes > longestPicked {
		pick = kernel.Portable.PickRows
	}
	for first := 0; first < rows; first += len(offsets) - lead {
		for i := range min(len(offsets), rows-first) {
			position, ok := resolveIndex(*(*int64)(indices.At(first+i, 0)), length)
			if !ok {
				return false
			}
			offsets[i] = (first+i)*src.Row + position*stride
		}
		pick(dst.At(first, 0), src.Ptr, &offsets[0], min(len(offsets)-lead, rows-first), bytes, dst.Row, lead)
	}
	return true
}

// shortRowGatherers is indexed by the logarithm of a row's bytes, rounded down.
var shortRowGatherers = [...]func(dst, src, indices kernel.Block, rows, bytes, length, stride int) bool{
	gatherShortRows[[1]byte], gatherShortRows[[2]byte], gatherShortRows[[4]byte],
	gatherShortRows[[8]byte], gatherShortRows[[16]byte],
}

// gatherShortRows moves each row as two words that overlap. So few instructions
// let the processor wait for many rows at once.
func gatherShortRows[Word [1]byte | [2]byte | [4]byte | [8]byte | [16]byte](dst, src, indices kernel.Block, rows, bytes, length, stride int) bool {
	var word Word
	last := bytes - len(word)
	for r := range rows {
		position, ok := resolveIndex(*(*int64)(unsafe.Add(indices.Ptr, r*indices.Row)), length)
		if !ok {
			return false
		}
		to, from := unsafe.Add(dst.Ptr, r*dst.Row), unsafe.Add(src.Ptr, r*src.Row+position*stride)
		word = *(*Word)(from)
		*(*Word)(to) = word
		word = *(*Word)(unsafe.Add(from, last))
		*(*Word)(unsafe.Add(to, last)) = word
	}
	return true
}

// gatherLine is a function of its own so that its variables all fit in registers.
//
//go:noinline
func gatherLine[T kernel.Real](dst, src, indices unsafe.Pointer, n, dstStep, srcStep, indexStep, length, stride int) bool {
	if srcStep == 0 && indexStep == 8 && dstStep == stride && stride == int(unsafe.Sizeof(T(0))) {
		out := kernel.Slice[T](dst, n)
		for i, index := range kernel.Slice[int64](indices, n) {
			if uint64(index) >= uint64(length) {
				if index += int64(length); uint64(index) >= uint64(length) {
					return false
				}
			}
			out[i] = *(*T)(unsafe.Add(src, uintptr(index)*unsafe.Sizeof(T(0))))
		}
		return true
	}
	for i := range n {
		position, ok := resolveIndex(*(*int64)(unsafe.Add(indices, i*indexStep)), length)
		if !ok {
			return false
		}
		*(*T)(unsafe.Add(dst, i*dstStep)) = *(*T)(unsafe.Add(src, i*srcStep+position*stride))
	}
	return true
}
