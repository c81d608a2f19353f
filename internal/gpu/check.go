package gpu

import (
	"encoding/binary"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/lower"
)

// shifted is index + length as a Uint64, which is below 2*length just when the index is in range.
var shifted = []device.Step{
	{Op: device.OpInput, DType: device.Int64, Args: [3]uint8{1}},
	{Op: device.OpScalar, DType: device.Int64},
	{Op: device.OpAdd, DType: device.Int64, Args: [3]uint8{0, 1}},
	{Op: device.OpBitcast, DType: device.Uint64, Args: [3]uint8{2}},
}

// checkIndices queues use, whose kernels are safe with any indices, and waits to learn
// that they all lie within length. A reduction goes ahead to find that out, unless there are
// so many that reading them twice would cost more than waiting for use, which is then given a fault to set.
func (e *Engine) checkIndices(shape []int, indices device.Operand, length int, use func(fault *device.Memory) error) error {
	highest, err := e.Alloc(8)
	if err != nil {
		return err
	}
	defer e.Free(highest)
	verdict := func() error {
		var value [8]byte
		if err := e.Read(value[:], highest, 0); err != nil || binary.LittleEndian.Uint64(value[:]) < 2*uint64(length) {
			return err
		}
		return device.Errorf(device.ErrIndex, "an index is outside an axis of size %d", length)
	}
	op := &device.ReduceOp{Fold: device.Max, Kept: 1, Program: device.Program{Steps: shifted, Scalars: []uint64{uint64(length)}}}
	op.Operands = []device.Operand{{Mem: highest, DType: device.Uint64}, indices}
	op.Rank = copy(op.Shape[:], shape)
	for axis := range shape {
		if indices.Strides[axis] == 0 {
			op.Shape[axis] = 1
		}
	}
	op.SortAxes(0, op.Rank, 1)
	if op.MergeAxes(0, op.Rank) == 0 {
		op.InsertAxis(0)
	}
	op.InsertAxis(0)

	switch {
	case op.Count(0, op.Rank) >= 16*e.fullLoad():
		return inTurn(func() error { return lower.Fill(e, nil, op.Operands[0], 0) }, func() error { return use(highest) }, verdict)
	case e.post.box == nil: // a later read would wait for use too
		return inTurn(func() error { return e.Reduce(op) }, verdict, func() error { return use(nil) })
	}
	return inTurn(func() error { return e.Reduce(op) }, func() error { return use(nil) }, verdict)
}

// inTurn stops at the first step that fails.
func inTurn(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
