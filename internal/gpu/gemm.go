package gpu

import (
	"slices"

	"github.com/orthant-go/orthant/device"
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
	scratch := e.NewScratch()
	defer scratch.Free()
	partial, sums := scratch.Take(batch*p.parts*count*sum.Size()), scratch.Take(batch*count*sum.Size())
	if scratch.Err != nil {
		return scratch.Err
	}
	inParts := *op
	inParts.Alpha, inParts.Beta, inParts.C = 1, 0, device.MatrixStrides{Row: op.N, Col: 1}
	inParts.Batch.Operands = slices.Clone(op.Batch.Operands)
	inParts.Batch.Operands[0] = packedOver(&op.Batch, partial, sum, p.parts*count)
	if err := e.launchGemm(&inParts, p); err != nil {
		return err
	}
	if err := e.sumParts(sums, partial, sum, batch, p.parts, count); err != nil {
		return err
	}
	return e.Map(scaleInto(op, packedOver(&op.Batch, sums, sum, count)))
}

// packedOver is an operand with an item of count elements at each point of s.
func packedOver(s *device.Space, mem *device.Memory, dtype device.DType, count int) device.Operand {
	o := device.Operand{Mem: mem, DType: dtype}
	for axis := s.Rank - 1; axis >= 0; axis-- {
		o.Strides[axis] = count
		count *= s.Shape[axis]
	}
	return o
}

// scaleInto is the map c = Alpha*sums + Beta*c, for packed matrices of sums.
func scaleInto(op *device.GemmOp, sums device.Operand) *device.MapOp {
	m, c, rank := &device.MapOp{Space: op.Batch}, op.Batch.Operands[0], op.Batch.Rank
	m.Rank, m.Shape[rank], m.Shape[rank+1] = rank+2, op.M, op.N
	c.Strides[rank], c.Strides[rank+1], sums.Strides[rank], sums.Strides[rank+1] = op.C.Row, op.C.Col, op.N, 1
	m.Operands = []device.Operand{c}
	step := func(op device.Op, dtype device.DType, a, b int) int {
		if op == device.OpCast && m.Steps[a].DType == dtype {
			return a
		}
		m.Steps = append(m.Steps, device.Step{Op: op, DType: dtype, Args: [3]uint8{uint8(a), uint8(b)}})
		return len(m.Steps) - 1
	}
	scaled := func(o device.Operand, factor float64) int {
		m.Operands, m.Scalars = append(m.Operands, o), append(m.Scalars, number.Factor(sums.DType, factor))
		value := step(device.OpCast, sums.DType, step(device.OpInput, o.DType, len(m.Operands)-1, 0), 0)
		return step(device.OpMul, sums.DType, value, step(device.OpScalar, sums.DType, len(m.Scalars)-1, 0))
	}
	result := scaled(sums, op.Alpha)
	if op.Beta != 0 {
		result = step(device.OpAdd, sums.DType, result, scaled(c, op.Beta))
	}
	step(device.OpCast, c.DType, result, 0)
	m.Simplify()
	return m
}

func (e *Engine) launchGemm(op *device.GemmOp, p productPlan) error {
	c, a, b := &op.Batch.Operands[0], &op.Batch.Operands[1], &op.Batch.Operands[2]
	l := e.begin(kernels.Gemm)
	l.space(&op.Batch, 0, 1)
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
	if strides.Col == 1 && misaligned%4 == 0 {
		return 4
	}
	return 1
}
