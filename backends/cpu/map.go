package cpu

import (
	"unsafe"

	"github.com/orthant-go/orthant/backends/cpu/internal/kernel"
	"github.com/orthant-go/orthant/device"
)

// Map implements device.Device.
func (d *Device) Map(op *device.MapOp) error {
	if err := d.Sync(); err != nil {
		return err
	}
	if op.Rank == 1 && mapInOneCall(op) {
		return nil
	}
	if t, panels := tileMap(op); panels == 1 {
		mapPanels(op, t, 0, 1)
	} else {
		d.split(panels, t.rows*t.cols*stepCost(&op.Program), func(from, to int) { mapPanels(op, t, from, to) })
	}
	return nil
}

// mapAlone is Map on the calling thread.
func mapAlone(op *device.MapOp) {
	t, panels := tileMap(op)
	mapPanels(op, t, 0, panels)
}

func tileMap(op *device.MapOp) (t tiling, panels int) {
	if op.Rank == 1 {
		op.InsertAxis(0)
	}
	t = newTiling(&op.Space, rowAxisFor(&op.Space), op.Rank-1, widestType(&op.Program))
	if needsNoScratch(op) && !t.flat {
		// Setting up a panel takes as long as streaming a few kilobytes.
		t.cols = evenPiece(op.Shape[t.colAxis], min(max(op.Count(0, op.Rank)/64, t.cols), 1<<16), 32)
	}
	return t, t.panels(&op.Space, op.Rank)
}

// needsNoScratch reports at most one kernel call, on operands that are read and written in place.
func needsNoScratch(op *device.MapOp) bool {
	for i := range op.Operands {
		if o := &op.Operands[i]; o.Mem == nil || o.Strides[op.Rank-1] != 1 {
			return false
		}
	}
	return len(op.Scalars) == 0 && len(op.Steps) <= len(op.Operands)
}

func mapPanels(op *device.MapOp, t tiling, from, to int) {
	e := newEvaluator(&op.Space, &op.Program, t)
	defer e.release()
	e.seek(op.Rank, from)
	for range to - from {
		rows, cols := e.size()
		e.store(e.block(&op.Operands[0]), rows, cols)
		e.advance(op.Rank)
	}
}

// mapInOneCall runs a single op on packed vectors without setting up an evaluator.
func mapInOneCall(op *device.MapOp) bool {
	last, n := len(op.Steps)-1, op.Shape[0]
	step := &op.Steps[last]
	if last == 0 || last != len(op.Operands)-1 || n > taskBytes/32 {
		return false
	}
	var args [4]unsafe.Pointer
	o := &op.Operands[0]
	for i := 0; ; i++ {
		if o.Mem == nil || o.Strides[0] != 1 {
			return false
		}
		if args[i] = element(o, o.Offset); i == step.Op.Arity() {
			break
		}
		o = &op.Operands[op.Steps[step.Args[i]].Args[0]]
	}
	// The portable loops give the same results, but for the costly ops, and need no padding.
	if n <= 16 && !step.Op.IsCostly() {
		kernel.Portable.Step(step, o.DType).Run(args[0], args[1], args[2], args[3], n)
		return true
	}
	var c call
	c.prepare(&op.Program, last)
	t := spareTails.get()
	t.run(&c, args[0], args[1], args[2], args[3], n)
	spareTails.put(t)
	return true
}

var spareTails recycler[tails]
