package gpu

import (
	"slices"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/lower"
	"github.com/orthant-go/orthant/internal/number"
	"github.com/orthant-go/orthant/kernels"
)

// Gemm implements device.Device.
func (e *Engine) Gemm(op *device.GemmOp) error {
	if op.C.Col != 1 && op.C.Row == 1 && op.N > 1 {
		op.Transpose()
	}
	if op.Batch.Rank == 0 {
		op.Batch.InsertAxis(0)
	}
	batch, sum := op.Batch.Count(0, op.Batch.Rank), op.Batch.Operands[1].DType.Accumulator()
	p := e.planProduct(batch, op.M, op.N, op.K, sum)
	if p.parts == 1 {
		return e.launchGemm(op, p)
	}

	count := op.M * op.N
	scratch := lower.Scratch{Device: e}
	defer scratch.Free()
	partial, sums := scratch.Take(batch*p.parts*count*sum.Size()), scratch.Take(batch*count*sum.Size())
	if scratch.Err != nil {
		return scratch.Err
	}
	inParts := *op
	inParts.Alpha, inParts.Beta, inParts.C = 1, 0, device.MatrixStrides{Row: op.N, Col: 1}
	inParts.Epilogue = device.Epilogue{}
	inParts.Batch.Operands = slices.Clone(op.Batch.Operands)
	inParts.Batch.Operands[0] = lower.Packed(partial, sum, slices.Concat(op.Batch.Shape[:op.Batch.Rank], []int{p.parts * count}))
	if err := e.launchGemm(&inParts, p); err != nil {
		return err
	}
	if err := lower.SumParts(e, sums, partial, sum, batch, p.parts, count); err != nil {
		return err
	}
	return e.Map(scaleInto(op, sums, sum))
}

// scaleInto is the map c = Alpha*sums + Beta*c, for packed matrices of sums.
func scaleInto(op *device.GemmOp, sums *device.Memory, dtype device.DType) *device.MapOp {
	shape, c, bias := lower.GemmResult(op)
	m := lower.NewMap(shape, c)
	scaled := m.Apply(device.OpMul, m.Input(lower.Packed(sums, dtype, shape), dtype), m.Number(dtype, op.Alpha))
	if op.Beta != 0 {
		scaled = m.Apply(device.OpAdd, scaled, m.Apply(device.OpMul, m.Input(c, dtype), m.Number(dtype, op.Beta)))
	}
	m.Epilogue(&op.Epilogue, scaled, bias)
	return m.Finish()
}

func (e *Engine) launchGemm(op *device.GemmOp, p productPlan) error {
	c, a, b := &op.Batch.Operands[0], &op.Batch.Operands[1], &op.Batch.Operands[2]
	l := e.begin(kernels.Gemm)
	l.space(&op.Batch, 0, 1)
	l.epilogue(&op.Epilogue, a.DType, *c)
	l.ints(op.Bias.Offset, op.Bias.Strides[0], op.Bias.Strides[1])
	l.gemmOperand("ALONG_K_a", "VEC_a", op, a, op.A, op.M)
	l.gemmOperand("ALONG_K_b", "VEC_b", op, b, op.B.T(), op.N)
	l.product(p, a.DType, c.DType)
	l.Define("VEC_c", min(matrixVector(op, c, op.C, op.N), p.workN))
	l.ints(op.M, op.N, op.K, p.partK, op.C.Row, op.C.Col)
	l.bits(number.Factor(a.DType.Accumulator(), op.Alpha), 0)
	if op.Beta != 0 {
		l.params[len(l.params)-1] = int64(number.Factor(a.DType.Accumulator(), op.Beta))
	}
	l.reaches(op.M, op.N, op.K)
	l.operands(op.Batch.Operands)
	l.memory(c.DType.Size(), op.Bias.Mem)
	return l.run(op.Batch.Count(0, op.Batch.Rank) * p.parts * p.down * p.across)
}

// gemmOperand describes a, or the transpose of b, which has the given number of rows.
func (l *launch) gemmOperand(alongK, vec string, op *device.GemmOp, o *device.Operand, strides device.MatrixStrides, rows int) {
	l.ints(strides.Row, strides.Col)
	isAlongK := rows == 1 || abs(strides.Col) <= abs(strides.Row) && op.K > 1
	l.Flag(alongK, isAlongK)
	if isAlongK {
		l.Define(vec, matrixVector(op, o, strides, op.K))
	} else {
		l.Define(vec, matrixVector(op, o, strides.T(), rows))
	}
}

// matrixVector is 4 if each row consists of aligned fours of elements, and otherwise 1.
func matrixVector(op *device.GemmOp, o *device.Operand, strides device.MatrixStrides, cols int) int {
	misaligned := o.Offset | strides.Row | cols
	for _, stride := range o.Strides[:op.Batch.Rank] {
		misaligned |= stride
	}
	return fourIf(strides.Col == 1 && misaligned%4 == 0)
}
