package device

import "math"

// MaxAxes bounds a Space, which may add axes of size 1 to those of an array.
const MaxAxes = MaxRank + 2

// Operand is an array as a backend sees it. Its shape is that of its Space.
type Operand struct {
	// Mem is nil for a counter: an Int64 input whose value is its own position,
	// Offset + Σ i[k]*Strides[k].
	Mem     *Memory
	DType   DType
	Offset  int
	Strides [MaxAxes]int
}

// Space is an index space with the arrays that are walked over it.
// Operands[0] is the destination.
type Space struct {
	Rank     int
	Shape    [MaxAxes]int
	Operands []Operand
}

// Count is the number of points in axes [from, to).
func (s *Space) Count(from, to int) int { return Count(s.Shape[from:to]) }

// MoveAxis shifts axis from to position to, keeping the order of the others.
func (s *Space) MoveAxis(from, to int) {
	for from != to {
		next := from + 1
		if to < from {
			next = from - 1
		}
		s.Shape[from], s.Shape[next] = s.Shape[next], s.Shape[from]
		for i := range s.Operands {
			strides := &s.Operands[i].Strides
			strides[from], strides[next] = strides[next], strides[from]
		}
		from = next
	}
}

// SortAxes orders axes [from, to) so that an operand's longest strides come
// first. Axes that it is broadcast over go before all others.
func (s *Space) SortAxes(from, to, operand int) {
	strides := &s.Operands[operand].Strides
	reach := func(axis int) int {
		if strides[axis] == 0 {
			return math.MaxInt
		}
		return max(strides[axis], -strides[axis])
	}
	for axis := from + 1; axis < to; axis++ {
		place := axis
		for place > from && reach(place-1) < reach(axis) {
			place--
		}
		s.MoveAxis(axis, place)
	}
}

// MergeAxes joins neighbours in [from, to) that every operand walks as one
// axis, drops axes of size 1, and returns the new end of the range.
func (s *Space) MergeAxes(from, to int) int {
	end := from
	for axis := from; axis < s.Rank; axis++ {
		switch size := s.Shape[axis]; {
		case axis < to && size == 1:
			continue
		case axis < to && end > from && s.continues(end-1, axis):
			end--
			s.Shape[end] *= size
		default:
			s.Shape[end] = size
		}
		for i := range s.Operands {
			s.Operands[i].Strides[end] = s.Operands[i].Strides[axis]
		}
		end++
	}
	to -= s.Rank - end
	s.Rank = end
	return to
}

func (s *Space) continues(outer, inner int) bool {
	for i := range s.Operands {
		if strides := &s.Operands[i].Strides; strides[outer] != strides[inner]*s.Shape[inner] {
			return false
		}
	}
	return true
}

// InsertAxis adds an axis of size 1.
func (s *Space) InsertAxis(at int) {
	s.Shape[s.Rank] = 1
	for i := range s.Operands {
		s.Operands[i].Strides[s.Rank] = 0
	}
	s.Rank++
	s.MoveAxis(s.Rank-1, at)
}

// Simplify puts the axes in the destination's memory order and merges them,
// leaving at least one.
func (s *Space) Simplify() {
	s.SortAxes(0, s.Rank, 0)
	if s.MergeAxes(0, s.Rank) == 0 {
		s.InsertAxis(0)
	}
}

// TransposedAxis finds an outer axis along which an input is adjacent in
// memory although it is scattered along the last. It returns -1 if there is none.
func (s *Space) TransposedAxis() int {
	last := s.Rank - 1
	for i := 1; i < len(s.Operands); i++ {
		in := &s.Operands[i]
		if in.Mem == nil || max(in.Strides[last], -in.Strides[last]) <= 1 {
			continue
		}
		for axis := range last {
			if in.Strides[axis] == 1 {
				return axis
			}
		}
	}
	return -1
}

// LargestInput is the operand with the most distinct elements in memory, which
// decides the best order to walk in.
func (s *Space) LargestInput() int {
	largest, most := len(s.Operands)-1, 0
	for i := 1; i < len(s.Operands); i++ {
		count := 1
		for axis, stride := range s.Operands[i].Strides[:s.Rank] {
			if stride != 0 {
				count *= s.Shape[axis]
			}
		}
		if count > most && s.Operands[i].Mem != nil {
			largest, most = i, count
		}
	}
	return largest
}

// Position is where an operand holds the point with the given row-major index
// in axes [0, rank).
func (s *Space) Position(operand, rank, index int) int {
	o := &s.Operands[operand]
	position := o.Offset
	for axis := rank - 1; axis > 0; axis-- {
		position += index % s.Shape[axis] * o.Strides[axis]
		index /= s.Shape[axis]
	}
	if rank > 0 {
		position += index * o.Strides[0]
	}
	return position
}
