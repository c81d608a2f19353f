package matrix

import "github.com/orthant-go/orthant/internal/array"

func located[T Element](values, indices *array.Array) (*Matrix[T], *Matrix[int64]) {
	return of[T](values), of[int64](indices)
}

// SumTo sums x down to a shape that broadcasts to its own, as the gradient of a
// broadcast needs.
func (x *Matrix[T]) SumTo(shape ...int) *Matrix[T] { return x.Lazy().SumTo(shape...) }

// SumTo is [Matrix.SumTo], fused with x.
func (x Expr[T]) SumTo(shape ...int) *Matrix[T] { return of[T](x.e.SumTo(shape)) }

// CumSum returns the running sums along an axis.
func (x *Matrix[T]) CumSum(axis int) *Matrix[T] { return x.Lazy().CumSum(axis) }

// CumSum is [Matrix.CumSum] of x's value.
func (x Expr[T]) CumSum(axis int) *Matrix[T] { return of[T](x.e.CumSum(axis)) }
