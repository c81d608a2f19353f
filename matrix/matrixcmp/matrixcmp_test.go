package matrixcmp_test

import (
	"io"
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/orthant-go/orthant/backends/cpu"
	"github.com/orthant-go/orthant/matrix"
	"github.com/orthant-go/orthant/matrix/matrixcmp"
)

func TestEquateApprox(t *testing.T) {
	type layer struct {
		Weights *matrix.Matrix[float64]
		Rate    float64
	}
	of := func(values ...float64) *matrix.Matrix[float64] { return matrix.FromSlice(cpu.New(), values) }
	base := layer{of(100, math.NaN()), 100}
	for i, c := range []struct {
		other layer
		want  bool
	}{
		{layer{of(100.5, math.NaN()), 100}, true},
		{layer{of(102, math.NaN()), 100}, false},
		{layer{of(math.Inf(1), math.NaN()), 100}, false},
		{layer{base.Weights.Unsqueeze(0), 100}, false},
		{layer{base.Weights, 100.5}, false},
		{layer{nil, 100}, false},
		{layer{matrix.Fail[float64](io.EOF), 100}, false},
	} {
		if diff := cmp.Diff(base, c.other, matrixcmp.EquateApprox[float64](0.01, 0)); (diff == "") != c.want {
			t.Errorf("case %d: the diff is %q", i, diff)
		}
	}
}
