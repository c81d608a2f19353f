package devicetest

import (
	"slices"
	"testing"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
)

func (s *suite) indicesInto(size int, shape []int) operand {
	return s.operand(device.Int64, choose(s, allKinds...), shape, s.between(-size, size))
}

func fromStart(index value, size int) int { return (int(index.i) + size) % size }

func testIndexing(s *suite) {
	s.eachType(anyClass, func(s *suite, dtype device.DType) {
		for range s.cases(2) {
			shape := s.shape(1+s.rand.IntN(3), choose(s, 60, 5000))
			a, axis := s.operand(dtype, choose(s, allKinds...), shape, s.plain(dtype)), s.rand.IntN(len(shape))
			count := choose(s, 0, 1, 7, 40, 30000*shape[axis]/len(a.values)%3000)
			s.checkTake(a, axis)
			s.checkAlong(a, axis, count)
			if dtype != device.Bool {
				s.checkIndexAdd(a, axis, count)
			}
		}
	})
	s.run("rows", func(s *suite) {
		table := s.operand(device.Float32, packed, []int{5, 64}, s.plain(device.Float32))
		s.checkTake(table, 0)
		s.checkIndexAdd(table, 0, 3000)
		for _, width := range []int{1, 2, 3, 5, 8, 15, 17, 32, 33, 63} {
			s.checkTake(s.operand(device.Uint8, packed, []int{5, width}, s.plain(device.Uint8)), 0)
		}
	})
	s.run("many rows", func(s *suite) {
		for _, size := range [][3]int{{40000, 9, 3000}, {900, 301, 600}, {5, 1100, 7}} {
			table := s.operand(device.Float32, choose(s, packed, padded), size[:2], s.plain(device.Float32))
			s.checkTakeAt(table, 0, s.indicesInto(size[0], size[2:]))
		}
		s.checkAlong(s.operand(device.Int64, packed, []int{110_000, 5}, s.plain(device.Int64)), 0, 3000)
	})
	s.run("range", func(s *suite) {
		a := s.operand(device.Float32, packed, []int{4}, s.plain(device.Float32)).view
		for _, bad := range []int64{4, -5, 1 << 40, -1 << 63} {
			index := s.upload(tensor{device.Int64, []int{4}, []value{{}, {i: -4}, {i: bad}, {i: 3}}})
			for _, result := range []*array.Array{a.Take(0, index), a.TakeAlong(0, index), a.Scatter(0, index, a), a.IndexAdd(0, index, a)} {
				s.wantError(result.Err(), device.ErrIndex)
			}
		}
	})
}

func (s *suite) checkTake(a operand, axis int) {
	s.checkTakeAt(a, axis, s.indicesInto(a.shape[axis], s.shape(s.rand.IntN(3), 12)))
}

func (s *suite) checkTakeAt(a operand, axis int, index operand) {
	end := axis + len(index.shape)
	want := tabulate(a.dtype, slices.Concat(a.shape[:axis], index.shape, a.shape[axis+1:]), func(i []int) value {
		return a.at(slices.Concat(i[:axis], []int{fromStart(index.at(i[axis:end]), a.shape[axis])}, i[end:]))
	})
	s.expect(a.view.Take(axis, index.view), want, note("Take"), a, index)
}

func (s *suite) checkAlong(a operand, axis, count int) {
	shape := replaced(a.shape, axis, count)
	index, src := s.indicesInto(a.shape[axis], shape), s.operand(a.dtype, choose(s, allKinds...), shape, s.plain(a.dtype))
	target := func(i []int) []int { return replaced(i, axis, fromStart(index.at(i), a.shape[axis])) }
	s.expect(a.view.TakeAlong(axis, index.view), tabulate(a.dtype, shape, func(i []int) value { return a.at(target(i)) }), note("TakeAlong"), a, index)

	want := tensor{a.dtype, a.shape, slices.Clone(a.values)}
	for flat, i := range indices(shape) {
		want.values[flatIndex(a.shape, target(i))] = src.values[flat]
	}
	s.expect(a.view.Scatter(axis, index.view, src.view), want, note("Scatter"), a, index, src)
}

func flatIndex(shape, index []int) (flat int) {
	for axis, i := range index {
		flat = flat*shape[axis] + i
	}
	return flat
}

func (s *suite) checkIndexAdd(a operand, axis, count int) {
	index := s.indicesInto(a.shape[axis], []int{count})
	src := s.operand(a.dtype, choose(s, allKinds...), replaced(a.shape, axis, count), s.plain(a.dtype))
	totals := make([]total, len(a.values))
	for flat, v := range a.values {
		totals[flat].add(v.f, v.i)
	}
	for flat, i := range indices(src.shape) {
		totals[flatIndex(a.shape, replaced(i, axis, fromStart(index.values[i[axis]], a.shape[axis])))].add(src.values[flat].f, src.values[flat].i)
	}
	s.expect(a.view.IndexAdd(axis, index.view, src.view), totalsAs(a.dtype, a.shape, totals), note("IndexAdd"), a, index, src)
}

// sorted returns the first keep values and positions along an axis.
func sorted(t tensor, axis, keep, direction int) (values, positions tensor) {
	shape := replaced(t.shape, axis, keep)
	values, positions = tensor{t.dtype, shape, make([]value, device.Count(shape))}, tensor{device.Int64, shape, make([]value, device.Count(shape))}
	for _, lane := range indices(replaced(t.shape, axis, 1)) {
		line, places := make([]value, t.shape[axis]), make([]int, t.shape[axis])
		for i := range line {
			line[i], places[i] = t.at(replaced(lane, axis, i)), i
		}
		slices.SortStableFunc(places, func(i, j int) int {
			if a, b := isNaN(t.dtype, line[i]), isNaN(t.dtype, line[j]); a || b {
				return direction * int(truth(a).i-truth(b).i)
			}
			return direction * order(t.dtype, line[i], line[j])
		})
		for rank, i := range places[:keep] {
			flat := flatIndex(shape, replaced(lane, axis, rank))
			values.values[flat], positions.values[flat] = line[i], whole(i)
		}
	}
	return values, positions
}

func testSorting(s *suite) {
	s.eachType(anyClass, func(s *suite, dtype device.DType) {
		shapes := [][]int{{3, 7001}, {2, 0}}
		for range s.cases(1) {
			shapes = append(shapes, s.shape(1+s.rand.IntN(3), choose(s, 60, 20000)))
		}
		for n, shape := range shapes {
			a, axis := s.operand(dtype, choose(s, allKinds...), shape, s.awkward(dtype)), 1
			if n > 1 {
				axis = s.rand.IntN(len(shape))
			}
			s.checkSort(a, axis)
		}
	})
	s.run("short rows", func(s *suite) {
		for range s.cases(3) {
			dtype := choose(s, device.Float32, device.Int64)
			s.checkSort(s.operand(dtype, packed, []int{9, 1 + s.rand.IntN(70)}, s.tied(dtype, 100)), 1)
		}
	})
	if s.dev.Info().SharesHostMemory && !testing.Short() {
		s.run("clusters", func(s *suite) {
			// Many keys differ only far below their leading bits, in a row long enough to share among threads.
			s.checkSort(s.operand(device.Int64, packed, []int{100003}, func() value {
				return value{i: s.rand.Int64N(300)<<20*choose[int64](s, -1<<30, 1, 1<<31) + s.rand.Int64N(5000)}
			}), 0)
		})
	}
}

func (s *suite) checkSort(a operand, axis int) {
	shape := a.shape
	values, positions := sorted(a.tensor, axis, shape[axis], 1)
	s.expect(a.view.Sort(axis), values, a)
	s.expect(a.view.ArgSort(axis), positions, a)
	for _, k := range []int{min(10, shape[axis]), s.rand.IntN(shape[axis] + 1)} {
		values, positions = sorted(a.tensor, axis, k, -1)
		top, where := a.view.TopK(axis, k)
		s.expect(top, values, a)
		s.expect(where, positions, a)
	}
}
