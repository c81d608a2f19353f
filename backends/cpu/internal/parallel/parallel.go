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
	spinsPerYield = 8192 / relaxCost
	// On a busy machine, the thread that is waited for may need this very core.
	spinsPerThreadYield = 4 * spinsPerYield
	maxThreads          = 256
)

// Work is a job's items. Run is called with ranges that cover each once, and a
// number below the job's threads that no call under way has.
type Work interface{ Run(thread, from, to int) }

// Func makes Work of a function.
type Func func(thread, from, to int)

// Run calls f.
func (f Func) Run(thread, from, to int) { f(thread, from, to) }

// Team runs one job at a time on the caller and some helper goroutines.
type Team struct {
	shares []share
	limit  int
	busy   atomic.Bool
	_      cacheLine
	// The job is valid to a thread that has claimed a task and not yet finished it.
	work                  Work
	items, tasks, threads int
}

type cacheLine [64]byte

// share is one thread's tasks, so that from job to job it meets the data in its
// cache. A thread that finishes early takes from the others.
type share struct {
	// unclaimed holds the next task and the end of them, in 12 bits each, under the job's last thread.
	unclaimed  atomic.Uint32
	unfinished atomic.Int32
	helped     atomic.Bool
	_          cacheLine
}

// NewTeam returns a team of at most limit threads; 0 leaves it to GOMAXPROCS.
func NewTeam(limit int) *Team {
	if limit <= 0 || limit > maxThreads {
		limit = maxThreads
	}
	return &Team{limit: limit, shares: make([]share, limit)}
}

// Threads is how many tasks can run at once.
func (t *Team) Threads() int { return min(t.limit, runtime.GOMAXPROCS(0)) }

// Run cuts items into tasks, and waits for them. A caller that finds the
// team busy works alone, so concurrent callers do not oversubscribe the machine.
func (t *Team) Run(w Work, items, tasks, threads int) {
	if threads = min(threads, tasks); threads <= 1 || t.busy.Load() || t.busy.Swap(true) {
		w.Run(0, 0, items)
		return
	}
	tasks = min(tasks, 0xfff)
	t.work, t.items, t.tasks, t.threads = w, items, tasks, threads
	shares, started := t.shares[:threads], false
	for i := range shares {
		s, first, end := &shares[i], i*tasks/threads, (i+1)*tasks/threads
		s.unfinished.Store(int32(end - first))
		s.unclaimed.Store(uint32(threads-1)<<24 | uint32(end<<12|first))
		if i > 0 && !s.helped.Load() && !s.helped.Swap(true) {
			go t.help(i)
			started = true
		}
	}
	if started {
		// The newest goroutine waits behind this one, where idle threads are slow to find it.
		go func() {}()
	}
	for i := range shares {
		t.drain(0, &shares[i])
	}
	for i := range shares {
		for spins := 1; shares[i].unfinished.Load() > 0; spins++ {
			pause(spins)
		}
	}
	t.work = nil
	t.busy.Store(false)
}

// drain does a share's unclaimed tasks. It returns how many shares are worth looking through for more.
func (t *Team) drain(thread int, s *share) (others int) {
	for {
		word := s.unclaimed.Load()
		task := int(word & 0xfff)
		// A helper that was late for one job may not belong to the next.
		if task >= int(word>>12&0xfff) || thread > int(word>>24) {
			return others
		}
		if !s.unclaimed.CompareAndSwap(word, word+1) {
			continue
		}
		if others = 1; t.tasks > t.threads {
			others = t.threads
		}
		each, extra := t.items/t.tasks, t.items%t.tasks
		t.work.Run(thread, task*each+min(task, extra), (task+1)*each+min(task+1, extra))
		s.unfinished.Add(-1)
	}
}

func (t *Team) help(own int) {
	s := &t.shares[own]
	defer s.helped.Store(false)
	var idleSince time.Time
	for spins := 1; ; spins++ {
		if others := t.drain(own, s); others > 0 {
			for i := 1; i < others; i++ {
				t.drain(own, &t.shares[(own+i)%others])
			}
			spins = 0
			continue
		}
		switch pause(spins); {
		case spins == spinsPerYield:
			idleSince = time.Now()
		case spins%spinsPerYield == 0 && time.Since(idleSince) > patience:
			return
		}
	}
}

func pause(spins int) {
	relax()
	if spins%spinsPerYield == 0 {
		runtime.Gosched()
	}
	if spins%spinsPerThreadYield == 0 {
		yieldThread()
	}
}
