package kernel_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/orthant-go/orthant/backends/cpu/internal/kernel"
)

// The kernels cover a row in pieces of falling width. These tests try every
// combination of pieces, on small whole numbers, whose sums are exact in any
// order. They compare whole buffers, and so see writes past the end of a row too.

const (
	maxWidth = 140
	// pitch leaves a gap between rows, in elements.
	pitch = maxWidth + 3
)

var random = rand.New(rand.NewPCG(1, 2))

func draw[T kernel.Real](n int) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = T(random.IntN(41) - 20)
	}
	return values
}

func pointer[T kernel.Real](values []T) unsafe.Pointer { return unsafe.Pointer(&values[0]) }

func expect[T kernel.Real](t *testing.T, got, want []T, what string, sizes ...int) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(a, b T) bool { return a == b || math.IsNaN(float64(a)) && math.IsNaN(float64(b)) }) {
		t.Fatalf("%s of %T, sizes %v:\ngot  %v\nwant %v", what, got, sizes, got, want)
	}
}
