package cpu

import (
	"github.com/orthant-go/orthant/backends/cpu/internal/kernel"
	"github.com/orthant-go/orthant/device"
)

const (
	// runBytes sizes the run that each step of a program handles at once, so that
	// the few values alive together stay in L1.
	runBytes = 4 << 10
	// A transposed input is read in panels that stay in L2, with lines long enough
	// on both sides for the prefetchers.
	transposedRowBytes = 512
	transposedCols     = 256
	// Rows under shortRowBytes are packed together, since a call for each costs more than the copy.
	shortRowBytes = 512
)

// tiling cuts a space into panels, each spanning two of its axes.
type tiling struct {
	rowAxis, colAxis int
	rows, cols       int
	// run, if not 0, is how much of a row each step takes at once.
	run int
	// flat panels are computed as a single run of rows*cols elements.
	flat bool
	// streams marks a result too large for the caches, which is written past them.
	streams bool
	// transposes marks panels that turn an input round in scratch, where the
	// strides cannot make rows collide in the cache.
	transposes bool
}

// newTiling runs along colAxis. size is that of the widest element.
func newTiling(s *device.Space, rowAxis, colAxis, size int) tiling {
	t := tiling{rowAxis: rowAxis, colAxis: colAxis}
	run := runBytes / size
	if t.flat = s.Shape[colAxis]*size < shortRowBytes; !t.flat && colAxis == s.Rank-1 && s.TransposedAxis() == rowAxis {
		// Where one side is short, the other makes up for it.
		tall := transposedRowBytes / size
		t.cols = evenPiece(s.Shape[colAxis], min(transposedCols*max(tall/s.Shape[rowAxis], 1), run), 32)
		t.rows = min(s.Shape[rowAxis], tall*max(transposedCols/t.cols, 1))
		t.transposes = true
		return t
	}
	t.cols = evenPiece(s.Shape[colAxis], run, 32)
	if t.rows = max(run/t.cols, 1); !t.flat {
		t.rows *= 4
	} else if s.TransposedAxis() == rowAxis {
		t.rows = roundUp(t.rows, 16) // whole tiles of the transposer
	}
	t.rows = min(t.rows, s.Shape[rowAxis])
	return t
}

// rowAxisFor picks the axis that, with the last, makes the largest and best-ordered panels.
func rowAxisFor(s *device.Space) int {
	best := s.TransposedAxis()
	if best < 0 {
		best = s.Rank - 2
	}
	if s.Shape[best]*s.Shape[s.Rank-1] < 64 {
		return longestAxis(s, 0, s.Rank-1)
	}
	return best
}

func longestAxis(s *device.Space, from, to int) int {
	longest := to - 1
	for axis := from; axis < to; axis++ {
		if s.Shape[axis] > s.Shape[longest] {
			longest = axis
		}
	}
	return longest
}

func widestType(p *device.Program) int {
	size := 1
	for _, step := range p.Steps {
		size = max(size, step.DType.Size())
	}
	return size
}

// cursor visits the panels of a tiling in row-major order.
type cursor struct {
	space *device.Space
	tiling
	// index is the panel's first point.
	index [device.MaxAxes]int
}

func (t *tiling) extent(axis int) int {
	switch axis {
	case t.colAxis:
		return t.cols
	case t.rowAxis:
		return t.rows
	}
	return 1
}

// panels counts the panels in axes [0, rank).
func (t *tiling) panels(s *device.Space, rank int) int {
	count := 1
	for axis, size := range s.Shape[:rank] {
		count *= ceilDiv(size, t.extent(axis))
	}
	return count
}

// seek moves to a panel of axes [0, rank).
func (c *cursor) seek(rank, panel int) {
	for axis := rank - 1; axis >= 0; axis-- {
		c.index[axis] = 0
		if panel > 0 {
			count := ceilDiv(c.space.Shape[axis], c.extent(axis))
			c.index[axis], panel = panel%count*c.extent(axis), panel/count
		}
	}
}

// advance moves to the next panel of axes [0, rank).
func (c *cursor) advance(rank int) {
	for axis := rank - 1; axis >= 0; axis-- {
		if c.index[axis] += c.extent(axis); c.index[axis] < c.space.Shape[axis] {
			return
		}
		c.index[axis] = 0
	}
}

// size is that of the current panel, which is smaller at the edges.
func (c *cursor) size() (rows, cols int) {
	return min(c.rows, c.space.Shape[c.rowAxis]-c.index[c.rowAxis]), min(c.cols, c.space.Shape[c.colAxis]-c.index[c.colAxis])
}

func (c *cursor) position(o *device.Operand) int {
	position := o.Offset
	for axis, i := range c.index[:c.space.Rank] {
		position += i * o.Strides[axis]
	}
	return position
}

// block is the current panel of an operand.
func (c *cursor) block(o *device.Operand) kernel.Block {
	size := o.DType.Size()
	return kernel.Block{Ptr: element(o, c.position(o)), Row: o.Strides[c.rowAxis] * size, Col: o.Strides[c.colAxis] * size}
}
