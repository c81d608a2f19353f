package cpu

import "github.com/orthant-go/orthant/backends/cpu/internal/kernel"

// coming lists the memory that a thread will read next, for the micro-kernel to load meanwhile.
type coming struct {
	// offsets are for runs of some bytes, at each point of two axes. The first is last.
	offsets []int
	shape   comingShape
}

type comingShape struct {
	counts, strides [2]int
	bytes           int
}

// arm has the strips of s load a shape that starts at an address.
func (c *coming) arm(s *kernel.Strip, start uintptr, shape comingShape) {
	if shape.strides[1] == shape.bytes {
		shape.counts[1], shape.bytes = 1, shape.counts[1]*shape.bytes
	}
	if step := 2 * kernel.Active.VectorBytes; shape != c.shape {
		c.shape, c.offsets = shape, c.offsets[:0]
		for i := shape.counts[0] - 1; i >= 0; i-- {
			for j := shape.counts[1] - 1; j >= 0; j-- {
				for offset := shape.bytes / step * step; offset >= 0; offset -= step {
					c.offsets = append(c.offsets, i*shape.strides[0]+j*shape.strides[1]+offset)
				}
			}
		}
	}
	c.rearm(s, start)
}

// rearm is arm with the same shape as last time.
func (c *coming) rearm(s *kernel.Strip, start uintptr) {
	s.Coming, s.Soon, s.SoonLeft = start, &c.offsets[0], len(c.offsets)
}

// armBlock is arm for rows by cols elements from row top on, if they lie in runs.
func (c *coming) armBlock(s *kernel.Strip, b typedBlock, top, rows, cols int) {
	switch size, start := b.dtype.Size(), uintptr(b.Ptr)+uintptr(top*b.Row); size {
	case b.Col:
		c.arm(s, start, comingShape{[2]int{1, rows}, [2]int{1: b.Row}, cols * size})
	case b.Row:
		c.arm(s, start, comingShape{[2]int{1, cols}, [2]int{1: b.Col}, rows * size})
	}
}
