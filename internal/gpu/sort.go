package gpu

import (
	"math"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/lower"
	"github.com/orthant-go/orthant/kernels"
)

// manyWays is the most runs that sort_merge.cl joins at once.
const manyWays = 9

// sortedRuns is each row cut into sorted runs, of which the first slots elements are stored.
type sortedRuns struct {
	keys, positions      *device.Memory
	length, count, slots int
}

// sorter is one Sort under way.
type sorter struct {
	*device.SortOp
	engine *Engine
	// A work-group sorts a tile of keys, depth to each work-item.
	depth, tile int
	position    device.DType
	// axis, unless 0, says that the keys are Int64 indices, to sort by their positions along an axis of that length.
	axis    int
	verdict *device.Memory
}

// Sort implements device.Device. It sorts tiles, then merges them.
func (e *Engine) Sort(op *device.SortOp) error { return e.sort(op, 0, nil) }

func positionType(length int) device.DType {
	if length > math.MaxInt32 {
		return device.Uint64
	}
	return device.Uint32
}

func (e *Engine) sort(op *device.SortOp, axis int, verdict *device.Memory) error {
	s := sorter{SortOp: op, engine: e, depth: 8, position: positionType(op.Len), axis: axis, verdict: verdict}
	// A cell holds a key and a 16-bit place, and the kernels need a little more.
	for s.depth*e.group*(op.DType.Size()+3) > e.limits.LocalBytes {
		s.depth /= 2
	}
	s.tile = s.depth * e.group
	runs, most := s.runsOf(s.tile), 0
	for r := runs; r.count > 1; r = s.runsOf(r.length * s.ways(r)) {
		most = max(most, op.Rows*r.count*r.slots)
	}
	scratch := lower.Scratch{Device: e}
	defer scratch.Free()
	place := func(r *sortedRuns, spare sortedRuns) error {
		if r.keys, r.positions = spare.keys, spare.positions; r.count > 1 && r.keys == nil {
			r.keys, r.positions = scratch.Take(most*op.DType.Size()), scratch.Take(most*s.position.Size())
		}
		return scratch.Err
	}
	var spare sortedRuns
	err := place(&runs, spare)
	if err == nil {
		err = s.sortTiles(runs)
	}
	for err == nil && runs.count > 1 {
		merged := s.runsOf(runs.length * s.ways(runs))
		if err = place(&merged, spare); err == nil {
			err = s.merge(merged, runs)
		}
		runs, spare = merged, runs
	}
	return err
}

func (s *sorter) runsOf(length int) sortedRuns {
	return sortedRuns{length: length, count: ceilDiv(s.Len, length), slots: min(s.Keep, length)}
}

// inTiles reports whether merging runs is enough work to be done in pairs, which
// is the least work, rather than in the fewest launches.
func (s *sorter) inTiles(runs sortedRuns) bool {
	return 4*runs.slots > s.tile && s.Rows*runs.count*runs.slots > s.engine.fullLoad()/4
}

func (s *sorter) ways(runs sortedRuns) int {
	if s.inTiles(runs) {
		return 2
	}
	return min(runs.count, manyWays)
}

func (s *sorter) begin(kernel kernels.Kernel, out sortedRuns) *launch {
	l := s.engine.begin(kernel)
	l.Type("key", s.DType)
	l.Type("position", s.position)
	l.memory(s.DType.Size(), out.keys)
	l.memory(s.position.Size(), out.positions)
	l.memory(8, s.Indices)
	l.reaches(s.Rows * s.Len)
	return l
}

func (s *sorter) sortTiles(out sortedRuns) error {
	pitch := min(roundUp(s.Len, s.depth), s.tile)
	l := s.begin(kernels.SortRuns, out)
	l.Define("DEPTH", s.depth)
	l.Flag("INDICES", s.axis > 0)
	l.divisors(out.count, pitch, out.slots)
	l.ints(s.Rows*out.count, s.tile/pitch, max(ceilPowerOfTwo(out.slots), s.depth), s.Len, s.axis)
	l.flagParam(out.count == 1)
	l.memory(s.DType.Size(), s.Keys)
	l.reporting(s.verdict)
	return l.run(ceilDiv(s.Rows*out.count, s.tile/pitch))
}

func (s *sorter) merge(out, in sortedRuns) error {
	var l *launch
	var groups int
	if s.inTiles(in) {
		tiles := ceilDiv(out.slots, s.tile)
		l, groups = s.begin(kernels.SortTiles, out), s.Rows*out.count*tiles
		l.Define("DEPTH", s.depth)
		l.divisors(tiles, out.count)
		l.ints(in.count, in.slots, s.Len, in.length, out.slots)
	} else {
		items := s.Rows * in.count * in.slots
		l, groups = s.begin(kernels.SortMerge, out), ceilDiv(items, s.engine.group)
		l.divisors(in.slots, in.count, s.ways(in))
		l.ints(items, s.Len, in.length, floorPowerOfTwo(in.slots), out.count, out.slots)
	}
	l.flagParam(out.count == 1)
	l.memory(s.DType.Size(), in.keys)
	l.memory(s.position.Size(), in.positions)
	return l.run(groups)
}
