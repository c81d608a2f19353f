// Kmeans finds the centres of clustered points with Lloyd's algorithm.
package main

import (
	"flag"
	"fmt"
	"log"

	"github.com/orthant-go/orthant/backends"
	"github.com/orthant-go/orthant/buffer"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/matrix"
)

func main() {
	name := flag.String("device", "auto", "cpu, cuda[:N], opencl[:N] or auto")
	flag.Parse()
	dev, err := backends.Open(*name)
	if err != nil {
		log.Fatal(err)
	}
	points := scatter(dev, []float32{-5, -5, 0, 6, 7, -2})
	centres := matrix.FromSlice(dev, []float32{-1, 0, 0, 1, 1, 0}, 3, 2)
	for range 10 {
		if err := improve(centres, points); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Printf("%.2f\n", centres)
}

// scatter returns 300,000 points round the given (x, y) pairs.
func scatter(dev device.Device, pairs []float32) *matrix.Matrix[float32] {
	truth := matrix.FromSlice(dev, pairs).Reshape(-1, 2)
	return matrix.Normal[float32](dev, 1, 100_000, truth.Dim(0), 2).Add(truth).Reshape(-1, 2)
}

// improve moves each centre to the mean of the points nearest to it.
func improve(centres, points *matrix.Matrix[float32]) error {
	scope := buffer.NewScope()
	defer scope.Close()
	centres, points = centres.In(scope), points.In(scope)

	nearest := points.Unsqueeze(1).Lazy().Sub(centres).Square().Sum(2).ArgMin(1)
	zeros := matrix.ZerosLike(centres)
	sums, counts := zeros.IndexAdd(0, nearest, points), zeros.IndexAdd(0, nearest, matrix.OnesLike(zeros.Index(0, 0)))
	return centres.Assign(matrix.LazyWhere(counts.Lazy().GreaterScalar(0), sums.Lazy().Div(counts), centres))
}
