package bench

import (
	"fmt"
	"math"

	"github.com/orthant-go/orthant/matrix"
	"github.com/orthant-go/orthant/matrix/nn"
)

func allThree(a, b, c *matrix.Matrix[float32]) Result { return both(a, both(b, c)) }

// sweepLayers has the rest of package nn. A gradient's peer repeats the parts of the forward pass that ours does.
func sweepLayers(s *sweep, count int) {
	add := func(name, torch string, run func(x floats) Result, shapes ...[]int) {
		s.cases = append(s.cases, define(fmt.Sprint(name, " ", shapes[0]), torch, run, shapes...))
	}
	features := max(int(math.Sqrt(float64(count))*(0.3+s.random.Float64())), 2)
	rows, row := dims(count/features+1, features), dims(features)
	const aten = "torch.ops.aten."
	add("GELU backward", aten+"gelu_backward(b, a)", func(x floats) Result { return nn.GELUBackward(x[0], x[1]) }, rows, rows)
	add("ReLU backward", aten+"threshold_backward(b, a, 0)", func(x floats) Result { return nn.ReLUBackward(x[0], x[1]) }, rows, rows)
	add("softmax backward", "torch._softmax_backward_data(b, a, 1, a.dtype)", func(x floats) Result { return nn.SoftmaxBackward(x[0], x[1], 1) }, rows, rows)
	add("log softmax", "a.log_softmax(1)", func(x floats) Result { return nn.LogSoftmax(x[0], 1) }, rows)
	add("mean squared error", "F.mse_loss(a, b)", func(x floats) Result { return nn.MSE(x[0], x[1]) }, rows, rows)
	add("RMS norm", "F.rms_norm(a, b.shape, b)", func(x floats) Result { return nn.RMSNorm(x[0], x[1], nn.NormOptions{}) }, rows, row)
	add("layer norm", "F.layer_norm(a, b.shape, b, c)", func(x floats) Result { return nn.LayerNorm(x[0], x[1], x[2], nn.NormOptions{}) }, rows, row, row)
	add("layer norm backward", aten+"native_layer_norm_backward(c, a, b.shape, *torch.native_layer_norm(a, b.shape, b, b, 1e-5)[1:], b, b, [True] * 3)",
		func(x floats) Result { return allThree(nn.LayerNormBackward(x[0], x[1], x[2], nn.NormOptions{})) }, rows, row, rows)
	add("linear and ReLU", "F.linear(a, b, c).relu_()", func(x floats) Result { return nn.Linear(x[0], x[1], x[2], matrix.ReLU) }, rows, dims(100, features), dims(100))
	s.cases = append(s.cases, defineWith(fmt.Sprint("cross-entropy ", rows), "t = torch.randint(a.shape[1], a.shape[:1], device=a.device); F.cross_entropy(a, t)", func(x floats) func() Result {
		targets := matrix.RandInt(x[0].Device(), 1, 0, int64(features), rows[0])
		return func() Result { return nn.CrossEntropy(x[0], targets) }
	}, rows))

	channels := 3 + s.random.IntN(min(count/16, 200))
	side := int(math.Sqrt(float64(count/channels/4))) + 2
	images, channel := dims(4, channels, side, side), dims(channels)
	training := nn.BatchNormOptions{Training: true}
	add("batch norm", "d.abs_(); F.batch_norm(a, c, d, b, c)", func(x floats) Result {
		variance := x[3].Abs()
		defer variance.Free()
		return nn.BatchNorm(x[0], nn.BatchNormParams[float32]{Weight: x[1], Bias: x[2], RunningMean: x[2], RunningVar: variance}, nn.BatchNormOptions{})
	}, images, channel, channel, channel)
	add("batch norm in training", "F.batch_norm(a, None, None, b, c, True)", func(x floats) Result {
		return nn.BatchNorm(x[0], nn.BatchNormParams[float32]{Weight: x[1], Bias: x[2]}, training)
	}, images, channel, channel)
	add("batch norm backward", aten+"native_batch_norm_backward(c, a, b, None, None, *torch.batch_norm_update_stats(a, None, None, 0), True, 1e-5, [True] * 3)", func(x floats) Result {
		return allThree(nn.BatchNormBackward(x[0], x[2], nn.BatchNormParams[float32]{Weight: x[1]}, training))
	}, images, channel, images)
	add("channels-last max pool", "F.max_pool2d(a.permute(0, 3, 1, 2), 3, 2, 1)", func(x floats) Result {
		return nn.MaxPool(x[0].Permute(0, 3, 1, 2), nn.PoolOptions{Window: dims(3), Stride: dims(2), Padding: dims(1)})
	}, dims(4, side, side, channels))
	add("local response norm", "F.local_response_norm(a, 5)", func(x floats) Result { return nn.LRN(x[0], nn.LRNOptions{Size: 5}) }, images)
	batch, width := 1+s.random.IntN(40), min(features/4+1, 1024)
	s.cases = append(s.cases, lstm(10, batch, width), gruTraining(10, batch, width/2+1))
}

// gruTraining takes a bidirectional GRU forward, and back to its input and weights.
func gruTraining(steps, batch, width int) Case {
	torch := fmt.Sprintf("net = torch.nn.GRU(%d, %[1]d, bidirectional=True).to(a.device); inputs = [a.requires_grad_(), *net.parameters()]; "+
		"train = torch.enable_grad()(lambda: torch.autograd.grad(net(a)[0], inputs, b)); train()", width)
	return defineWith(fmt.Sprintf("GRU training, %d steps, batch %d, %d -> %[3]d", steps, batch, width), torch, func(x floats) func() Result {
		net := nn.NewRNN[float32](x[0].Device(), nn.RNNShape{Cell: nn.GRU, Input: width, Hidden: width, Bidirectional: true}, 1)
		return func() Result {
			y, final, tape := net.Train(x[0], nn.RNNState[float32]{}, nil, 0)
			defer tape.Free()
			dx, dInitial := tape.BackwardData(x[1], nn.RNNState[float32]{})
			all := both(both(y, final.H), both(dx, dInitial.H))
			for _, w := range tape.BackwardWeights() {
				all = both(all, both(both(w.IH, w.HH), both(w.BiasIH, w.BiasHH)))
			}
			return all
		}
	}, dims(steps, batch, width), dims(steps, batch, 2*width))
}
