package device

// MapOp stores Program's value at every point of Space, which is simplified.
type MapOp struct {
	Space
	Program
}

// Fold is how a reduction combines values.
type Fold uint8

// Max and Min propagate NaN.
const (
	Sum Fold = iota
	Prod
	Max
	Min
	NumFolds
)

// ReduceOp folds Program's value over axes [Kept, Rank) of Space. Both ranges
// hold at least one axis. The value has an Accumulator type, and so has the
// destination, which is packed over the kept axes in some order.
type ReduceOp struct {
	Space
	Program
	Fold Fold
	Kept int
	// Indices, for Max and Min, may ask for where the result was found: the
	// row-major Int64 index in the folded axes of the first NaN, else of the
	// first extreme. It is laid out like the destination.
	Indices *Memory
}

// OverParts is the reduction that finishes op from partial results. Part p of
// the result that belongs at position i is at p*results + i.
func (op *ReduceOp) OverParts(partial *Memory, parts int) *ReduceOp {
	dtype, results := op.Result(), op.Count(0, op.Kept)
	return &ReduceOp{Program: Identity(dtype), Fold: op.Fold, Kept: 1, Indices: op.Indices, Space: Space{
		Rank: 2, Shape: [MaxAxes]int{results, parts}, Operands: []Operand{
			{Mem: op.Operands[0].Mem, DType: dtype, Strides: [MaxAxes]int{1, 0}},
			{Mem: partial, DType: dtype, Strides: [MaxAxes]int{1, results}},
		},
	}}
}

// MatrixStrides are the distances between neighbouring rows and columns.
type MatrixStrides struct{ Row, Col int }

// T returns the strides of the transpose.
func (s MatrixStrides) T() MatrixStrides { return MatrixStrides{s.Col, s.Row} }

// Epilogue is what happens to sums of products before they are stored. Each is
// divided by Divisor, unless that is 0; Bias, of the destination's type, is added
// if it has memory; and Activation is applied unless it is OpInput.
type Epilogue struct {
	Divisor    int
	Bias       Operand
	Activation Op
}

// HasEpilogue reports whether anything happens.
func (e *Epilogue) HasEpilogue() bool {
	return e.Divisor != 0 || e.Bias.Mem != nil || e.Activation != OpInput
}

// GemmOp computes c = Alpha*a*b + Beta*c at every point of Batch, whose
// operands are c, a and b and whose rank may be 0. With Beta 0, c is not read.
// a and b share a type, and c has that type or its Accumulator. For integers,
// Alpha and Beta are whole and fit int64. c overlaps neither input.
type GemmOp struct {
	Batch       Space
	M, N, K     int
	A, B, C     MatrixStrides
	Alpha, Beta float64
	// The bias is one matrix for the whole batch, with two strides.
	Epilogue
}

// Transpose restates op as cᵀ = bᵀ*aᵀ.
func (op *GemmOp) Transpose() {
	op.M, op.N = op.N, op.M
	op.Bias.Strides[0], op.Bias.Strides[1] = op.Bias.Strides[1], op.Bias.Strides[0]
	op.A, op.B, op.C = op.B.T(), op.A.T(), op.C.T()
	op.Batch.Operands[1], op.Batch.Operands[2] = op.Batch.Operands[2], op.Batch.Operands[1]
}

// StackBatchOnRows turns many products with one b into a single taller product.
func (op *GemmOp) StackBatchOnRows() {
	if op.Batch.Rank == 0 {
		return
	}
	last := op.Batch.Rank - 1
	c, a, b := op.Batch.Operands[0].Strides[last], op.Batch.Operands[1].Strides[last], op.Batch.Operands[2].Strides[last]
	if b != 0 || op.Bias.Strides[0] != 0 {
		return
	}
	if op.M == 1 {
		op.A.Row, op.C.Row = a, c
	}
	if a == op.M*op.A.Row && c == op.M*op.C.Row {
		op.M *= op.Batch.Shape[last]
		op.Batch.Rank--
	}
}

// SoftmaxOp stores the softmax, or its logarithm, along the middle axis of Src in
// Dst. Both are packed [Outer, Len, Inner] floats of one type, whatever their
// Strides say, and Dst is new.
type SoftmaxOp struct {
	Dst, Src          Operand
	Outer, Len, Inner int
	Log               bool
}

// ScanOp stores the running sums along the middle axis of Src in Dst. Both are
// packed [Outer, Len, Inner] arrays of an Accumulator type, and may be the same.
type ScanOp struct {
	Dst, Src          *Memory
	DType             DType
	Outer, Len, Inner int
}

// SortOp stores, for each packed row of Keys, the Int64 positions of its Keep
// smallest keys, in order; equal keys keep their order. Keys are Uint32 or
// Uint64, and are left unchanged.
type SortOp struct {
	Indices, Keys   *Memory
	DType           DType
	Rows, Len, Keep int
}

// GatherOp copies elements chosen by index. The operands of Space are the
// destination, the source and the Int64 indices. Index i reads the source
// i*Stride past its position; a negative one counts back from Len. One out of
// range is ErrIndex, and is never followed.
type GatherOp struct {
	Space
	Len, Stride int
	// Trusted says that the library made the indices, so that no device need wait to check them.
	Trusted bool
}

// ScatterOp sends Src, packed [Outer, Count, Inner], into Dst, packed
// [Outer, Len, Inner], at positions along the middle axis. Indices are as in GatherOp.
type ScatterOp struct {
	Dst, Src                 *Memory
	DType                    DType
	Outer, Len, Count, Inner int
	// Indices is packed Int64: [Count] if Add, else like Src.
	Indices *Memory
	// Add sums into Dst, which has an Accumulator type. Otherwise the last
	// element sent to a position replaces it.
	Add bool
}
