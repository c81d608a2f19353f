package matrix

import "github.com/orthant-go/orthant/internal/array"

// MatMul returns the matrix product under NumPy's rules: a vector is a row on
// the left and a column on the right, and leading axes are batches that broadcast.
func (x *Matrix[T]) MatMul(y *Matrix[T]) *Matrix[T] {
	return of[T](array.MatMul(x.array(), y.array(), DTypeOf[T]()))
}

// MatMulWide is MatMul without the final narrowing. W must be the type that T
// accumulates in: float32 for the halves, int32 for 8- and 16-bit integers.
func MatMulWide[W, T Element](x, y *Matrix[T]) *Matrix[W] {
	return of[W](array.MatMul(x.array(), y.array(), DTypeOf[W]()))
}

// Gemm stores alpha*a*b + beta*c in c, which has the shape of a.MatMul(b). With
// beta 0, c is not read. For integer T the factors must be whole.
func Gemm[T Element](alpha float64, a, b *Matrix[T], beta float64, c *Matrix[T]) error {
	return GemmWide(alpha, a, b, beta, c)
}

// GemmWide is Gemm into the wide type of [MatMulWide].
func GemmWide[W, T Element](alpha float64, a, b *Matrix[T], beta float64, c *Matrix[W]) error {
	return array.Gemm(alpha, a.array(), b.array(), beta, c.array())
}
