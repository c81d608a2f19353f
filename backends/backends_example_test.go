package backends_test

import (
	"fmt"
	"log"

	"github.com/orthant-go/orthant/backends"
	"github.com/orthant-go/orthant/matrix"
)

func ExampleOpen() {
	dev, err := backends.Open("auto") // the best GPU, else the CPU
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(matrix.Arange[int32](dev, 1, 101, 1).Sum().Item())
	fmt.Println(dev.Close())
	// Output:
	// 5050 <nil>
	// <nil>
}
