package parallel_test

import (
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/orthant-go/orthant/backends/cpu/internal/parallel"
)

func TestEachItemRunsOnceAndHelpersLeave(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(8))
	before, team := runtime.NumGoroutine(), parallel.NewTeam(0)
	var callers sync.WaitGroup
	for caller := range 4 {
		callers.Go(func() {
			for job := range 2000 {
				visits := make([]int, 1+(7*job+caller)%61)
				perThread := make([]int, 1+job%team.Threads())
				team.Run(parallel.Func(func(thread, from, to int) {
					perThread[thread]++ // a shared number is a data race
					for i := from; i < to; i++ {
						visits[i]++
					}
				}), len(visits), 1+job%len(visits), len(perThread))
				if slices.Min(visits) != 1 || slices.Max(visits) != 1 {
					t.Errorf("items were visited %v times", visits)
					return
				}
			}
		})
	}
	callers.Wait()
	// Helpers that never leave would hold this up until the test times out.
	for runtime.NumGoroutine() > before {
		time.Sleep(time.Millisecond)
	}
}
