package bench

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/matrix"
	"github.com/orthant-go/orthant/matrix/nn"
)

// sweep collects cases whose shapes nothing was tuned to.
type sweep struct {
	gpu    bool
	random *rand.Rand
	cases  []Case
}

// Sweep returns the public operations in several types, on tiny, cache-sized and
// memory-sized inputs whose odd shapes and layouts are drawn from a seed.
func Sweep(info device.Info, seed uint64) []Case {
	s := &sweep{gpu: info.GPU, random: rand.New(rand.NewPCG(seed, 0))}
	sweepType[float32](s)
	sweepType[float64](s)
	sweepType[matrix.Float16](s)
	sweepType[matrix.BFloat16](s)
	sweepType[int32](s)
	sweepType[int64](s)
	sweepType[uint8](s)
	for _, count := range s.sizes() {
		sweepLayers(s, count)
		sweepGeometries(s, count)
	}
	for i := range s.cases {
		s.cases[i].Targets = map[Peer]float64{PyTorch: 0.8}
	}
	return s.cases
}

// sizes are about how many elements the inputs have.
func (s *sweep) sizes() []int {
	if s.gpu {
		return []int{60, 1 << 20, 1 << 25}
	}
	return []int{60, 1 << 16, 1 << 22}
}

// shape is anything from a few long rows to many short ones.
func (s *sweep) shape(count int) []int {
	cols := int(math.Pow(float64(count)/4, s.random.Float64())) + 1
	return dims(count/cols+1, cols)
}

type sweepOp[T matrix.Element] struct {
	torch string
	class device.Class
	run   func(a, b *matrix.Matrix[T]) Result
}

func sweepOps[T matrix.Element]() []sweepOp[T] {
	type m = matrix.Matrix[T]
	const numeric, floating, integer = device.Numeric, device.Floating, device.Integer
	unary := func(torch string, class device.Class, f func(*m) *m) sweepOp[T] {
		return sweepOp[T]{torch, class, func(a, _ *m) Result { return f(a) }}
	}
	binary := func(torch string, class device.Class, f func(a, b *m) *m) sweepOp[T] {
		return sweepOp[T]{torch, class, func(a, b *m) Result { return f(a, b) }}
	}
	three := matrix.Scalar[T](3)
	ops := []sweepOp[T]{
		binary("a + b", numeric, (*m).Add), binary("a * b", numeric, (*m).Mul), binary("a / b", floating, (*m).Div),
		binary("a.div(b, rounding_mode='trunc')", integer, (*m).Div), binary("a % b", numeric, (*m).Mod),
		binary("a.pow(b)", floating, (*m).Pow), binary("a.maximum(b)", numeric, (*m).Maximum), binary("a ^ b", integer, (*m).Xor),
		binary("a + b[0]", numeric, func(a, b *m) *m { return a.Add(b.Index(0, 0)) }),
		binary("a * b[:, :1]", numeric, func(a, b *m) *m { return a.Mul(b.Slice(1, 0, 1)) }),
		binary("torch.cat((a, b), 1)", numeric, func(a, b *m) *m { return matrix.Concat(1, a, b) }),
		unary("a.abs()", numeric, (*m).Abs), unary("a.relu()", numeric, (*m).ReLU), unary("a.round()", floating, (*m).Round),
		unary("a.sqrt()", floating, (*m).Sqrt), unary("a.exp()", floating, (*m).Exp), unary("a.log()", floating, (*m).Log),
		unary("a.sin()", floating, (*m).Sin), unary("a.erf()", floating, (*m).Erf), unary("a.tanh()", floating, (*m).Tanh),
		unary("a.sigmoid()", floating, (*m).Sigmoid), unary("F.gelu(a)", floating, (*m).GELU),
		unary("a * 3", numeric, func(a *m) *m { return a.MulScalar(three) }),
		unary("a.clamp(0, 3)", numeric, func(a *m) *m { return a.Clip(matrix.Scalar[T](0), three) }),
		unary("a.clone(memory_format=torch.contiguous_format)", numeric, (*m).Clone),
		unary("a.flip(1)", numeric, func(a *m) *m { return a.Flip(1).Clone() }),
		unary("a.tril()", numeric, func(a *m) *m { return a.Tril(0) }),
		unary("F.pad(a, (1, 2))", numeric, func(a *m) *m { return a.Pad(matrix.PadConstant, [2]int{1, 2}) }),
		unary("torch.zeros_like(a)", numeric, matrix.ZerosLike[T]),
		unary("torch.rand_like(a)", floating, func(a *m) *m { return matrix.Uniform[T](a.Device(), 1, a.Shape()...) }),
		unary("torch.randn_like(a)", floating, func(a *m) *m { return matrix.Normal[T](a.Device(), 1, a.Shape()...) }),
		unary("F.layer_norm(a, a.shape[1:])", floating, func(a *m) *m { return nn.LayerNorm(a, nil, nil, nn.NormOptions{}) }),
		unary("F.dropout(a, 0.3)", floating, func(a *m) *m { return nn.Dropout(a, 0.3, 1) }),
		{"a < b", numeric, func(a, b *m) Result { return a.Less(b) }},
		{"torch.where(a < b, a, b)", numeric, func(a, b *m) Result { return matrix.LazyWhere[T](a.Lazy().Less(b), a, b).Eval() }},
		{"a.to(torch.int16)", numeric, func(a, _ *m) Result { return matrix.Cast[int16](a) }},
		{"a.to(torch.float32, copy=True)", numeric, func(a, _ *m) Result { return matrix.Cast[float32](a) }},
		{"a.count_nonzero()", numeric, func(a, _ *m) Result { return a.CountNonzero() }},
	}
	for axis := range 2 {
		along := func(format string) string { return fmt.Sprintf(format, axis) }
		ops = append(ops,
			unary(along("a.sum(%d, dtype=a.dtype)"), numeric, func(a *m) *m { return a.Sum(axis) }),
			unary(along("a.amax(%d)"), numeric, func(a *m) *m { return a.Max(axis) }),
			unary(along("a.mean(%d)"), floating, func(a *m) *m { return a.Mean(axis) }),
			unary(along("a.var(%d, correction=0)"), floating, func(a *m) *m { return a.Var(axis) }),
			unary(along("torch.linalg.vector_norm(a, 2, %d)"), floating, func(a *m) *m { return a.Norm(2, axis) }),
			unary(along("a.logsumexp(%d)"), floating, func(a *m) *m { return a.LogSumExp(axis) }),
			unary(along("a.softmax(%d)"), floating, func(a *m) *m { return nn.Softmax(a, axis) }),
			unary(along("a.cumsum(%d, dtype=a.dtype)"), numeric, func(a *m) *m { return a.CumSum(axis) }),
			sweepOp[T]{along("a.argmin(%d)"), numeric, func(a, _ *m) Result { return a.ArgMin(axis) }},
			sweepOp[T]{along("a.any(%d)"), numeric, func(a, _ *m) Result { return a.Any(axis) }},
			sweepOp[T]{along("a.argsort(dim=%d, stable=True)"), numeric, func(a, _ *m) Result { return a.ArgSort(axis) }},
			sweepOp[T]{along("a.topk(min(10, a.shape[%d]), %[1]d)"), numeric, func(a, _ *m) Result { return both(a.TopK(axis, min(10, a.Dim(axis)))) }},
		)
	}
	return ops
}

func sweepType[T matrix.Element](s *sweep) {
	dtype := matrix.DTypeOf[T]()
	for _, count := range s.sizes() {
		for _, op := range sweepOps[T]() {
			// Every type has every op, but only float32 at every size.
			if dtype.Is(op.class) && (dtype == device.Float32 || s.random.IntN(3) == 0) {
				sweepLayout(s, op, s.shape(count))
			}
		}
		sweepIndexing[T](s, s.shape(count), s.random.IntN(2))
		if dtype == device.Float32 || dtype.IsHalf() && s.gpu {
			sweepConv[T](s, count)
		}
		if dtype.Is(device.Floating) || !s.gpu {
			// Enough flops to fill the device, with one side anything down to 1.
			side := min(int(math.Sqrt(float64(count))), 4096) / (1 + 3*(8/dtype.Size()/4))
			if !s.gpu && dtype != device.Float32 && dtype != device.Float64 {
				side = min(side, 256) // beyond this, one product takes PyTorch seconds
			}
			size := func() int { return side/2 + 1 + s.random.IntN(side+1) }
			thin := func() int { return int(math.Pow(float64(side+1), s.random.Float64())) }
			s.cases = append(s.cases, gemm[T](size(), size(), size()), gemm[T](thin(), size(), size()), gemm[T](size(), thin(), size()),
				gemmTransposed[T](thin(), size(), size()), gemm[T](size()/8+1, size()/8+1, thin(), 50))
		}
	}
}

func sweepLayout[T matrix.Element](s *sweep, op sweepOp[T], shape []int) {
	stored, prepare, view := shape, "", func(a *matrix.Matrix[T]) *matrix.Matrix[T] { return a }
	switch s.random.IntN(6) {
	case 0:
		stored, prepare, view = dims(shape[1], shape[0]), "a = a.T; ", (*matrix.Matrix[T]).T
	case 1:
		stored, prepare = dims(shape[0], shape[1]+1), "a = a[:, 1:]; "
		view = func(a *matrix.Matrix[T]) *matrix.Matrix[T] { return a.Slice(1, 1, matrix.End) }
	}
	name := fmt.Sprintf("%s%s %v %v", prepare, op.torch, matrix.DTypeOf[T](), shape)
	s.cases = append(s.cases, defineWith(name, prepare+op.torch, func(x []*matrix.Matrix[T]) func() Result {
		a := view(x[0])
		return func() Result { return op.run(a, x[1]) }
	}, stored, shape))
}

func sweepIndexing[T matrix.Element](s *sweep, shape []int, axis int) {
	type m = matrix.Matrix[T]
	add := func(torch string, indexShape []int, run func(a, b *m, i *matrix.Matrix[int64]) *m) {
		torch = fmt.Sprintf(torch, axis)
		prepare := fmt.Sprintf("i = torch.randint(%d, %s, device=a.device); ", shape[axis], pythonList(indexShape))
		s.cases = append(s.cases, defineWith(fmt.Sprint(torch, " ", matrix.DTypeOf[T](), shape), prepare+torch, func(x []*m) func() Result {
			i := matrix.RandInt(x[0].Device(), 1, 0, int64(shape[axis]), indexShape...)
			return func() Result { return run(x[0], x[1], i) }
		}, shape, shape))
	}
	add("a.index_select(%d, i)", dims(shape[axis]), func(a, _ *m, i *matrix.Matrix[int64]) *m { return a.Take(axis, i) })
	add("a.index_add(%d, i, b)", dims(shape[axis]), func(a, b *m, i *matrix.Matrix[int64]) *m { return a.IndexAdd(axis, i, b) })
	add("a.gather(%d, i)", shape, func(a, _ *m, i *matrix.Matrix[int64]) *m { return a.TakeAlong(axis, i) })
	add("a.scatter(%d, i, b)", shape, func(a, b *m, i *matrix.Matrix[int64]) *m { return a.Scatter(axis, i, b) })
}

func pythonList(sizes []int) string { return strings.ReplaceAll(fmt.Sprint(sizes), " ", ",") }
