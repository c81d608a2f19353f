package kernel

import (
	"math/bits"
	"unsafe"

	"github.com/orthant-go/orthant/internal/number"
)

const (
	minMoveBytes = 32
	// From minClearBytes, Go clears memory without reading it first.
	minClearBytes = 8 << 10
)

// MaxPlanes is the most columns that Table.Copy has special kernels to turn into rows.
const MaxPlanes = 8

// MinPickedBytes is the shortest row of Table.PickRows.
const MinPickedBytes = minMoveBytes

// Block is a two-dimensional view of memory. Row and Col are strides in bytes.
type Block struct {
	Ptr      unsafe.Pointer
	Row, Col int
}

// At is the address of an element.
func (b Block) At(row, col int) unsafe.Pointer { return unsafe.Add(b.Ptr, row*b.Row+col*b.Col) }

// From is the view that starts at an element.
func (b Block) From(row, col int) Block { return Block{b.At(row, col), b.Row, b.Col} }

// T is the transposed view.
func (b Block) T() Block { return Block{b.Ptr, b.Col, b.Row} }

// transposer fills rows by cols of dst from a source whose columns are adjacent
// elements. Both sizes are multiples of its own.
type transposer struct {
	run        func(dst, src unsafe.Pointer, rows, cols, dstPitch, srcPitch int)
	rows, cols int
}

// Copy moves rows by cols elements of the given size between blocks that do not overlap.
func (t *Table) Copy(dst, src Block, rows, cols, size int) {
	if dst.Col != size && dst.Row == size && rows > 1 || cols == 1 {
		dst, src, rows, cols = dst.T(), src.T(), cols, rows
	}
	bytes := cols * size
	long := dst.Col == size && (bytes >= minMoveBytes || t.masksMoves && cols >= 3 && src.Col >= 0)
	switch {
	case long && src.Col == size && t.copyRows != nil:
		t.copyRows(dst.Ptr, src.Ptr, rows, bytes, dst.Row, src.Row)
	case long && src.Col == size:
		for r := range rows {
			copy(Slice[uint8](dst.At(r, 0), bytes), Slice[uint8](src.At(r, 0), bytes))
		}
	case long && src.Col == 2*size && t.evens[size] != nil:
		t.evens[size](dst.Ptr, src.Ptr, rows, bytes, dst.Row, src.Row)
	case long && src.Col == -size && t.reversers[size] != nil:
		t.reversers[size](dst.Ptr, src.Ptr, rows, bytes, dst.Row, src.Row)
	case long && src.Col == 0 && src.Row == 0 && bytes >= minClearBytes && number.LoadBits(size, src.Ptr) == 0:
		for r := range rows {
			clear(Slice[uint8](dst.At(r, 0), bytes))
		}
	case long && src.Col == 0 && t.repeaters[size] != nil:
		t.repeaters[size](dst.Ptr, src.Ptr, rows, bytes, dst.Row, src.Row)
	case dst.Col == 2*size && src.Col == size && cols >= 4 && t.spreaders[size] != nil:
		t.spreaders[size](dst.Ptr, src.Ptr, rows, bytes, dst.Row, src.Row)
	case dst.Col == size && src.Col == size && cols > 1 && t.copyRows != nil:
		copyShortRows(dst, src, rows, bytes)
	case dst.Col == size && src.Row == size:
		if !t.weave(dst, src, rows, cols, size) {
			t.transpose(dst, src, rows, cols, size)
		}
	default:
		copyElements(dst, src, rows, cols, size)
	}
}

// weave is a transpose, if one side is packed and has only a few elements to a row.
func (t *Table) weave(dst, src Block, rows, cols, size int) bool {
	switch {
	case min(rows, cols) > MaxPlanes || max(rows, cols)*size < minMoveBytes || size >= len(t.weavers):
		return false
	case cols < rows && dst.Row == cols*size && t.weavers[size][cols] != nil:
		t.weavers[size][cols](dst.Ptr, src.Ptr, rows*size, src.Col)
	case rows < cols && src.Col == rows*size && t.unweavers[size][rows] != nil:
		t.unweavers[size][rows](src.Ptr, dst.Ptr, cols*size, dst.Row)
	default:
		return false
	}
	return true
}

// transpose covers ragged edges with tiles that overlap the others.
func (t *Table) transpose(dst, src Block, rows, cols, size int) {
	for _, tr := range t.transposers[size] {
		if rows < tr.rows || cols < tr.cols {
			continue
		}
		for row, height := 0, rows&^(tr.rows-1); row < rows; row, height = row+height, tr.rows {
			row = min(row, rows-height)
			for col, width := 0, cols&^(tr.cols-1); col < cols; col, width = col+width, tr.cols {
				col = min(col, cols-width)
				tr.run(dst.At(row, col), src.At(row, col), height, width, dst.Row, src.Col)
			}
		}
		return
	}
	copyElements(dst, src, rows, cols, size)
}

// movers is indexed by size.
var movers = [...]func(dst, src unsafe.Pointer, n, dstStride, srcStride int){
	1: move[uint8], 2: move[uint16], 4: move[uint32], 8: move[uint64],
}

// copyShortRows moves columns of words, which may be misaligned, as every processor with assembly allows.
func copyShortRows(dst, src Block, rows, bytes int) {
	word := min(1<<(bits.Len(uint(bytes))-1), 8)
	for next := 0; next < bytes; next += word {
		at := min(next, bytes-word)
		movers[word](unsafe.Add(dst.Ptr, at), unsafe.Add(src.Ptr, at), rows, dst.Row, src.Row)
	}
}

func copyElements(dst, src Block, rows, cols, size int) {
	if cols < 8 && rows > cols {
		dst, src, rows, cols = dst.T(), src.T(), cols, rows
	}
	for r := range rows {
		movers[size](dst.At(r, 0), src.At(r, 0), cols, dst.Col, src.Col)
	}
}

func move[T unsigned](dst, src unsafe.Pointer, n, dstStride, srcStride int) {
	to, from := 0, 0
	for ; n >= 4; n, to, from = n-4, to+4*dstStride, from+4*srcStride {
		d, s := unsafe.Add(dst, to), unsafe.Add(src, from)
		a, b := *(*T)(s), *(*T)(unsafe.Add(s, srcStride))
		*(*T)(d), *(*T)(unsafe.Add(d, dstStride)) = a, b
		d, s = unsafe.Add(d, 2*dstStride), unsafe.Add(s, 2*srcStride)
		a, b = *(*T)(s), *(*T)(unsafe.Add(s, srcStride))
		*(*T)(d), *(*T)(unsafe.Add(d, dstStride)) = a, b
	}
	for ; n > 0; n, to, from = n-1, to+dstStride, from+srcStride {
		*(*T)(unsafe.Add(dst, to)) = *(*T)(unsafe.Add(src, from))
	}
}

func pickRows(dst, src unsafe.Pointer, offsets *int, rows, bytes, dstPitch, _ int) {
	for r, offset := range unsafe.Slice(offsets, rows) {
		copy(Slice[uint8](unsafe.Add(dst, r*dstPitch), bytes), Slice[uint8](unsafe.Add(src, offset), bytes))
	}
}

// Count fills dst with start, start + step, and so on.
func (t *Table) Count(dst []int64, start, step int64) {
	done := 0
	if t.ramp != nil && len(dst) >= 4 {
		done = len(dst) &^ 3
		t.ramp(unsafe.Pointer(&dst[0]), start, step, done)
	}
	for i := done; i < len(dst); i++ {
		dst[i] = start + int64(i)*step
	}
}
