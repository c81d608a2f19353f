package array

import (
	"cmp"
	"slices"

	"github.com/orthant-go/orthant/device"
)

// checkAccumulates refuses a result type other than a's and its Accumulator.
func (a *Array) checkAccumulates(dtype device.DType) error {
	if own := Of(a).DType(); dtype != own && dtype != own.Accumulator() {
		return device.Errorf(device.ErrDType, "products of %v accumulate in %v, not %v", own, own.Accumulator(), dtype)
	}
	return nil
}

// productShape applies NumPy's matmul rules for a result of type dtype.
func productShape(a, b *Array, dtype device.DType) ([]int, error) {
	if err := cmp.Or(usable(a, b), Require(Of(a), device.Numeric), a.checkAccumulates(dtype)); err != nil {
		return nil, err
	}
	if a.Rank() == 0 || b.Rank() == 0 {
		return nil, device.Errorf(device.ErrShape, "a matrix product needs rank 1 or more; Mul scales")
	}
	left, right := a.Shape(), b.Shape()
	leftBatch, rightBatch := max(len(left)-2, 0), max(len(right)-2, 0)
	if k := left[len(left)-1]; k != right[rightBatch] {
		return nil, device.Errorf(device.ErrShape, "the inner sizes differ: %d and %d", k, right[rightBatch])
	}
	batch, err := device.Broadcast(left[:leftBatch], right[:rightBatch])
	return slices.Concat(batch, left[leftBatch:len(left)-1], right[rightBatch+1:]), err
}

// MatMul is the matrix product, as a's type or its Accumulator.
func MatMul(a, b *Array, dtype device.DType) *Array {
	if !areMatrices(a, b) || dtype != a.dtype {
		return MatMulThen(a, b, dtype, Epilogue{})
	}
	m, n := a.layout.Shape[0], b.layout.Shape[1]
	c := a.NewResult(dtype, []int{m, n})
	if c.err != nil {
		return c
	}
	l := newLaunch()
	op := &l.gemm
	op.M, op.N, op.K, op.Alpha, op.Beta, op.Activation = m, n, b.layout.Shape[0], 1, 0, device.OpInput
	op.C, op.A, op.B = l.matrix(c), l.matrix(a), l.matrix(b)
	err := l.err
	if err == nil {
		op.Batch.Rank, op.Batch.Operands = 0, l.Operands
		err = c.Device().Gemm(op)
	}
	l.release()
	return c.orFail(err, Of(a), Of(b))
}

// areMatrices reports a plain product, which general checks would slow by half when it is small.
func areMatrices(a, b *Array) bool {
	left, right := a.Shape(), b.Shape()
	return len(left) == 2 && len(right) == 2 && left[1] == right[0] && min(left[0], left[1], right[1]) > 1 &&
		a.Device() == b.Device() && a.dtype != device.Bool
}

func (l *launch) matrix(a *Array) device.MatrixStrides {
	l.operand(a)
	return device.MatrixStrides{Row: a.layout.Strides[0], Col: a.layout.Strides[1]}
}

// MatMulThen is MatMul with an epilogue, whose bias the caller has checked to
// broadcast over the result's last two axes.
func MatMulThen(a, b *Array, dtype device.DType, e Epilogue) *Array {
	shape, err := productShape(a, b, dtype)
	if err == nil {
		err = e.check(a, dtype)
	}
	if err != nil {
		return Fail(err, Of(a), Of(b))
	}
	c := a.NewResult(dtype, shape)
	if c.err != nil {
		return c
	}
	return c.orFail(multiply(1, a, b, 0, c, e), Of(a), Of(b))
}

// Gemm stores alpha*a*b + beta*c in c.
func Gemm(alpha float64, a, b *Array, beta float64, c *Array) error {
	return Describe(checkedGemm(alpha, a, b, beta, c), Of(a), Of(b), Of(c))
}

func checkedGemm(alpha float64, a, b *Array, beta float64, c *Array) error {
	if err := cmp.Or(usable(a, b, c), c.checkWritable()); err != nil {
		return err
	}
	shape, err := productShape(a, b, c.dtype)
	if err = cmp.Or(err, checkFactor(c.dtype, alpha), checkFactor(c.dtype, beta)); err != nil {
		return err
	}
	if !slices.Equal(shape, c.Shape()) {
		return device.Errorf(device.ErrShape, "the product has shape %v and the destination %v", shape, c.Shape())
	}
	if a.Count() > 0 && b.Count() > 0 {
		if apart := a.apartFrom(c); apart != a {
			defer apart.Free()
			a = apart
		}
		if apart := b.apartFrom(c); apart != b {
			defer apart.Free()
			b = apart
		}
		if err := usable(a, b); err != nil {
			return err
		}
	}
	return multiply(alpha, a, b, beta, c, Epilogue{})
}

// longDot is the length from which a product of two vectors runs as a reduction,
// which spreads over the whole device and does not drift.
const longDot = 1024

func multiply(alpha float64, a, b *Array, beta float64, c *Array, e Epilogue) error {
	if b.Rank() == 1 {
		b, c = b.Unsqueeze(-1), c.Unsqueeze(-1)
	}
	if a.Rank() == 1 {
		a, c = a.Unsqueeze(0), c.Unsqueeze(-2)
	}
	if err := usable(a, b, c); err != nil || c.Count() == 0 {
		return err
	}
	l := newLaunch()
	defer l.release()
	op := &l.gemm
	op.Alpha, op.Beta = alpha, beta
	batch := c.Rank() - 2
	op.M, op.N, op.K = c.Shape()[batch], c.Shape()[batch+1], a.Shape()[a.Rank()-1]
	if op.K == 0 || op.M == 1 && op.N == 1 && op.K >= longDot {
		return multiplyByReducing(alpha, a, b, beta, c, e)
	}
	l.setShape(c.Shape())
	for i, strides := range [...]*device.MatrixStrides{&op.C, &op.A, &op.B} {
		l.bind([...]*Array{c, a, b}[i])
		strides.Row, strides.Col = l.Operands[i].Strides[batch], l.Operands[i].Strides[batch+1]
	}
	if op.Activation = e.Activation; e.Bias != nil {
		op.Bias = device.Operand{Mem: l.pin(e.Bias), DType: e.Bias.dtype, Offset: e.Bias.layout.Offset}
		e.Bias.layout.StretchStrides(op.Bias.Strides[:2])
		defer func() { op.Bias = device.Operand{} }()
	}
	if l.err != nil {
		return l.err
	}
	l.Rank = batch
	l.MergeAxes(0, batch)
	op.Batch = l.Space
	op.StackBatchOnRows()
	return c.Device().Gemm(op)
}

// multiplyByReducing serves products of vectors, and empty sums.
func multiplyByReducing(alpha float64, a, b *Array, beta float64, c *Array, e Epilogue) error {
	result := Number(c.dtype.Accumulator(), 0)
	if a.Count() > 0 {
		dot := Of(a).Wide().Mul(Of(b.T()).Wide()).Reduce(device.Sum, Over{[]int{-1}, true})
		defer dot.Free()
		result = Of(dot).Scale(alpha)
	}
	if beta != 0 {
		result = result.Add(Of(c).Wide().Scale(beta))
	}
	return c.Assign(e.after(result, e.Bias, c.dtype))
}
