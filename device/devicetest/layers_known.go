package devicetest

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
	"github.com/orthant-go/orthant/matrix"
	"github.com/orthant-go/orthant/matrix/nn"
)

func testDropout(s *suite) {
	ones := matrix.Ones[float32](s.dev, 40, 500)
	for p, survivor := range map[float64]float64{0: 1, 0.2: 1.25, 0.5: 2, 1: 0} {
		next, want := splitMix64(rand.NewPCG(27, 4).Uint64()), make([]float64, ones.Size())
		for i := range want {
			if float64(next())/0x1p64 >= p {
				want[i] = survivor
			}
		}
		holds(s, nn.Dropout(ones, p, 27), want...)
		holds(s, nn.DropoutBackward(ones.T().Clone().T(), p, 27), want...)
	}
	s.wantError(nn.Dropout(ones, 1.5, 27).Err(), device.ErrArgument)
}

func knownLayers(s *suite) {
	x := matrix.Arange[float32](s.dev, -4, 4, 1).Reshape(2, 2, 2)
	s.must(x.Assign(x.Lazy().Sigmoid()))
	for i, got := range read(s, x) {
		if want := 1 / (1 + math.Exp(float64(4-i))); math.Abs(got-want) > 1e-7 {
			s.Errorf("sigmoid(%d) is %v, not %v", i-4, got, want)
		}
	}
	low := append(slices.Repeat([]float64{math.Inf(-1)}, 4095), 0)
	holds(s, nn.Softmax(literal[float32](s, low), 0), append(make([]float64, 4095), 1)...)
	holds(s, nn.LogSoftmax(literal[float32](s, low), 0), low...)
	holds(s, nn.Softmax(literal[float32](s, []float64{1e30, 1e30, 1, math.NaN()}, 2, 2), 1), 0.5, 0.5, math.NaN(), math.NaN())
	// Among equal logits, one that is ln 3 higher counts as three classes.
	many := matrix.Zeros[float32](s.dev, 3, 998)
	s.must(many.Index(1, 997).Fill(float32(math.Log(3))))
	loss, err := nn.CrossEntropy(many, matrix.FromSlice(s.dev, []int64{997, nn.Ignore, 5})).Item()
	if want := math.Log(1000) - math.Log(3)/2; err != nil || math.Abs(float64(loss)-want) > 1e-5 {
		s.Errorf("the cross-entropy of many classes is %v (%v), not %v", loss, err, want)
	}
	s.wantError(nn.CrossEntropy(x, matrix.Full[int64](s.dev, -1, 2, 2)).Err(), device.ErrIndex)
	if !testing.Short() {
		many := matrix.Uniform[float32](s.dev, 1, 100_000_000)
		defer many.Free()
		holds(s, many.Max().LessScalar(1), 1)
	}
}

func testSequencePadding(s *suite) {
	r := nn.NewRNN[float32](s.dev, nn.RNNShape{Cell: nn.LSTM, Input: 3, Hidden: 4, Bidirectional: true}, 1)
	x := matrix.Normal[float32](s.dev, 2, 2, 1, 3)
	want, _ := r.Forward(x, nn.RNNState[float32]{}, nil)
	for _, steps := range []int{3, 5} {
		pad := [][2]int{{0, steps - 2}, {}, {}}
		y, _, tape := r.Train(x.PadWith(float32(math.NaN()), pad...), nn.RNNState[float32]{}, []int{2}, 0)
		if near, err := matrix.AllClose(y, want.Pad(matrix.PadConstant, pad...), 0, 1e-6); !near {
			s.Errorf("padded to %d: got %v, want %v (%v)", steps, y, want, err)
		}
		tape.BackwardData(y, nn.RNNState[float32]{})
		holds(s, tape.BackwardWeights()[1].IH.IsNaN().Any(), 0)
	}
}

func testSoftmax(s *suite, dtype device.DType) {
	shapes := [][]int{{70, 1001}, {2, 9001}, {3, 0}}
	for range s.cases(2) {
		shapes = append(shapes, s.shape(1+s.rand.IntN(3), choose(s, 50, 50000)))
	}
	for _, shape := range shapes {
		a := s.operand(dtype, choose(s, allKinds...), shape, s.plain(dtype))
		s.checkSoftmax(a)
	}
}

// testLinear gives the epilogue to every path of gemm.
func testLinear(s *suite, dtype device.DType) {
	for _, i := range s.rand.Perm(len(gemmShapes))[:min(s.cases(4), len(gemmShapes))] {
		m, n, k := gemmShapes[i][0], gemmShapes[i][1], gemmShapes[i][2]
		a, b := s.operand(dtype, choose(s, packed, transposed), []int{m, k}, s.plain(dtype)), s.operand(dtype, choose(s, packed, transposed, transposed), []int{k, n}, s.plain(dtype))
		bias := s.operand(dtype, choose(s, packed, offset, stepped), choose(s, []int{n}, []int{m, 1}), s.plain(dtype))
		sums := product(1, a.tensor, b.tensor, 0, s.operand(dtype, packed, []int{m, n}, nil).tensor)
		s.expect(array.MatMulThen(a.view, b.view, dtype, array.Epilogue{Bias: bias.view, Activation: device.OpReLU}),
			tabulate(dtype, sums.shape, func(i []int) value { return biasedReLU(dtype, sums.at(i), bias.at(i)) }), a, b, bias)
	}
}

func biasedReLU(dtype device.DType, sum, bias value) value {
	biased := value{f: sum.f + bias.f, i: sum.i + bias.i}
	if !dtype.Is(device.Floating) {
		return applyOp(device.OpReLU, dtype, biased.rounded(dtype), value{})
	}
	// A half may be rounded before the bias is added.
	return value{f: max(biased.f, 0), slack: sum.slack + ulp(dtype, sum.f) + ulp(dtype.Compute(), biased.f)}
}

func (s *suite) checkSoftmax(a operand) {
	dtype, shape := a.dtype, a.shape
	for axis := range shape {
		sums := reduced(a.tensor, array.Over{Axes: []int{axis}, Keep: true}, dtype, func(terms []value) value {
			var t total
			for _, v := range terms {
				t.add(math.Exp(v.f), 0)
			}
			return t.value(dtype)
		})
		slack := 2 * sumEpsilons * epsilon(dtype.Compute())
		s.expect(a.view.Softmax(axis, false), tabulate(dtype, shape, func(i []int) value {
			p := math.Exp(a.at(i).f) / sums.at(i).f
			return value{f: p, slack: slack * p}
		}), a)
		s.expect(a.view.Softmax(axis, true), tabulate(dtype, shape, func(i []int) value {
			return value{f: a.at(i).f - math.Log(sums.at(i).f), slack: slack}
		}), a)
	}
}
