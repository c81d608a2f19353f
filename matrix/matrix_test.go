package matrix_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/orthant-go/orthant/backends/cpu"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/matrix"
)

// The arithmetic is tested on every backend by devicetest. The tests here cover
// what package matrix adds: names, argument checks, views, scopes and printing.

var dev = cpu.New()

type floats = matrix.Matrix[float32]

func count(shape ...int) *floats {
	return matrix.Arange[float32](dev, 0, float64(device.Count(shape)), 1).Reshape(shape...)
}

func vector[T matrix.Element](values ...T) *matrix.Matrix[T] { return matrix.FromSlice(dev, values) }

func check[T matrix.Element](t *testing.T, m *matrix.Matrix[T], shape []int, want ...T) {
	t.Helper()
	got, err := m.Read()
	if err != nil || !slices.Equal(got, want) || !slices.Equal(m.Shape(), shape) {
		t.Errorf("got %v %v, %v; want %v %v", m.Shape(), got, err, shape, want)
	}
}

func checkError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got error %v, want %v", err, want)
	}
}

func TestViews(t *testing.T) {
	m := count(2, 3)
	check(t, m.T(), []int{3, 2}, 0, 3, 1, 4, 2, 5)
	check(t, m.Slice(-1, -2, matrix.End), []int{2, 2}, 1, 2, 4, 5)
	check(t, m.Slice(1, 2, 1), []int{2, 0})
	check(t, m.Step(1, -2), []int{2, 2}, 2, 0, 5, 3)
	check(t, m.Step(1, math.MinInt), []int{2, 1}, 2, 5)
	check(t, m.Step(0, math.MaxInt), []int{1, 3}, 0, 1, 2)
	check(t, m.Index(0, -1), []int{3}, 3, 4, 5)
	check(t, m.Flip(), []int{2, 3}, 5, 4, 3, 2, 1, 0)
	check(t, m.Unsqueeze(0, -1).Squeeze(0), []int{2, 3, 1}, 0, 1, 2, 3, 4, 5)
	check(t, m.Slice(0, 0, 1).Squeeze(), []int{3}, 0, 1, 2)
	check(t, m.Index(1, 1).BroadcastTo(2, 2), []int{2, 2}, 1, 4, 1, 4)
	check(t, m.Diagonal(1), []int{2}, 1, 5)
	check(t, m.T().Reshape(2, -1), []int{2, 3}, 0, 3, 1, 4, 2, 5)
	check(t, count(2, 1, 2).Permute(2, 0, 1), []int{2, 2, 1}, 0, 2, 1, 3)
	check(t, m.Split(1, 1, 2)[1], []int{2, 2}, 1, 2, 4, 5)
	if v, err := m.At(-1, 1); v != 4 || err != nil {
		t.Errorf("At gave %v, %v", v, err)
	}
}

func TestWritesThroughViews(t *testing.T) {
	m := count(2, 4)
	if err := errors.Join(m.Step(1, 2).Reshape(4).Fill(9), m.Index(1, 1).Write([]float32{-1, -2})); err != nil {
		t.Fatal(err)
	}
	check(t, m, []int{2, 4}, 9, -1, 9, 3, 9, -2, 9, 7)
}

func TestWrapShares(t *testing.T) {
	data := []int32{1, 2, 3, 4}
	front, back := matrix.Wrap(dev, data[:3]), matrix.Wrap(dev, data[1:])
	if err := back.Assign(front.Lazy().MulScalar(10)); err != nil {
		t.Fatal(err)
	}
	front.Free()
	check(t, matrix.Zeros[int32](dev, 3), []int{3}, 0, 0, 0)
	if !slices.Equal(data, []int32{1, 10, 20, 30}) {
		t.Errorf("the slice holds %v", data)
	}
}

func TestMatMulShapes(t *testing.T) {
	v := vector[float32](1, 2, 3)
	check(t, v.MatMul(v), nil, 14)
	check(t, count(2, 3).MatMul(v), []int{2}, 8, 26)
	check(t, v.MatMul(count(2, 3, 2)), []int{2, 2}, 16, 22, 52, 58)
	check(t, count(2, 1, 3).MatMul(v), []int{2, 1}, 8, 26)
	bytes := vector[int8](100, -100, 100)
	check(t, matrix.MatMulWide[int32](bytes, bytes), nil, 30000)
	halves := vector(matrix.F16(300), matrix.F16(1))
	check(t, matrix.MatMulWide[float32](halves, halves), nil, 90001)
}

func TestReductionForms(t *testing.T) {
	m := count(2, 3)
	check(t, m.SumKeep(1), []int{2, 1}, 3, 12)
	check(t, m.ProdKeep(), []int{1, 1}, 0)
	check(t, m.Mean(0), []int{3}, 1.5, 2.5, 3.5)
	check(t, m.Std(0), []int{3}, 1.5, 1.5, 1.5)
	check(t, m.Norm(0), nil, 5)
	check(t, m.Norm(math.Inf(-1), 1), []int{2}, 0, 3)
	check(t, m.All(1), []int{2}, false, true)
	check(t, m.SumTo(3), []int{3}, 3, 5, 7)
	check(t, m.SumTo(2, 1), []int{2, 1}, 3, 12)
	check(t, m.SumTo(2, 3), []int{2, 3}, 0, 1, 2, 3, 4, 5)
	check(t, m.Lazy().Neg().CumSum(0), []int{2, 3}, 0, -1, -2, -3, -5, -7)
	values, indices := m.Lazy().Neg().MinArgMinKeep(1, 0)
	check(t, values, []int{1, 1}, -5)
	check(t, indices, []int{1, 1}, 5)
	check(t, matrix.LazyCast[int32](vector[uint8](200, 200)).Sum(), nil, 400)
	check(t, vector[uint8](200, 200).Sum(), nil, 144)
}

func TestScalars(t *testing.T) {
	check(t, vector[int8](-3, 5).SubScalar(-100).MinimumScalar(100), []int{2}, 97, 100)
	check(t, vector[uint64](1).AddScalar(math.MaxUint64-1), []int{1}, math.MaxUint64)
	check(t, vector(true, false).XorScalar(true), []int{2}, false, true)
	check(t, vector[int16](3).Scale(-2), []int{1}, -6)
	check(t, matrix.RandInt[int8](dev, 1, -128, -127, 2), []int{2}, -128, -128)
	// 1e-9 is 0 as a Float16, and 1e5 is infinite.
	check(t, vector(matrix.F16(60000)).Scale(1e-9), []int{1}, matrix.F16(6e-5))
	check(t, vector(matrix.F16(1000)).Lazy().MulScalar(matrix.F16(100)).Scale(0.25).Eval(), []int{1}, matrix.F16(25000))
	if got := []int8{matrix.Scalar[int8](1e9), matrix.Scalar[int8](-2.9), matrix.Scalar[int8](math.NaN())}; !slices.Equal(got, []int8{127, -2, 0}) {
		t.Errorf("Scalar gave %v", got)
	}
}

func TestExprReadsWhenEvaluated(t *testing.T) {
	m := vector[float32](1, 2)
	doubled := m.Lazy().Add(m)
	if err := m.Fill(5); err != nil {
		t.Fatal(err)
	}
	check(t, doubled.Eval(), []int{2}, 10, 10)
	m.Free()
	checkError(t, doubled.Eval().Err(), device.ErrFreed)
}

func TestHugeExprSplitsInBoundedMemory(t *testing.T) {
	const elements = 20_000
	dev := cpu.New()
	one := matrix.Ones[int64](dev, elements)
	chain, doubling := one.Lazy(), one.Lazy()
	for range 20_000 {
		chain = chain.Add(one)
	}
	for range 62 {
		doubling = doubling.Add(doubling)
	}
	check(t, chain.Min(), nil, 20_001)
	check(t, doubling.Max(), nil, 1<<62)
	if peak := dev.Stats().Peak; peak > 4*8*elements {
		t.Errorf("the peak was %d bytes", peak)
	}
}

func TestAllClose(t *testing.T) {
	inf, nan := float32(math.Inf(1)), float32(math.NaN())
	for _, c := range []struct {
		x, y float32
		want bool
	}{{100, 101, true}, {100, 103, false}, {inf, inf, true}, {1, inf, false}, {-inf, inf, false}, {nan, nan, false}, {0, 0.4, true}} {
		if got, err := matrix.AllClose(vector(c.x), vector(c.y), 0.01, 0.5); got != c.want || err != nil {
			t.Errorf("%+v: got %v, %v", c, got, err)
		}
	}
	if got, err := matrix.AllClose(vector[int8](-128), vector[int8](127), 0, 10); got || err != nil {
		t.Errorf("the ends of int8: got %v, %v", got, err)
	}
}
