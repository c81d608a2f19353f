package bench

import (
	"fmt"
	"math"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/matrix"
	"github.com/orthant-go/orthant/matrix/nn"
)

// layer is a square convolution whose padding is half its window.
type layer struct {
	batch, channels, side, filters, window, stride, groups int
	channelsLast                                           bool
}

func (l layer) stored(shape []int) []int {
	if l.channelsLast {
		return dims(shape[0], shape[2], shape[3], shape[1])
	}
	return shape
}

// conv returns the cases of the forward, backward-data and backward-filter passes.
func conv[T matrix.Element](l layer) (passes [3]Case) {
	o := matrix.ConvOptions{Stride: dims(l.stride), Padding: dims(l.window / 2), Groups: l.groups}
	xShape, wShape := dims(l.batch, l.channels, l.side, l.side), dims(l.filters, l.channels/l.groups, l.window, l.window)
	yShape, _ := o.OutputShape(xShape, wShape)
	name := fmt.Sprintf("conv %v %dx%[2]d stride %d %v -> %d", matrix.DTypeOf[T](), l.window, l.stride, xShape, l.filters)
	if l.groups > 1 {
		name += fmt.Sprint(" groups ", l.groups)
	}
	var prepare string
	if l.channelsLast {
		name, prepare = name+" channels-last", "a, c = a.permute(0, 3, 1, 2), c.permute(0, 3, 1, 2); "
	}
	backward := fmt.Sprintf("torch.ops.aten.convolution_backward(c, a, b, None, (%d, %[1]d), (%d, %[2]d), (1, 1), False, (0, 0), %d, ", l.stride, l.window/2, l.groups)
	for pass, torch := range [...]string{
		fmt.Sprintf("F.conv2d(a, b, None, %d, %d, 1, %d)", l.stride, l.window/2, l.groups), backward + "(True, False, False))", backward + "(False, True, False))",
	} {
		passes[pass] = defineWith(fmt.Sprint(name, " ", device.ConvPass(pass)), prepare+torch, func(in []*matrix.Matrix[T]) func() Result {
			x, w, dy := in[0], in[1], in[2]
			if l.channelsLast {
				x, dy = x.Permute(0, 3, 1, 2), dy.Permute(0, 3, 1, 2)
			}
			return [...]func() Result{
				func() Result { return x.Conv(w, o) },
				func() Result { return matrix.ConvBackwardData(dy, w, xShape, o) },
				func() Result { return matrix.ConvBackwardFilter(x, dy, wShape, o) },
			}[pass]
		}, l.stored(xShape), wShape, l.stored(yShape))
		passes[pass].Flops = 2 * float64(device.Count(yShape)) * float64(device.Count(wShape[1:]))
	}
	return passes
}

// pool returns the cases of max and average pooling, each followed by its gradient.
func pool[T matrix.Element](shape []int, window, stride int) [4]Case {
	type matrices = []*matrix.Matrix[T]
	o := nn.PoolOptions{Window: dims(window), Stride: dims(stride), Padding: dims((window - 1) / 2)}
	yShape, _ := o.OutputShape(shape)
	name := fmt.Sprintf(" pool %v %dx%[2]d stride %d %v", matrix.DTypeOf[T](), window, stride, shape)
	args := fmt.Sprintf("(%d, %[1]d), (%d, %[2]d), (%d, %[3]d)", window, stride, (window-1)/2)
	return [...]Case{
		define("max"+name, "F.max_pool2d(a, "+args+")", func(x matrices) Result { return nn.MaxPool(x[0], o) }, shape),
		defineWith("max"+name+" backward", "i = F.max_pool2d(a, "+args+", return_indices=True)[1]; torch.ops.aten.max_pool2d_with_indices_backward(b, a, "+args+", (1, 1), False, i)",
			func(x matrices) func() Result {
				_, winners := nn.MaxPoolTrain(x[0], o)
				return func() Result { return nn.MaxPoolBackward(x[1], winners) }
			}, shape, yShape),
		define("average"+name, "F.avg_pool2d(a, "+args+")", func(x matrices) Result { return nn.AvgPool(x[0], o) }, shape),
		define("average"+name+" backward", "torch.ops.aten.avg_pool2d_backward(b, a, "+args+", False, True, None)",
			func(x matrices) Result { return nn.AvgPoolBackward(x[1], shape, o) }, shape, yShape),
	}
}

func (c *catalog) convolutions() {
	dense := layer{c.images, 64, 56, 64, 3, 1, 1, false}
	for _, row := range []struct {
		layer
		targets
	}{
		{dense, targets{1.5, 1, 0.6}},
		{layer{c.images, 3, 224, 64, 7, 2, 1, false}, targets{0.95, 1, 0.6}},
		{layer{c.images, 256, 56, 64, 1, 1, 1, false}, targets{1.1, 1, 0.6}},
		{layer{c.images, 144, 56, 144, 3, 1, 144, false}, targets{1.3, 2.5, 0.6}},
	} {
		passes := conv[float32](row.layer)
		c.add(row.targets, passes[device.Forward])
		c.add(targets{cpu: 0.9}, passes[device.BackwardData])
		c.add(targets{cpu: 0.9}, passes[device.BackwardFilter])
	}
	c.add(targets{cuda: 1}, conv[matrix.Float16](dense)[device.Forward])
	pools := pool[float32](dims(c.images, 64, 112, 112), 3, 2)
	c.add(targets{8, 2, 0.9}, pools[0])
	c.add(targets{cpu: 0.9}, pools[1])
	// SuperBench's shapes.
	for _, l := range []layer{{32, 128, 14, 32, 3, 1, 1, false}, {32, 256, 14, 1024, 1, 1, 1, false}, {32, 512, 14, 512, 3, 1, 1, false}} {
		for pass := range 3 {
			c.add(targets{cuda: 1}, conv[float32](l)[pass])
			c.add(targets{cuda: 1}, conv[matrix.Float16](l)[pass])
		}
	}
}

func sweepConv[T matrix.Element](s *sweep, count int) {
	pick := func(options ...int) int { return options[s.random.IntN(len(options))] }
	for range 4 {
		l := layer{batch: pick(1, 3, 8), channels: pick(1, 3, 20, 48, 130), filters: pick(6, 32, 100), window: pick(1, 3, 3, 5), stride: pick(1, 1, 2), groups: 1}
		l.side, l.channelsLast = int(math.Sqrt(float64(count/4/l.batch/max(l.channels, l.filters/4))))+l.window+2, s.random.IntN(4) == 0
		if s.random.IntN(4) == 0 {
			l.filters, l.groups = l.channels, l.channels
		}
		passes := conv[T](l)
		s.cases = append(s.cases, passes[:]...)
	}
	side := int(math.Sqrt(float64(count/40))) + 3
	pools := pool[T](dims(2, 20, side, side), pick(2, 3), pick(1, 2, 2))
	s.cases = append(s.cases, pools[:]...)
}
