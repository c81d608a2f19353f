// Filter blurs a PNG or JPEG and finds its edges, and writes the two side by side as a PNG.
package main

import (
	"flag"
	"log"
	"math"

	"github.com/orthant-go/orthant/backends"
	"github.com/orthant-go/orthant/matrix"
)

type floats = matrix.Matrix[float32]

func main() {
	name := flag.String("device", "auto", "cpu, cuda[:N], opencl[:N] or auto")
	sigma := flag.Float64("sigma", 2, "the blur's standard deviation, in pixels")
	flag.Parse()
	log.SetFlags(0)
	if flag.NArg() != 2 || !(*sigma > 0 && *sigma <= 100) {
		log.Fatal("usage: filter [-device name] [-sigma 0..100] input output.png")
	}
	if err := run(*name, *sigma, flag.Arg(0), flag.Arg(1)); err != nil {
		log.Fatal(err)
	}
}

func run(name string, sigma float64, input, output string) error {
	dev, err := backends.Open(name)
	if err != nil {
		return err
	}
	picture, err := load(dev, input)
	if err != nil {
		return err
	}
	// Weighting colours by alpha keeps transparent pixels from tinting their neighbours.
	blurred := blur(picture.Mul(opacity(picture)), sigma)
	return save(matrix.Concat(3, blurred.Div(opacity(blurred).MaximumScalar(1e-9)), edges(blurred)), output)
}

// opacity is alpha in each colour's place, and 1 in its own.
func opacity(picture *floats) *floats {
	alpha := picture.Slice(1, 3, 4)
	return matrix.Concat(1, alpha, alpha, alpha, matrix.OnesLike(alpha))
}

// blur applies a Gaussian to each channel, along rows and then down columns.
func blur(picture *floats, sigma float64) *floats {
	radius := int(math.Ceil(3 * sigma))
	bell := matrix.Arange[float32](picture.Device(), float64(-radius), float64(radius+1), 1).Square().Scale(-0.5 / (sigma * sigma)).Exp()
	row := bell.Div(bell.Sum()).BroadcastTo(4, 1, 1, bell.Size())
	depthwise, border := matrix.ConvOptions{Groups: 4}, [2]int{radius, radius}
	return picture.Pad(matrix.PadEdge, border, border).Conv(row, depthwise).Conv(row.T(), depthwise)
}

// edges is the size of the brightness's Sobel gradient, as an opaque grey picture.
func edges(picture *floats) *floats {
	dev, border := picture.Device(), [2]int{1, 1}
	brightness := picture.Conv(matrix.FromSlice(dev, []float32{0.299, 0.587, 0.114, 0}, 1, 4, 1, 1), matrix.ConvOptions{})
	sobel := matrix.FromSlice(dev, []float32{-1, 0, 1, -2, 0, 2, -1, 0, 1}, 1, 1, 3, 3)
	grey := brightness.Pad(matrix.PadEdge, border, border).Conv(matrix.Concat(0, sobel, sobel.T()), matrix.ConvOptions{}).NormKeep(2, 1)
	grey = grey.Div(grey.Max().MaximumScalar(1.0 / 255))
	return matrix.Concat(1, grey, grey, grey, matrix.OnesLike(grey))
}
