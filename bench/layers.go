package bench

import (
	"github.com/orthant-go/orthant/matrix/nn"
)

func (c *catalog) layers() {
	c.add(targets{1.3, 1.5, 0.9}, define("softmax axis 1", "a.softmax(1)", func(x floats) Result { return nn.Softmax(x[0], 1) }, dims(c.side, c.side)).writing())

	const steps, batch, width = 50, 32, 256
	lstm := defineWith("LSTM forward, 50 steps, batch 32, 256 -> 256", "net = torch.nn.LSTM(256, 256).to(a.device).eval(); net(a)", func(x floats) func() Result {
		net := nn.NewRNN[float32](x[0].Device(), nn.RNNShape{Cell: nn.LSTM, Input: width, Hidden: width}, 1)
		return func() Result {
			y, final := net.Forward(x[0], nn.RNNState[float32]{}, nil)
			return both(y, both(final.H, final.C))
		}
	}, dims(steps, batch, width))
	lstm.Flops = 2 * steps * batch * 2 * width * 4 * width
	c.add(targets{1.2, 1, 0}, lstm)
}
