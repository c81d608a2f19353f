package devicetest

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"strconv"
	"sync"
	"testing"

	"github.com/orthant-go/orthant/buffer"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/matrix"
)

// Pooled is a device that embeds a buffer.Pool.
type Pooled interface {
	device.Device
	Stats() buffer.Stats
	EmptyCache()
}

// PoolSettles checks that repeating work whose results are freed takes no more
// memory than doing it once. Nothing else may be using dev.
func PoolSettles(t *testing.T, dev Pooled) {
	t.Helper()
	s := &suite{T: t, dev: dev}
	for _, count := range []int{4, 100_000} {
		a := matrix.Ones[float32](dev, count)
		var first buffer.Stats
		for i := range 500 {
			for _, result := range []*matrix.Matrix[float32]{a.Add(a), a.Sub(a), a.Mul(a)} {
				s.must(result.Err())
				result.Free()
			}
			if i == 0 {
				first = dev.Stats()
			}
		}
		if last := dev.Stats(); last != first {
			t.Errorf("the pool went from %+v to %+v", first, last)
		}
		a.Free()
	}
}

const (
	stressGoroutines = 64
	stressSide       = 96
)

// Stress has many goroutines compute on shared inputs while they free, drop and
// collect, and then closes dev under them. It runs 20,000 operations, or as many
// as the environment variable ORTHANT_STRESS_OPS says.
func Stress(t *testing.T, dev Pooled) {
	t.Helper()
	ops, err := strconv.Atoi(cmp.Or(os.Getenv("ORTHANT_STRESS_OPS"), "20000"))
	if err != nil {
		t.Fatal(err)
	}
	ones := matrix.Ones[float32](dev, stressSide, stressSide)
	before := dev.Stats().Live
	together := func(work func(random *rand.Rand)) {
		var wg sync.WaitGroup
		for g := range uint64(stressGoroutines) {
			wg.Go(func() { work(rand.New(rand.NewPCG(g, 0))) })
		}
		wg.Wait()
	}
	together(func(random *rand.Rand) {
		for i := 0; i < ops/stressGoroutines && !t.Failed(); i += 3 {
			if err := stressRound(random, ones); err != nil {
				t.Error(err)
			}
		}
	})
	if dev.EmptyCache(); dev.Stats().Live != before {
		t.Errorf("began with %d bytes live, and ended with %+v", before, dev.Stats())
	}
	together(func(random *rand.Rand) {
		for {
			if err := stressRound(random, ones); errors.Is(err, device.ErrClosed) {
				return
			} else if err != nil {
				t.Error(err)
			}
			if random.IntN(100) == 0 {
				if err := dev.Close(); err != nil {
					t.Error(err)
				}
			}
		}
	})
	ones.Free()
}

// stressRound is three operations with a known answer, and one way to be rid of their results.
func stressRound(random *rand.Rand, ones *matrix.Matrix[float32]) error {
	scope, factor, ending := buffer.NewScope(), float32(1+random.IntN(100)), random.IntN(4)
	if ending == 0 {
		ones = ones.In(scope)
	}
	defer scope.Close()
	scaled := ones.MulScalar(factor)
	if ending == 1 {
		var freeing sync.WaitGroup
		defer freeing.Wait()
		freeing.Go(scaled.Free) // before, during or after its use
	}
	var mixed *matrix.Matrix[float32]
	want := factor * stressSide
	switch random.IntN(4) {
	case 0:
		mixed = scaled.MatMul(ones.Slice(1, 0, 8))
	case 1:
		mixed, want = scaled.T().Add(ones), factor+1
	case 2:
		mixed = scaled.Lazy().Mul(ones).Sum(0)
	default:
		mixed, want = scaled.CumSum(1), factor
	}
	if ending == 2 {
		scaled.Free()
		defer mixed.Free()
	}
	if random.IntN(1000) == 0 {
		runtime.GC()
	}
	got, err := mixed.Min().Item()
	if ending == 1 && errors.Is(err, device.ErrFreed) {
		return nil
	}
	if err == nil && got != want {
		err = fmt.Errorf("got %v, want %v", got, want)
	}
	return err
}
