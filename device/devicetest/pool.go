package devicetest

import (
	"math"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
	"github.com/orthant-go/orthant/matrix"
	"github.com/orthant-go/orthant/matrix/nn"
)

func (s *suite) randomPool() convCase {
	c := s.randomConv()
	c.Flip, c.Groups, c.w[0], c.w[1] = false, c.x[1], c.x[1], 1
	for i, window := range c.w[2:] {
		c.x[2+i], c.Dilation[i], c.PadBefore[i] = max(c.x[2+i], window), 1, min(c.PadBefore[i], window/2)
	}
	c.PadAfter = c.PadBefore
	return c
}

func (s *suite) checkPool(c convCase, dtype device.DType, kind layoutKind) {
	s.Helper()
	p, shape := array.Pooling{Window: c.w[2:], Stride: c.Stride, Padding: c.PadBefore}, c.outputShape()
	x, dy := s.operand(dtype, kind, c.x, s.tied(dtype, 300)), s.operand(dtype, s.imageKind(), shape, s.plain(dtype))
	winners, taps := make([]int, len(dy.values)), float64(device.Count(p.Window))
	sums, shares, wins := make([]total, len(winners)), make([]total, len(x.values)), make([]total, len(x.values))
	latest := -1
	c.eachProduct(func(i, _, y int) {
		if y != latest || leader(dtype, device.Max, []value{x.values[winners[y]], x.values[i]}) == 1 {
			winners[y], latest = i, y
		}
		sums[y].add(x.values[i].f/taps, 0)
		shares[i].add(dy.values[y].f/taps, 0)
	})
	want := tabulate(dtype, shape, func(i []int) value { return x.values[winners[flatIndex(shape, i)]] })
	s.expect(p.Max(x.view), want, note("max"), c, x)
	if !dtype.Is(device.Floating) {
		return
	}
	for y, i := range winners {
		wins[i].add(dy.values[y].f, 0)
	}
	y, record := p.MaxWithWinners(x.view)
	s.expect(y, want, note("max with winners"), c, x)
	s.expect(p.MaxBackward(dy.view, record, c.x), totalsAs(dtype, c.x, wins), note("max gradient"), c, x, dy)
	s.expect(p.Average(x.view), totalsAs(dtype, shape, sums), note("mean"), c, x)
	s.expect(p.AverageBackward(dy.view, c.x), totalsAs(dtype, c.x, shares), note("mean gradient"), c, dy)
}

func testPooling(s *suite) {
	s.eachType(anyClass, func(s *suite, dtype device.DType) {
		for range s.cases(3) {
			s.checkPool(s.randomPool(), dtype, choose(s, broadcast, s.imageKind(), s.imageKind()))
		}
	})
	s.run("typical", func(s *suite) {
		batch := 2
		if s.dev.Info().GPU {
			batch = 64
		}
		s.checkPool(plainConv([]int{batch, 32, 67, 70}, []int{32, 1, 3, 3}, 2, 1, 32), device.Float32, packed)
		s.checkPool(plainConv([]int{2, 3, 7, 7}, []int{3, 1, 7, 7}, 7, 0, 3), device.Float32, channelsLast)
		for _, kind := range []layoutKind{packed, channelsLast} {
			s.checkPool(plainConv([]int{2, 3, 4, 6}, []int{3, 1, 2, 2}, 2, 0, 3), device.Float32, kind)
		}
		s.checkPool(plainConv([]int{2, 3, 20, 21}, []int{3, 1, 9, 8}, 3, 4, 3), device.Float32, packed)
	})
	s.run("many channels", func(s *suite) {
		s.checkPool(plainConv([]int{2, 133, 23, 30}, []int{133, 1, 3, 3}, 2, 1, 133), device.Float32, channelsLast)
		s.checkPool(plainConv([]int{3, 19, 7, 6}, []int{19, 1, 2, 3}, 1, 1, 19), choose(s, s.types(device.Floating)...), packed)
	})
	s.run("known", func(s *suite) {
		low := math.Inf(-1)
		x, pairs := literal[float32](s, []float64{0, math.NaN(), low, low}, 1, 1, 4), nn.PoolOptions{Window: []int{2}}
		holds(s, nn.MaxPool(x, pairs), math.NaN(), low)
		lows, padded := matrix.Full(s.dev, float32(low), 1, 1, 2), nn.PoolOptions{Window: []int{2}, Padding: []int{1}}
		_, winners := nn.MaxPoolTrain(lows, padded)
		holds(s, nn.MaxPoolBackward(matrix.OnesLike(lows), winners), 1, 1)
		one, winners := nn.MaxPoolTrain(matrix.Ones[float32](s.dev, 1, 1, 2, 2), pairs)
		holds(s, nn.MaxPoolBackward(one, winners), 1, 0, 0, 0)
	})
}
