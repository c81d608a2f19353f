package cpu_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/orthant-go/orthant/backends/cpu"
	"github.com/orthant-go/orthant/internal/precise"
	"github.com/orthant-go/orthant/matrix"
)

type function[T float32 | float64] struct {
	name string
	run  func(*matrix.Matrix[T]) *matrix.Matrix[T]
	// quick is accurate enough for float32, and exact for float64.
	quick, exact func(float64) float64
	// condition is how much the function magnifies a relative error in x, where that can be large.
	condition func(x float64) float64
}

func functions[T float32 | float64]() []function[T] {
	type m = matrix.Matrix[T]
	gelu := func(x float64) float64 { return max(x, -40) * math.Erfc(-x/math.Sqrt2) / 2 }
	return []function[T]{
		{"Exp", (*m).Exp, math.Exp, precise.Exp, nil},
		{"Expm1", (*m).Expm1, math.Expm1, precise.Expm1, nil},
		{"Log", (*m).Log, math.Log, precise.Log, nil},
		{"Log1p", (*m).Log1p, math.Log1p, precise.Log1p, nil},
		{"Tanh", (*m).Tanh, math.Tanh, precise.Tanh, nil},
		{"Sigmoid", (*m).Sigmoid, func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }, precise.Sigmoid, nil},
		{"Erf", (*m).Erf, math.Erf, precise.Erf, nil},
		{"GELU", (*m).GELU, gelu, precise.GELU, func(x float64) float64 { return math.Abs(1 + x*x*math.Exp(-x*x/2)/math.Sqrt(2*math.Pi)/gelu(x)) }},
		{"Sin", (*m).Sin, math.Sin, precise.Sin, func(x float64) float64 { return min(math.Abs(x/math.Tan(x)), 1/math.Abs(math.Sin(x))) }},
		{"Cos", (*m).Cos, math.Cos, precise.Cos, func(x float64) float64 { return min(math.Abs(x*math.Tan(x)), 1/math.Abs(math.Cos(x))) }},
	}
}

func checkULPs[T float32 | float64](t *testing.T, f function[T], inputs []T, oracle func(float64) float64, digits, minExponent int) {
	t.Helper()
	results, err := f.run(matrix.Wrap(cpu.New(), inputs)).Read()
	if err != nil {
		t.Fatal(err)
	}
	var worst, worstAt float64
	for i, input := range inputs {
		x, got := float64(input), float64(results[i])
		want := oracle(x)
		if got == float64(T(want)) || math.IsNaN(got) && math.IsNaN(want) {
			continue
		}
		ulps := math.Abs(got-want) / math.Ldexp(1, max(math.Ilogb(want), minExponent)+1-digits)
		if f.condition != nil && f.condition(x) > 1 {
			ulps /= f.condition(x)
		}
		if !(ulps <= worst) && !math.IsNaN(worst) {
			worst, worstAt = ulps, x
		}
	}
	t.Logf("%s: %.2f ulp at %g", f.name, worst, worstAt)
	if !(worst <= 4) {
		t.Errorf("%s(%v) is off by %.2f ulp", f.name, worstAt, worst)
	}
}

var edges = []float64{0, 1, -1, math.Inf(1), math.Inf(-1), math.NaN(), 88.72, 88.73, -103.9, 709.78, 709.79, -745, 5e-324, math.MaxFloat64, math.Pi, math.Pi / 2}

// TestFloat32Accuracy steps through every binade, and more finely where the functions curve.
func TestFloat32Accuracy(t *testing.T) {
	var inputs []float32
	for bits := uint64(0); bits < 1<<32; bits += 10007 {
		inputs = append(inputs, math.Float32frombits(uint32(bits)))
	}
	for bits := math.Float32bits(0x1p-4); bits < math.Float32bits(16); bits += 211 {
		inputs = append(inputs, math.Float32frombits(bits), -math.Float32frombits(bits))
	}
	for _, x := range edges {
		inputs = append(inputs, float32(x))
	}
	for _, f := range functions[float32]() {
		checkULPs(t, f, inputs, f.quick, 24, -126)
	}
}

func TestFloat64Accuracy(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	inputs := edges
	for range 1500 {
		inputs = append(inputs, math.Float64frombits(random.Uint64()), random.NormFloat64(), 3*random.NormFloat64(),
			math.Ldexp(random.NormFloat64(), random.IntN(30)-20))
	}
	for _, f := range functions[float64]() {
		checkULPs(t, f, inputs, f.exact, 53, -1022)
	}
}
