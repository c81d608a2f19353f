package devicetest

import (
	"fmt"
	"math"
	"slices"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
	"github.com/orthant-go/orthant/matrix"
	"github.com/orthant-go/orthant/matrix/nn"
)

type convCase struct {
	array.Geometry
	x, w []int
}

func (c convCase) String() string { return fmt.Sprintf("%+v x %v w %v", c.Geometry, c.x, c.w) }

func (c convCase) outputShape() []int {
	y := []int{c.x[0], c.w[0]}
	for i, size := range c.x[2:] {
		y = append(y, (size+c.PadBefore[i]+c.PadAfter[i]-(c.w[2+i]-1)*c.Dilation[i]-1)/c.Stride[i]+1)
	}
	return y
}

// eachProduct is the definition of convolution: it visits, by row-major index,
// every x and w that meet in a y.
func (c convCase) eachProduct(visit func(x, w, y int)) {
	pixels, taps, filters := device.Count(c.x[2:]), device.Count(c.w[2:]), c.w[0]/c.Groups
	for y, out := range indices(c.outputShape()) {
		first := (out[0]*c.x[1] + out[1]/filters*c.w[1]) * pixels
	tap:
		for t, tap := range indices(c.w[2:]) {
			pixel := 0
			for i, size := range c.x[2:] {
				position := out[2+i]*c.Stride[i] + tap[i]*c.Dilation[i] - c.PadBefore[i]
				if position < 0 || position >= size {
					continue tap
				}
				pixel = pixel*size + position
			}
			if c.Flip {
				t = taps - 1 - t
			}
			for channel := range c.w[1] {
				visit(first+channel*pixels+pixel, (out[1]*c.w[1]+channel)*taps+t, y)
			}
		}
	}
}

func totalsAs(dtype device.DType, shape []int, totals []total) tensor {
	return tabulate(dtype, shape, func(i []int) value { return totals[flatIndex(shape, i)].value(dtype) })
}

// passes returns the output in the given type, and both gradients.
func (c convCase) passes(x, w, dy tensor, result device.DType) (y, dx, dw tensor) {
	ys, xs, ws := make([]total, len(dy.values)), make([]total, len(x.values)), make([]total, len(w.values))
	c.eachProduct(func(i, j, k int) {
		a, b, g := x.values[i], w.values[j], dy.values[k]
		ys[k].add(a.f*b.f, a.i*b.i)
		xs[i].add(g.f*b.f, g.i*b.i)
		ws[j].add(g.f*a.f, g.i*a.i)
	})
	return totalsAs(result, dy.shape, ys), totalsAs(x.dtype, x.shape, xs), totalsAs(w.dtype, w.shape, ws)
}

func plainConv(x, w []int, stride, pad, groups int) convCase {
	each := func(v int) []int { return slices.Repeat([]int{v}, len(x)-2) }
	return convCase{array.Geometry{Stride: each(stride), Dilation: each(1), PadBefore: each(pad), PadAfter: each(pad), Groups: groups}, x, w}
}

func (s *suite) randomConv() convCase {
	axes, groups, channels := 1+s.rand.IntN(3), choose(s, 1, 1, 2, 5), choose(s, 1, 1, 3, 8)
	c := plainConv([]int{choose(s, 1, 2, 3), groups * channels}, []int{groups * choose(s, 1, 1, 2, 7, 16), channels}, 1, 0, groups)
	c.Flip = s.rand.IntN(3) == 0
	for range axes {
		window, dilation := choose(s, 1, 2, 3, 3, 7-axes), choose(s, 1, 1, 1, 2, 5)
		before, after := s.rand.IntN(4), s.rand.IntN(4)
		c.x = append(c.x, max((window-1)*dilation+1-before-after, 1)+s.rand.IntN([]int{300, 24, 6}[axes-1]))
		c.w, c.Stride, c.Dilation = append(c.w, window), append(c.Stride, choose(s, 1, 1, 2, 3)), append(c.Dilation, dilation)
		c.PadBefore, c.PadAfter = append(c.PadBefore, before), append(c.PadAfter, choose(s, before, after+before))
		c.x[len(c.x)-1] += max(after-c.PadAfter[len(c.PadAfter)-1], 0)
	}
	return c
}

func (s *suite) imageKind() layoutKind {
	return choose(s, packed, channelsLast, choose(s, writableKinds...))
}

func (s *suite) checkConv(c convCase, dtype device.DType, images, filters layoutKind) {
	s.Helper()
	x, w := s.operand(dtype, images, c.x, s.plain(dtype)), s.operand(dtype, filters, c.w, s.plain(dtype))
	dy, result := s.operand(dtype, images, c.outputShape(), s.plain(dtype)), choose(s, dtype, dtype, dtype.Accumulator())
	y, dx, dw := c.passes(x.tensor, w.tensor, dy.tensor, result)
	s.expect(array.Conv(x.view, w.view, c.Geometry, result, array.Epilogue{}), y, note("forward"), c, x, w)
	s.expect(array.ConvBackwardData(dy.view, w.view, c.x, c.Geometry), dx, note("data"), c, dy, w)
	s.expect(array.ConvBackwardFilter(x.view, dy.view, c.w, c.Geometry), dw, note("filter"), c, x, dy)

	bias := s.operand(result, stepped, c.w[:1], s.plain(result))
	s.expect(array.Conv(x.view, w.view, c.Geometry, result, array.Epilogue{Bias: bias.view, Activation: device.OpReLU}),
		tabulate(result, y.shape, func(i []int) value { return biasedReLU(result, y.at(i), bias.values[i[1]]) }), note("bias and ReLU"), c, x, w)
}

// typicalConvs reach the paths for many channels, one tap, few channels, one
// channel, long rows and long sums.
var typicalConvs = []convCase{
	plainConv([]int{2, 32, 19, 21}, []int{40, 32, 3, 3}, 1, 1, 1),
	plainConv([]int{2, 40, 12, 12}, []int{36, 40, 1, 1}, 1, 0, 1),
	plainConv([]int{2, 3, 45, 64}, []int{14, 3, 7, 7}, 2, 3, 1),
	plainConv([]int{3, 20, 30, 28}, []int{20, 1, 3, 3}, 1, 1, 20),
	plainConv([]int{1, 2, 9001}, []int{3, 2, 5}, 1, 2, 1),
	plainConv([]int{1, 300, 4, 5}, []int{100, 300, 3, 3}, 2, 1, 1),
	plainConv([]int{1, 48, 5, 300}, []int{48, 24, 3, 3}, 1, 2, 2),
}

// tensorCoreConvs are large enough for those in each pass.
var tensorCoreConvs = []convCase{
	plainConv([]int{3, 40, 30, 31}, []int{36, 40, 3, 3}, 1, 1, 1),
	plainConv([]int{2, 132, 20, 22}, []int{140, 66, 3, 3}, 1, 2, 2),
	plainConv([]int{5, 144, 20, 20}, []int{130, 144, 1, 1}, 1, 0, 1),
}

func testConv(s *suite) {
	s.eachType(device.Numeric, func(s *suite, dtype device.DType) {
		count := 1
		if dtype.Is(device.Floating) || dtype == device.Int8 {
			count = 6
		}
		for range s.cases(count) {
			s.checkConv(s.randomConv(), dtype, s.imageKind(), choose(s, packed, choose(s, allKinds...)))
		}
	})
	for i, c := range typicalConvs[:min(2*s.cases(10), len(typicalConvs))] {
		s.run(fmt.Sprint("typical ", i), func(s *suite) {
			s.checkConv(c, device.Float32, packed, packed)
			s.checkConv(c, choose(s, s.types(device.Floating)...), channelsLast, choose(s, packed, channelsLast))
		})
	}
	s.run("few filters", testFewFilters)
	s.run("many groups", testManyGroups)
	s.run("many channels", testManyChannels)
	s.run("many small images", func(s *suite) {
		s.checkConv(plainConv([]int{45, 3, 5, 6}, []int{300, 3, 2, 2}, 1, 0, 1), device.Float32, packed, packed)
	})
	if s.dev.Info().GPU {
		for i, c := range tensorCoreConvs {
			s.run(fmt.Sprint("tensor cores ", i), func(s *suite) {
				s.checkConv(c, device.Float32, []layoutKind{packed, channelsLast}[i%2], packed)
			})
			s.run(fmt.Sprint("tensor cores, halves ", i), func(s *suite) {
				s.checkConv(c, []device.DType{device.BFloat16, device.Float16}[i%2], packed, packed)
			})
		}
	}
	s.run("empty", func(s *suite) {
		for _, c := range []convCase{plainConv([]int{0, 2, 4}, []int{3, 2, 3}, 1, 0, 1), plainConv([]int{2, 0, 4}, []int{3, 0, 3}, 1, 0, 1)} {
			s.checkConv(c, device.Float32, packed, packed)
		}
	})
	s.run("adjoint", testAdjoint)
	s.run("extremes", testConvExtremes)
	s.run("made on the device", testGeneratedConv)
	typed[float32](s, "known", knownConv[float32])
	typed[int32](s, "known", knownConv[int32])
	typed[matrix.Float16](s, "known", knownConv[matrix.Float16])
}

// testFewFilters reaches the paths that stand in for a product with too few rows or columns.
func testFewFilters(s *suite) {
	s.checkConv(plainConv([]int{2, 1, 21, 23}, []int{19, 1, 1, 1}, 1, 0, 1), device.Float32, packed, packed)
	s.checkConv(plainConv([]int{2, 18, 9, 11}, []int{2, 9, 2, 3}, 2, 0, 2), choose(s, device.Float16, device.Int8), channelsLast, packed)
	s.checkConv(plainConv([]int{3, 6, 45, 43}, []int{6, 1, 5, 4}, 2, 2, 6), device.BFloat16, channelsLast, packed)
	side := 41
	if s.dev.Info().GPU {
		side = 230
	}
	wide := plainConv([]int{2, 3, side, side + 2}, []int{4, 3, 3, 3}, 1, 1, 1)
	s.checkConv(wide, device.Float32, packed, packed)
	wide.Dilation, wide.PadAfter, wide.Flip = []int{2, 3}, []int{0, 4}, true
	s.checkConv(wide, device.Int8, padded, stepped)
}

// testManyGroups is depthwise, with enough channels to fill vectors.
func testManyGroups(s *suite) {
	count := 2
	if s.dev.Info().SharesHostMemory {
		count = 40
	}
	for range s.cases(count) {
		c, groups := s.randomConv(), choose(s, 16, 19, 70, 133)
		c.Groups, c.x[1], c.w[0], c.w[1] = groups, groups, groups, 1
		s.checkConv(c, choose(s, s.types(device.Floating)...), s.imageKind(), choose(s, packed, choose(s, allKinds...)))
	}
	s.checkConv(plainConv([]int{1, 17, 40, 33}, []int{17, 1, 3, 3}, 1, 1, 17), device.Float32, channelsLast, packed)
	s.checkConv(plainConv([]int{3, 1, 700, 640}, []int{1, 1, 2, 3}, 2, 1, 1), device.Float32, packed, packed)
}

// testManyChannels has enough of them to fill vectors, in images of a few hundred outputs.
func testManyChannels(s *suite) {
	for range s.cases(2) {
		c, channels := s.randomConv(), choose(s, 33, 48, 70)
		for device.Count(c.outputShape()[2:]) < 128 || device.Count(c.outputShape()[2:])*device.Count(c.w[2:]) > 5000 {
			c = s.randomConv()
		}
		c.Groups, c.x[1], c.w[0], c.w[1] = 1, channels, choose(s, 6, 13), channels
		s.checkConv(c, choose(s, device.Float32, choose(s, s.types(device.Numeric)...)), s.imageKind(), packed)
	}
	s.checkConv(plainConv([]int{2, 32, 23, 25}, []int{140, 32, 1, 2}, 1, 0, 1), device.Float32, packed, packed)
}

// testAdjoint checks <conv(x, w), dy> = <x, dx> = <w, dw>, at sizes beyond the
// oracle. In int32, where everything wraps alike, they are exactly equal.
func testAdjoint(s *suite) {
	for i := range s.cases(4) {
		c := s.randomConv()
		if i < 3 && s.dev.Info().GPU {
			c = []convCase{
				plainConv([]int{16, 64, 56, 56}, []int{64, 64, 3, 3}, 1, 1, 1),
				plainConv([]int{16, 96, 57, 56}, []int{96, 1, 3, 3}, 1, 1, 96),
				plainConv([]int{32, 128, 28, 28}, []int{256, 128, 3, 3}, 2, 1, 1),
			}[i]
		}
		for _, dtype := range []device.DType{device.Int32, device.Float32} {
			random := func(seed uint64, shape []int) *array.Array {
				return array.Of(array.Normal(s.dev, device.Float32, seed, shape)).Scale(100).Cast(dtype).Eval()
			}
			x, w, dy := random(1, c.x), random(2, c.w), random(3, c.outputShape())
			dot := func(a, b *array.Array) (sum value, norm float64) {
				products := array.Of(a).Op(device.OpMul, array.Of(b))
				norm = s.download(products.Cast(device.Float32).Norm(2, array.Over{})).values[0].f
				return s.download(products.Reduce(device.Sum, array.Over{})).values[0], norm
			}
			want, norm := dot(array.Conv(x, w, c.Geometry, dtype, array.Epilogue{}), dy)
			forData, _ := dot(array.ConvBackwardData(dy, w, c.x, c.Geometry), x)
			forFilter, _ := dot(array.ConvBackwardFilter(x, dy, c.w, c.Geometry), w)
			if want.slack = 1e-4 * norm; !want.matches(dtype, forData) || !want.matches(dtype, forFilter) {
				s.Errorf("%v %v: the products are %+v, %+v and %+v", dtype, c, want, forData, forFilter)
			}
		}
	}
}

// testConvExtremes gives a many-channel 3x3 convolution what a fast algorithm would get wrong.
func testConvExtremes(s *suite) {
	const side = 18
	batch := 2
	if s.dev.Info().GPU {
		batch = 88
	}
	// Images repeat, so that the oracle needs only two.
	c, whole := plainConv([]int{2, 64, side, side}, []int{64, 64, 3, 3}, 1, 1, 1), []int{batch, 64, side, side}
	repeat := func(t tensor) tensor { return tensor{t.dtype, whole, slices.Repeat(t.values, batch/2)} }
	random := func(shape []int) tensor {
		return s.operand(device.Float32, packed, shape, s.plain(device.Float32)).tensor
	}
	check := func(x, w, dy tensor, context note) {
		y, dx, dw := c.passes(x, w, dy, device.Float32)
		for i := range dw.values {
			dw.values[i].f, dw.values[i].slack = dw.values[i].f*float64(batch/2), dw.values[i].slack*float64(batch/2)
		}
		images, filters, gradient := s.upload(repeat(x)), s.upload(w), s.upload(repeat(dy))
		s.expect(array.Conv(images, filters, c.Geometry, device.Float32, array.Epilogue{}), repeat(y), context)
		s.expect(array.ConvBackwardData(gradient, filters, whole, c.Geometry), repeat(dx), context, note("data"))
		s.expect(array.ConvBackwardFilter(images, gradient, c.w, c.Geometry), dw, context, note("filter"))
	}
	x, w, dy := random(c.x), random(c.w), random(c.x)
	check(x, w, dy, "ordinary inputs")
	for _, extreme := range []float64{math.Inf(1), math.NaN(), 0x1p40}[:min(s.cases(9), 3)] {
		x.values[(5*side+7)*side+8].f, dy.values[(9*side+3)*side+12].f = extreme, extreme
		check(x, w, dy, notef("one input of %v", extreme))
	}
	x, dy = random(c.x), random(c.x)
	for i := range x.values {
		x.values[i].f = math.Ldexp(x.values[i].f, 30*min(i%side/9, 1))
	}
	check(x, w, dy, "a tiny half and a huge one")
	x = tabulate(device.Float32, c.x, func(i []int) value {
		return value{f: math.Ldexp(s.rand.NormFloat64(), -40*(i[3]%2))}.rounded(device.Float32)
	})
	check(x, tabulate(device.Float32, c.w, func(i []int) value { return truth(i[0] == i[1] && i[2] == 1 && i[3] == 1) }), dy, "the identity")
}

// testGeneratedConv uses every option at once, on inputs that never came from the host.
func testGeneratedConv(s *suite) {
	c := convCase{
		array.Geometry{Stride: []int{2, 1, 3}, Dilation: []int{1, 2, 1}, PadBefore: []int{1, 0, 2}, PadAfter: []int{1, 0, 2}, Groups: 1},
		[]int{2, 8, 7, 9, 11}, []int{8, 8, 3, 2, 3},
	}
	for _, dtype := range []device.DType{device.Float32, device.Float16, device.Int8} {
		x, w, result := array.Normal(s.dev, dtype, 1, c.x), array.Uniform(s.dev, dtype, 2, c.w), dtype
		if dtype == device.Int8 {
			low := array.Number(dtype, -128)
			x, w, result = array.RandInt(s.dev, low, 255, 1, []int{2, 7, 9, 11, 8}).Permute(0, 4, 1, 2, 3), array.RandInt(s.dev, low, 255, 2, c.w), device.Int32
		}
		y, _, _ := c.passes(s.download(x), s.download(w), s.operand(dtype, packed, c.outputShape(), nil).tensor, result)
		s.expect(array.Conv(x, w, c.Geometry, result, array.Epilogue{}), y)
	}
}

func knownConv[T matrix.Element](s *suite) {
	x, w := matrix.Arange[T](s.dev, 1, 10, 1).Reshape(1, 1, 3, 3), literal[T](s, []float64{1, 2, 3, 4}, 1, 1, 2, 2)
	holds(s, x.Conv(w, matrix.ConvOptions{}), 37, 47, 67, 77)
	holds(s, x.Conv(w, matrix.ConvOptions{Mode: matrix.Convolution}), 23, 33, 53, 63)
	holds(s, x.BroadcastTo(2, 1, 3, 3).Conv(matrix.Concat(0, w, w.T()), matrix.ConvOptions{Stride: []int{2, 1}}), 37, 47, 35, 45, 37, 47, 35, 45)
	holds(s, w.ConvTranspose(w, matrix.ConvOptions{Stride: []int{2}}), 1, 2, 2, 4, 3, 4, 6, 8, 3, 6, 4, 8, 9, 12, 12, 16)
	holds(s, matrix.ConvBackwardBias(x.Reshape(1, 3, 3)), 6, 15, 24)
	holds(s, nn.MaxPool(x, nn.PoolOptions{Window: []int{2}, Stride: []int{1}}), 5, 6, 8, 9)
	if !x.DType().IsHalf() {
		image := matrix.Full(s.dev, matrix.Scalar[T](1024.5), 4, 64, 16, 16)
		allNear(s, image.Conv(matrix.Eye[T](s.dev, 64).Unsqueeze(2, 3), matrix.ConvOptions{}), matrix.Float64(matrix.Scalar[T](1024.5)), 0, 4, 64, 16, 16)
	}
}
