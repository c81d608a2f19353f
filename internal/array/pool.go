package array

import (
	"cmp"
	"slices"

	"github.com/orthant-go/orthant/device"
)

// Pooling is a window for each channel.
type Pooling struct{ Window, Stride, Padding []int }

func (p Pooling) geometry() Geometry {
	g := Geometry{Stride: p.Stride, PadBefore: p.Padding}
	if len(g.Stride) == 0 {
		g.Stride = p.Window
	}
	return g
}

// resolve returns the output's shape too.
func (p Pooling) resolve(x []int) (s device.ConvShape, y []int, err error) {
	if s.Windows, err = p.geometry().slide(x, p.Window); err != nil {
		return s, nil, err
	}
	for axis, pad := range s.Pad {
		if 2*pad > s.Window[axis] || s.In[axis] == 0 {
			return s, nil, device.Errorf(device.ErrShape, "with padding %v, a window of %v over %v could hold padding alone; it may be half the window at most", p.Padding, p.Window, x)
		}
	}
	s.Batch, s.Groups, s.Channels, s.Filters = x[0], x[1], 1, 1
	return s, outputShape(x, x[1], s.Out), nil
}

// OutputShape is the shape of a pooling's result.
func (p Pooling) OutputShape(x []int) ([]int, error) {
	_, y, err := p.resolve(x)
	return y, Describe(err)
}

// Max takes the maximum of each window.
func (p Pooling) Max(x *Array) *Array {
	s, shape, err := p.resolve(x.Shape())
	if err = cmp.Or(x.Err(), err); err != nil {
		return Fail(err, Of(x))
	}
	if axes := wholeAxes(&s, x.Rank()); axes != nil {
		return Of(x).Reduce(device.Max, Over{axes, true})
	}
	y := x.newLike(x.dtype, shape)
	return y.orFail(maxPool(s, x, y, nil, false), Of(x))
}

// MaxWithWinners also returns what MaxBackward needs.
func (p Pooling) MaxWithWinners(x *Array) (y, winners *Array) {
	s, shape, err := p.resolve(x.Shape())
	if err = cmp.Or(x.Err(), err); err == nil {
		y, winners = x.newLike(x.dtype, shape), x.newLike(device.Int32, shape)
		err = maxPool(s, x, y, winners, false)
	}
	return y.orFail(err, Of(x)), winners.orFail(err, Of(x))
}

// wholeAxes lists the spatial axes if one window is all of the input.
func wholeAxes(s *device.ConvShape, rank int) []int {
	if s.Window != s.In || s.Pad != [device.Spatial]int{} {
		return nil
	}
	return []int{2, 3, 4}[:rank-2]
}

// smallImage is the size under which planning a convolution takes longer than a reduction does.
const smallImage = 1 << 10

// tiled serves windows that cover each element once. It splits each spatial axis in
// two, the window and the place within it, and lists the latter.
func tiled(s *device.ConvShape, rank int) (split, within []int) {
	split = []int{s.Batch, s.Groups}
	for axis := device.Spatial + 2 - rank; axis < device.Spatial; axis++ {
		if s.Pad[axis] != 0 || s.Out[axis]*s.Window[axis] != s.In[axis] || s.Out[axis] > 1 && s.Stride[axis] != s.Window[axis] {
			return nil, nil
		}
		split, within = append(split, s.Out[axis], s.Window[axis]), append(within, len(split)+1)
	}
	return split, within
}

// MaxBackward sends each element of dy to where its window's maximum was.
func (p Pooling) MaxBackward(dy, winners *Array, xShape []int) *Array {
	s, shape, err := p.resolve(xShape)
	if err = cmp.Or(usable(dy, winners), Require(Of(dy), device.Floating), err, CheckShapeIs("dy", dy, shape)); err != nil {
		return Fail(err, Of(dy))
	}
	wide := dy.alias()
	if dy.dtype.IsHalf() {
		wide = Of(dy).Wide().Eval()
	}
	defer wide.Free()
	dx := dy.newLike(dy.dtype.Compute(), xShape)
	return dx.orFail(maxPool(s, dx, wide, winners, true), Of(dy)).Narrow(dy.dtype)
}

func maxPool(s device.ConvShape, x, y, winners *Array, backward bool) error {
	l := newLaunch()
	defer l.release()
	op := device.MaxPoolOp{ConvShape: s, X: l.grouped(x, 1, 1), Y: l.grouped(y, 1, 1), Backward: backward}
	if winners != nil {
		op.Winners = l.grouped(winners, 1, 1)
	}
	if l.err != nil || y.Count() == 0 {
		return l.err
	}
	return x.Device().MaxPool(&op)
}

// ones returns the filters that sum each window of an array of a's rank, and what to free after.
func (a *Array) ones(s *device.ConvShape) (filters, memory *Array) {
	memory = a.NewResult(a.dtype, nil).fill(Number(a.dtype, 1))
	return memory.BroadcastTo(slices.Concat([]int{s.Groups, 1}, s.Window[device.Spatial+2-a.Rank():])), memory
}

// Average takes the mean of each window, counting padding as zeros.
func (p Pooling) Average(x *Array) *Array {
	s, shape, err := p.resolve(x.Shape())
	if err = cmp.Or(Require(Of(x), device.Floating), err); err != nil {
		return Fail(err, Of(x))
	}
	if axes := wholeAxes(&s, x.Rank()); axes != nil {
		return Of(x).Mean(Over{axes, true})
	}
	if split, within := tiled(&s, x.Rank()); split != nil && x.Count() > 0 && x.Count() < smallImage && !x.isChannelsLast() {
		return Of(x.Reshape(split...)).Mean(Over{Axes: within})
	}
	ones, memory := x.ones(&s)
	defer memory.Free()
	y := x.newLike(x.dtype, shape)
	return y.orFail(convolve(device.Forward, s, false, x, ones, y, Epilogue{Divisor: s.Taps()}), Of(x))
}

// AverageBackward shares each element of dy over its window.
func (p Pooling) AverageBackward(dy *Array, xShape []int) *Array {
	s, shape, err := p.resolve(xShape)
	if err = cmp.Or(Require(Of(dy), device.Floating), err, CheckShapeIs("dy", dy, shape)); err != nil {
		return Fail(err, Of(dy))
	}
	dx := dy.newLike(dy.dtype, xShape)
	if split, within := tiled(&s, dy.Rank()); split != nil && dx.Count() > 0 {
		return dx.orFail(dx.Reshape(split...).Assign(Of(dy.Unsqueeze(within...)).With(device.OpDiv, float64(s.Taps()))), Of(dy))
	}
	ones, memory := dy.ones(&s)
	defer memory.Free()
	return dx.orFail(convolve(device.BackwardData, s, false, dx, ones, dy, Epilogue{Divisor: s.Taps()}), Of(dy))
}
