package cpu_test

import (
	"errors"
	"math"
	"runtime"
	"slices"
	"testing"
	"unsafe"

	"github.com/orthant-go/orthant/backends/cpu"
	"github.com/orthant-go/orthant/device/devicetest"
	"github.com/orthant-go/orthant/internal/number"
	"github.com/orthant-go/orthant/matrix"
	"github.com/orthant-go/orthant/matrix/nn"
)

func TestConformance(t *testing.T) { devicetest.Run(t, cpu.New()) }

func TestPoolSettles(t *testing.T) { devicetest.PoolSettles(t, cpu.New()) }

func TestStress(t *testing.T) { devicetest.Stress(t, cpu.New()) }

func TestSameBitsAtAnyThreadCount(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(16))
	var want [][]float32
	for _, threads := range []int{1, 2, 16} {
		dev := cpu.New(cpu.WithThreads(threads))
		a := matrix.Normal[float32](dev, 1, 701, 903)
		row, index := a.Index(0, 3), matrix.RandInt[int64](dev, 1, 0, 3, 701)
		images, filters := matrix.Normal[float32](dev, 2, 3, 24, 20, 20), matrix.Normal[float32](dev, 3, 24, 24, 3, 3)
		small := matrix.Normal[float32](dev, 4, 40, 64, 7, 7)
		for i, m := range []*matrix.Matrix[float32]{
			a, a.Tanh(), a.Sum(), a.Sum(0), a.Var(1), a.CumSum(0), a.IndexAdd(0, index, a),
			a.MatMul(a.T()), a.T().MatMul(a), a.MatMul(row), row.MatMul(a.T().Clone()),
			a.Slice(1, 0, 50).MatMul(a.Slice(0, 0, 50).Slice(1, 0, 70)), images.Conv(filters, matrix.ConvOptions{}), nn.Softmax(a, 0),
			nn.Softmax(a.Reshape(-1, 43), 1), matrix.ConvBackwardFilter(small, small, []int{64, 1, 3, 3}, matrix.ConvOptions{Padding: []int{1, 1}, Groups: 64}),
			matrix.ConvBackwardFilter(small, small, []int{64, 64, 1, 1}, matrix.ConvOptions{}),
			matrix.ConvBackwardFilter(small.Reshape(10, 64, 14, 14), small.Reshape(10, 64, 14, 14), []int{64, 64, 3, 3}, matrix.ConvOptions{Padding: []int{1, 1}}),
			matrix.MatMulWide[float32](matrix.Cast[matrix.BFloat16](a), matrix.Cast[matrix.BFloat16](a).T()),
			a.Reshape(-1, 7).T().MatMul(a.Reshape(-1, 7)), a.CumSum(1), a.Reshape(-1, 3).Sum(0), a.Reshape(-1, 43).MatMul(a.Slice(0, 0, 43).Slice(1, 0, 3)),
			matrix.ConvBackwardFilter(images, images, filters.Shape(), matrix.ConvOptions{Padding: []int{1, 1}}),
		} {
			got, err := m.Read()
			if threads == 1 {
				want = append(want, got)
			}
			if err != nil || !slices.Equal(got, want[i]) {
				t.Errorf("result %d differs at %d threads (%v)", i, threads, err)
			}
		}
	}
}

// TestHalvesRoundOnce checks the kernels that work on halves directly, at every bit pattern.
func TestHalvesRoundOnce(t *testing.T) {
	halvesRoundOnce[matrix.Float16](t)
	halvesRoundOnce[matrix.BFloat16](t)
}

func halvesRoundOnce[T matrix.Element](t *testing.T) {
	t.Helper()
	type expr = matrix.Expr[T]
	dev, dtype, patterns := cpu.New(), matrix.DTypeOf[T](), make([]uint16, 1<<16)
	for i := range patterns {
		patterns[i] = uint16(i)
	}
	x, three := matrix.Wrap(dev, unsafe.Slice((*T)(unsafe.Pointer(&patterns[0])), len(patterns))), matrix.Scalar[T](3)
	for name, c := range map[string]struct {
		op   func(x expr) expr
		want func(x float32) float32
	}{
		"Neg":   {expr.Neg, func(x float32) float32 { return -x }},
		"Sqrt":  {func(x expr) expr { return x.Abs().Sqrt() }, func(x float32) float32 { return float32(math.Sqrt(math.Abs(float64(x)))) }},
		"Clip":  {func(x expr) expr { return x.Clip(matrix.Scalar[T](-1), three) }, func(x float32) float32 { return min(max(x, -1), 3) }},
		"Div":   {func(x expr) expr { return x.DivScalar(three) }, func(x float32) float32 { return x / 3 }},
		"Scale": {func(x expr) expr { return x.Scale(0.1) }, func(x float32) float32 { return x * 0.1 }},
		"chain": {func(x expr) expr { return x.AddScalar(three).Sub(x) }, func(x float32) float32 { return x + 3 - x }},
	} {
		got, err := matrix.Cast[float64](c.op(x.Lazy()).Eval()).Read()
		if err != nil {
			t.Fatal(err)
		}
		for i, bits := range patterns {
			exact := c.want(float32(number.Value(dtype, uint64(bits))))
			if want := number.Value(dtype, number.Bits(dtype, float64(exact))); got[i] != want && (!math.IsNaN(got[i]) || !math.IsNaN(want)) {
				t.Fatalf("%s of %v %#x: got %v, want %v", name, dtype, bits, got[i], want)
			}
		}
	}
}

// TestStreamedResult is large enough to be written past the caches.
func TestStreamedResult(t *testing.T) {
	const n = 9 << 20
	dev := cpu.New(cpu.WithThreads(2))
	count := matrix.Arange[int32](dev, 0, n, 1)
	for _, cols := range []int{n, 3 << 10, 12} {
		rows := n / cols
		x, turned := count.Reshape(rows, cols), count.Reshape(cols, rows).T()
		for name, c := range map[string]struct {
			value matrix.Expr[int32]
			want  func(row, col int) int
		}{
			"copy":      {x.Lazy(), func(row, col int) int { return row*cols + col }},
			"sum":       {x.Lazy().AddScalar(7), func(row, col int) int { return row*cols + col + 7 }},
			"broadcast": {x.Lazy().Sub(x.Slice(1, 0, 1)), func(_, col int) int { return col }},
			"transpose": {turned.Lazy().Neg(), func(row, col int) int { return -col*rows - row }},
		} {
			// A margin shifts the rows against the cache lines, and must stay zero.
			for margin := range 2 {
				out := matrix.Zeros[int32](dev, rows, margin+cols)
				err := out.Slice(1, margin, matrix.End).Assign(c.value)
				got, readErr := out.Read()
				if out.Free(); errors.Join(err, readErr) != nil {
					t.Fatal(err, readErr)
				}
				for row := range rows {
					for i, v := range got[row*(margin+cols):][:margin+cols] {
						if i < margin && v != 0 || i >= margin && int(v) != c.want(row, i-margin) {
							t.Fatalf("%s in rows of %d+%d: element (%d, %d) is %d", name, margin, cols, row, i, v)
						}
					}
				}
			}
		}
	}
}

func TestTinyOpsAllocateOnce(t *testing.T) {
	if testing.Short() {
		t.Skip("the race detector, which the short run is for, makes sync.Pool forget")
	}
	a := matrix.Ones[float32](cpu.New(), 4, 4)
	for name, op := range map[string]func() *matrix.Matrix[float32]{
		"Add": func() *matrix.Matrix[float32] { return a.Add(a) }, "MulScalar": func() *matrix.Matrix[float32] { return a.MulScalar(2) },
		"MatMul": func() *matrix.Matrix[float32] { return a.MatMul(a) }, "Sum": func() *matrix.Matrix[float32] { return a.Sum(1) },
		"Exp": a.Exp, "Clone": a.Clone,
	} {
		if count := testing.AllocsPerRun(1000, func() { op() }); count > 1 {
			t.Errorf("%s takes %v allocations", name, count)
		}
	}
}
