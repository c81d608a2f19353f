package matrix

import (
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
)

// Take picks slices along an axis, which the axes of indices replace. Like every
// operation with indices, it waits for the device to report [device.ErrIndex].
func (x *Matrix[T]) Take(axis int, indices *Matrix[int64]) *Matrix[T] {
	return of[T](x.array().Take(axis, indices.array()))
}

// TakeAlong picks single elements along an axis, such as those that ArgSort
// names. indices has x's rank, and their other axes broadcast.
func (x *Matrix[T]) TakeAlong(axis int, indices *Matrix[int64]) *Matrix[T] {
	return of[T](x.array().TakeAlong(axis, indices.array()))
}

// Scatter returns a copy of x with src, broadcast, put where TakeAlong would
// read. Where an index repeats, the last one wins.
func (x *Matrix[T]) Scatter(axis int, indices *Matrix[int64], src *Matrix[T]) *Matrix[T] {
	return of[T](x.array().Scatter(axis, indices.array(), src.array()))
}

// IndexAdd returns a copy of x with slice i of src, broadcast, added to slice
// indices[i] along an axis. indices is a vector and may repeat.
func (x *Matrix[T]) IndexAdd(axis int, indices *Matrix[int64], src *Matrix[T]) *Matrix[T] {
	return of[T](x.array().IndexAdd(axis, indices.array(), src.array()))
}

// Sort returns x in ascending order along an axis, with NaN last.
func (x *Matrix[T]) Sort(axis int) *Matrix[T] { return of[T](x.array().Sort(axis)) }

// ArgSort returns the positions that Sort takes its elements from. Equal
// elements keep their order.
func (x *Matrix[T]) ArgSort(axis int) *Matrix[int64] { return of[int64](x.array().ArgSort(axis)) }

// TopK returns the k largest elements along an axis and their positions, largest
// first. NaN is largest, and equal elements keep their order.
func (x *Matrix[T]) TopK(axis, k int) (values *Matrix[T], indices *Matrix[int64]) {
	return located[T](x.array().TopK(axis, k))
}

// Tril returns x with zeros above a diagonal of its last two axes. Diagonal 0 is
// the main one, and positive ones lie above it.
func (x *Matrix[T]) Tril(diagonal int) *Matrix[T] {
	return of[T](x.array().Triangle(device.OpLessEqual, diagonal))
}

// Triu returns x with zeros below a diagonal of its last two axes.
func (x *Matrix[T]) Triu(diagonal int) *Matrix[T] {
	return of[T](x.array().Triangle(device.OpGreaterEqual, diagonal))
}

// Diag returns, for a vector, the square matrix that has it on a diagonal, and
// for a matrix, a copy of that diagonal.
func (x *Matrix[T]) Diag(diagonal int) *Matrix[T] { return of[T](x.array().Diag(diagonal)) }

// Concat joins matrices along an existing axis.
func Concat[T Element](axis int, parts ...*Matrix[T]) *Matrix[T] {
	return of[T](array.Concat(axis, arraysOf(parts)))
}

// Stack joins matrices of one shape along a new axis.
func Stack[T Element](axis int, parts ...*Matrix[T]) *Matrix[T] {
	return of[T](array.Stack(axis, arraysOf(parts)))
}

func arraysOf[T Element](parts []*Matrix[T]) []*array.Array {
	arrays := make([]*array.Array, len(parts))
	for i, part := range parts {
		arrays[i] = part.array()
	}
	return arrays
}

// PadMode says what fills the border that [Matrix.Pad] adds.
type PadMode uint8

// Each mode's comment shows 1 2 3 padded by two on each side.
const (
	PadConstant = PadMode(array.PadConstant) // 0 0 1 2 3 0 0
	PadEdge     = PadMode(array.PadEdge)     // 1 1 1 2 3 3 3
	PadReflect  = PadMode(array.PadReflect)  // 3 2 1 2 3 2 1
	PadWrap     = PadMode(array.PadWrap)     // 2 3 1 2 3 1 2
)

// Pad grows the last len(widths) axes, each by {before, after} elements.
func (x *Matrix[T]) Pad(mode PadMode, widths ...[2]int) *Matrix[T] {
	return of[T](x.array().Pad(array.PadMode(mode), constant(Scalar[T](0)), widths))
}

// PadWith is Pad with the constant v.
func (x *Matrix[T]) PadWith(v T, widths ...[2]int) *Matrix[T] {
	return of[T](x.array().Pad(array.PadConstant, constant(v), widths))
}
