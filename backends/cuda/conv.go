package cuda

import (
	"errors"
	"math"
	"sync"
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
// integers, whatever cuDNN declines or is not there for, and what they are faster at.
func (d *Device) Conv(op *device.ConvOp) error {
	if d.engine() == gpu.Missing {
		return d.Sync()
	}
	dst, _ := op.Destination()
	x, w, y := op.XShape(), op.WShape(), op.YShape()
	if d.withoutCUDNN || !op.X.DType.Is(device.Floating) || op.X.DType != op.Y.DType || gpu.IsDepthwise(op) && !d.autotune ||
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
		return gpu.Direct(d.Engine, op) // it needs no workspace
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
		limit := 3
		if d.autotune || c.pins[p.String()] != "" {
			limit = maxAlgorithms
		}
		found = new(plan)
		if gpu.SuitsWinograd(d.Engine, op) {
			found.algorithms = append(found.algorithms, Algorithm{Name: winogradName})
		}
		directFirst := !d.tf32 && gpu.BeatsCUDNN(d.Engine, op)
		if directFirst {
			found.algorithms = append(found.algorithms, Algorithm{Name: directName})
		}
		found.algorithms = append(found.algorithms, p.algorithms(&found.descriptors, c.handle, d.tf32, limit)...)
		// The tensor cores want channels last, which can repay our own transposes.
		if turned := p; limit == maxAlgorithms && p.dtype.IsHalf() && !p.channelsLast {
			turned.channelsLast, found.err = true, nil
			found.algorithms = append(found.algorithms, turned.algorithms(&found.descriptors, c.handle, d.tf32, limit/3)...)
		}
		if _, ok := lower.AsGemm(op); op.Pass != device.BackwardFilter && ok {
			found.algorithms = append(found.algorithms, Algorithm{Name: productName})
		}
		if !directFirst {
			found.algorithms = append(found.algorithms, Algorithm{Name: directName})
		}
		c.plans.Add(p, found)
		return nil
	})
	return found, err
}

func (d *Device) runAlgorithm(a *Algorithm, op *device.ConvOp) error {
	switch a.Name {
	case winogradName:
		return gpu.Winograd(d.Engine, op)
	case productName:
		return d.convAsProduct(op)
	case directName:
		return gpu.Direct(d.Engine, op)
	}
	return d.runCUDNN(a, op)
}

func (d *Device) convAsProduct(op *device.ConvOp) error {
	if op.Pass == device.BackwardData {
		return lower.DataGradient(d, op, d.convAsProduct)
	}
	product, ok := lower.AsGemm(op)
	if !ok {
		return gpu.Direct(d.Engine, op)
	}
	return d.Gemm(product)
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
	if err != nil || sums.Mem == dst.Mem && !op.HasEpilogue() {
		return err
	}
	return lower.FinishConv(d, op, sums)
}
