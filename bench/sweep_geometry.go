package bench

import (
	"fmt"
	"math"
	"slices"

	"github.com/orthant-go/orthant/matrix"
	"github.com/orthant-go/orthant/matrix/nn"
)

// geometry is a convolution with the same window along each of its spatial axes.
type geometry struct{ axes, channels, filters, groups, window, stride, dilation int }

// geometries are of the kinds in audio, video, segmentation and vision-transformer models, and in signal processing.
var geometries = []geometry{
	{1, 64, 64, 1, 3, 1, 8}, {1, 80, 192, 1, 7, 2, 1}, {1, 96, 96, 96, 31, 1, 1}, {1, 1, 1, 1, 101, 1, 1}, {1, 1, 128, 1, 10, 5, 1},
	{2, 48, 48, 1, 3, 1, 4}, {2, 128, 128, 32, 3, 1, 1}, {2, 96, 96, 96, 7, 1, 1}, {2, 3, 192, 1, 8, 8, 1}, {2, 32, 64, 1, 4, 2, 1}, {2, 32, 1, 1, 3, 1, 1},
	{3, 24, 24, 1, 3, 1, 1}, {3, 1, 16, 1, 5, 2, 1},
}

// sweepGeometries has the convolutions and poolings that are not plain two-dimensional ones.
func sweepGeometries(s *sweep, count int) {
	inputOf := func(axes, channels, least int) []int {
		batch := 1 + s.random.IntN(6)
		side := least + int(math.Pow(float64(count/batch/channels), 1/float64(axes)))
		return append(dims(batch, channels), slices.Repeat(dims(side), axes)...)
	}
	for _, g := range geometries {
		xShape := inputOf(g.axes, 4*max(g.channels, g.filters/g.stride), g.window)
		xShape[1] = g.channels
		s.cases = append(s.cases, g.passes(xShape)...)
	}
	for _, axes := range dims(1, 3) {
		shape, o := inputOf(axes, 20, 3), nn.PoolOptions{Window: dims(2 + s.random.IntN(2)), Stride: dims(2)}
		name, args := fmt.Sprint(" pool ", o.Window, " stride 2 ", shape), fmt.Sprintf("_pool%dd(a, %d, 2)", axes, o.Window[0])
		s.cases = append(s.cases, define("max"+name, "F.max"+args, func(x floats) Result { return nn.MaxPool(x[0], o) }, shape),
			define("average"+name, "F.avg"+args, func(x floats) Result { return nn.AvgPool(x[0], o) }, shape))
	}
}

// passes has all three. The data gradient is also the transposed convolution.
func (g geometry) passes(xShape []int) []Case {
	each := func(v int) []int { return slices.Repeat(dims(v), g.axes) }
	o := matrix.ConvOptions{Stride: each(g.stride), Dilation: each(g.dilation), Padding: each((g.window - g.stride) / 2 * g.dilation), Groups: g.groups}
	wShape := append(dims(g.filters, g.channels/g.groups), each(g.window)...)
	yShape, _ := o.OutputShape(xShape, wShape)
	name := fmt.Sprintf("conv %v by %v stride %d dilation %d ", xShape, wShape, g.stride, g.dilation)
	args := fmt.Sprintf("a, b, None, %s, %s, %s, False, %s, %d", pythonList(o.Stride), pythonList(o.Padding), pythonList(o.Dilation), pythonList(each(0)), g.groups)
	backward := "torch.ops.aten.convolution_backward(c, " + args
	return []Case{
		define(name+"forward", "torch.convolution("+args+")", func(x floats) Result { return x[0].Conv(x[1], o) }, xShape, wShape),
		define(name+"backward data", backward+", (True, False, False))", func(x floats) Result { return matrix.ConvBackwardData(x[2], x[1], xShape, o) }, xShape, wShape, yShape),
		define(name+"backward filter", backward+", (False, True, False))", func(x floats) Result { return matrix.ConvBackwardFilter(x[0], x[2], wShape, o) }, xShape, wShape, yShape),
	}
}
