package devicetest

import (
	_ "embed"
	"encoding/json/v2"
	"math"
	"slices"

	"github.com/orthant-go/orthant/buffer"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/matrix"
	"github.com/orthant-go/orthant/matrix/nn"
)

// fromPyTorch is written by testdata/layers.py.
//
//go:embed testdata/layers.json
var fromPyTorch []byte

type recorded struct {
	Shape  []int
	Values []float64
}

type matrices[T matrix.Element] = []*matrix.Matrix[T]

// layer returns its outputs, and a function from their gradients to those of its first inputs.
type layer[T matrix.Element] func(x matrices[T]) (y matrices[T], backward func(dy matrices[T]) matrices[T])

func list[T matrix.Element](m ...*matrix.Matrix[T]) matrices[T] { return m }

func layers[T matrix.Element]() map[string]layer[T] {
	type m = *matrix.Matrix[T]
	type ms = matrices[T]
	simple := func(forward func(x ms) m, backward func(x ms, y, dy m) ms) layer[T] {
		return func(x ms) (ms, func(ms) ms) {
			y := forward(x)
			return ms{y}, func(dy ms) ms { return backward(x, y, dy[0]) }
		}
	}
	batchNorm := func(o nn.BatchNormOptions) layer[T] {
		return func(x ms) (ms, func(ms) ms) {
			p := nn.BatchNormParams[T]{Weight: x[1], Bias: x[2], RunningMean: x[3].Clone(), RunningVar: x[4].Clone()}
			return ms{nn.BatchNorm(x[0], p, o), p.RunningMean, p.RunningVar}, func(dy ms) ms {
				// The running statistics are no part of the loss.
				dy[1], dy[2] = matrix.ZerosLike(dy[1]), matrix.ZerosLike(dy[2])
				return list(nn.BatchNormBackward(x[0], dy[0], p, o))
			}
		}
	}
	targets := func(x ms) *matrix.Matrix[int64] {
		return matrix.FromSlice(x[0].Device(), []int64{0, 3, nn.Ignore, 1, 2, 2}, 3, 2)
	}
	layerNorm, rmsNorm, lrn, lengths := nn.NormOptions{Axes: 2}, nn.NormOptions{Epsilon: 1e-3}, nn.LRNOptions{Size: 4, Alpha: 0.5, K: 2}, []int{2, 5, 4}
	return map[string]layer[T]{
		"sigmoid":     simple(func(x ms) m { return x[0].Sigmoid() }, func(_ ms, y, dy m) ms { return ms{nn.SigmoidBackward(y, dy)} }),
		"tanh":        simple(func(x ms) m { return x[0].Tanh() }, func(_ ms, y, dy m) ms { return ms{nn.TanhBackward(y, dy)} }),
		"ReLU":        simple(func(x ms) m { return x[0].ReLU() }, func(_ ms, y, dy m) ms { return ms{nn.ReLUBackward(y, dy)} }),
		"GELU":        simple(func(x ms) m { return x[0].GELU() }, func(x ms, _, dy m) ms { return ms{nn.GELUBackward(x[0], dy)} }),
		"softmax":     simple(func(x ms) m { return nn.Softmax(x[0], 1) }, func(_ ms, y, dy m) ms { return ms{nn.SoftmaxBackward(y, dy, 1)} }),
		"log softmax": simple(func(x ms) m { return nn.LogSoftmax(x[0], -1) }, func(_ ms, y, dy m) ms { return ms{nn.LogSoftmaxBackward(y, dy, -1)} }),
		"cross-entropy": simple(func(x ms) m { return nn.CrossEntropy(x[0], targets(x)) },
			func(x ms, _, dy m) ms { return ms{nn.CrossEntropyBackward(x[0], targets(x)).Mul(dy)} }),
		"MSE": simple(func(x ms) m { return nn.MSE(x[0], x[1]) }, func(x ms, _, dy m) ms { return ms{nn.MSEBackward(x[0], x[1]).Mul(dy)} }),
		"linear": simple(func(x ms) m { return nn.Linear(x[0], x[1], x[2], matrix.Tanh) },
			func(x ms, y, dy m) ms { return list(nn.LinearBackward(x[0], x[1], nn.TanhBackward(y, dy))) }),
		"layer norm": simple(func(x ms) m { return nn.LayerNorm(x[0], x[1], x[2], layerNorm) },
			func(x ms, _, dy m) ms { return list(nn.LayerNormBackward(x[0], x[1], dy, layerNorm)) }),
		"RMS norm": simple(func(x ms) m { return nn.RMSNorm(x[0], x[1], rmsNorm) },
			func(x ms, _, dy m) ms { return list(nn.RMSNormBackward(x[0], x[1], dy, rmsNorm)) }),
		"LRN":                simple(func(x ms) m { return nn.LRN(x[0], lrn) }, func(x ms, _, dy m) ms { return ms{nn.LRNBackward(x[0], dy, lrn)} }),
		"batch norm":         batchNorm(nn.BatchNormOptions{Training: true}),
		"batch norm at rest": batchNorm(nn.BatchNormOptions{}),
		"LSTM":               recurrent(nn.RNN[T]{Cell: nn.LSTM}, 4, nil),
		"deep LSTM":          recurrent(nn.RNN[T]{Cell: nn.LSTM, Bidirectional: true}, 4, lengths),
		"GRU":                recurrent(nn.RNN[T]{Cell: nn.GRU, Bidirectional: true}, 4, lengths),
		"tanh RNN":           recurrent(nn.RNN[T]{Cell: nn.TanhCell}, 2, nil),
		"ReLU RNN":           recurrent(nn.RNN[T]{Cell: nn.ReLUCell, Bidirectional: true}, 4, nil),
	}
}

// recurrent takes x, the state, and then perLane weights for each layer and direction.
func recurrent[T matrix.Element](r nn.RNN[T], perLane int, lengths []int) layer[T] {
	parts := 1
	if r.Cell == nn.LSTM {
		parts = 2
	}
	stateOf := func(m matrices[T]) nn.RNNState[T] {
		m = append(slices.Clone(m[1:1+parts]), nil)
		return nn.RNNState[T]{H: m[0], C: m[1]}
	}
	return func(x matrices[T]) (matrices[T], func(matrices[T]) matrices[T]) {
		r.Weights = nil
		for w := range slices.Chunk(x[1+parts:], perLane) {
			w = append(w, nil, nil)
			r.Weights = append(r.Weights, nn.RNNWeights[T]{IH: w[0], HH: w[1], BiasIH: w[2], BiasHH: w[3]})
		}
		y, final, tape := r.Train(x[0], stateOf(x), lengths, 7)
		return list(y, final.H, final.C)[:1+parts], func(dy matrices[T]) matrices[T] {
			dx, dInitial := tape.BackwardData(dy[0], stateOf(dy))
			gradients := list(dx, dInitial.H, dInitial.C)[:1+parts]
			for _, w := range tape.BackwardWeights() {
				gradients = append(gradients, list(w.IH, w.HH, w.BiasIH, w.BiasHH)[:perLane]...)
			}
			return gradients
		}
	}
}

func load[T matrix.Element](s *suite, scope *buffer.Scope, all []recorded) (loaded matrices[T]) {
	for _, r := range all {
		loaded = append(loaded, literal[T](s, r.Values).Own(scope).Reshape(r.Shape...))
	}
	return loaded
}

func testLayers(s *suite) {
	var cases map[string]struct{ Inputs, Outputs []recorded }
	s.must(json.Unmarshal(fromPyTorch, &cases))
	for name := range layers[float32]() {
		c := cases[name]
		typed[float32](s, name, func(s *suite) { givesOutputs(s, layers[float32]()[name], c.Inputs, c.Outputs, 1e-5) })
		typed[matrix.Float16](s, name, func(s *suite) { givesOutputs(s, layers[matrix.Float16]()[name], c.Inputs, c.Outputs, 1e-3) })
		typed[float64](s, name, func(s *suite) {
			givesOutputs(s, layers[float64]()[name], c.Inputs, c.Outputs, 1e-10)
			s.checkGradients(layers[float64]()[name], c.Inputs)
		})
	}
	typed[float64](s, "dropout between layers", func(s *suite) {
		s.checkGradients(recurrent(nn.RNN[float64]{Cell: nn.GRU, Bidirectional: true, Dropout: 0.4}, 4, nil), cases["GRU"].Inputs)
	})
	typed[float64](s, "wide RNN", func(s *suite) {
		s.checkWideRNN(3)
		s.checkWideRNN(32)
	})
	s.run("dropout", testDropout)
	s.run("known", knownLayers)
	s.run("padding", testSequencePadding)
	s.run("Softmax", func(s *suite) { s.eachType(device.Floating, testSoftmax) })
	s.run("Rows", func(s *suite) { s.eachType(device.Floating, testRowLayers) })
	s.run("Linear", func(s *suite) { s.eachType(device.Numeric, testLinear) })
}

// checkWideRNN has enough steps and units for a device to pack the weights.
func (s *suite) checkWideRNN(batch int) {
	const steps, hidden = 5, 120
	var inputs []recorded
	for _, shape := range [][]int{{steps, batch, 2}, {1, batch, hidden}, {hidden, 2}, {hidden, hidden}} {
		inputs = append(inputs, recorded{Shape: shape, Values: make([]float64, device.Count(shape))})
		for i, values := 0, inputs[len(inputs)-1].Values; i < len(values); i++ {
			values[i] = s.rand.NormFloat64() / 10
		}
	}
	x, history, ih, hh := inputs[0].Values, slices.Clone(inputs[1].Values), inputs[2].Values, inputs[3].Values
	for i := range steps * batch * hidden {
		row, unit := i/hidden, i%hidden
		sum := ih[2*unit]*x[2*row] + ih[2*unit+1]*x[2*row+1]
		for j, h := range history[row*hidden:][:hidden] {
			sum += hh[unit*hidden+j] * h
		}
		history = append(history, math.Tanh(sum))
	}
	network := recurrent(nn.RNN[float64]{Cell: nn.TanhCell}, 2, nil)
	givesOutputs(s, network, inputs, []recorded{{Shape: []int{steps, batch, hidden}, Values: history[batch*hidden:]}}, 1e-10)
	s.checkGradients(network, inputs)
}

func givesOutputs[T matrix.Element](s *suite, l layer[T], inputs, outputs []recorded, tolerance float64) {
	scope := buffer.NewScope()
	defer scope.Close()
	results, _ := l(load[T](s, scope, inputs))
	for i, want := range outputs {
		got := read(s, results[i])
		near := func(a, b float64) bool { return math.Abs(a-b) <= tolerance*(1+math.Abs(b)) }
		if !slices.Equal(results[i].Shape(), want.Shape) || !slices.EqualFunc(got, want.Values, near) {
			s.Errorf("output %d: got %v %.6g, want %+v", i, results[i].Shape(), got, want)
		}
	}
}

// checkGradients compares each gradient with central differences in random directions.
func (s *suite) checkGradients(l layer[float64], inputs []recorded) {
	const step = 1e-6
	scope := buffer.NewScope()
	defer scope.Close()
	random := func(like *matrix.Matrix[float64]) *matrix.Matrix[float64] {
		return matrix.Normal[float64](s.dev, s.rand.Uint64(), like.Shape()...).Own(scope)
	}
	dot := func(as, bs matrices[float64]) float64 {
		var t total
		for i := range as {
			b := read(s, bs[i])
			for j, a := range read(s, as[i]) {
				t.add(a*b[j], 0)
			}
		}
		return t.value(device.Float64).f
	}
	x := load[float64](s, scope, inputs)
	y, backward := l(x)
	var dy matrices[float64]
	for _, output := range y {
		dy = append(dy, random(output))
	}
	for i, gradient := range backward(dy) {
		for range 2 {
			direction := random(x[i])
			loss := func(distance float64) float64 {
				moved := slices.Clone(x)
				moved[i] = x[i].Add(direction.Scale(distance))
				y, _ := l(moved)
				return dot(y, dy)
			}
			want, got := (loss(step)-loss(-step))/(2*step), dot(list(gradient), list(direction))
			if !(math.Abs(got-want) <= 1e-6*(1+math.Abs(want))) || !slices.Equal(gradient.Shape(), x[i].Shape()) {
				s.Errorf("gradient %d, of shape %v: the slope is %v, not %v", i, gradient.Shape(), got, want)
			}
		}
	}
}
