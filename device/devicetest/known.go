package devicetest

import (
	"math"
	"slices"
	"testing"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/matrix"
)

// testKnown holds faults that array libraries have shipped.
func testKnown(s *suite) {
	typed[float32](s, "views", knownViews[float32])
	typed[int32](s, "views", knownViews[int32])
	typed[float32](s, "overlap", knownOverlap[float32])
	typed[int64](s, "overlap", knownOverlap[int64])
	typed[matrix.Float16](s, "NaN", knownNaN[matrix.Float16])
	typed[matrix.BFloat16](s, "NaN", knownNaN[matrix.BFloat16])
	typed[float32](s, "NaN", knownNaN[float32])
	typed[float64](s, "NaN", knownNaN[float64])
	typed[int8](s, "ties", knownTies[int8])
	typed[int64](s, "ties", knownTies[int64])
	typed[float32](s, "ties", knownTies[float32])
	typed[float64](s, "ties", knownTies[float64])
	typed[matrix.BFloat16](s, "gemm", knownGemm[matrix.BFloat16])
	typed[float32](s, "gemm", knownGemm[float32])
	typed[float64](s, "gemm", knownGemm[float64])
	typed[float32](s, "maths", knownMaths[float32])
	typed[float64](s, "maths", knownMaths[float64])
	typed[int8](s, "integers", knownIntegers[int8])
	typed[int32](s, "integers", knownIntegers[int32])
	typed[int64](s, "integers", knownIntegers[int64])
	typed[float64](s, "exp", func(s *suite) {
		allNear(s, matrix.Full(s.dev, 100.0).Exp(), 2.6881171418161356e43, 1e-15)
		allNear(s, matrix.Full(s.dev, -200.0).Exp(), 1.3838965267367376e-87, 1e-15)
	})
	s.run("misaligned", knownMisaligned)
	s.run("drift", knownDrift)
	s.run("precision", knownPrecision)
	s.run("saturation", func(s *suite) {
		x := literal[float32](s, []float64{math.NaN(), math.Inf(1), -3})
		holds(s, matrix.Cast[int32](x), 0, math.MaxInt32, -3)
		holds(s, matrix.Cast[uint32](x), 0, math.MaxUint32, 0)
	})
	s.run("empty", func(s *suite) {
		x := matrix.Zeros[float32](s.dev, 2, 1, 1, 0)
		allNear(s, x.Less(x), 0, 0, 2, 1, 1, 0)
		s.must(s.dev.Sync())
	})
}

func knownViews[T matrix.Element](s *suite) {
	allNear(s, matrix.Ones[T](s.dev, 1, 32, 32).BroadcastTo(32, 32, 32).MatMul(matrix.Ones[T](s.dev, 32, 32, 32)), 32, 0, 32, 32, 32)
	holds(s, matrix.Arange[T](s.dev, 0, 6, 1).Reshape(2, 3).Slice(1, 0, 2).Mul(literal[T](s, []float64{10})), 0, 10, 30, 40)
	holds(s, matrix.Arange[T](s.dev, 1, 10, 1).Slice(0, 1, 9).Step(0, 3), 2, 5, 8)
}

func knownMisaligned(s *suite) {
	x := matrix.Normal[float32](s.dev, 1, 1030).Slice(0, 1, 1025)
	type m = matrix.Matrix[float32]
	for _, activation := range []func(*m) *m{(*m).Tanh, (*m).Sigmoid, (*m).ReLU, (*m).GELU} {
		holds(s, activation(x), read(s, activation(x.Clone()))...)
	}
}

func knownOverlap[T matrix.Element](s *suite) {
	for _, n := range []int{2, 1500} {
		a := matrix.Arange[T](s.dev, 0, float64(n*n), 1).Reshape(n, n)
		s.must(a.Assign(a.Lazy().Add(a.T())))
		want := make([]float64, n*n)
		for i := range want {
			want[i] = float64((i/n + i%n) * (n + 1))
		}
		holds(s, a, want...)
	}
	v := matrix.Arange[T](s.dev, 0, 5, 1)
	s.must(v.Slice(0, 1, 5).Assign(v.Slice(0, 0, 4)))
	holds(s, v, 0, 0, 1, 2, 3)

	a, b := literal[T](s, []float64{1, 2, 3, 4}, 2, 2), literal[T](s, []float64{5, 6, 7, 8}, 2, 2)
	s.must(matrix.Gemm(1, a, b, 1, a))
	holds(s, a, 20, 24, 46, 54)
	big := matrix.Ones[T](s.dev, 300, 300)
	s.must(matrix.Gemm(1, big, big.T(), 0, big))
	allNear(s, big, 300, 0, 300, 300)
}

func knownNaN[T matrix.Element](s *suite) {
	nan, inf := math.NaN(), math.Inf(1)
	x := literal[T](s, []float64{3, nan, 1, 5})
	holds(s, x.Max(), nan)
	holds(s, x.ArgMax(), 1)
	holds(s, x.ArgMin(), 1)
	holds(s, x.Clip(matrix.Scalar[T](2), matrix.Scalar[T](4)), 3, nan, 2, 4)
	low := matrix.Full(s.dev, matrix.Scalar[T](-inf), 3, 5000)
	holds(s, low.ArgMax(1), 0, 0, 0)
	allNear(s, low.ArgMax(0), 0, 0, 5000)
	holds(s, literal[T](s, []float64{-inf, -inf, inf, 1, 1000, -inf}, 3, 2).LogSumExp(1), -inf, inf, 1000)
}

func knownTies[T matrix.Element](s *suite) {
	holds(s, literal[T](s, []float64{0, 1, 1, 1}).ArgMax(), 1)
	holds(s, literal[T](s, []float64{-2, -3, -1}).ArgMax(), 2)
	// Row i of an upper triangle ties from column i on, which visits every lane and the tail.
	triangle := matrix.Ones[T](s.dev, 131, 131).Triu(0)
	want := read(s, matrix.Arange[int64](s.dev, 0, 131, 1))
	holds(s, triangle.ArgMax(1), want...)
	holds(s, triangle.T().Clone().ArgMax(0), want...)
	long := matrix.Zeros[T](s.dev, 3_000_000)
	s.must(long.Slice(0, 1_234_567, matrix.End).Step(0, 4099).Fill(matrix.Scalar[T](1)))
	holds(s, long.ArgMax(), 1_234_567)
}

func knownDrift(s *suite) {
	holds(s, matrix.Ones[matrix.Float16](s.dev, 4096, 2).Sum(0), 4096, 4096)
	holds(s, literal[float32](s, []float64{40000, 40001, 40002, 40003}).Var(), 1.25)
	if testing.Short() {
		return
	}
	ones := matrix.Ones[float32](s.dev, 20_000_000, 2)
	defer ones.Free()
	holds(s, ones.Mean(0), 1, 1)
	holds(s, ones.T().Sum(), 40_000_000)
	holds(s, ones.CumSum(0).Index(0, -1), 20_000_000, 20_000_000)
	holds(s, ones.Index(1, 0).MatMul(ones.Index(1, 1)), 20_000_000)
	tenths := matrix.Full[float32](s.dev, 0.1, 3_000_000)
	allNear(s, tenths.Sum(), 300_000, 5e-6)
	allNear(s, tenths.CumSum(0).Index(0, -1), 300_000, 5e-6)
	allNear(s, matrix.Zeros[float32](s.dev, 1).IndexAdd(0, matrix.Zeros[int64](s.dev, 3_000_000), tenths), 300_000, 5e-6, 1)
}

func knownGemm[T matrix.Element](s *suite) {
	nan := matrix.Scalar[T](math.NaN())
	for _, k := range []int{3, 512} {
		a, b, c := matrix.Ones[T](s.dev, 17, k), matrix.Ones[T](s.dev, k, 19), matrix.Full(s.dev, nan, 17, 19)
		s.must(matrix.Gemm(1, a, b, 0, c))
		allNear(s, c, float64(k), 0, 17, 19)
		holds(s, matrix.ZerosLike(a).MatMul(matrix.FullLike(b, nan)).IsNaN().All(), 1)
		s.must(matrix.Gemm(0, a, matrix.FullLike(b, nan), 1, c))
		holds(s, c.IsNaN().All(), 1)
	}
	allNear(s, matrix.Ones[T](s.dev, 3, 2, 0).MatMul(matrix.Ones[T](s.dev, 3, 0, 3)), 0, 0, 3, 2, 3)
}

// knownPrecision fails if a product takes a shortcut through fewer bits or a narrower range.
func knownPrecision(s *suite) {
	allNear(s, matrix.Full[float32](s.dev, 1024.5, 256, 256).MatMul(matrix.Eye[float32](s.dev, 256)), 1024.5, 0, 256, 256)
	n := 300
	if s.dev.Info().GPU {
		n = 2048
	}
	data := slices.Repeat([]float64{1.5}, n*n)
	data[3], data[n+5], data[2*n+7] = math.Inf(1), math.MaxFloat32, float64(float32(1.2345678e-35))
	want := slices.Clone(data)
	copy(want, slices.Repeat([]float64{math.NaN()}, n))
	want[3] = math.Inf(1)
	holds(s, literal[float32](s, data, n, n).MatMul(matrix.Eye[float32](s.dev, n)), want...)
}

func knownMaths[T matrix.Element](s *suite) {
	holds(s, literal[T](s, []float64{10.5}).GELU(), 10.5)
	holds(s, literal[T](s, []float64{100}).Tanh(), 1)
	allNear(s, literal[T](s, []float64{1e-5}).Tanh(), 1e-5, 1e-6, 1)
	minusTwo := literal[T](s, []float64{-2})
	holds(s, minusTwo.Pow(literal[T](s, []float64{2, 3})), 4, -8)
	holds(s, minusTwo.PowScalar(matrix.Scalar[T](2)), 4)
	holds(s, minusTwo.PowScalar(matrix.Scalar[T](3)), -8)
}

func knownIntegers[T int8 | int32 | int64](s *suite) {
	lowest := float64(matrix.Scalar[T](math.Inf(-1)))
	a, b := literal[T](s, []float64{lowest, -7}), literal[T](s, []float64{-1, 3})
	holds(s, a.Div(b), lowest, -2)
	holds(s, a.Mod(b), 0, -1)
	withZero := literal[T](s, []float64{1, 0})
	for _, result := range []*matrix.Matrix[T]{
		a.Div(withZero), a.Mod(withZero), a.DivScalar(0), withZero.PowScalar(-1), a.Lazy().Div(b.Lazy().SubScalar(3)).Sum(),
	} {
		s.wantError(result.Err(), device.ErrDivideByZero)
	}
	s.wantError(b.Assign(a.Lazy().Div(withZero)), device.ErrDivideByZero)
	holds(s, b, -1, 3)
}
