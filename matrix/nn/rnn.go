package nn

import (
	"math"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
	"github.com/orthant-go/orthant/matrix"
)

// RNNWeights is one direction of one layer, as PyTorch's weight_ih [gates*hidden,
// input], weight_hh [gates*hidden, hidden], and optional bias_ih and bias_hh.
type RNNWeights[T matrix.Element] struct{ IH, HH, BiasIH, BiasHH *matrix.Matrix[T] }

// RNNState holds [layers*directions, batch, hidden] matrices. C is for LSTM alone.
// As an argument, a nil matrix stands for zeros.
type RNNState[T matrix.Element] struct{ H, C *matrix.Matrix[T] }

// RNN is a recurrent network over inputs [steps, batch, input], with outputs
// [steps, batch, directions*hidden]. Batch-first data is a Permute view.
type RNN[T matrix.Element] struct {
	Cell          Cell
	Bidirectional bool
	// Dropout applies between layers, in Train only.
	Dropout float64
	// Weights runs from the first layer to the last, forward direction first.
	Weights []RNNWeights[T]
}

// RNNShape describes a network for NewRNN. Layers 0 means 1.
type RNNShape struct {
	Cell                  Cell
	Input, Hidden, Layers int
	Bidirectional         bool
}

// maxLayers keeps a mistaken count from exhausting the host.
const maxLayers = 1 << 12

// NewRNN draws weights and biases uniformly from ±1/√hidden, as PyTorch does.
// If the shape is invalid they carry the error.
func NewRNN[T matrix.Element](dev device.Device, s RNNShape, seed uint64) RNN[T] {
	r := RNN[T]{Cell: s.Cell, Bidirectional: s.Bidirectional}
	if int(s.Cell) >= len(cells) || s.Layers < 0 || s.Layers > maxLayers {
		failed := matrix.Fail[T](device.Errorf(device.ErrArgument, "there is no RNN of cell %d and %d layers", s.Cell, s.Layers))
		return RNN[T]{Weights: []RNNWeights[T]{{failed, failed, failed, failed}}}
	}
	draw := func(shape ...int) *matrix.Matrix[T] {
		seed = nextSeed(seed)
		unit := matrix.Uniform[T](dev, seed, shape...)
		defer unit.Free()
		return unit.Lazy().SubScalar(matrix.Scalar[T](0.5)).Scale(2 / math.Sqrt(float64(s.Hidden))).Eval()
	}
	rows, directions := cells[s.Cell].gates*s.Hidden, r.directions()
	for i := range max(s.Layers, 1) * directions {
		if i == directions {
			s.Input = directions * s.Hidden
		}
		r.Weights = append(r.Weights, RNNWeights[T]{draw(rows, s.Input), draw(rows, s.Hidden), draw(rows), draw(rows)})
	}
	return r
}

// nextSeed is a step of a full-period generator, so that nearby seeds share no streams.
func nextSeed(seed uint64) uint64 { return seed*6364136223846793005 + 1442695040888963407 }

func (r RNN[T]) directions() int {
	if r.Bidirectional {
		return 2
	}
	return 1
}

// Forward runs the network for inference. lengths, if not nil, gives each
// sequence's true length: later steps are ignored and output zeros, and the
// reverse direction starts from the true end.
func (r RNN[T]) Forward(x *matrix.Matrix[T], initial RNNState[T], lengths []int) (y *matrix.Matrix[T], final RNNState[T]) {
	r.Dropout = 0
	y, final, tape := r.Train(x, initial, lengths, 0)
	tape.Free()
	return y, final
}

// Train is Forward with dropout from a seed, and records what the gradients need.
// x and the weights must stay unchanged until those have been taken.
func (r RNN[T]) Train(x *matrix.Matrix[T], initial RNNState[T], lengths []int, seed uint64) (y *matrix.Matrix[T], final RNNState[T], tape RNNTape[T]) {
	n := &network{call: begin(in(x)), directions: r.directions(), dropout: r.Dropout}
	for _, w := range r.Weights {
		n.lanes = append(n.lanes, &lane{network: n, weights: [...]*array.Array{in(w.IH), in(w.HH), in(w.BiasIH), in(w.BiasHH)}})
	}
	outputs, state := n.forward(r.Cell, [...]*array.Array{in(initial.H), in(initial.C)}, lengths, seed)
	return out[T](outputs), RNNState[T]{out[T](state[0]), out[T](state[1])}, RNNTape[T]{n}
}

// RNNTape is the record of one call of Train. It is for one goroutine at a time.
type RNNTape[T matrix.Element] struct{ n *network }

func (t RNNTape[T]) network() *network {
	if t.n == nil {
		return &network{call: begin(nil)}
	}
	return t.n
}

// Free releases the record, which also joins the scope of Train's x.
func (t RNNTape[T]) Free() { t.network().free() }

// BackwardData returns the gradients for x and the initial state, given those for
// y and the final state. A nil dy stands for zeros.
func (t RNNTape[T]) BackwardData(dy *matrix.Matrix[T], dFinal RNNState[T]) (dx *matrix.Matrix[T], dInitial RNNState[T]) {
	inputs, state := t.network().backwardData(in(dy), [...]*array.Array{in(dFinal.H), in(dFinal.C)})
	return out[T](inputs), RNNState[T]{out[T](state[0]), out[T](state[1])}
}

// BackwardWeights returns the gradients for the weights that go with the latest BackwardData.
func (t RNNTape[T]) BackwardWeights() []RNNWeights[T] {
	var all []RNNWeights[T]
	for _, l := range t.network().lanes {
		g := l.weightGradients()
		all = append(all, RNNWeights[T]{out[T](g[0]), out[T](g[1]), out[T](g[2]), out[T](g[3])})
	}
	return all
}
