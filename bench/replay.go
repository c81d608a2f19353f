package bench

import (
	"fmt"
	"strings"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/matrix"
)

// outcome is the Result of a call that makes no matrix.
type outcome struct{ err error }

func (o outcome) Err() error { return o.err }

func (outcome) Free() {}

// replays times 100 small ops from a recording, beside PyTorch running them eagerly and from a CUDA graph.
func (c *catalog) replays() {
	const rounds = 25
	chain := "chain = lambda: a" + strings.Repeat(".mul(b).add(c).tanh().sub(b)", rounds)
	replay := func(name, torch string) Case {
		shape := dims(32, 32)
		return defineWith(name, chain+"; "+torch, func(x floats) func() Result {
			recording, err := matrix.Record(x[0].Device(), func(r device.Device) error {
				a, b, c := x[0].On(r), x[1].On(r), x[2].On(r)
				for range rounds {
					a = a.Mul(b).Add(c).Tanh().Sub(b)
				}
				return a.Output().Err()
			})
			return func() Result {
				if err != nil {
					return outcome{err}
				}
				return outcome{recording.Replay()}
			}
		}, shape, shape, shape)
	}
	c.add(targets{0, 5, 0}, replay("replay of 100 small ops, beside eager", "chain()"))
	c.add(targets{0, 1, 0}, replay("replay of 100 small ops, beside a graph", "graph = captured(chain); graph.replay()"))
}

// transfers times copies between a matrix and ordinary, pageable host memory, both of which exist already.
func (c *catalog) transfers() {
	for _, kibibytes := range []int{1, 1 << 8, 1 << 12, 1 << 18} {
		transfer := func(name, torch string, move func(*matrix.Matrix[float32], []float32) error) {
			c.add(targets{0, 1, 0}, defineWith(fmt.Sprintf("%s %d KiB", name, kibibytes), "host = a.cpu(); "+torch, func(x floats) func() Result {
				host, _ := x[0].Read() // a failure leaves no elements, which the first run reports
				return func() Result { return outcome{move(x[0], host)} }
			}, dims(kibibytes<<8)))
		}
		transfer("write", "a.copy_(host)", (*matrix.Matrix[float32]).Write)
		transfer("read", "host.copy_(a)", (*matrix.Matrix[float32]).ReadInto)
	}
}
