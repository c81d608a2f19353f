package bench

import (
	"fmt"
	"strings"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/matrix"
)

type floats = []*matrix.Matrix[float32]

// catalog collects the cases that have a target on one device.
type catalog struct {
	info  device.Info
	cases []Case
	// Large inputs have n = side² elements.
	n, side int
	// images is the batch of a convolution.
	images int
}

// Cases returns the headline cases, sized for a device.
func Cases(info device.Info) []Case {
	c := &catalog{info: info, side: 2048, images: 4}
	if info.GPU {
		c.side, c.images = 8192, 64
	}
	c.n = c.side * c.side
	c.products()
	c.elementwise()
	c.reductions()
	c.convolutions()
	c.layers()
	c.replays()
	c.transfers()
	return c.cases
}

// targets are ratios to PyTorch on the CPU and on CUDA, and to our CUDA backend
// on an OpenCL GPU. A case is left out where its target is 0.
type targets struct{ cpu, cuda, opencl float64 }

func (c *catalog) add(t targets, cs Case) {
	peer, target := PyTorch, t.cpu
	switch {
	case strings.HasPrefix(c.info.ID, "cuda"):
		target = t.cuda
	case c.isOpenCL() && c.info.GPU:
		peer, target = CUDA, t.opencl
	case c.isOpenCL() && t.opencl > 0:
		c.cases = append(c.cases, cs)
		return
	case c.isOpenCL():
		return
	}
	c.against(peer, target, cs)
}

func (c *catalog) isOpenCL() bool { return strings.HasPrefix(c.info.ID, "opencl") }

func (c *catalog) against(peer Peer, target float64, cs Case) {
	if target == 0 {
		return
	}
	for _, known := range c.cases {
		if known.Name == cs.Name {
			known.Targets[peer] = target
			return
		}
	}
	cs.Targets = map[Peer]float64{peer: target}
	c.cases = append(c.cases, cs)
}

func gemm[T matrix.Element](m, n, k int, batch ...int) Case {
	name := fmt.Sprintf("gemm %v %dx%dx%d", matrix.DTypeOf[T](), m, n, k)
	if len(batch) > 0 {
		name += fmt.Sprint(" batch ", batch[0])
	}
	c := define(name, "a @ b", func(x []*matrix.Matrix[T]) Result { return x[0].MatMul(x[1]) }, append(dims(batch...), m, k), append(dims(batch...), k, n))
	c.Flops = 2 * float64(m) * float64(n) * float64(k) * float64(device.Count(batch))
	return c
}

func gemmTransposed[T matrix.Element](m, n, k int) Case {
	c := define(fmt.Sprintf("gemm %v %dx%dx%d b.T", matrix.DTypeOf[T](), m, n, k), "a @ b.T",
		func(x []*matrix.Matrix[T]) Result { return x[0].MatMul(x[1].T()) }, dims(m, k), dims(n, k))
	c.Flops = 2 * float64(m) * float64(n) * float64(k)
	return c
}

func cube[T matrix.Element](n int) Case { return gemm[T](n, n, n) }

func (c *catalog) products() {
	c.add(targets{4, 2, 0}, gemm[float32](5, 10, 7))
	c.add(targets{2, 2, 0}, cube[float32](64))
	c.add(targets{1, 1.2, 0}, cube[float32](1024))
	c.add(targets{0, 2, 0}, cube[float32](4000))
	c.add(targets{1, 0.98, 0}, cube[float64](1024))
	c.add(targets{0, 0.98, 0}, cube[matrix.BFloat16](8192))
	c.add(targets{3, 0, 0}, cube[int32](512))
	c.add(targets{1.1, 1, 0}, gemm[float32](1, 4096, 4096))
	c.add(targets{1.2, 1.3, 0}, gemm[float32](2560, 16, 2560))
	for _, shape := range []Case{
		gemmTransposed[float32](7168, 1024, 1024), gemm[float32](224, 4000, 1000), gemm[float32](224, 1000, 4000),
		gemm[float32](224, 64, 224, 160), gemm[float32](224, 64, 224, 512),
	} {
		c.add(targets{0, 1, 0}, shape)
	}
	switch {
	case c.info.SharesHostMemory:
		for _, n := range []int{16, 64, 256, 1024, 2048} {
			c.against(OpenBLAS, 0.97, cube[float32](n))
		}
		c.against(OpenBLAS, 0.97, cube[float64](1024))
		c.against(Gonum, 7, cube[float32](1024))
		c.against(Gonum, 7, cube[float64](1024))
	case c.isOpenCL():
		c.against(CLBlast, 2, cube[float32](1024))
		if c.info.GPU {
			c.against(CLBlast, 1.3, cube[float32](4000))
		}
	}
}

func (c *catalog) elementwise() {
	n, square := dims(c.n), dims(c.side, c.side)
	add := func(x floats) Result { return x[0].Add(x[1]) }
	c.add(targets{5, 1.6, 0}, define("add [1,4]", "a + b", add, dims(1, 4), dims(1, 4)).writing())
	c.add(targets{1, 0.98, 0.9}, define("add N", "a + b", add, n, n).writing())
	c.add(targets{5, 2, 0.9}, define("a + b.T", "a + b.T", func(x floats) Result { return x[0].Add(x[1].T()) }, square, square).writing())
	c.add(targets{2.5, 2.5, 0.9}, define("copy of a transpose", "a.T.contiguous()", func(x floats) Result { return x[0].T().Clone() }, square).writing())
	c.add(targets{3, 0.98, 0.9}, define("tanh N", "a.tanh()", func(x floats) Result { return x[0].Tanh() }, n).writing())
	c.add(targets{2, 3.5, 0.9}, define("fused sigmoid(a*b+c)*a-b", "(a*b + c).sigmoid()*a - b", func(x floats) Result {
		return x[0].Lazy().Mul(x[1]).Add(x[2]).Sigmoid().Mul(x[0]).Sub(x[1]).Eval()
	}, n, n, n).writing())
}

func (c *catalog) reductions() {
	n, square := dims(c.n), dims(c.side, c.side)
	c.add(targets{3, 5.4, 0.9}, define("fused sum((a-b)^2) by rows", "(a - b).square().sum(1)", func(x floats) Result {
		return x[0].Lazy().Sub(x[1]).Square().Sum(1)
	}, square, dims(c.side)))
	c.add(targets{1, 1, 0.9}, define("sum N", "a.sum()", func(x floats) Result { return x[0].Sum() }, n))
	c.add(targets{10, 1.05, 0.9}, define("argmax N", "a.argmax()", func(x floats) Result { return x[0].ArgMax() }, n))
	maxArgMax := func(name, torch string, shape []int, axes ...int) Case {
		return define("max+argmax "+name, torch, func(x floats) Result { return both(x[0].MaxArgMax(axes...)) }, shape)
	}
	c.add(targets{5, 1.3, 0.9}, maxArgMax("axis 1", "a.max(1)", square, 1))
	c.add(targets{15, 1.45, 0.9}, maxArgMax("axis 0", "a.max(0)", square, 0))
	c.add(targets{3, 4, 0}, maxArgMax("[32,50,79] axes 0,2", "a.permute(1, 0, 2).reshape(50, -1).max(1)", dims(32, 50, 79), 0, 2))
	c.add(targets{4, 2, 0}, maxArgMax("rank 8, axes 2,4,7,5", "a.permute(0, 1, 3, 6, 2, 4, 7, 5).reshape(1171, 373, 1, 2, -1).max(4)",
		dims(1171, 373, 2, 1, 2, 1, 2, 1), 2, 4, 7, 5))
}
