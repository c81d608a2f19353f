package gonumx

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/blas/gonum"
	"gonum.org/v1/gonum/blas/testblas"
	"gonum.org/v1/gonum/mat"
)

// takeEverySize keeps small cases from passing on gonum's own code.
func takeEverySize(t *testing.T) {
	gemm, gemv := minGemm, minGemv
	minGemm, minGemv = 0, 0
	t.Cleanup(func() { minGemm, minGemv = gemm, gemv })
}

func TestGonumSuite(t *testing.T) {
	takeEverySize(t)
	testblas.TestDgemm(t, BLAS{})
	testblas.DgemvTest(t, BLAS{})
}

func TestSmallGemvLeavesTheRestOfY(t *testing.T) {
	y := []float32{9, 9, 9}
	BLAS{}.Sgemv(blas.Trans, 1, 2, 1, []float32{1, 2}, 2, []float32{3}, 1, 0, y, 1)
	if want := []float32{3, 6, 9}; !slices.Equal(y, want) {
		t.Errorf("got %v, want %v", y, want)
	}
}

// wholeNumbers are small enough for exact products in any order.
func wholeNumbers[T float32 | float64](r *rand.Rand, n int) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = T(r.IntN(9) - 4)
	}
	return values
}

type (
	gemmFunc[T any] func(tA, tB blas.Transpose, m, n, k int, alpha T, a []T, lda int, b []T, ldb int, beta T, c []T, ldc int)
	gemvFunc[T any] func(tA blas.Transpose, m, n int, alpha T, a []T, lda int, x []T, incX int, beta T, y []T, incY int)
)

func checkStrides[T float32 | float64](t *testing.T, theirGemm gemmFunc[T], theirGemv gemvFunc[T]) {
	r := rand.New(rand.NewPCG(1, 2))
	const side = 100
	for range 200 {
		m, n, k, ld := 1+r.IntN(side), 1+r.IntN(side), 1+r.IntN(side), side+r.IntN(3)
		tA, tB := [...]blas.Transpose{blas.NoTrans, blas.Trans}[r.IntN(2)], [...]blas.Transpose{blas.NoTrans, blas.ConjTrans}[r.IntN(2)]
		incX, incY, beta := [...]int{-3, -1, 1, 2}[r.IntN(4)], [...]int{-2, -1, 1, 3}[r.IntN(4)], T(r.IntN(3))
		a, b, got := wholeNumbers[T](r, side*ld), wholeNumbers[T](r, side*ld), wholeNumbers[T](r, side*ld)
		want := slices.Clone(got)
		theirGemm(tA, tB, m, n, k, -2, a, ld, b, ld, beta, want, ld)
		// Gonum's float32 gemv clears whatever follows y, so it gets no more than y.
		length := map[blas.Transpose]int{blas.NoTrans: m, blas.Trans: n}[tA]
		theirGemv(tA, m, n, 3, a, ld, b, incX, beta, want[:(length-1)*max(incY, -incY)+1], incY)
		if !gemm(tA, tB, m, n, k, -2, a, ld, b, ld, beta, got, ld) || !gemv(tA, m, n, 3, a, ld, b, incX, beta, got, incY) || !slices.Equal(got, want) {
			t.Fatalf("%T %c%c %dx%dx%d, stride %d, increments %d and %d, beta %v", beta, tA, tB, m, n, k, ld, incX, incY, beta)
		}
	}
}

func TestStridesAgreeWithGonum(t *testing.T) {
	takeEverySize(t)
	var theirs gonum.Implementation
	checkStrides(t, theirs.Dgemm, theirs.Dgemv)
	checkStrides(t, theirs.Sgemm, theirs.Sgemv)
}

func TestZeroFactorsAreNotRead(t *testing.T) {
	takeEverySize(t)
	nan := float32(math.NaN())
	c := []float32{nan, 5}
	BLAS{}.Sgemm(blas.NoTrans, blas.NoTrans, 1, 1, 1, 1, []float32{2}, 1, []float32{3}, 1, 0, c, 1)
	BLAS{}.Sgemv(blas.NoTrans, 1, 1, 0, []float32{nan}, 1, []float32{3}, 1, 2, c[1:], 1)
	if c[0] != 6 || c[1] != 10 {
		t.Errorf("got %v", c)
	}
}

func TestBadArgumentsPanicAsInGonum(t *testing.T) {
	takeEverySize(t)
	x := make([]float64, 4)
	for want, call := range map[string]func(){
		"blas: insufficient length of c":   func() { BLAS{}.Dgemm(blas.NoTrans, blas.NoTrans, 2, 2, 2, 1, x, 2, x, 2, 0, x[:3], 2) },
		"blas: bad leading dimension of B": func() { BLAS{}.Dgemm(blas.NoTrans, blas.Trans, 2, 2, 2, 1, x, 2, x, 1, 0, x, 2) },
		"blas: m < 0":                      func() { BLAS{}.Dgemm(blas.NoTrans, blas.NoTrans, -2, -2, 2, 1, x, 2, x, 2, 0, x, 2) },
	} {
		t.Run(want, func(t *testing.T) {
			defer func() {
				if got := recover(); got != want {
					t.Errorf("got %v", got)
				}
			}()
			call()
		})
	}
}

// LAPACK multiplies blocks of one matrix into another block of it.
func TestSolve(t *testing.T) {
	defer blas64.Use(blas64.Implementation())
	const n = 300
	r := rand.New(rand.NewPCG(3, 4))
	a, want := mat.NewDense(n, n, wholeNumbers[float64](r, n*n)), mat.NewDense(n, 20, wholeNumbers[float64](r, n*20))
	var b, got mat.Dense
	b.Mul(a, want)
	blas64.Use(BLAS{})
	if err := got.Solve(a, &b); err != nil || !mat.EqualApprox(&got, want, 1e-9) {
		t.Errorf("another solution (%v)", err)
	}
}

func benchmarkBoth(b *testing.B, sizes []int, prepare func(a *mat.Dense) func()) {
	defer blas64.Use(blas64.Implementation())
	for _, n := range sizes {
		r, a := rand.New(rand.NewPCG(5, 6)), mat.NewDense(n, n, nil)
		a.Apply(func(int, int, float64) float64 { return r.NormFloat64() }, a)
		for _, implementation := range []blas.Float64{gonum.Implementation{}, BLAS{}} {
			blas64.Use(implementation)
			b.Run(fmt.Sprintf("%d/%T", n, implementation), func(b *testing.B) {
				run := prepare(a)
				for b.Loop() {
					run()
				}
			})
		}
	}
}

func BenchmarkMul(b *testing.B) {
	benchmarkBoth(b, []int{4, 8, 12, 16, 64, 256, 1024}, func(a *mat.Dense) func() {
		var c mat.Dense
		other := mat.DenseCopyOf(a)
		return func() { c.Mul(a, other) }
	})
}

func BenchmarkMulVec(b *testing.B) {
	benchmarkBoth(b, []int{64, 128, 256, 512, 1024, 4096}, func(a *mat.Dense) func() {
		var y mat.VecDense
		return func() { y.MulVec(a, a.RowView(0)) }
	})
}

func BenchmarkLU(b *testing.B) {
	benchmarkBoth(b, []int{1024}, func(a *mat.Dense) func() {
		var lu mat.LU
		return func() { lu.Factorize(a) }
	})
}
