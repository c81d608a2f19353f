package gonumx

import (
	"sync"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"

	"github.com/orthant-go/orthant/backends/cpu"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/matrix"
)

// BLAS is gonum's own implementation with real gemm and gemv on Orthant's CPU
// kernels. It is safe from many goroutines. One line at the start of a program
// hands it the products of package mat:
//
//	blas64.Use(gonumx.BLAS{}) // and blas32.Use
//
// Gonum still runs the smallest products, and panics on bad arguments as it always
// does. In the others 0 × NaN is NaN, where gonum's gemm skips zeros.
type BLAS struct{ gonum.Implementation }

var host = sync.OnceValue(func() device.Device { return cpu.New() })

// Below these numbers of multiplications, gonum is done before a call here is set up.
// BenchmarkMul and BenchmarkMulVec show where the two meet.
var minGemm, minGemv = 4000.0, 130_000.0

// Dgemm implements [blas.Float64].
func (i BLAS) Dgemm(tA, tB blas.Transpose, m, n, k int, alpha float64, a []float64, lda int, b []float64, ldb int, beta float64, c []float64, ldc int) {
	if !gemm(tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc) {
		i.Implementation.Dgemm(tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}

// Sgemm implements [blas.Float32].
func (i BLAS) Sgemm(tA, tB blas.Transpose, m, n, k int, alpha float32, a []float32, lda int, b []float32, ldb int, beta float32, c []float32, ldc int) {
	if !gemm(tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc) {
		i.Implementation.Sgemm(tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}

// Dgemv implements [blas.Float64].
func (i BLAS) Dgemv(tA blas.Transpose, m, n int, alpha float64, a []float64, lda int, x []float64, incX int, beta float64, y []float64, incY int) {
	if !gemv(tA, m, n, alpha, a, lda, x, incX, beta, y, incY) {
		i.Implementation.Dgemv(tA, m, n, alpha, a, lda, x, incX, beta, y, incY)
	}
}

// Sgemv implements [blas.Float32].
func (i BLAS) Sgemv(tA blas.Transpose, m, n int, alpha float32, a []float32, lda int, x []float32, incX int, beta float32, y []float32, incY int) {
	if !gemv(tA, m, n, alpha, a, lda, x, incX, beta, y, incY) {
		if tA != blas.NoTrans && incY == 1 {
			y = y[:min(max(n, 0), len(y))] // with beta 0, gonum clears the whole slice
		}
		i.Implementation.Sgemv(tA, m, n, alpha, a, lda, x, incX, beta, y, incY)
	}
}

// gemm and gemv report whether they did the work. A call that fails has written
// nothing. With alpha 0, BLAS does not read the factors, so that is left to gonum too.
func gemm[T float32 | float64](tA, tB blas.Transpose, m, n, k int, alpha T, a []T, lda int, b []T, ldb int, beta T, c []T, ldc int) bool {
	least := minGemm
	if min(m, n) == 1 {
		least = minGemv
	}
	return float64(m)*float64(n)*float64(k) > least && alpha != 0 &&
		matrix.Gemm(float64(alpha), general(tA, m, k, a, lda), general(tB, k, n, b, ldb), float64(beta), general(blas.NoTrans, m, n, c, ldc)) == nil
}

func gemv[T float32 | float64](tA blas.Transpose, m, n int, alpha T, a []T, lda int, x []T, incX int, beta T, y []T, incY int) bool {
	if tA != blas.NoTrans {
		m, n = n, m
	}
	return float64(m)*float64(n) > minGemv && alpha != 0 && incX != 0 && incY != 0 &&
		matrix.Gemm(float64(alpha), general(tA, m, n, a, lda), view(host(), x, vectorLayout(n, incX)), float64(beta), view(host(), y, vectorLayout(m, incY))) == nil
}

// general views a BLAS matrix that has the given shape once t is applied. It is nil for bad arguments.
func general[T float32 | float64](t blas.Transpose, rows, cols int, data []T, stride int) *matrix.Matrix[T] {
	switch {
	case t == blas.NoTrans && stride >= cols:
		return view(host(), data, device.Layout{Shape: []int{rows, cols}, Strides: []int{stride, 1}})
	case (t == blas.Trans || t == blas.ConjTrans) && stride >= rows:
		return view(host(), data, device.Layout{Shape: []int{rows, cols}, Strides: []int{1, stride}})
	}
	return nil
}
