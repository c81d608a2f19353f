package gpu

import (
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/lower"
	"github.com/orthant-go/orthant/internal/number"
	"github.com/orthant-go/orthant/kernels"
)

func productOf(op *device.GemmOp) product {
	c, a, b := &op.Batch.Operands[0], &op.Batch.Operands[1], &op.Batch.Operands[2]
	return product{
		batch: op.Batch.Count(0, op.Batch.Rank), m: op.M, n: op.N, k: op.K, input: a.DType,
		a: gemmAccess(op, a, op.A, op.M), b: gemmAccess(op, b, op.B.T(), op.N), vecC: matrixVector(op, c, op.C, op.N),
	}
}

// BeatsSGEMM reports a float32 product that Gemm runs faster on a Hopper GPU than
// cuBLAS does: one for the tensor cores, or a thin one.
func BeatsSGEMM(e *Engine, op *device.GemmOp) bool {
	p := productOf(op)
	if !e.limits.Warpgroups || p.input != device.Float32 {
		return false
	}
	wide := p.b
	if p.n < p.m {
		wide = p.a
	}
	if e.isThin(p) {
		return min(p.m, p.n) > 1 || wide.alongK || wide.vec == 4
	}
	return e.splits(p)
}

// planGemm may transpose op.
func (e *Engine) planGemm(op *device.GemmOp) productPlan {
	p := productOf(op)
	thin := e.isThin(p)
	if thin && op.N < op.M || !thin && op.C.Col != 1 && op.C.Row == 1 && op.N > 1 {
		op.Transpose()
		p = productOf(op)
	}
	if thin {
		return e.planThin(p)
	}
	return e.planProduct(p, e.splits(p))
}

// Gemm implements device.Device.
func (e *Engine) Gemm(op *device.GemmOp) error {
	if op.Batch.Rank == 0 {
		op.Batch.InsertAxis(0)
	}
	p := e.planGemm(op)
	if p.parts == 1 {
		return e.afterPacking(&p, func() error { return e.launchGemm(op, &p) })
	}

	scratch := lower.Scratch{Device: e}
	defer scratch.Free()
	shape, c, _ := lower.GemmResult(op)
	sums := c
	if op.Alpha != 1 || op.Beta != 0 || op.HasEpilogue() || c.DType != p.input.Accumulator() || !isDense(shape, c) {
		if sums = scratch.Packed(p.input.Accumulator(), shape); scratch.Err != nil {
			return scratch.Err
		}
	}
	err := e.sumInParts(&p, sums.Mem, func(partial *device.Memory) error {
		inParts := device.GemmOp{Batch: op.Batch, M: op.M, N: op.N, K: op.K, A: op.A, B: op.B, Alpha: 1}
		inParts.C = device.MatrixStrides{Row: sums.Strides[op.Batch.Rank], Col: sums.Strides[op.Batch.Rank+1]}
		inParts.Batch.Operands = []device.Operand{{Mem: partial, DType: sums.DType, Strides: sums.Strides}, op.Batch.Operands[1], op.Batch.Operands[2]}
		return e.afterPacking(&p, func() error { return e.launchGemm(&inParts, &p) })
	})
	if err != nil || sums.Mem == c.Mem {
		return err
	}
	return e.Map(scaleInto(op, sums.Mem, sums.DType))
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

func (e *Engine) launchGemm(op *device.GemmOp, p *productPlan) error {
	c, a := &op.Batch.Operands[0], &op.Batch.Operands[1]
	sum := a.DType.Accumulator()
	l := e.begin(kernels.Gemm)
	l.space(&op.Batch, 0, 1)
	l.epilogue(&op.Epilogue, a.DType, *c)
	l.Flag("HAS_BETA", op.Beta != 0)
	l.ints(op.Bias.Offset, op.Bias.Strides[0], op.Bias.Strides[1], op.A.Row, op.A.Col, op.B.Col, op.B.Row, op.C.Row, op.C.Col)
	l.bits(number.Factor(sum, op.Alpha), number.Factor(sum, op.Beta))
	l.operands(op.Batch.Operands)
	l.memory(c.DType.Size(), op.Bias.Mem)
	p.vecC = matrixVector(op, c, op.C, op.N) // c may be the parts
	return l.runProduct(p, c.DType)
}

// gemmAccess describes a, or the transpose of b, which has the given number of rows.
func gemmAccess(op *device.GemmOp, o *device.Operand, strides device.MatrixStrides, rows int) access {
	if rows == 1 || abs(strides.Col) <= abs(strides.Row) && op.K > 1 {
		return access{alongK: true, vec: matrixVector(op, o, strides, op.K)}
	}
	return access{vec: matrixVector(op, o, strides.T(), rows)}
}

// matrixVector is the length of the aligned vectors that each row consists of.
func matrixVector(op *device.GemmOp, o *device.Operand, strides device.MatrixStrides, cols int) int {
	if strides.Col != 1 {
		return 1
	}
	misaligned := o.Offset | strides.Row | cols
	for _, stride := range o.Strides[:op.Batch.Rank] {
		misaligned |= stride
	}
	return vectorDividing(misaligned)
}
