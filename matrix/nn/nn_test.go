package nn_test

import (
	"errors"
	"testing"

	"github.com/orthant-go/orthant/backends/cpu"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/device/devicetest"
	"github.com/orthant-go/orthant/matrix"
	"github.com/orthant-go/orthant/matrix/nn"
)

// Values and gradients are tested on every backend by devicetest.

type (
	floats = matrix.Matrix[float32]
	state  = nn.RNNState[float32]
)

// posingAsGPU gets the forms of the layers that save launches.
type posingAsGPU struct{ *cpu.Device }

func (posingAsGPU) Info() device.Info { return device.Info{ID: "posing", GPU: true, Float64: true} }

func TestFormsForGPUs(t *testing.T) { devicetest.Layers(t, posingAsGPU{cpu.New()}) }

func first[A, B any](a A, _ B) A { return a }

func firstOfThree[A, B, C any](a A, _ B, _ C) A { return a }

func TestBadArguments(t *testing.T) {
	dev := cpu.New()
	ones := func(shape ...int) *floats { return matrix.Ones[float32](dev, shape...) }
	image, filters := ones(1, 4, 5, 5), ones(2, 4, 3, 3)
	rnn := nn.NewRNN[float32](dev, nn.RNNShape{Cell: nn.GRU, Input: 3, Hidden: 2}, 1)
	_, _, tape := rnn.Train(ones(4, 2, 3), state{}, nil, 0)
	_, _, freed := rnn.Train(ones(4, 2, 3), state{}, nil, 0)
	freed.Free()
	for sentinel, results := range map[error][]*floats{
		device.ErrShape: {
			image.Conv(ones(2, 4, 6, 3), matrix.ConvOptions{}), image.Conv(filters, matrix.ConvOptions{Groups: 3}), image.Conv(filters, matrix.ConvOptions{Groups: 2}),
			image.Conv(filters, matrix.ConvOptions{Stride: []int{0}}), image.Conv(filters, matrix.ConvOptions{Padding: []int{1, 1, 1}}), image.Conv(ones(2, 4, 3), matrix.ConvOptions{}),
			image.ConvBias(filters, ones(3), matrix.ReLU, matrix.ConvOptions{}), matrix.ConvBackwardData(image, filters, image.Shape(), matrix.ConvOptions{}),
			matrix.ConvBackwardFilter(image, image, nil, matrix.ConvOptions{}), ones(1, 2, 3, 3).ConvTranspose(filters, matrix.ConvOptions{}, 1),
			nn.MaxPool(image, nn.PoolOptions{}), nn.AvgPool(image, nn.PoolOptions{Window: []int{2}, Padding: []int{2}}), nn.MaxPool(ones(3), nn.PoolOptions{Window: []int{2}}),
			nn.Softmax(image, 4), nn.ReLUBackward(image, ones(5)), nn.MSE(ones(3), ones(3, 1)), nn.CrossEntropy(ones(3), matrix.Zeros[int64](dev, 3)),
			nn.Linear(image, ones(2, 4), nil, matrix.Identity), nn.Linear(image, ones(2, 5), ones(1), matrix.Identity), firstOfThree(nn.LinearBackward(ones(), ones(2, 5), ones(2))),
			nn.LayerNorm(image, ones(4), nil, nn.NormOptions{}), nn.RMSNorm(image, nil, nn.NormOptions{Axes: 5}), nn.LRN(image, nn.LRNOptions{}),
			nn.BatchNorm(ones(1, 4), nn.BatchNormParams[float32]{}, nn.BatchNormOptions{Training: true}),
			first(rnn.Forward(ones(4, 2, 5), state{}, nil)), first(rnn.Forward(ones(4, 2, 3), state{}, []int{1, 5})), first(rnn.Forward(ones(4, 2, 3), state{H: ones(2, 2)}, nil)),
			first(nn.RNN[float32]{}.Forward(ones(4, 2, 3), state{}, nil)), first(tape.BackwardData(ones(4, 2, 3), state{})),
		},
		device.ErrArgument: {
			nn.Linear(image, nil, nil, matrix.Identity), nn.Linear(image, ones(2, 5), nil, 99), nn.LayerNorm[float32](nil, nil, nil, nn.NormOptions{}),
			nn.BatchNorm(image, nn.BatchNormParams[float32]{}, nn.BatchNormOptions{}), nn.CrossEntropy(image, nil), nn.MaxPoolBackward(image, nn.Winners{}),
			nn.LRN[float32](nil, nn.LRNOptions{Size: 1}), image.Conv(nil, matrix.ConvOptions{}), tape.BackwardWeights()[0].IH,
			first(nn.NewRNN[float32](dev, nn.RNNShape{Cell: 9}, 1).Forward(ones(4, 2, 3), state{}, nil)), first(nn.RNNTape[float32]{}.BackwardData(nil, state{})),
		},
		device.ErrFreed: {first(freed.BackwardData(nil, state{}))},
	} {
		for i, result := range results {
			if !errors.Is(result.Err(), sentinel) {
				t.Errorf("case %d of %q: got %v", i, sentinel, result.Err())
			}
		}
	}
	if dx, _ := tape.BackwardData(nil, state{}); dx.Err() != nil {
		t.Errorf("a mistake spoiled the tape: %v", dx.Err())
	}
}

func TestTemporariesAreFreed(t *testing.T) {
	dev := cpu.New()
	type halves = matrix.Matrix[matrix.Float16]
	x, row := matrix.Normal[matrix.Float16](dev, 1, 3, 10_000, 4), matrix.Ones[matrix.Float16](dev, 4)
	rnn := nn.NewRNN[matrix.Float16](dev, nn.RNNShape{Cell: nn.LSTM, Input: 4, Hidden: 2, Layers: 2, Bidirectional: true}, 1)
	rnn.Dropout = 0.5
	targets, before := matrix.Zeros[int64](dev, 3, 4), dev.Stats().Live

	y, final, tape := rnn.Train(x, nn.RNNState[matrix.Float16]{}, make([]int, 10_000), 1)
	dx, dInitial := tape.BackwardData(y, final)
	results := []*halves{y, final.H, final.C, dx, dInitial.H, dInitial.C, tape.BackwardWeights()[0].HH}
	tape.Free()
	results = append(results, nn.SoftmaxBackward(x, x, 0), nn.CrossEntropyBackward(x, targets), nn.LRNBackward(x, x, nn.LRNOptions{Size: 3}),
		firstOfThree(nn.LayerNormBackward(x, row, x, nn.NormOptions{})), nn.BatchNorm(x, nn.BatchNormParams[matrix.Float16]{}, nn.BatchNormOptions{Training: true}))
	for i, result := range results {
		if result.Err() != nil {
			t.Errorf("result %d: %v", i, result.Err())
		}
		result.Free()
	}
	if stats := dev.Stats(); stats.Live != before || stats.Reclaimed != 0 {
		t.Errorf("began with %d bytes live, and ended with %+v", before, stats)
	}
}
