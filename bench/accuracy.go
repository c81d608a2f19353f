package bench

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/matrix"
)

// Inputs is a kind of operands for a float32 product.
type Inputs string

// The kinds. WideExponent scales normal values by powers of two from 2^-20 to 2^20. In
// Cancelling, the second half of the terms undoes the first, but for a part in a thousand.
const (
	Normal       Inputs = "normal"
	Positive     Inputs = "positive"
	WideExponent Inputs = "wide exponents"
	Cancelling   Inputs = "cancelling"
)

// AllInputs lists the kinds.
var AllInputs = []Inputs{Normal, Positive, WideExponent, Cancelling}

func (kind Inputs) draw(m, n, k int) (a, b []float32) {
	random := rand.New(rand.NewPCG(1, 0))
	fill := func(count int) []float32 {
		values := make([]float32, count)
		for i := range values {
			switch kind {
			case Positive:
				values[i] = float32(random.Float64())
			case WideExponent:
				values[i] = float32(math.Ldexp(random.NormFloat64(), random.IntN(41)-20))
			default:
				values[i] = float32(random.NormFloat64())
			}
		}
		return values
	}
	a, b = fill(m*k), fill(k*n)
	if half := k / 2; kind == Cancelling {
		for row := range m {
			copy(a[row*k+half:(row+1)*k], a[row*k:row*k+half])
		}
		for i := half * n; i < 2*half*n; i++ {
			b[i] = b[i]/1000 - b[i-half*n]
		}
	}
	return a, b
}

// Accuracy is the error of a product.
type Accuracy struct {
	// Norm is that of the error over that of the result. Worst is the largest
	// error of an element over the sum of its terms' magnitudes.
	Norm, Worst float64
}

// ProductAccuracy multiplies the same m by k and k by n operands on each device,
// and compares up to 256 evenly spaced rows with gonum's float64 product.
func ProductAccuracy(kind Inputs, m, n, k int, devices ...device.Device) ([]Accuracy, error) {
	a, b := kind.draw(m, n, k)
	step := (m + 255) / 256
	sample := func(values []float32, cols, step int) *mat.Dense {
		wide := mat.NewDense(len(values)/cols/step, cols, nil)
		wide.Apply(func(row, col int, _ float64) float64 { return float64(values[row*step*cols+col]) }, wide)
		return wide
	}
	abs := func(_, _ int, v float64) float64 { return math.Abs(v) }
	left, right := sample(a, k, step), sample(b, n, 1)
	var want, magnitudes mat.Dense
	want.Mul(left, right)
	left.Apply(abs, left)
	right.Apply(abs, right)
	magnitudes.Mul(left, right)

	var results []Accuracy
	for _, dev := range devices {
		got, err := matrix.FromSlice(dev, a, m, k).MatMul(matrix.FromSlice(dev, b, k, n)).Read()
		if err != nil {
			return nil, err
		}
		off := sample(got, n, step)
		off.Sub(off, &want)
		norm := off.Norm(2) / want.Norm(2)
		off.Apply(abs, off)
		off.DivElem(off, &magnitudes)
		results = append(results, Accuracy{norm, mat.Max(off)})
	}
	return results, nil
}
