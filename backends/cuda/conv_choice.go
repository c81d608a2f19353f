package cuda

import (
	"cmp"
	"math"
	"slices"
	"time"
	"unsafe"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/gpu"
	"github.com/orthant-go/orthant/internal/lower"
	"github.com/orthant-go/orthant/internal/number"
)

// choose takes the pinned algorithm, else the fastest if they are timed, else the first.
func (d *Device) choose(plan *plan, p problem, op *device.ConvOp) {
	pinned := d.driver.convolver.pins[p.String()]
	for i := 0; d.autotune && pinned == "" && i < len(plan.algorithms); i++ {
		plan.algorithms[i].Time = d.timeAlgorithm(&plan.algorithms[i], op)
	}
	slices.SortStableFunc(plan.algorithms, func(a, b Algorithm) int {
		return cmp.Compare(cmp.Or(a.Time, math.MaxInt64), cmp.Or(b.Time, math.MaxInt64))
	})
	i := slices.IndexFunc(plan.algorithms, func(a Algorithm) bool { return a.Name == pinned })
	for next := 0; i < 0; next++ {
		a := &plan.algorithms[next]
		if a.Unguarded = a.Unguarded || a.plan != 0 && d.makesNaN(a, *op); !a.Unguarded {
			i = next
		}
	}
	plan.chosen = &plan.algorithms[i]
}

// makesNaN finds the Winograd engines that cuDNN does not label as such. On
// images of Inf, a plain sum gives Inf, and any transform takes Inf from Inf.
func (d *Device) makesNaN(a *Algorithm, op device.ConvOp) bool {
	if op.Taps() == 1 {
		return false
	}
	scratch := lower.Scratch{Device: d}
	defer scratch.Free()
	dst, shape := op.Destination()
	value := math.Inf(1)
	for i, o := range [...]*device.Operand{&op.X, &op.Y, &op.W} {
		if o == dst {
			continue
		}
		shape := [...][device.ConvRank]int{op.XShape(), op.YShape(), op.WShape()}[i]
		if *o = scratch.Packed(o.DType, shape[:], a.order(o == &op.W)...); scratch.Err == nil {
			scratch.Err, value = lower.Fill(d, shape[:], *o, value), 1
		}
	}
	op.Epilogue = device.Epilogue{}
	largest := scratch.Packed(dst.DType.Accumulator(), nil)
	if scratch.Err != nil || d.runCUDNN(a, &op) != nil {
		return true
	}
	m := lower.NewMap([]int{1, device.Count(shape[:])}, largest)
	m.Input(device.Operand{Mem: dst.Mem, DType: dst.DType, Strides: [device.MaxAxes]int{0, 1}}, largest.DType)
	var result [8]byte
	if d.Reduce(m.Fold(device.Max)) != nil || d.Read(result[:largest.DType.Size()], largest.Mem, 0) != nil {
		return true
	}
	return math.IsNaN(number.Load(largest.DType, unsafe.Pointer(&result)))
}

// timeAlgorithm returns 0 for one that fails. It writes to the destination, which is new.
func (d *Device) timeAlgorithm(a *Algorithm, op *device.ConvOp) (each time.Duration) {
	// The first batch warms up, and the last is skipped by a slow algorithm.
	for _, runs := range []int{1, 1, 20} {
		if runs > 1 && each > time.Millisecond {
			break
		}
		err, start := d.Sync(), time.Now()
		for i := 0; i < runs && err == nil; i++ {
			err = d.runAlgorithm(a, op)
		}
		if cmp.Or(err, d.Sync()) != nil {
			return 0
		}
		each = time.Since(start) / time.Duration(runs)
	}
	return each
}

// Convolution is one pass of one geometry that the device has planned.
type Convolution struct {
	// Problem names the pass, type, layout and geometry.
	Problem string
	// Algorithms are those considered. With WithAutotune they are timed, and the fastest is first.
	Algorithms []Algorithm
	Chosen     string
}

// Convolutions lists the convolutions run lately that cuDNN was considered for.
func (d *Device) Convolutions() (all []Convolution) {
	if d.engine() == gpu.Missing {
		return nil
	}
	c := &d.driver.convolver
	c.mu.Lock()
	defer c.mu.Unlock()
	_ = d.Do(func() error { // a closed device has none
		for _, p := range c.problems() {
			plan, _ := c.plans.Peek(p)
			all = append(all, Convolution{p.String(), slices.Clone(plan.algorithms), plan.chosen.Name})
		}
		return nil
	})
	return all
}

// Pin makes a Convolution's Problem use the algorithm of the given name, without
// timing, if this GPU and cuDNN offer it. An empty name removes the pin.
func (d *Device) Pin(problem, algorithm string) error {
	if d.engine() == gpu.Missing {
		return d.Sync()
	}
	c := &d.driver.convolver
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pins == nil {
		c.pins = make(map[string]string)
	}
	c.pins[problem] = algorithm
	return d.inContext(func() error {
		for _, p := range c.problems() {
			if p.String() == problem {
				c.plans.Remove(p)
			}
		}
		return nil
	})
}
