package cpu_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/orthant-go/orthant/backends/cpu"
	"github.com/orthant-go/orthant/matrix"
)

// TestDeepAndTinyProducts uses whole numbers, whose sums are exact in any order.
func TestDeepAndTinyProducts(t *testing.T) {
	for _, shape := range [][4]int{{1, 3, 5, 4096}, {1, 7, 2, 40001}, {1, 1, 9, 5000}, {1, 2, 600, 2100}, {1, 600, 1, 2100}, {40, 3, 2, 5}, {9, 1, 1, 1}} {
		checkProducts[float32](t, shape)
		checkProducts[int64](t, shape)
		checkProducts[int16](t, shape)
	}
}

func checkProducts[T float32 | int64 | int16](t *testing.T, shape [4]int) {
	t.Helper()
	dev, batch, m, n, k := cpu.New(), shape[0], shape[1], shape[2], shape[3]
	values := func(count, period int) []T {
		v := make([]T, count)
		for i := range v {
			v[i] = T(i*i%period - 2)
		}
		return v
	}
	a, b, c := values(batch*k*m, 7), values(batch*k*n, 11), values(batch*m*n, 13)
	want := slices.Clone(c)
	for i := range want {
		item, row, col, sum := i/n/m, i/n%m, i%n, T(0)
		for j := range k {
			sum += a[(item*k+j)*m+row] * b[(item*k+j)*n+col]
		}
		want[i] = 2*sum - 3*c[i]
	}
	dst := matrix.FromSlice(dev, c, batch, m, n)
	err := matrix.Gemm(2, matrix.FromSlice(dev, a, batch, k, m).T(), matrix.FromSlice(dev, b, batch, k, n), -3, dst)
	got, readErr := dst.Read()
	if err = errors.Join(err, readErr); err != nil || !slices.Equal(got, want) {
		t.Errorf("%T %v: got %v, %v; want %v", got, shape, got, err, want)
	}
}

// TestTinyBFloat16 has terms that the processor's bfloat16 instructions would take for 0.
func TestTinyBFloat16(t *testing.T) {
	const side = 256
	dev := cpu.New()
	for _, pair := range [][2]float32{{0x1p-130, 0x1p100}, {0x1p100, -0x1p-130}, {0x1p-65, 0x1p-65}, {3, 5}} {
		a, b := make([]matrix.BFloat16, side*side), make([]matrix.BFloat16, side*side)
		a[side*side-1], b[side*side-1] = matrix.BF16(pair[0]), matrix.BF16(pair[1])
		got, err := matrix.FromSlice(dev, a, side, side).MatMul(matrix.FromSlice(dev, b, side, side).T()).At(-1, -1)
		if want := pair[0] * pair[1]; got.Float32() != want || err != nil {
			t.Errorf("%v: got %v, %v; want %v", pair, got, err, want)
		}
	}
}
