package safetensors_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/orthant-go/orthant/backends/cpu"
	"github.com/orthant-go/orthant/matrix"
	"github.com/orthant-go/orthant/matrix/safetensors"
)

func Example() {
	dev := cpu.New()
	var contents bytes.Buffer // Save and Open take a path
	err := safetensors.Write(&contents, map[string]matrix.Any{
		"weight": matrix.Full(dev, matrix.BF16(0.5), 2, 3),
		"step":   matrix.Full[int64](dev, 1000),
	}, map[string]string{"format": "pt"})
	if err != nil {
		log.Fatal(err)
	}
	file, err := safetensors.NewFile(bytes.NewReader(contents.Bytes()), int64(contents.Len()))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(file.Names(), file.Metadata())
	fmt.Println(file.Header("weight"))
	weight, _ := safetensors.Read[float32](dev, file, "weight", safetensors.Convert) // a failure also travels in the matrix
	fmt.Println(weight.Sum().Item())
	// Output:
	// [step weight] map[format:pt]
	// {bfloat16 [2 3]} <nil>
	// 3 <nil>
}
