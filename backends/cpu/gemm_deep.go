package cpu

import (
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/lower"
)

// isDeep reports one product with long sums, and too few results to share out well.
func isDeep(op *device.GemmOp) bool {
	// Shared by results, the rows of a matrix under a few vectors would be cut too short to stream.
	streams := op.M <= 4 && op.B.Col == 1 || op.N <= 4 && op.A.Row == 1
	longest := max(op.M, op.N)
	return op.Batch.Rank == 0 && (longest <= 128 && op.K >= 64*max(longest, 64) || streams && longest >= 512 && longest <= 8192 && op.K >= 2048)
}

// deepGemm cuts the sums into parts, by shape alone, and runs them as a batch.
func (d *Device) deepGemm(op *device.GemmOp) error {
	const mostParts = 32
	scratch, wide := lower.Scratch{Device: d}, op.Batch.Operands[1].DType.Accumulator()
	defer scratch.Free()
	depth := evenPiece(op.K, max(ceilDiv(op.K, mostParts), min(op.K/16, 1024)), 8)
	shape, c, bias := lower.GemmResult(op)
	partial, sums := scratch.Packed(wide, []int{ceilDiv(op.K, depth), op.M, op.N}), scratch.Packed(wide, shape)
	run := func(first, parts, k int) {
		if scratch.Err != nil || k == 0 {
			return
		}
		operands := []device.Operand{partial, op.Batch.Operands[1], op.Batch.Operands[2]}
		operands[1].Strides[0], operands[2].Strides[0] = depth*op.A.Col, depth*op.B.Row
		for i := range operands {
			operands[i].Offset += first * operands[i].Strides[0]
		}
		scratch.Err = d.Gemm(&device.GemmOp{
			Batch: device.Space{Rank: 1, Shape: [device.MaxAxes]int{parts}, Operands: operands},
			M:     op.M, N: op.N, K: k, A: op.A, B: op.B, C: device.MatrixStrides{Row: op.N, Col: 1}, Alpha: op.Alpha,
		})
	}
	run(0, op.K/depth, depth)
	if run(op.K/depth, 1, op.K%depth); scratch.Err != nil {
		return scratch.Err
	}
	if err := lower.SumParts(d, sums.Mem, partial.Mem, wide, 1, ceilDiv(op.K, depth), op.M*op.N); err != nil {
		return err
	}
	m := lower.NewMap(shape, c)
	total := m.Sums(sums)
	if op.Beta != 0 {
		total = m.Apply(device.OpAdd, total, m.Apply(device.OpMul, m.Sums(c), m.Number(wide, op.Beta)))
	}
	m.Epilogue(&op.Epilogue, total, bias)
	return d.Map(m.Finish())
}
