package devicetest

import (
	"slices"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
)

func testJoining(s *suite) {
	s.eachType(anyClass, func(s *suite, dtype device.DType) {
		for range s.cases(1) {
			shape := s.shape(2+s.rand.IntN(2), 200)
			a := s.operand(dtype, choose(s, allKinds...), shape, s.plain(dtype))
			s.checkConcat(a, s.rand.IntN(len(shape)))
			s.checkTriangles(a, s.rand.IntN(7)-3)
			s.checkDiagonalMatrix(a, s.rand.IntN(7)-3)
			for mode := range array.PadWrap + 1 {
				s.checkPad(a, mode)
			}
		}
	})
	for _, shape := range [][]int{{2, 9, 1000}, {1900, 9}} {
		a := s.operand(device.Int32, choose(s, allKinds...), shape, s.plain(device.Int32))
		for _, diagonal := range []int{-2000, -1895, -500, -4, 0, 3, 500, 995, 2000} {
			s.checkTriangles(a, diagonal)
		}
	}
}

func (s *suite) checkConcat(a operand, axis int) {
	size := a.shape[axis]
	b := s.operand(a.dtype, choose(s, allKinds...), replaced(a.shape, axis, s.rand.IntN(5)), s.plain(a.dtype))
	joined := array.Concat(axis, []*array.Array{a.view, b.view})
	parts := joined.Split(axis, []int{size, b.shape[axis]})
	s.expect(parts[0], a.tensor, note("Split"))
	s.expect(parts[1], b.tensor, note("Split"))
	s.expect(joined, tabulate(a.dtype, replaced(a.shape, axis, size+b.shape[axis]), func(i []int) value {
		if i[axis] < size {
			return a.at(i)
		}
		return b.at(replaced(i, axis, i[axis]-size))
	}), note("Concat"), a, b)

	b = s.operand(a.dtype, choose(s, allKinds...), a.shape, s.plain(a.dtype))
	s.expect(array.Stack(axis, []*array.Array{a.view, b.view}), tabulate(a.dtype, slices.Insert(slices.Clone(a.shape), axis, 2), func(i []int) value {
		return []operand{a, b}[i[axis]].at(slices.Concat(i[:axis], i[axis+1:]))
	}), note("Stack"), a, b)
}

func (s *suite) checkTriangles(a operand, diagonal int) {
	last := len(a.shape) - 1
	for keep, sign := range map[device.Op]int{device.OpLessEqual: 1, device.OpGreaterEqual: -1} {
		s.expect(a.view.Triangle(keep, diagonal), tabulate(a.dtype, a.shape, func(i []int) value {
			if sign*(i[last]-i[last-1]-diagonal) > 0 {
				return value{}
			}
			return a.at(i)
		}), keep, a)
	}
	top, left := max(-diagonal, 0), max(diagonal, 0)
	length := max(min(a.shape[last-1]-top, a.shape[last]-left), 0)
	s.expect(a.view.Diag(diagonal), tabulate(a.dtype, replaced(a.shape[:last], last-1, length), func(i []int) value {
		return a.at(append(replaced(i, last-1, i[last-1]+top), i[last-1]+left))
	}), note("Diag"), a)
}

func (s *suite) checkDiagonalMatrix(a operand, diagonal int) {
	top, left := max(-diagonal, 0), max(diagonal, 0)
	v := s.operand(a.dtype, choose(s, allKinds...), []int{5}, s.plain(a.dtype))
	s.expect(v.view.Diag(diagonal), tabulate(a.dtype, []int{5 + top + left, 5 + top + left}, func(i []int) value {
		if i[1]-i[0] != diagonal {
			return value{}
		}
		return v.values[min(i[0], i[1])]
	}), note("Diag"), v)
}

func (s *suite) checkPad(a operand, mode array.PadMode) {
	first := s.rand.IntN(len(a.shape))
	shape, widths := slices.Clone(a.shape), make([][2]int, len(a.shape))
	for axis := first; axis < len(shape); axis++ {
		widths[axis] = [2]int{choose(s, 0, 1, 11), choose(s, 0, 2, 9)}
		shape[axis] += widths[axis][0] + widths[axis][1]
	}
	s.expect(a.view.Pad(mode, array.Number(a.dtype, 1), widths[first:]), tabulate(a.dtype, shape, func(index []int) value {
		source := make([]int, len(index))
		for axis, size := range a.shape {
			i := index[axis] - widths[axis][0]
			for i < 0 || i >= size {
				switch {
				case mode == array.PadConstant:
					return whole(1)
				case mode == array.PadEdge || size == 1:
					i = min(max(i, 0), size-1)
				case mode == array.PadWrap:
					i = (i + size) % size
				case i < 0:
					i = -i
				default:
					i = 2*(size-1) - i
				}
			}
			source[axis] = i
		}
		return a.at(source)
	}), notef("Pad %d %v", mode, widths), a)
}
