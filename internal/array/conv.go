package array

import (
	"cmp"
	"slices"

	"github.com/orthant-go/orthant/device"
)

// convShape resolves g for an input and filters, and returns the output's shape too.
func (g Geometry) convShape(x, w []int) (s device.ConvShape, y []int, err error) {
	if len(w) != len(x) || len(w) < 3 {
		return s, nil, device.Errorf(device.ErrShape, "the input %v and the filters %v need the same rank, from 3 to 5", x, w)
	}
	if s.Windows, err = g.slide(x, w[2:]); err != nil {
		return s, nil, err
	}
	s.Batch, s.Groups = x[0], cmp.Or(g.Groups, 1)
	if s.Groups < 0 || x[1]%s.Groups != 0 || w[0]%s.Groups != 0 {
		return s, nil, device.Errorf(device.ErrShape, "%d groups do not divide %d channels and %d filters", s.Groups, x[1], w[0])
	}
	if s.Channels, s.Filters = x[1]/s.Groups, w[0]/s.Groups; s.Channels != w[1] {
		return s, nil, device.Errorf(device.ErrShape, "the filters take %d channels, and the input has %d in each of %d groups", w[1], s.Channels, s.Groups)
	}
	y = outputShape(x, w[0], s.Out)
	return s, y, cmp.Or(device.CheckShape(w), device.CheckShape(y))
}

// OutputShape is the shape of a convolution's result.
func (g Geometry) OutputShape(x, w []int) ([]int, error) {
	_, y, err := g.convShape(x, w)
	if err != nil {
		return nil, Describe(err)
	}
	return y, nil
}

func checkConvInputs(a, b *Array, dtype device.DType) error {
	return cmp.Or(usable(a, b), Require(Of(a), device.Numeric), a.checkAccumulates(dtype))
}

// Conv is the forward pass, into x's type or its Accumulator.
func Conv(x, w *Array, g Geometry, dtype device.DType, e Epilogue) *Array {
	s, shape, err := g.convShape(x.Shape(), w.Shape())
	if err = cmp.Or(checkConvInputs(x, w, dtype), err, e.check(x, dtype)); err == nil && e.Bias != nil {
		err = CheckShapeIs("the bias", e.Bias, shape[1:2])
	}
	if err != nil {
		return Fail(err, Of(x), Of(w))
	}
	y := x.newLike(dtype, shape)
	return y.orFail(convolve(device.Forward, s, g.Flip, x, w, y, e), Of(x), Of(w))
}

// ConvBackwardData is the gradient for the input.
func ConvBackwardData(dy, w *Array, xShape []int, g Geometry) *Array {
	s, shape, err := g.convShape(xShape, w.Shape())
	if err = cmp.Or(checkConvInputs(dy, w, Of(dy).DType()), err, CheckShapeIs("dy", dy, shape)); err != nil {
		return Fail(err, Of(dy), Of(w))
	}
	dx := dy.newLike(dy.dtype, xShape)
	return dx.orFail(convolve(device.BackwardData, s, g.Flip, dx, w, dy, Epilogue{}), Of(dy), Of(w))
}

// ConvBackwardFilter is the gradient for the filters.
func ConvBackwardFilter(x, dy *Array, wShape []int, g Geometry) *Array {
	s, shape, err := g.convShape(x.Shape(), wShape)
	if err = cmp.Or(checkConvInputs(x, dy, Of(x).DType()), err, CheckShapeIs("dy", dy, shape)); err != nil {
		return Fail(err, Of(x), Of(dy))
	}
	dw := x.NewResult(x.dtype, wShape)
	return dw.orFail(convolve(device.BackwardFilter, s, g.Flip, x, dw, dy, Epilogue{}), Of(x), Of(dy))
}

// ConvTranspose is ConvBackwardData into the smallest input that gives x's shape, grown by extra.
func ConvTranspose(x, w *Array, g Geometry, extra []int) *Array {
	if err := usable(x, w); err != nil || w.Rank() < 3 {
		return Fail(cmp.Or(err, error(device.Errorf(device.ErrShape, "the filters need rank 3 to 5"))), Of(x), Of(w))
	}
	windows, after, err := g.windows(x.Shape(), w.Shape()[2:])
	if err != nil {
		return Fail(err, Of(x), Of(w))
	}
	out, err := perAxis("the output padding", extra, x.Rank()-2, 0, 0)
	for axis := range out {
		if out[axis] >= windows.Stride[axis] {
			err = device.Errorf(device.ErrShape, "the output padding %v is not below the stride %v", extra, g.Stride)
		}
		out[axis] += (windows.In[axis]-1)*windows.Stride[axis] + windowSpan(&windows, axis) - windows.Pad[axis] - after[axis]
	}
	if err != nil {
		return Fail(err, Of(x), Of(w))
	}
	return ConvBackwardData(x, w, outputShape(x.Shape(), w.Shape()[1]*cmp.Or(g.Groups, 1), out), g)
}

// ConvBackwardBias sums dy over every axis but its channels.
func ConvBackwardBias(dy *Array) *Array {
	if dy.Err() == nil && dy.Rank() < 2 {
		return Fail(device.Errorf(device.ErrShape, "dy is not [batch, channels, spatial...]"), Of(dy))
	}
	axes := []int{0}
	for axis := 2; axis < dy.Rank(); axis++ {
		axes = append(axes, axis)
	}
	return Of(dy).Reduce(device.Sum, Over{Axes: axes})
}

func convolve(pass device.ConvPass, s device.ConvShape, flip bool, x, w, y *Array, e Epilogue) error {
	dst := [...]*Array{device.Forward: y, device.BackwardData: x, device.BackwardFilter: w}[pass]
	if err := dst.Err(); err != nil || dst.Count() == 0 {
		return err
	}
	var bias *Array
	if e.Bias != nil {
		bias = e.Bias.Reshape(append([]int{-1}, slices.Repeat([]int{1}, y.Rank()-2)...)...).BroadcastTo(y.Shape())
	}
	if min(x.Count(), w.Count(), y.Count()) == 0 {
		return dst.Assign(e.after(Number(dst.dtype.Accumulator(), 0), bias, dst.dtype))
	}
	for axis := 2; flip && axis < w.Rank(); axis++ {
		w = w.Step(axis, -1)
	}
	l := newLaunch()
	defer l.release()
	op := device.ConvOp{
		Pass: pass, ConvShape: s, Divisor: e.Divisor, Activation: e.Activation,
		X: l.grouped(x, 1, s.Channels), W: l.grouped(w, 0, s.Filters), Y: l.grouped(y, 1, s.Filters),
	}
	if bias != nil {
		op.Bias = l.grouped(bias, 1, s.Filters)
	}
	if l.err != nil {
		return l.err
	}
	return dst.Device().Conv(&op)
}
