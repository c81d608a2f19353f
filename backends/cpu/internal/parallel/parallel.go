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
	limit int
	job   atomic.Pointer[job]
	// helpers says which are running.
	helpers [256]atomic.Bool
}

// job gives each thread a share of its own, so that from job to job a thread
// meets the data in its cache. A thread that finishes early takes from the others.
type job struct {
	do     func(task int)
	tasks  int
	shares []share
	done   atomic.Int64
}

type share struct {
	claimed atomic.Int64
	_       [56]byte // the rest of a cache line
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
	threads := min(t.Threads(), tasks)
	j := &job{do: do, tasks: tasks, shares: make([]share, threads)}
	if threads > 1 && t.job.CompareAndSwap(nil, j) {
		defer t.job.Store(nil)
		for i := 1; i < threads; i++ {
			if present := &t.helpers[i%len(t.helpers)]; !present.Load() && present.CompareAndSwap(false, true) {
				go t.help(i, present)
				// A new goroutine waits behind this one until it is stolen; yielding is quicker.
				runtime.Gosched()
			}
		}
	}
	j.work(0)
	for spins := 1; j.done.Load() < int64(tasks); spins++ {
		if spins%spinsPerYield == 0 {
			runtime.Gosched()
		}
	}
}

func (j *job) work(own int) {
	done := 0
	for i := range j.shares {
		s := (own + i) % len(j.shares)
		first, end, claimed := s*j.tasks/len(j.shares), (s+1)*j.tasks/len(j.shares), &j.shares[s].claimed
		for int(claimed.Load()) < end-first {
			if task := first + int(claimed.Add(1)) - 1; task < end {
				j.do(task)
				done++
			}
		}
	}
	j.done.Add(int64(done))
}

func (t *Team) help(own int, present *atomic.Bool) {
	defer present.Store(false)
	var last *job
	idleSince := time.Now()
	for spins := 1; ; spins++ {
		j := t.job.Load()
		switch {
		case j != nil && j != last:
			j.work(own)
			last, idleSince = j, time.Now()
		case spins%spinsPerYield != 0:
		case time.Since(idleSince) > patience:
			return
		default:
			runtime.Gosched()
		}
	}
}
