// Filter blurs a PNG or JPEG and finds its edges, and writes the two side by side as a PNG.
// Pixels are taken as stored; a JPEG's EXIF orientation is not applied.
package main

import (
	"bytes"
	"flag"
	"fmt"
	"image"
	"image/draw"
	_ "image/jpeg"
	"image/png"
	"log"
	"math"
	"os"

	"github.com/orthant-go/orthant/backends"
	"github.com/orthant-go/orthant/device"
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
	blurred := blur(picture, sigma)
	return save(matrix.Concat(3, blurred, edges(blurred)), output)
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
	grey = grey.Div(grey.Max().MaximumScalar(1)).Scale(255)
	return matrix.Concat(1, grey, grey, grey, matrix.FullLike(grey, 255))
}

// load returns premultiplied RGBA as [1, 4, height, width].
func load(dev device.Device, path string) (*floats, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	decoded, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("%s is not a whole PNG or JPEG: %w", path, err)
	}
	rgba := image.NewRGBA(decoded.Bounds())
	draw.Draw(rgba, rgba.Rect, decoded, rgba.Rect.Min, draw.Src)
	return matrix.Cast[float32](matrix.FromSlice(dev, rgba.Pix, 1, rgba.Rect.Dy(), rgba.Rect.Dx(), 4).Permute(0, 3, 1, 2)), nil
}

func save(picture *floats, path string) error {
	rgba := image.NewRGBA(image.Rect(0, 0, picture.Dim(3), picture.Dim(2)))
	if err := matrix.Cast[uint8](picture.Permute(0, 2, 3, 1).Round()).ReadInto(rgba.Pix); err != nil {
		return err
	}
	var encoded bytes.Buffer
	if err := png.Encode(&encoded, rgba); err != nil {
		return err
	}
	return os.WriteFile(path, encoded.Bytes(), 0o666)
}
