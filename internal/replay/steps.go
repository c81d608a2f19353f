package replay

import (
	"cmp"
	"slices"

	"github.com/orthant-go/orthant/device"
)

// step makes one recorded call. Only one goroutine at a time may run it.
type step struct {
	run   func(dev device.Device) error
	waits bool
}

// references are the parts of a descriptor that point outside it. Any may be nil.
type references struct {
	space   *device.Space
	program *device.Program
	memory  []**device.Memory
	// waits says that the call may read values back, so no graph can hold it.
	waits bool
}

// record keeps a copy of op, on real memory, and runs it.
func record[Op any](r *Recorder, op *Op, call func(device.Device, *Op) error, inside func(*Op) references) error {
	return r.do(func() error {
		saved, running := *op, new(Op)
		refs := inside(&saved)
		if p := refs.program; p != nil {
			p.Steps, p.Scalars = slices.Clone(p.Steps), slices.Clone(p.Scalars)
		}
		var operands, runningOperands []device.Operand
		if refs.space != nil {
			operands, runningOperands = slices.Clone(refs.space.Operands), slices.Clone(refs.space.Operands)
			refs.space.Operands = runningOperands
		}
		for i := range operands {
			refs.memory = append(refs.memory, &operands[i].Mem)
		}
		for _, m := range refs.memory {
			if *m != nil {
				*m = r.blockOf(*m).real
			}
		}
		return r.run(step{waits: refs.waits, run: func(dev device.Device) error {
			// A backend may rearrange the descriptor that it is given.
			*running = saved
			copy(runningOperands, operands)
			return call(dev, running)
		}})
	})
}

func (r *Recorder) run(s step) error {
	r.steps = append(r.steps, s)
	if r.queue == r.dev || s.waits {
		return s.run(r.dev)
	}
	if err := r.dev.Sync(); err != nil {
		return err
	}
	return cmp.Or(s.run(r.queue), r.queue.Sync())
}

// ExpectZero reports fault unless a small block is all zeros, now and at this point of each replay.
func (r *Recorder) ExpectZero(standIn *device.Memory, fault func() error) error {
	return r.do(func() error {
		mem, found := r.blockOf(standIn).real, make([]byte, standIn.Size)
		return r.run(step{waits: true, run: func(dev device.Device) error {
			if err := dev.Read(found, mem, 0); err != nil || slices.Max(found) == 0 {
				return err
			}
			return fault()
		}})
	})
}

func blocks(memory ...**device.Memory) references { return references{memory: memory} }

// Map implements device.Device.
func (r *Recorder) Map(op *device.MapOp) error {
	return record(r, op, device.Device.Map, func(op *device.MapOp) references { return references{space: &op.Space, program: &op.Program} })
}

// Reduce implements device.Device.
func (r *Recorder) Reduce(op *device.ReduceOp) error {
	return record(r, op, device.Device.Reduce, func(op *device.ReduceOp) references {
		return references{space: &op.Space, program: &op.Program, memory: []**device.Memory{&op.Indices}}
	})
}

// Gemm implements device.Device.
func (r *Recorder) Gemm(op *device.GemmOp) error {
	return record(r, op, device.Device.Gemm, func(op *device.GemmOp) references {
		return references{space: &op.Batch, memory: []**device.Memory{&op.Bias.Mem}}
	})
}

// Conv implements device.Device.
func (r *Recorder) Conv(op *device.ConvOp) error {
	return record(r, op, device.Device.Conv, func(op *device.ConvOp) references { return blocks(&op.X.Mem, &op.W.Mem, &op.Y.Mem, &op.Bias.Mem) })
}

// MaxPool implements device.Device.
func (r *Recorder) MaxPool(op *device.MaxPoolOp) error {
	return record(r, op, device.Device.MaxPool, func(op *device.MaxPoolOp) references { return blocks(&op.X.Mem, &op.Y.Mem, &op.Winners.Mem) })
}

// Softmax implements device.Device.
func (r *Recorder) Softmax(op *device.SoftmaxOp) error {
	return record(r, op, device.Device.Softmax, func(op *device.SoftmaxOp) references { return blocks(&op.Dst.Mem, &op.Src.Mem) })
}

// Scan implements device.Device.
func (r *Recorder) Scan(op *device.ScanOp) error {
	return record(r, op, device.Device.Scan, func(op *device.ScanOp) references { return blocks(&op.Dst, &op.Src) })
}

// Sort implements device.Device.
func (r *Recorder) Sort(op *device.SortOp) error {
	return record(r, op, device.Device.Sort, func(op *device.SortOp) references { return blocks(&op.Indices, &op.Keys) })
}

// Gather implements device.Device.
func (r *Recorder) Gather(op *device.GatherOp) error {
	return record(r, op, device.Device.Gather, func(op *device.GatherOp) references { return references{space: &op.Space, waits: !op.Trusted} })
}

// Scatter implements device.Device.
func (r *Recorder) Scatter(op *device.ScatterOp) error {
	return record(r, op, device.Device.Scatter, func(op *device.ScatterOp) references {
		return references{memory: []**device.Memory{&op.Dst, &op.Src, &op.Indices}, waits: true}
	})
}
