package main

import (
	"errors"
	"math"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/matrix"
	"github.com/orthant-go/orthant/matrix/nn"
)

type layer struct{ weight, bias *floats }

// network is two convolutions, each with ReLU and a max pool, then two linear layers.
type network [4]layer

var (
	same  = matrix.ConvOptions{Padding: []int{1}}
	halve = nn.PoolOptions{Window: []int{2}}
)

func newNetwork(dev device.Device) (n network) {
	for i, shape := range [][]int{{16, 1, 3, 3}, {32, 16, 3, 3}, {128, 32 * 7 * 7}, {10, 128}} {
		spread := math.Sqrt(1 / float64(device.Count(shape[1:])))
		n[i] = layer{matrix.Normal[float32](dev, uint64(i), shape...).Scale(spread), matrix.Zeros[float32](dev, shape[0])}
	}
	return n
}

// forward also returns the function that finds the loss's gradients, given the right labels.
func (n network) forward(images *floats) (logits *floats, gradients func(labels *matrix.Matrix[int64]) network) {
	first, firstWinners := nn.MaxPoolTrain(images.ConvBias(n[0].weight, n[0].bias, matrix.ReLU, same), halve)
	second, secondWinners := nn.MaxPoolTrain(first.ConvBias(n[1].weight, n[1].bias, matrix.ReLU, same), halve)
	features := second.Reshape(images.Dim(0), -1)
	hidden := nn.Linear(features, n[2].weight, n[2].bias, matrix.ReLU)
	logits = nn.Linear(hidden, n[3].weight, n[3].bias, matrix.Identity)

	return logits, func(labels *matrix.Matrix[int64]) (g network) {
		d := nn.CrossEntropyBackward(logits, labels)
		d, g[3].weight, g[3].bias = nn.LinearBackward(hidden, n[3].weight, d)
		d, g[2].weight, g[2].bias = nn.LinearBackward(features, n[2].weight, nn.ReLUBackward(hidden, d))
		// A pool passes on its winners unchanged, so ReLU's gradient can be taken on its small side.
		d = nn.ReLUBackward(second, d.Reshape(second.Shape()...))
		g[1].bias, d = matrix.ConvBackwardBias(d), nn.MaxPoolBackward(d, secondWinners)
		g[1].weight = matrix.ConvBackwardFilter(first, d, n[1].weight.Shape(), same)
		d = nn.ReLUBackward(first, matrix.ConvBackwardData(d, n[1].weight, first.Shape(), same))
		g[0].bias, d = matrix.ConvBackwardBias(d), nn.MaxPoolBackward(d, firstWinners)
		g[0].weight = matrix.ConvBackwardFilter(images, d, n[0].weight.Shape(), same)
		return g
	}
}

func (n network) parameters() (all []*floats) {
	for _, l := range n {
		all = append(all, l.weight, l.bias)
	}
	return all
}

// adam keeps running means of each parameter's gradient and of its square.
type adam struct {
	parameters, means, squares []*floats
	steps                      float64
}

func newAdam(n network) *adam {
	a := &adam{parameters: n.parameters()}
	for _, p := range a.parameters {
		a.means, a.squares = append(a.means, matrix.ZerosLike(p)), append(a.squares, matrix.ZerosLike(p))
	}
	return a
}

func (a *adam) update(gradients network, rate float64) (err error) {
	const meanDecay, squareDecay = 0.9, 0.999
	a.steps++
	for i, g := range gradients.parameters() {
		p, mean, square := a.parameters[i], a.means[i], a.squares[i]
		size := square.Lazy().Scale(1 / (1 - math.Pow(squareDecay, a.steps))).Sqrt().AddScalar(1e-8)
		err = errors.Join(err,
			mean.Assign(mean.Lazy().Scale(meanDecay).Add(g.Lazy().Scale(1-meanDecay))),
			square.Assign(square.Lazy().Scale(squareDecay).Add(g.Lazy().Square().Scale(1-squareDecay))),
			p.Assign(p.Lazy().Sub(mean.Lazy().Scale(rate/(1-math.Pow(meanDecay, a.steps))).Div(size))))
	}
	return err
}
