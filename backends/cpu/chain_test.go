package cpu_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/orthant-go/orthant/backends/cpu"
	"github.com/orthant-go/orthant/matrix"
)

// TestChains compares fused cheap ops with Go's arithmetic, bit for bit, at every width of a kernel's last piece.
func TestChains(t *testing.T) {
	for cols := 1; cols <= 300; cols++ {
		checkChain[float32](t, cols)
		checkChain[float64](t, cols)
	}
	checkChain[float32](t, 100_003)
}

// term is an expression with its value at each point.
type term[T float32 | float64] struct {
	matrix.Expr[T]
	at func(row, col int) T
}

func checkChain[T float32 | float64](t *testing.T, cols int) {
	t.Helper()
	const rows = 3
	dev, random := cpu.New(), rand.New(rand.NewPCG(uint64(cols), 0))
	var terms []term[T]
	for _, shape := range [][2]int{{rows, cols}, {rows, cols}, {1, cols}, {rows, 1}, {1, 1}} {
		data := make([]T, shape[0]*shape[1])
		for i := range data {
			if data[i] = T(random.NormFloat64()); i%37 == 36 {
				data[i] = T([]float64{math.NaN(), math.Inf(1), math.Inf(-1), 0}[random.IntN(4)])
			}
		}
		terms = append(terms, term[T]{matrix.FromSlice(dev, data, shape[:]...).Lazy(), func(row, col int) T { return data[row%shape[0]*shape[1]+col%shape[1]] }})
	}
	last := terms[0]
	for range 1 + random.IntN(7) {
		a, b := last, terms[random.IntN(len(terms))]
		switch random.IntN(4) {
		case 0:
			a, b = b, a
		case 1:
			terms = append(terms, apply(random, b, terms[random.IntN(len(terms))]))
			b = terms[len(terms)-1]
		}
		last = apply(random, a, b)
		terms = append(terms, last)
	}
	result := matrix.Zeros[T](dev, rows, cols+1)
	if err := result.Slice(1, 0, cols).Assign(last.Expr); err != nil {
		t.Fatal(err)
	}
	values, err := result.Read()
	if err != nil {
		t.Fatal(err)
	}
	for i, got := range values {
		var want T
		if row, col := i/(cols+1), i%(cols+1); col < cols {
			want = last.at(row, col)
		}
		if got != want && (!math.IsNaN(float64(got)) || !math.IsNaN(float64(want))) {
			t.Fatalf("%T with %d columns: element %d is %v, want %v", got, cols, i, got, want)
		}
	}
}

func apply[T float32 | float64](random *rand.Rand, a, b term[T]) term[T] {
	ops := []struct {
		lazy   matrix.Expr[T]
		scalar func(x, y T) T
	}{
		{a.Add(b.Expr), func(x, y T) T { return x + y }},
		{a.Sub(b.Expr), func(x, y T) T { return x - y }},
		{a.Mul(b.Expr), func(x, y T) T { return x * y }},
		{a.Div(b.Abs()), func(x, y T) T { return x / T(math.Abs(float64(y))) }},
		{a.DivScalar(3), func(x, _ T) T { return x / 3 }},
		{a.Maximum(b.Expr), func(x, y T) T { return max(x, y) }},
		{a.Minimum(b.Expr), func(x, y T) T { return min(x, y) }},
		{a.Square(), func(x, _ T) T { return x * x }},
		{a.Neg(), func(x, _ T) T { return -x }},
		{a.ReLU(), func(x, _ T) T { return max(x, 0) }},
		{a.Floor(), func(x, _ T) T { return T(math.Floor(float64(x))) }},
	}
	op := ops[random.IntN(len(ops))]
	return term[T]{op.lazy, func(row, col int) T { return op.scalar(a.at(row, col), b.at(row, col)) }}
}
