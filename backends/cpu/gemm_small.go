package cpu

import (
	"unsafe"

	"github.com/orthant-go/orthant/backends/cpu/internal/kernel"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/lower"
	"github.com/orthant-go/orthant/internal/number"
)

// smallGemm runs whole products with nothing packed, staged or planned.
type smallGemm device.GemmOp

var strips recycler[kernel.Strip]

// isSmall reports products whose b stays in L1, or is as good as a packed panel already.
func isSmall(op *device.GemmOp) bool {
	size := op.Batch.Operands[1].DType.Accumulator().Size()
	room := 8 * runBytes / size
	if op.B.Col == 1 && op.N >= 32 && abs(op.B.Row) <= 128 {
		room = blockBytes / size
	}
	// A large a has to be loaded ahead.
	near := op.K < 32 || op.M*op.K <= 4*blockBytes/size
	return near && max(op.N, op.K) <= 8*runBytes && op.N*op.K <= room && !op.HasEpilogue() && (op.N > 1 || op.K < 32 && op.M < 64)
}

// inRows reports whether the micro-kernel can use every operand where it is.
func inRows(op *device.GemmOp) bool {
	dtype := op.Batch.Operands[1].DType
	return dtype == dtype.Accumulator() && (op.A.Col == 1 || op.K == 1) && (op.B.Col == 1 && op.C.Col == 1 || op.N == 1)
}

func (d *Device) smallGemm(op *device.GemmOp, batch int) {
	d.splitWork(batch*op.M, op.N*op.K/2+4*op.N+512/op.M, (*smallGemm)(op))
}

// Run computes rows of c, counted over the whole batch.
func (g *smallGemm) Run(_, from, to int) {
	operands := g.Batch.Operands
	dtype := operands[0].DType
	size, gemm, s := dtype.Size(), &kernel.Active.Gemm[dtype], strips.get()
	s.APitch, s.BPitch, s.CPitch, s.BPanel = g.A.Row*size, g.B.Row*size, g.C.Row*size, gemm.Cols*size
	s.N, s.K, s.Alpha, s.Beta = g.N, g.K, number.Factor(dtype, g.Alpha), 0
	if g.Beta != 0 {
		s.Beta = number.Factor(dtype, g.Beta)
	}
	for i, row := from/g.M, from%g.M; i*g.M < to; i, row = i+1, 0 {
		at := func(operand int) unsafe.Pointer {
			return unsafe.Add(operands[operand].Mem.Host, g.Batch.Position(operand, g.Batch.Rank, i)*size)
		}
		c, a := at(0), at(1)
		s.B = at(2)
		for end, height := min(g.M, to-i*g.M), 0; row < end; row += height {
			height = stripHeight(end-row, gemm.Rows)
			s.A, s.C = unsafe.Add(a, row*s.APitch), unsafe.Add(c, row*s.CPitch)
			gemm.Strips[height](s)
		}
	}
	s.A, s.B, s.C = nil, nil, nil
	strips.put(s)
}

// repackedGemm converts whole batches of tiny matrices into rows of their
// Accumulator type, which is quicker than converting each as it is reached.
func (d *Device) repackedGemm(op *device.GemmOp, batch int) error {
	scratch, rank, wide := lower.Scratch{Device: d}, op.Batch.Rank, op.Batch.Operands[1].DType.Accumulator()
	defer scratch.Free()
	packed := *op
	packed.Batch.Operands = make([]device.Operand, 3)
	var shape [device.MaxAxes]int
	var c device.Operand
	copy(shape[:], op.Batch.Shape[:rank])
	for i := 2; i >= 0; i-- {
		o, strides := op.Batch.Operands[i], [...]*device.MatrixStrides{&packed.C, &packed.A, &packed.B}[i]
		o.Strides[rank], o.Strides[rank+1] = strides.Row, strides.Col
		shape[rank], shape[rank+1] = [...]int{op.M, op.M, op.K}[i], [...]int{op.N, op.K, op.N}[i]
		*strides = device.MatrixStrides{Row: shape[rank+1], Col: 1}
		if c = o; i == 0 && op.Beta == 0 {
			packed.Batch.Operands[i] = scratch.Packed(wide, shape[:rank+2])
		} else {
			packed.Batch.Operands[i] = scratch.Repack(o, wide, shape[:rank+2])
		}
	}
	if scratch.Err != nil {
		return scratch.Err
	}
	d.smallGemm(&packed, batch)
	return lower.Copy(d, shape[:rank+2], c, packed.Batch.Operands[0])
}
