// Package cpu is the backend for the host's processor. It is pure Go with its
// assembly, and builds on every platform.
package cpu

import (
	"cmp"
	"runtime"
	"sync/atomic"
	"unsafe"

	"github.com/orthant-go/orthant/backends/cpu/internal/kernel"
	"github.com/orthant-go/orthant/backends/cpu/internal/parallel"
	"github.com/orthant-go/orthant/buffer"
	"github.com/orthant-go/orthant/device"
)

// Device computes on the host. Its calls finish before they return.
type Device struct {
	*buffer.Pool
	team   *parallel.Team
	limit  int
	closed atomic.Bool
}

type config struct{ threads, memoryLimit int }

// Option configures New.
type Option func(*config)

// WithThreads uses at most n threads. The default, and the most, is GOMAXPROCS.
func WithThreads(n int) Option { return func(c *config) { c.threads = n } }

// WithMemoryLimit makes allocations beyond a total of bytes fail with
// device.ErrOutOfMemory. The default is buffer.HostLimit.
func WithMemoryLimit(bytes int) Option { return func(c *config) { c.memoryLimit = max(bytes, 0) } }

// New returns a CPU device.
func New(options ...Option) *Device {
	var c config
	for _, option := range options {
		if option != nil {
			option(&c)
		}
	}
	limit := min(cmp.Or(c.memoryLimit, buffer.HostLimit()), buffer.HostLimit()/7*8)
	return &Device{Pool: buffer.NewPool(heap{}, limit), team: parallel.NewTeam(c.threads), limit: limit}
}

// Info describes the device. Its name includes the instruction set in use.
func (d *Device) Info() device.Info {
	return device.Info{ID: "cpu", Name: name, SharesHostMemory: true, Float64: true, Memory: int64(d.limit)}
}

var name = runtime.GOARCH + " " + kernel.Active.ISA

// Sync has nothing to wait for, and only reports a closed device.
func (d *Device) Sync() error {
	if d.closed.Load() {
		return device.Errorf(device.ErrClosed, "the device is closed")
	}
	return nil
}

// Close drops the device's cached memory.
func (d *Device) Close() error {
	d.closed.Store(true)
	d.Drain()
	return nil
}

// taskBytes is the least memory traffic worth handing to another thread, and
// longTaskBytes is enough to hide the cost of doing so.
const (
	taskBytes     = 48 << 10
	longTaskBytes = 2 << 20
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

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func roundUp(a, multiple int) int { return ceilDiv(a, multiple) * multiple }

// evenPiece is the size, a multiple of grain unless it is all of total, of the
// fewest equal pieces of total that are no larger than about limit.
func evenPiece(total, limit, grain int) int {
	if total <= limit {
		return total
	}
	return min(roundUp(ceilDiv(total, ceilDiv(total, limit)), grain), total)
}

func abs(a int) int { return max(a, -a) }
