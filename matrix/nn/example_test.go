package nn_test

import (
	"fmt"
	"log"

	"github.com/orthant-go/orthant/backends/cpu"
	"github.com/orthant-go/orthant/matrix"
	"github.com/orthant-go/orthant/matrix/nn"
)

// A linear classifier learns which of two inputs is larger.
func Example() {
	dev := cpu.New()
	x, classes := matrix.FromSlice(dev, []float32{3, 1, 0, 2, 1, 4}, 3, 2), matrix.FromSlice(dev, []int64{0, 1, 1})
	weight := matrix.Zeros[float32](dev, 2, 2)
	for range 10 {
		dLogits := nn.CrossEntropyBackward(nn.Linear(x, weight, nil, matrix.Identity), classes)
		_, dWeight, _ := nn.LinearBackward(x, weight, dLogits)
		if err := weight.Assign(weight.Lazy().Sub(dWeight.Lazy().MulScalar(0.1))); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(nn.Linear(x, weight, nil, matrix.Identity).ArgMax(1).Read())
	// Output: [0 1 1] <nil>
}
