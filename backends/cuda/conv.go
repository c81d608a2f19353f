package cuda

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"sync"
	"time"
	"unsafe"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/gpu"
	"github.com/orthant-go/orthant/internal/lower"
)

const (
	maxPlans      = 512
	maxAlgorithms = 24
)

// convolver is a cuDNN handle, made on first use, with the plans made so far.
type convolver struct {
	// mu is taken outside Engine.Do, and held for a whole convolution.
	mu     sync.Mutex
	handle uintptr
	plans  *simplelru.LRU[problem, *plan]
	pins   map[string]string
}

type plan struct {
	descriptors
	algorithms []Algorithm
	chosen     *Algorithm
}

func (c *convolver) open(d *driver) error {
	if c.handle != 0 {
		return nil
	}
	if err := callCUDNN(cudnn.Create, uintptr(unsafe.Pointer(&c.handle))); err != nil {
		c.handle = 0
		return err
	}
	c.plans, _ = simplelru.NewLRU(maxPlans, func(_ problem, p *plan) {
		_ = d.Sync() // queued work may use the plan; the next call reports a failure
		p.destroy()
	})
	return callCUDNN(cudnn.SetStream, c.handle, d.stream)
}

func (c *convolver) problems() []problem {
	if c.plans == nil {
		return nil
	}
	return c.plans.Keys()
}

func (c *convolver) close() error {
	if c.handle == 0 {
		return nil
	}
	c.plans.Purge()
	return callCUDNN(cudnn.Destroy, c.handle)
}

// Conv implements device.Device. Floats go to cuDNN. The shared kernels take
// integers, depthwise passes, and whatever cuDNN declines or is not there for.
func (d *Device) Conv(op *device.ConvOp) error {
	dst, _ := op.Destination()
	x, w, y := op.XShape(), op.WShape(), op.YShape()
	if d.withoutCUDNN || !op.X.DType.Is(device.Floating) || op.X.DType != op.Y.DType || gpu.IsDepthwise(op) ||
		max(device.Count(x[:]), device.Count(w[:]), device.Count(y[:])) > math.MaxInt32 || loadCUDNN() != nil {
		return d.Engine.Conv(op)
	}
	p := problem{ConvShape: op.ConvShape, pass: op.Pass, dtype: dst.DType}
	first := lower.Packed(nil, p.dtype, x[:])
	p.channelsLast = !lower.SameLayout(x[:], &op.X, &first) && (op.X.Strides[2] == 1 || op.X.Strides[1] == 1)

	c := &d.driver.convolver
	c.mu.Lock()
	defer c.mu.Unlock()
	plan, err := d.planFor(p, op)
	if err != nil {
		return err
	}
	if plan.chosen == nil {
		d.choose(plan, p, op)
	}
	err = d.runAlgorithm(plan.chosen, op)
	if errors.Is(err, device.ErrOutOfMemory) {
		return d.Direct(op) // it needs no workspace
	}
	return err
}

func (d *Device) planFor(p problem, op *device.ConvOp) (found *plan, err error) {
	c := &d.driver.convolver
	err = d.inContext(func() error {
		if err := c.open(d.driver); err != nil {
			return err
		}
		if found, _ = c.plans.Get(p); found != nil {
			return nil
		}
		limit := 1
		if d.autotune || c.pins[p.String()] != "" {
			limit = maxAlgorithms
		}
		found = new(plan)
		if d.SuitsWinograd(op) {
			found.algorithms = append(found.algorithms, Algorithm{Name: winogradName})
		}
		found.algorithms = append(found.algorithms, p.algorithms(&found.descriptors, c.handle, d.tf32, limit)...)
		// The tensor cores want channels last, which can repay our own transposes.
		if turned := p; limit > 1 && p.dtype.IsHalf() && !p.channelsLast {
			turned.channelsLast, found.err = true, nil
			found.algorithms = append(found.algorithms, turned.algorithms(&found.descriptors, c.handle, d.tf32, limit/3)...)
		}
		if _, ok := lower.AsGemm(op); op.Pass != device.BackwardFilter && ok {
			found.algorithms = append(found.algorithms, Algorithm{Name: productName})
		}
		found.algorithms = append(found.algorithms, Algorithm{Name: directName})
		c.plans.Add(p, found)
		return nil
	})
	return found, err
}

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
	if i < 0 {
		i = slices.IndexFunc(plan.algorithms, func(a Algorithm) bool { return !a.Unguarded })
	}
	plan.chosen = &plan.algorithms[i]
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

func (d *Device) runAlgorithm(a *Algorithm, op *device.ConvOp) error {
	switch a.Name {
	case winogradName:
		return d.Winograd(d, op)
	case productName:
		return d.convAsProduct(op)
	case directName:
		return d.Direct(op)
	}
	return d.runCUDNN(a, op)
}

func (d *Device) convAsProduct(op *device.ConvOp) error {
	if op.Pass == device.BackwardData {
		return lower.DataGradient(d, op, d.convAsProduct)
	}
	product, ok := lower.AsGemm(op)
	if !ok {
		return d.Direct(op)
	}
	if err := d.Gemm(product); err != nil || !lower.HasEpilogue(op) {
		return err
	}
	return lower.FinishConv(d, op, op.Y)
}

// runCUDNN copies whatever is not packed and aligned as the plan was told.
func (d *Device) runCUDNN(a *Algorithm, op *device.ConvOp) error {
	scratch := lower.Scratch{Device: d}
	defer scratch.Free()
	dst, _ := op.Destination()
	var sums device.Operand
	tensors := make([]uintptr, 3)
	for i, o := range [...]*device.Operand{&op.X, &op.W, &op.Y} {
		shape, order := [...][device.ConvRank]int{op.XShape(), op.WShape(), op.YShape()}[i], a.order(o == &op.W)
		packed := *o
		if want := lower.Packed(nil, o.DType, shape[:], order...); !lower.SameLayout(shape[:], o, &want) || o.Offset*o.DType.Size()%tensorAlignment != 0 {
			if packed = scratch.Packed(o.DType, shape[:], order...); o != dst && scratch.Err == nil {
				scratch.Err = lower.Copy(d, shape[:], packed, *o)
			}
		}
		if scratch.Err != nil {
			return scratch.Err
		}
		if tensors[i] = packed.Mem.Handle + uintptr(packed.Offset*o.DType.Size()); o == dst {
			sums = packed
		}
	}
	workspace := scratch.Take(a.Workspace)
	if scratch.Err != nil {
		return scratch.Err
	}
	err := d.inContext(func() error { return a.execute(d.driver.convolver.handle, tensors, workspace.Handle) })
	if err != nil || sums.Mem == dst.Mem && !lower.HasEpilogue(op) {
		return err
	}
	return lower.FinishConv(d, op, sums)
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
