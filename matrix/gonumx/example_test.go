package gonumx_test

import (
	"fmt"
	"log"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/orthant-go/orthant/backends/cpu"
	"github.com/orthant-go/orthant/matrix/gonumx"
)

func Example() {
	a := gonumx.FromDense(cpu.New(), mat.NewDense(2, 2, []float64{1, 2, 3, 4}))
	gram, err := gonumx.ToDense(a.T().MatMul(a))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3f\n", mat.Det(gram))
	// Output: 4.000
}

func ExampleBLAS() {
	defer blas64.Use(blas64.Implementation())
	blas64.Use(gonumx.BLAS{})

	var a, product mat.Dense
	a.Apply(func(i, j int, _ float64) float64 { return float64(i - j) }, mat.NewDense(100, 100, nil))
	product.Mul(&a, a.T())
	fmt.Println(product.At(0, 0))
	// Output: 328350
}
