package gpu

import (
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/lower"
	"github.com/orthant-go/orthant/kernels"
)

// sortedRuns is each row cut into sorted runs, of which the first slots elements are stored.
type sortedRuns struct {
	keys, positions      *device.Memory
	length, count, slots int
}

// Sort implements device.Device. It sorts short runs, then merges them in pairs.
func (e *Engine) Sort(op *device.SortOp) error {
	capacity, size := 4*e.group, op.DType.Size()
	shape := func(length int) sortedRuns {
		return sortedRuns{length: length, count: ceilDiv(op.Len, length), slots: min(op.Keep, length)}
	}
	first, most := min(ceilPowerOfTwo(op.Len), capacity), 0
	for runs := shape(first); runs.count > 1; runs = shape(2 * runs.length) {
		most = max(most, op.Rows*runs.count*runs.slots)
	}
	scratch := lower.Scratch{Device: e}
	defer scratch.Free()
	var spare [2]sortedRuns
	for i := 0; most > 0 && i < len(spare); i++ {
		spare[i].keys, spare[i].positions = scratch.Take(most*size), scratch.Take(most*8)
	}
	if scratch.Err != nil {
		return scratch.Err
	}
	output := func(length int) sortedRuns {
		runs := shape(length)
		if runs.positions = op.Indices; runs.count > 1 {
			spare[0], spare[1] = spare[1], spare[0]
			runs.keys, runs.positions = spare[0].keys, spare[0].positions
		}
		return runs
	}

	runs := output(first)
	l := e.begin(kernels.SortRuns)
	l.Define("TILE", capacity)
	l.divisors(runs.count)
	l.ints(op.Rows*runs.count, op.Len, log2(runs.length))
	l.sortOutput(runs, op.DType)
	l.memory(size, op.Keys)
	err := l.run(ceilDiv(op.Rows*runs.count, capacity/runs.length))
	for err == nil && runs.count > 1 {
		merged, items := output(2*runs.length), op.Rows*runs.count*runs.slots
		l := e.begin(kernels.SortMerge)
		l.divisors(runs.slots, runs.count)
		l.ints(items, op.Len, runs.length)
		l.sortOutput(merged, op.DType)
		l.memory(size, runs.keys)
		l.memory(8, runs.positions)
		runs, err = merged, l.runItems(items)
	}
	return err
}

func (l *launch) sortOutput(runs sortedRuns, key device.DType) {
	l.Type("key", key)
	l.ints(runs.slots)
	l.flagParam(runs.keys != nil)
	l.memory(key.Size(), runs.keys)
	l.memory(8, runs.positions)
}
