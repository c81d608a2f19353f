package cpu

import (
	"unsafe"

	"github.com/orthant-go/orthant/device"
)

// Map implements device.Device.
func (d *Device) Map(op *device.MapOp) error {
	if err := d.Sync(); err != nil {
		return err
	}
	cost := stepCost(&op.Program)
	if op.Rank == 1 && op.Shape[0] < taskBytes/cost && mapInOneCall(op) {
		return nil
	}
	if t, panels := tileMap(op); panels == 1 {
		mapPanels(op, t, 0, 1)
	} else {
		d.split(panels, t.rows*t.cols*cost, func(from, to int) { mapPanels(op, t, from, to) })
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
	return t, t.panels(&op.Space, op.Rank)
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

var spareTails recycler[tails]

// mapInOneCall runs a single op on packed vectors without setting up an evaluator.
func mapInOneCall(op *device.MapOp) bool {
	last := len(op.Steps) - 1
	if last == 0 || last != len(op.Operands)-1 {
		return false
	}
	c := newCall(&op.Program, last)
	var args [4]unsafe.Pointer
	for i := range 1 + op.Steps[last].Op.Arity() {
		o := &op.Operands[0]
		if i > 0 {
			o = &op.Operands[op.Steps[c.steps[i]].Args[0]]
		}
		if o.Mem == nil || o.Strides[0] != 1 {
			return false
		}
		args[i] = element(o, o.Offset)
	}
	t := spareTails.get()
	t.run(&c, args, op.Shape[0])
	spareTails.put(t)
	return true
}
