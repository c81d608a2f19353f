package gpu

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/matrix"
)

func newHopper() (*faulty, *Engine) {
	f, e := newFaulty()
	e.limits.Warpgroups, e.limits.Units = true, 132
	return f, e
}

func TestOnlyHopperSplits(t *testing.T) {
	large := product{batch: 1, m: 4000, n: 4000, k: 4000, input: device.Float32}
	_, other := newFaulty()
	_, hopper := newHopper()
	if other.splits(large) || !hopper.splits(large) {
		t.Errorf("another GPU: %v; Hopper: %v", other.splits(large), hopper.splits(large))
	}
}

func TestSplitPlansCoverKInBoundedWorkspace(t *testing.T) {
	_, e := newHopper()
	random := rand.New(rand.NewPCG(1, 0))
	size := func(bits float64) int { return int(math.Exp2(random.Float64() * bits)) }
	for range 20000 {
		of := product{batch: size(6), m: size(16), n: size(16), k: size(22), input: device.Float32, a: access{vec: 4}, b: access{vec: 1}, vecC: 4}
		if !e.splits(of) {
			continue
		}
		p := e.planSplit(of)
		stages, bytes := p.stages()
		if p.parts*p.partK < p.k || (p.parts-1)*p.partK >= p.k || p.parts > 1 && 4*p.parts*p.sums() > 32<<20 || p.packs && stages*bytes > 512<<20 {
			t.Fatalf("%+v", p)
		}
	}
}

func TestPackingIsLeftOutWhenMemoryIsShort(t *testing.T) {
	for side, launches := range map[int]int{4096: 2, 9000: 1} {
		f, e := newHopper()
		a, b, c := matrix.Ones[float32](e, side, side), matrix.Ones[float32](e, side, side), matrix.Ones[float32](e, side, side)
		kernels := len(f.loaded)
		if err := matrix.Gemm(1, a, b, 0, c); err != nil || len(f.loaded)-kernels != launches {
			t.Errorf("side %d in 1 GiB: %d kernels, %v", side, len(f.loaded)-kernels, err)
		}
	}
}

func TestNothingFollowsAFailedStage(t *testing.T) {
	for name, operation := range map[string]func(x, w *floats) error{
		"Winograd":       func(x, w *floats) error { return done(x.Conv(w, matrix.ConvOptions{})) },
		"packed product": func(x, _ *floats) error { return done(x.Reshape(4096, -1).MatMul(x.Reshape(-1, 4096))) },
		"parts":          func(x, _ *floats) error { return done(x.Reshape(128, -1).MatMul(x.Reshape(-1, 128))) },
	} {
		for nth := 1; ; nth++ {
			f, e := newHopper()
			x, w := matrix.Ones[float32](e, 32, 64, 64, 64), matrix.Ones[float32](e, 64, 64, 3, 3)
			live := e.Stats().Live
			f.countdown = nth
			err := operation(x, w)
			if f.countdown > 0 {
				break
			}
			if !errors.Is(err, device.ErrDriver) || f.countdown < 0 || e.Stats().Live != live {
				t.Errorf("%s with call %d failing: got %v, %d calls more and %d bytes more", name, nth, err, -f.countdown, e.Stats().Live-live)
			}
			x.Free()
			w.Free()
		}
	}
}

func init() {
	operations["depthwise filter gradient"] = func(x, _ *floats, _ *matrix.Matrix[int64]) error {
		return done(matrix.ConvBackwardFilter(x, x, []int{64, 1, 3, 3}, matrix.ConvOptions{Padding: []int{1}, Groups: 64}))
	}
}
