// Accuracy prints the error of float32 products on a CUDA device, by default and
// with cuBLAS's SGEMM, as a Markdown table.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"

	"github.com/orthant-go/orthant/backends/cuda"
	"github.com/orthant-go/orthant/bench"
)

func main() {
	index := flag.Int("device", 0, "the CUDA device's number")
	flag.Parse()
	log.SetFlags(0)
	if err := tabulate(*index); err != nil {
		log.Fatal(err)
	}
}

func tabulate(index int) (err error) {
	split, err := cuda.Open(index)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, split.Close()) }()
	plain, err := cuda.Open(index, cuda.WithoutSplit())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, plain.Close()) }()

	fmt.Printf("%s\n\n| m×n×k | Inputs | Norm | SGEMM's | Worst element | SGEMM's |\n|---|---|--:|--:|--:|--:|\n", split.Info().Name)
	for _, size := range [][3]int{{4000, 4000, 4000}, {1024, 1024, 1024}, {2048, 2048, 128}} {
		for _, kind := range bench.AllInputs {
			e, err := bench.ProductAccuracy(kind, size[0], size[1], size[2], split, plain)
			if err != nil {
				return err
			}
			fmt.Printf("| %d×%d×%d | %s | %.1e | %.1e | %.1e | %.1e |\n", size[0], size[1], size[2], kind, e[0].Norm, e[1].Norm, e[0].Worst, e[1].Worst)
		}
	}
	return nil
}
