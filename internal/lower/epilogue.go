package lower

import (
	"slices"

	"github.com/orthant-go/orthant/device"
)

// Epilogue appends what follows some sums. bias is e's, over m's axes.
func (m *Map) Epilogue(e *device.Epilogue, sums uint8, bias device.Operand) {
	wide := m.Steps[sums].DType
	if e.Divisor != 0 {
		sums = m.Apply(device.OpDiv, sums, m.Number(wide, float64(e.Divisor)))
	}
	if bias.Mem != nil {
		sums = m.Apply(device.OpAdd, sums, m.Input(bias, wide))
	}
	if e.Activation != device.OpInput {
		// An integer wraps to its own width first, as it would in separate calls.
		m.Apply(e.Activation, m.Cast(sums, m.Operands[0].DType.Compute()))
	}
}

// Sums reads an operand in its Accumulator type.
func (m *Map) Sums(o device.Operand) uint8 { return m.Input(o, o.DType.Accumulator()) }

// GemmResult returns the shape of all of c, with c and the bias over it.
func GemmResult(op *device.GemmOp) (shape []int, c, bias device.Operand) {
	c, bias, rank := op.Batch.Operands[0], op.Bias, op.Batch.Rank
	c.Strides[rank], c.Strides[rank+1] = op.C.Row, op.C.Col
	bias.Strides = [device.MaxAxes]int{}
	bias.Strides[rank], bias.Strides[rank+1] = op.Bias.Strides[0], op.Bias.Strides[1]
	return slices.Concat(op.Batch.Shape[:rank], []int{op.M, op.N}), c, bias
}
