package matrix

import (
	"slices"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
)

// Expr is an element-wise computation that has not run yet. Shapes and types are
// checked as it is built; its matrices are read each time it is evaluated, by
// [Expr.Eval], [Matrix.Assign] or a reduction. It runs as one kernel, or as a few
// if it is very large. Half types stay in float32 between its steps.
type Expr[T Element] struct{ e array.Expr }

// Operand is a *Matrix[T] or an Expr[T].
type Operand[T Element] interface {
	Lazy() Expr[T]
}

func exprOf[T Element](x Operand[T]) array.Expr {
	if p, ok := x.(*Expr[T]); x == nil || ok && p == nil {
		return array.Expr{}
	}
	return x.Lazy().e
}

// Lazy starts an expression.
func (x *Matrix[T]) Lazy() Expr[T] { return Expr[T]{x.expr()} }

// Lazy returns x.
func (x Expr[T]) Lazy() Expr[T] { return x }

// Eval computes x into a new matrix.
func (x Expr[T]) Eval() *Matrix[T] { return of[T](x.e.Eval()) }

// Err reports the first mistake made in building x.
func (x Expr[T]) Err() error { return x.e.Err() }

// Shape is the shape that Eval's result would have.
func (x Expr[T]) Shape() []int { return slices.Clone(x.e.Shape()) }

// LazyCast is the lazy form of [Cast].
func LazyCast[U, T Element](x Operand[T]) Expr[U] { return Expr[T]{exprOf(x)}.Cast[U]() }

// Cast is the lazy form of [Matrix.Cast].
func (x Expr[T]) Cast[U Element]() Expr[U] { return Expr[U]{x.e.Cast(DTypeOf[U]())} }

// Where takes x where cond is true and y elsewhere.
func Where[T Element](cond *Matrix[bool], x, y *Matrix[T]) *Matrix[T] {
	return of[T](array.Eager(device.OpWhere, cond.expr(), x.expr(), y.expr()))
}

// LazyWhere is the lazy form of [Where]. Both x and y are computed everywhere.
func LazyWhere[T Element](cond Operand[bool], x, y Operand[T]) Expr[T] {
	return Expr[T]{array.Apply(device.OpWhere, exprOf(cond), exprOf(x), exprOf(y))}
}

// Clip limits x to [low, high]. NaN stays NaN.
func (x *Matrix[T]) Clip(low, high T) *Matrix[T] { return x.Lazy().Clip(low, high).Eval() }

// Clip is the lazy form of [Matrix.Clip].
func (x Expr[T]) Clip(low, high T) Expr[T] { return x.MaximumScalar(low).MinimumScalar(high) }

// Scale multiplies by factor at the precision that T computes in, so a half type
// does not round the factor first. For integer T the factor must be whole.
func (x *Matrix[T]) Scale(factor float64) *Matrix[T] { return x.Lazy().Scale(factor).Eval() }

// Scale is the lazy form of [Matrix.Scale].
func (x Expr[T]) Scale(factor float64) Expr[T] { return Expr[T]{x.e.Scale(factor)} }

// PowScalar is [Matrix.Pow] with one value for y.
func (x *Matrix[T]) PowScalar(y T) *Matrix[T] { return x.Lazy().PowScalar(y).Eval() }

// PowScalar is the lazy form of [Matrix.PowScalar].
func (x Expr[T]) PowScalar(y T) Expr[T] { return Expr[T]{x.e.PowScalar(constant(y))} }

// AllClose reports whether |x - y| <= absolute + relative*|y| everywhere, after
// broadcasting. Equal infinities are close, and NaN is close to nothing.
func AllClose[T Element](x, y Operand[T], relative, absolute float64) (bool, error) {
	return array.AllClose(exprOf(x), exprOf(y), relative, absolute)
}
