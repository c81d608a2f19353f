package devicetest

import (
	"math"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
	"github.com/orthant-go/orthant/matrix"
	"github.com/orthant-go/orthant/matrix/nn"
)

// testRowLayers checks the layers that sum along the last axis, on rows of every length and layout.
func testRowLayers(s *suite, dtype device.DType) {
	check := map[device.DType]func(s *suite, x, dy, weight, bias operand){
		device.Float16: checkRowLayers[matrix.Float16], device.BFloat16: checkRowLayers[matrix.BFloat16],
		device.Float32: checkRowLayers[float32], device.Float64: checkRowLayers[float64],
	}[dtype]
	shapes := [][]int{{70, 301}}
	if s.dev.Info().ID == "cpu" { // elsewhere, each shape takes seconds to compile
		shapes = append(shapes, []int{2, 8193}, []int{0, 20}, []int{900, 16}, []int{5, 3}, []int{77})
	}
	for range s.cases(3) - 1 {
		shapes = append(shapes, s.shape(1+s.rand.IntN(4), choose(s, 50, 3000, 30000)))
	}
	for _, shape := range shapes {
		draw := func(shape []int) operand {
			return s.operand(dtype, choose(s, packed, choose(s, allKinds...)), shape, s.plain(dtype))
		}
		row := shape[len(shape)-1:]
		check(s, draw(shape), draw(shape), draw(row), draw(row))
	}
}

func checkRowLayers[T matrix.Element](s *suite, x, dy, weight, bias operand) {
	of := func(o operand) *matrix.Matrix[T] { return (*matrix.Matrix[T])(o.view) }
	length, rounding := weight.shape[0], sumEpsilons*epsilon(x.dtype.Compute())
	// A formula gets the position of its row's start, and returns each element with the size of its terms.
	expect := func(name note, got *matrix.Matrix[T], formula func(first int) func(i int) (f, size float64)) {
		s.Helper()
		want := tensor{x.dtype, x.shape, make([]value, len(x.values))}
		for first := 0; first < len(want.values); first += length {
			element := formula(first)
			for i := range length {
				f, size := element(i)
				want.values[first+i] = value{f: f, slack: rounding * size}
			}
		}
		s.expect((*array.Array)(got), want, name, x, dy, weight, bias)
	}
	sum := func(term func(i int) float64) (f, size float64) {
		var t total
		for i := range length {
			t.add(term(i), 0)
			size += math.Abs(term(i))
		}
		return t.value(device.Float64).f, size
	}
	row := func(o operand, first int) func(int) float64 {
		return func(i int) float64 { return o.values[first+i].f }
	}

	expect("softmax gradient", nn.SoftmaxBackward(of(x), of(dy), -1), func(first int) func(int) (float64, float64) {
		p, g := row(x, first), row(dy, first)
		dot, size := sum(func(i int) float64 { return p(i) * g(i) })
		return func(i int) (float64, float64) { return p(i) * (g(i) - dot), math.Abs(p(i)) * (math.Abs(g(i)) + size) }
	})
	expect("log softmax gradient", nn.LogSoftmaxBackward(of(x), of(dy), len(x.shape)-1), func(first int) func(int) (float64, float64) {
		y, g := row(x, first), row(dy, first)
		all, size := sum(g)
		return func(i int) (float64, float64) { return g(i) - math.Exp(y(i))*all, math.Abs(g(i)) + math.Exp(y(i))*size }
	})

	// This epsilon keeps short rows of nearly equal values well conditioned.
	o, n, w := nn.NormOptions{Epsilon: 0.25}, float64(length), row(weight, 0)
	for _, centers := range []float64{1, 0} {
		y, b := nn.LayerNorm(of(x), of(weight), of(bias), o), row(bias, 0)
		dx, dWeight, dBias := nn.LayerNormBackward(of(x), of(weight), of(dy), o)
		if dBias.Free(); centers == 0 {
			y.Free()
			dx.Free()
			dWeight.Free()
			y = nn.RMSNorm(of(x), of(weight), o)
			dx, dWeight = nn.RMSNormBackward(of(x), of(weight), of(dy), o)
		}
		dWeight.Free()
		standard := func(first int) (unit func(int) float64, scale float64) {
			v := row(x, first)
			all, _ := sum(v)
			centered := func(i int) float64 { return v(i) - centers*all/n }
			squares, _ := sum(func(i int) float64 { return centered(i) * centered(i) })
			scale = 1 / math.Sqrt(squares/n+o.Epsilon)
			return func(i int) float64 { return centered(i) * scale }, scale
		}
		expect("norm", y, func(first int) func(int) (float64, float64) {
			unit, _ := standard(first)
			return func(i int) (float64, float64) {
				return unit(i)*w(i) + centers*b(i), (1+math.Abs(unit(i)))*math.Abs(w(i)) + math.Abs(b(i))
			}
		})
		expect("norm gradient", dx, func(first int) func(int) (float64, float64) {
			unit, scale := standard(first)
			g := func(i int) float64 { return dy.values[first+i].f * w(i) }
			along, _ := sum(func(i int) float64 { return g(i) * unit(i) })
			all, size := sum(g)
			return func(i int) (float64, float64) {
				return (g(i) - unit(i)*along/n - centers*all/n) * scale, (math.Abs(g(i)) + (1+math.Abs(unit(i)))*size/n) * scale
			}
		})
	}
}
