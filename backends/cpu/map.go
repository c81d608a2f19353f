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
	m, program := mappings.get(), op.Program
	if worksInHalves(&program) {
		dropCasts(&m.inHalves, &program)
		op.Program = m.inHalves
	}
	var panels int
	m.op = op
	m.tiling, panels = tileMap(op, d.overflowsCaches(op))
	d.splitWork(panels, m.rows*m.cols*stepCost(&op.Program), m)
	m.op, op.Program = nil, program
	mappings.put(m)
	return nil
}

type mapping struct {
	op *device.MapOp
	tiling
	inHalves device.Program
}

var mappings recycler[mapping]

func (m *mapping) Run(_, from, to int) { mapPanels(m.op, m.tiling, from, to) }

// mapAlone is Map on the calling thread.
func mapAlone(op *device.MapOp) {
	t, panels := tileMap(op, false)
	mapPanels(op, t, 0, panels)
}

func tileMap(op *device.MapOp, large bool) (t tiling, panels int) {
	if op.Rank == 1 {
		op.InsertAxis(0)
	}
	t = newTiling(&op.Space, rowAxisFor(&op.Space), op.Rank-1, widestType(&op.Program))
	t.streams = large && kernel.Active.Stream != nil && suitsStreams(op, &t)
	if !t.flat && inPlace(op) {
		// Setting up a panel takes as long as streaming a few kilobytes.
		if t.streams || len(op.Scalars) > 0 || len(op.Steps) > len(op.Operands) || op.Steps[len(op.Steps)-1].Op.IsCostly() {
			t.run = min(t.cols, runBytes/widestType(&op.Program))
		}
		t.cols = evenPiece(op.Shape[t.colAxis], min(max(op.Count(0, op.Rank)/32, t.cols), 1<<16), 64)
	}
	return t, t.panels(&op.Space, op.Rank)
}

// overflowsCaches reports that op would push its own result out of them. More threads bring more cache.
func (d *Device) overflowsCaches(op *device.MapOp) bool {
	mebibytes := footprint(op) >> 20
	return mebibytes >= 48 && mebibytes >= 6*d.team.Threads()
}

// footprint is the bytes that op reads and writes.
func footprint(op *device.MapOp) (bytes int) {
	for i := range op.Operands {
		o := &op.Operands[i]
		size := o.DType.Size()
		for axis, length := range op.Shape[:op.Rank] {
			if o.Mem != nil && o.Strides[axis] != 0 {
				size *= length
			}
		}
		bytes += size
	}
	return bytes
}

// suitsStreams reports long runs of the result, that are computed or else copied as they lie.
func suitsStreams(op *device.MapOp, t *tiling) bool {
	dst, size := &op.Operands[0], op.Result().Size()
	for i := 1; i < len(op.Operands); i++ {
		if op.Operands[i].Mem == dst.Mem {
			return false // reading it brings it into the cache anyway
		}
	}
	long := op.Shape[t.colAxis]*size >= 2*shortRowBytes || t.flat && dst.Strides[t.rowAxis] == t.cols && t.rows*t.cols*size >= 2*shortRowBytes
	return long && dst.Strides[t.colAxis] == 1 && (len(op.Steps) > 1 || len(op.Operands) > 1 && inPlace(op))
}

// inPlace reports that no operand needs a copy.
func inPlace(op *device.MapOp) bool {
	needed := needsRuns(&op.Program)
	for i := range op.Steps {
		if step := &op.Steps[i]; step.Op == device.OpInput {
			o := &op.Operands[step.Args[0]]
			if stride := o.Strides[op.Rank-1]; o.Mem == nil || stride != 1 && (stride != 0 || needed.has(uint8(i))) {
				return false
			}
		}
	}
	return op.Operands[0].Strides[op.Rank-1] == 1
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
	if t.streams {
		kernel.Active.Stream(nil, nil, nil, 0)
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
