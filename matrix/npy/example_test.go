package npy_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/orthant-go/orthant/backends/cpu"
	"github.com/orthant-go/orthant/matrix"
	"github.com/orthant-go/orthant/matrix/npy"
)

func Example() {
	dev := cpu.New()
	var file bytes.Buffer // Save and Load take a path
	if err := npy.Write(&file, matrix.Eye[float64](dev, 2)); err != nil {
		log.Fatal(err)
	}
	m, err := npy.Read[float32](dev, &file, npy.Convert)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(m)
	// Output:
	// [[1. 0.]
	//  [0. 1.]]
	// shape=[2 2] dtype=float32 device=cpu
}

func ExampleArchive() {
	dev := cpu.New()
	var file bytes.Buffer // SaveArchive and OpenArchive take a path
	err := npy.WriteArchive(&file, map[string]matrix.Any{
		"images": matrix.Zeros[uint8](dev, 3, 28, 28),
		"labels": matrix.FromSlice(dev, []int64{2, 0, 9}),
	}, npy.Compress)
	if err != nil {
		log.Fatal(err)
	}
	archive, err := npy.NewArchive(bytes.NewReader(file.Bytes()), int64(file.Len()))
	if err != nil {
		log.Fatal(err)
	}
	for _, name := range archive.Names() {
		h, err := archive.Header(name)
		fmt.Println(name, h.DType, h.Shape, err)
	}
	labels, _ := npy.ReadEntry[int64](dev, archive, "labels") // a failure also travels in the matrix
	fmt.Println(labels.Read())
	// Output:
	// images uint8 [3 28 28] <nil>
	// labels int64 [3] <nil>
	// [2 0 9] <nil>
}
