package nn_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/orthant-go/orthant/backends/cpu"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/matrix"
	"github.com/orthant-go/orthant/matrix/nn"
)

// failing is a CPU on which one allocation or computation fails.
type failing struct {
	*cpu.Device
	// countdown is the number of calls up to and including the one that fails.
	countdown int
}

func (d *failing) fault() error {
	if d.countdown--; d.countdown == 0 {
		return device.Errorf(device.ErrOutOfMemory, "injected")
	}
	return nil
}

func (d *failing) call[Op any](run func(Op) error, op Op) error {
	if err := d.fault(); err != nil {
		return err
	}
	return run(op)
}

func (d *failing) Alloc(size int) (*device.Memory, error) {
	if err := d.fault(); err != nil {
		return nil, err
	}
	return d.Device.Alloc(size)
}

func (d *failing) Map(op *device.MapOp) error       { return d.call(d.Device.Map, op) }
func (d *failing) Reduce(op *device.ReduceOp) error { return d.call(d.Device.Reduce, op) }
func (d *failing) Gemm(op *device.GemmOp) error     { return d.call(d.Device.Gemm, op) }
func (d *failing) Gather(op *device.GatherOp) error { return d.call(d.Device.Gather, op) }

// passes runs a layer forward and backward, and returns every matrix that this makes.
type passes[T matrix.Element] func() []*matrix.Matrix[T]

func all[T matrix.Element](m ...*matrix.Matrix[T]) []*matrix.Matrix[T] { return m }

func feedForward[T matrix.Element](dev device.Device) map[string]passes[T] {
	type ms = []*matrix.Matrix[T]
	draw := func(shape ...int) *matrix.Matrix[T] { return matrix.Uniform[T](dev, 1, shape...) }
	x, row, channel, targets := draw(3, 5, 6, 7), draw(7), draw(5), matrix.RandInt[int64](dev, 1, 0, 5, 3, 6, 7)
	weight, norm, pool := draw(7, 7), nn.NormOptions{}, nn.PoolOptions{Window: []int{3}, Stride: []int{1}, Padding: []int{1}}
	batchNorm := func(o nn.BatchNormOptions, p nn.BatchNormParams[T]) passes[T] {
		return func() ms { return append(all(nn.BatchNormBackward(x, x, p, o)), nn.BatchNorm(x, p, o)) }
	}
	return map[string]passes[T]{
		"softmax": func() ms { return all(nn.Softmax(x, 1), nn.SoftmaxBackward(x, x, 1), nn.LogSoftmaxBackward(x, x, 3)) },
		"losses": func() ms {
			return all(nn.CrossEntropy(x, targets), nn.CrossEntropyBackward(x, targets), nn.MSE(x, x.Flip(0)))
		},
		"linear":     func() ms { return append(all(nn.LinearBackward(x, weight, x)), nn.Linear(x, weight, row, matrix.Tanh)) },
		"layer norm": func() ms { return append(all(nn.LayerNormBackward(x, row, x, norm)), nn.LayerNorm(x, row, row, norm)) },
		"RMS norm":   func() ms { return append(all(nn.RMSNormBackward(x, row, x, norm)), nn.RMSNorm(x, row, norm)) },
		"LRN":        func() ms { return all(nn.LRN(x, nn.LRNOptions{Size: 3}), nn.LRNBackward(x, x, nn.LRNOptions{Size: 3})) },
		"pooling": func() ms {
			return all(nn.AvgPool(x, pool), nn.AvgPoolBackward(x, x.Shape(), pool), nn.MaxPool(x, pool))
		},
		"statistics": func() ms { return all(x.Std(0, 2), x.LogSumExp(1), x.Norm(3, 2), x.Sort(1), x.CumSum(2)) },
		"batch norm": batchNorm(nn.BatchNormOptions{Training: true}, nn.BatchNormParams[T]{Weight: channel, Bias: channel}),
		"batch norm at rest": batchNorm(nn.BatchNormOptions{},
			nn.BatchNormParams[T]{Weight: channel, RunningMean: channel, RunningVar: channel}),
	}
}

func recurrent[T matrix.Element](dev device.Device, cell nn.Cell, batch, hidden int, lengths []int) passes[T] {
	net := nn.NewRNN[T](dev, nn.RNNShape{Cell: cell, Input: 3, Hidden: hidden, Layers: 2, Bidirectional: true}, 1)
	net.Dropout = 0.25
	x, dy := matrix.Uniform[T](dev, 2, 4, batch, 3), matrix.Uniform[T](dev, 3, 4, batch, 2*hidden)
	return func() []*matrix.Matrix[T] {
		y, final, tape := net.Train(x, nn.RNNState[T]{}, lengths, 4)
		defer tape.Free()
		dx, dInitial := tape.BackwardData(dy, nn.RNNState[T]{})
		results := all(y, final.H, dx, dInitial.H)
		if cell == nn.LSTM {
			results = append(results, final.C, dInitial.C)
		}
		for _, w := range tape.BackwardWeights() {
			results = append(results, w.IH, w.HH, w.BiasIH, w.BiasHH)
		}
		return results
	}
}

func TestEveryFaultIsReportedAndLeaksNothing(t *testing.T) {
	checkFaults[float32](t)
	checkFaults[matrix.Float16](t)
}

func checkFaults[T matrix.Element](t *testing.T) {
	dev := &failing{Device: cpu.New()}
	layers := feedForward[T](dev)
	// The batch decides how an RNN lays its steps out.
	layers["LSTM"] = recurrent[T](dev, nn.LSTM, 2, 8, nil)
	layers["GRU"] = recurrent[T](dev, nn.GRU, 2, 32, []int{4, 1})
	if !testing.Short() {
		layers["wide RNN"] = recurrent[T](dev, nn.TanhCell, 32, 64, nil)
	}
	for name, run := range layers {
		t.Run(fmt.Sprint(name, " ", matrix.DTypeOf[T]()), func(t *testing.T) { failEachCall(t, dev, run) })
	}
}

// failEachCall requires each result to be the fault, or else what it is without one.
func failEachCall[T matrix.Element](t *testing.T, dev *failing, run passes[T]) {
	var want [][]T
	before := dev.Stats()
	for nth, injected := 0, true; injected; nth++ {
		dev.countdown = nth
		results, reported := run(), false
		injected, dev.countdown = dev.countdown <= 0, 0
		for i, result := range results {
			got, err := result.Read()
			if result.Free(); nth == 0 {
				want = append(want, got)
			}
			if errors.Is(err, device.ErrOutOfMemory) {
				reported = true
			} else if err != nil || !slices.Equal(got, want[i]) {
				t.Fatalf("with call %d failing, result %d is wrong (%v)", nth, i, err)
			}
		}
		if stats := dev.Stats(); reported != (injected && nth > 0) || stats.Live != before.Live || stats.Reclaimed != before.Reclaimed {
			t.Fatalf("with call %d failing: reported is %t, and memory went from %+v to %+v", nth, reported, before, stats)
		}
	}
}
