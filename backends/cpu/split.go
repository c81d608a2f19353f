package cpu

import (
	"sync/atomic"
	"unsafe"

	"github.com/orthant-go/orthant/backends/cpu/internal/parallel"
)

// taskBytes is the least memory traffic worth handing to another thread, and
// longTaskBytes is enough to hide the cost of doing so.
const (
	taskBytes     = 48 << 10
	longTaskBytes = 512 << 10
)

// split shares items, each of which moves itemBytes, among the threads. Results
// must not depend on where the ranges begin.
func (d *Device) split(items, itemBytes int, do func(from, to int)) {
	d.splitWork(items, itemBytes, ranges(do))
}

type ranges func(from, to int)

func (r ranges) Run(_, from, to int) { r(from, to) }

// splitWork is split without a closure to allocate.
func (d *Device) splitWork(items, itemBytes int, w parallel.Work) {
	tasks, threads := d.tasks(items, itemBytes)
	d.team.Run(w, items, tasks, threads)
}

func (d *Device) tasks(items, itemBytes int) (tasks, threads int) {
	bytes := float64(items) * float64(itemBytes)
	if items == 1 || bytes < 2*taskBytes {
		return 1, 1
	}
	// Many tasks even out threads that run late, but each takes time to set up.
	threads = d.team.Threads()
	tasks = threads * int(min(max(bytes/float64(threads)/longTaskBytes, 1), 16))
	tasks = int(min(float64(min(tasks, items)), bytes/taskBytes))
	return tasks, min(threads, tasks)
}

// splitWithScratch is split for scratch that grows with the input, and so must
// count against the memory limit.
func (d *Device) splitWithScratch(items, itemBytes, scratchBytes int, do func(scratch unsafe.Pointer, from, to int)) error {
	tasks, threads := d.tasks(items, itemBytes)
	scratchBytes = roundUp(scratchBytes, cacheLine)
	scratch, err := d.Alloc(threads * scratchBytes)
	if err != nil {
		return err
	}
	defer d.Free(scratch)
	d.team.Run(parallel.Func(func(thread, from, to int) { do(unsafe.Add(scratch.Host, thread*scratchBytes), from, to) }), items, tasks, threads)
	return nil
}

// splitFallible is split, and returns one of the failures.
func (d *Device) splitFallible(items, itemBytes int, do func(from, to int) error) error {
	var failure atomic.Pointer[error]
	d.split(items, itemBytes, func(from, to int) {
		if err := do(from, to); err != nil {
			failure.Store(&err)
		}
	})
	if err := failure.Load(); err != nil {
		return *err
	}
	return nil
}
