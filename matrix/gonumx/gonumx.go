// Package gonumx connects Orthant with gonum: it converts to and from
// [mat.Dense] and [mat.VecDense], and its [BLAS] speeds up gonum's own products.
//
// On the CPU a conversion shares memory, so a write on either side shows on the
// other; Clone first to keep them apart. On other devices it copies.
package gonumx

import (
	"errors"
	"unsafe"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
	"github.com/orthant-go/orthant/matrix"
)

// FromDense returns d, which may be a slice of a larger matrix, as a matrix of rank 2.
func FromDense(dev device.Device, d *mat.Dense) *matrix.Matrix[float64] {
	if d == nil {
		return matrix.Fail[float64](device.Errorf(device.ErrArgument, "the Dense is nil"))
	}
	raw := d.RawMatrix()
	return place(dev, raw.Data, device.Layout{Shape: []int{raw.Rows, raw.Cols}, Strides: []int{raw.Stride, 1}})
}

// FromVecDense returns v, which may be a column of a matrix, as a matrix of rank 1.
func FromVecDense(dev device.Device, v *mat.VecDense) *matrix.Matrix[float64] {
	if v == nil {
		return matrix.Fail[float64](device.Errorf(device.ErrArgument, "the VecDense is nil"))
	}
	raw := v.RawVector()
	return place(dev, raw.Data, vectorLayout(raw.N, raw.Inc))
}

func place(dev device.Device, data []float64, layout device.Layout) *matrix.Matrix[float64] {
	if shared := view(dev, data, layout); !errors.Is(shared.Err(), device.ErrDeviceMismatch) {
		return shared
	}
	return view(host(), data, layout).To(dev)
}

// vectorLayout follows BLAS, where a negative increment starts from the end.
func vectorLayout(n, increment int) device.Layout {
	return device.Layout{Offset: max((1-n)*increment, 0), Shape: []int{n}, Strides: []int{increment}}
}

// view shares the elements of data that layout names.
func view[T float32 | float64](dev device.Device, data []T, layout device.Layout) *matrix.Matrix[T] {
	whole := (*array.Array)(matrix.Wrap(dev, data))
	return (*matrix.Matrix[T])(whole.View(func(device.Layout) (device.Layout, error) {
		if err := device.CheckShape(layout.Shape); err != nil || device.Count(layout.Shape) == 0 {
			return device.Packed(layout.Shape)
		}
		if low, high := layout.Span(); low < 0 || high >= len(data) {
			return layout, device.Errorf(device.ErrShape, "shape %v with strides %v does not fit %d values", layout.Shape, layout.Strides, len(data))
		}
		return layout, nil
	}))
}

// ToDense returns a matrix of rank 2 as a Dense, which stays valid after m is freed or
// dropped. Views that a Dense cannot describe, such as transposes, are copied on the CPU too.
// Gonum has no sizes of 0, so an empty m gives the zero Dense.
func ToDense(m *matrix.Matrix[float64]) (*mat.Dense, error) {
	data, stride, err := export(m, 2)
	if err != nil {
		return nil, err
	}
	d := new(mat.Dense)
	if len(data) > 0 {
		d.SetRawMatrix(blas64.General{Rows: m.Dim(0), Cols: m.Dim(1), Stride: stride, Data: data})
	}
	return d, nil
}

// ToVecDense is [ToDense] for rank 1.
func ToVecDense(m *matrix.Matrix[float64]) (*mat.VecDense, error) {
	data, stride, err := export(m, 1)
	if err != nil {
		return nil, err
	}
	v := new(mat.VecDense)
	if len(data) > 0 {
		v.SetRawVector(blas64.Vector{N: m.Dim(0), Inc: stride, Data: data})
	}
	return v, nil
}

func export(m *matrix.Matrix[float64], rank int) (data []float64, stride int, err error) {
	a := (*array.Array)(m)
	if err = m.Err(); err == nil && m.Rank() != rank {
		err = array.Describe(device.Errorf(device.ErrShape, "the rank is %d, not %d", m.Rank(), rank), array.Of(a))
	}
	if err != nil || m.Size() == 0 {
		return nil, 0, err
	}
	if shared, stride := a.Export(); shared != nil {
		return unsafe.Slice((*float64)(unsafe.Pointer(&shared[0])), len(shared)/8), stride, nil
	}
	data, err = m.Read()
	return data, m.Size() / m.Dim(0), err
}
