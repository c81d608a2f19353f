package matrix

import (
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
)

// Read returns the elements in row-major order. Like every read, it waits for the device.
func (x *Matrix[T]) Read() ([]T, error) {
	if err := x.array().CheckFitsHost(); err != nil {
		return nil, err
	}
	data := make([]T, x.Size())
	if err := x.ReadInto(data); err != nil {
		return nil, err
	}
	return data, nil
}

// ReadInto is Read into a slice of exactly [Matrix.Size] elements.
func (x *Matrix[T]) ReadInto(dst []T) error { return x.array().Read(bytesOf(dst)) }

// Write replaces the elements with src, in row-major order.
func (x *Matrix[T]) Write(src []T) error { return x.array().Write(bytesOf(src)) }

// Item returns the element of a matrix that has exactly one.
func (x *Matrix[T]) Item() (T, error) {
	var item [1]T
	if x.Err() == nil && x.Size() != 1 {
		return item[0], array.Describe(device.Errorf(device.ErrShape, "the matrix has %d elements, not 1", x.Size()), x.expr())
	}
	err := x.ReadInto(item[:])
	return item[0], err
}

// At returns one element, given an index for each axis.
func (x *Matrix[T]) At(index ...int) (T, error) {
	return x.view(func(l device.Layout) (_ device.Layout, err error) {
		if len(index) != l.Rank() {
			return l, device.Errorf(device.ErrShape, "%d indices for rank %d", len(index), l.Rank())
		}
		for axis := len(index) - 1; axis >= 0 && err == nil; axis-- {
			l, err = l.Index(axis, index[axis])
		}
		return l, err
	}).Item()
}

// Assign stores src, a matrix or an expression, in x, broadcasting it to x's shape.
func (x *Matrix[T]) Assign(src Operand[T]) error { return x.array().Assign(exprOf(src)) }

// Fill stores v in every element.
func (x *Matrix[T]) Fill(v T) error { return x.array().Assign(constant(v)) }
