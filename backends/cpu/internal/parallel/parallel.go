// Package parallel spreads short jobs over threads.
package parallel

import (
	"runtime"
	"sync/atomic"
	"time"
)

const (
	// patience is how long a helper spins for the next job before it exits. Waking
	// one takes longer than many jobs do, and an idle program must burn nothing.
	patience = 200 * time.Microsecond
	// spinsPerYield keeps a spinning goroutine from starving others.
	spinsPerYield = 4096
)

// Team runs one job at a time on the caller and some helper goroutines.
type Team struct {
	limit   int
	job     atomic.Pointer[job]
	helpers atomic.Int32
	jobs    atomic.Uint32
}

type job struct {
	do    func(task int)
	tasks int64
	// Every other job runs backwards, and so starts with the data that the last one left in the cache.
	backwards  bool
	next, done atomic.Int64
}

// NewTeam returns a team of at most limit threads; 0 leaves it to GOMAXPROCS.
func NewTeam(limit int) *Team { return &Team{limit: limit} }

// Threads is how many tasks can run at once.
func (t *Team) Threads() int {
	if t.limit > 0 {
		return min(t.limit, runtime.GOMAXPROCS(0))
	}
	return runtime.GOMAXPROCS(0)
}

// Busy reports whether a job is under way, so that another would run alone.
func (t *Team) Busy() bool { return t.job.Load() != nil }

// Run calls do for each task in [0, tasks) and waits. A caller that finds the
// team busy works alone, so concurrent callers do not oversubscribe the machine.
func (t *Team) Run(tasks int, do func(task int)) {
	j := &job{do: do, tasks: int64(tasks), backwards: t.jobs.Add(1)%2 == 0}
	if wanted := int32(min(t.Threads(), tasks) - 1); wanted > 0 && t.job.CompareAndSwap(nil, j) {
		defer t.job.Store(nil)
		for t.helpers.Load() < wanted {
			t.helpers.Add(1)
			go t.help()
			// A new goroutine waits behind this one until it is stolen; yielding is quicker.
			runtime.Gosched()
		}
	}
	j.work()
	for spins := 1; j.done.Load() < j.tasks; spins++ {
		if spins%spinsPerYield == 0 {
			runtime.Gosched()
		}
	}
}

func (j *job) work() {
	for task := j.next.Add(1) - 1; task < j.tasks; task = j.next.Add(1) - 1 {
		if j.backwards {
			task = j.tasks - 1 - task
		}
		j.do(int(task))
		j.done.Add(1)
	}
}

func (t *Team) help() {
	defer t.helpers.Add(-1)
	var last *job
	idleSince := time.Now()
	for spins := 1; ; spins++ {
		j := t.job.Load()
		switch {
		case j != nil && j != last:
			j.work()
			last, idleSince = j, time.Now()
		case spins%spinsPerYield != 0:
		case time.Since(idleSince) > patience:
			return
		default:
			runtime.Gosched()
		}
	}
}
