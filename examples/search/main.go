// Search finds the ten embeddings most like each query, by cosine similarity.
package main

import (
	"flag"
	"fmt"
	"log"

	"github.com/orthant-go/orthant/backends"
	"github.com/orthant-go/orthant/matrix"
)

func main() {
	name := flag.String("device", "auto", "cpu, cuda[:N], opencl[:N] or auto")
	flag.Parse()
	dev, err := backends.Open(*name)
	if err != nil {
		log.Fatal(err)
	}
	library := unit(matrix.Normal[float32](dev, 1, 200_000, 128))

	// Each query is a noisy copy of an entry, which should come first.
	originals := matrix.FromSlice(dev, []int64{42, 1234, 199_999})
	queries := unit(library.Take(0, originals).Add(matrix.Normal[float32](dev, 2, 3, 128).Scale(0.05)))

	scores, matches := queries.MatMul(library.T()).TopK(1, 10)
	if err := matches.Err(); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v\n%.2f\n", matches, scores)
}

// unit scales each row to length 1.
func unit(rows *matrix.Matrix[float32]) *matrix.Matrix[float32] { return rows.Div(rows.NormKeep(2, 1)) }
