// Knn labels each Fashion-MNIST test image like its nearest training image.
package main

import (
	"flag"
	"fmt"
	"log"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/orthant-go/orthant/backends"
	"github.com/orthant-go/orthant/buffer"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/examples/internal/fashion"
	"github.com/orthant-go/orthant/matrix"
)

// batch is how many test images are compared with all the training images at once.
const batch = 1000

func main() {
	name := flag.String("device", "auto", "cpu, cuda[:N], opencl[:N] or auto")
	dir := flag.String("data", fashion.DefaultDir, "the folder with Fashion-MNIST's four .gz files")
	flag.Parse()
	log.SetFlags(0)

	dev, err := backends.Open(*name)
	if err != nil {
		log.Fatal(err)
	}
	train, test, err := fashion.Load(*dir)
	if err != nil {
		log.Fatal(err)
	}
	start, bar := time.Now(), progressbar.Default(int64(len(test.Labels)))
	right, err := classify(dev, train, test, func(done int) { _ = bar.Set(done) })
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d of %d right in %.2f s on %s\n", right, len(test.Labels), time.Since(start).Seconds(), dev.Info().ID)
}

// images centres the pixels, which keeps distances and makes the products smaller and more exact.
func images(dev device.Device, s fashion.Set) *matrix.Matrix[float32] {
	pixels := matrix.FromSlice(dev, s.Images, len(s.Labels), fashion.Pixels)
	defer pixels.Free()
	return pixels.Lazy().Cast[float32]().SubScalar(128).Eval()
}

func classify(dev device.Device, train, test fashion.Set, progress func(done int)) (right int64, err error) {
	known, unknown := images(dev, train), images(dev, test)
	labels, truth := matrix.FromSlice(dev, train.Labels), matrix.FromSlice(dev, test.Labels)
	// |k - u|² is least where |k|²/2 - k·u is.
	halfNorms := known.Lazy().Square().Scale(0.5).Sum(1)

	for first := 0; first < len(test.Labels); first += batch {
		end, scope := min(first+batch, len(test.Labels)), buffer.NewScope()
		dots := unknown.Slice(0, first, end).In(scope).MatMul(known.T())
		nearest := halfNorms.In(scope).Lazy().Sub(dots).ArgMin(1)
		count, err := labels.In(scope).Take(0, nearest).Equal(truth.Slice(0, first, end)).CountNonzero().Item()
		scope.Close()
		if err != nil {
			return 0, err
		}
		right += count
		progress(end)
	}
	return right, nil
}
