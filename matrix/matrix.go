package matrix

import (
	"slices"

	"github.com/orthant-go/orthant/buffer"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
)

// Matrix is an n-dimensional array on a device, or the error that kept it from
// being made. It is used by pointer, and is safe to read from many goroutines.
type Matrix[T Element] array.Array

func (x *Matrix[T]) array() *array.Array { return (*array.Array)(x) }

func (x *Matrix[T]) expr() array.Expr { return array.Of(x.array()) }

func of[T Element](a *array.Array) *Matrix[T] { return (*Matrix[T])(a) }

// Fail returns a matrix that carries err, so that users' own functions can chain.
func Fail[T Element](err error) *Matrix[T] {
	if err == nil {
		err = device.Errorf(device.ErrArgument, "the error is nil")
	}
	return of[T](array.Fail(err))
}

// Err reports why x holds no data, or nil if it does.
func (x *Matrix[T]) Err() error { return x.array().Err() }

// Device is where x lives. It is nil if x failed.
func (x *Matrix[T]) Device() device.Device { return x.array().Device() }

// DType names T.
func (x *Matrix[T]) DType() device.DType { return DTypeOf[T]() }

// Shape returns a copy of the sizes of the axes. It is nil if x failed.
func (x *Matrix[T]) Shape() []int { return slices.Clone(x.array().Shape()) }

// Rank is the number of axes.
func (x *Matrix[T]) Rank() int { return x.array().Rank() }

// Dim is the size of an axis, or 0 if x has no such axis.
func (x *Matrix[T]) Dim(axis int) int {
	axis, err := device.Axis(axis, x.Rank())
	if err != nil {
		return 0
	}
	return x.array().Shape()[axis]
}

// Size is the number of elements, or 0 if x failed.
func (x *Matrix[T]) Size() int {
	if x.Device() == nil {
		return 0
	}
	return x.array().Count()
}

// Free returns the memory of the matrix that allocated it, and does nothing on
// a view. Later use through any view is [device.ErrFreed]. Free is idempotent,
// and is safe while work is queued.
func (x *Matrix[T]) Free() { x.array().Free() }

// In returns a view of x whose results belong to s, as theirs do in turn. A
// result joins the scope of its receiver or first argument alone.
func (x *Matrix[T]) In(s *buffer.Scope) *Matrix[T] { return of[T](x.array().In(s)) }

// Keep takes x out of its scope and returns it.
func (x *Matrix[T]) Keep() *Matrix[T] { return of[T](x.array().Keep()) }

// Own hands x over to s, which will free it, and returns it. A view cannot give
// away memory from outside its scope, and only has its results join s.
func (x *Matrix[T]) Own(s *buffer.Scope) *Matrix[T] { return of[T](x.array().Own(s)) }
