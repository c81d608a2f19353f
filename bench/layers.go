package bench

import (
	"fmt"

	"github.com/orthant-go/orthant/matrix/nn"
)

func (c *catalog) layers() {
	c.add(targets{1.3, 1.5, 0.9}, define("softmax axis 1", "a.softmax(1)", func(x floats) Result { return nn.Softmax(x[0], 1) }, dims(c.side, c.side)).writing())

	c.add(targets{1.2, 1, 0}, lstm(50, 32, 256))
}

func lstm(steps, batch, width int) Case {
	name := fmt.Sprintf("LSTM forward, %d steps, batch %d, %d -> %[3]d", steps, batch, width)
	c := defineWith(name, fmt.Sprintf("net = torch.nn.LSTM(%d, %[1]d).to(a.device).eval(); net(a)", width), func(x floats) func() Result {
		net := nn.NewRNN[float32](x[0].Device(), nn.RNNShape{Cell: nn.LSTM, Input: width, Hidden: width}, 1)
		return func() Result {
			y, final := net.Forward(x[0], nn.RNNState[float32]{}, nil)
			return both(y, both(final.H, final.C))
		}
	}, dims(steps, batch, width))
	c.Flops = 16 * float64(steps*batch) * float64(width*width)
	return c
}
