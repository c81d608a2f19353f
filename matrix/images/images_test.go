package images_test

import (
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/orthant-go/orthant/backends/cpu"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/matrix"
	"github.com/orthant-go/orthant/matrix/images"
)

var dev = cpu.New()

func want[T images.Sample](t *testing.T, m *matrix.Matrix[T], shape []int, values ...T) {
	t.Helper()
	if got, err := m.Read(); err != nil || !slices.Equal(m.Shape(), shape) || !slices.Equal(got, values) {
		t.Errorf("got %v, want %v %v", m, shape, values)
	}
}

func noise(pix ...[]uint8) {
	source := rand.NewChaCha8([32]byte{})
	for _, p := range pix {
		_, _ = source.Read(p)
	}
}

func TestSubImagesOfEveryType(t *testing.T) {
	whole, part := image.Rect(-3, 2, 9, 11), image.Rect(1, 5, 8, 9)
	source := image.NewYCbCr(whole, image.YCbCrSubsampleRatio420)
	noise(source.Y, source.Cb, source.Cr)
	all := []image.Image{source}
	for _, img := range []draw.Image{
		image.NewGray(whole), image.NewGray16(whole), image.NewRGBA(whole), image.NewRGBA64(whole), image.NewNRGBA(whole),
		image.NewNRGBA64(whole), image.NewCMYK(whole), image.NewPaletted(whole, color.Palette{color.White, color.RGBA{200, 30, 9, 255}}),
	} {
		draw.Draw(img, whole, source, whole.Min, draw.Src)
		all = append(all, img)
	}
	for _, img := range all {
		t.Run(fmt.Sprintf("%T", img), func(t *testing.T) {
			var rgb, rgba []uint8
			for y := part.Min.Y; y < part.Max.Y; y++ {
				for x := part.Min.X; x < part.Max.X; x++ {
					c, _ := color.NRGBAModel.Convert(img.At(x, y)).(color.NRGBA)
					rgb, rgba = append(rgb, c.R, c.G, c.B), append(rgba, c.R, c.G, c.B, c.A)
				}
			}
			parent, _ := img.(interface {
				SubImage(image.Rectangle) image.Image
			})
			want(t, images.FromImage[uint8](dev, parent.SubImage(part), images.RGB), []int{4, 7, 3}, rgb...)
			want(t, images.FromImage[uint8](dev, parent.SubImage(part), images.RGBA), []int{4, 7, 4}, rgba...)
			want(t, images.FromImage[float32](dev, parent.SubImage(image.Rectangle{}), images.Gray), []int{0, 0, 1})
		})
	}
}

func TestScalesAndAlpha(t *testing.T) {
	pixel, faint := image.Rect(0, 0, 1, 1), color.NRGBA{255, 51, 0, 1}
	for _, img := range []image.Image{
		&image.NRGBA{Pix: []uint8{255, 51, 0, 1}, Stride: 4, Rect: pixel}, image.NewPaletted(pixel, color.Palette{faint}),
	} {
		want(t, images.FromImage[uint16](dev, img, images.RGBA), []int{1, 1, 4}, 0xffff, 0x3333, 0, 0x101)
		want(t, images.FromImage[float64](dev, img, images.RGB), []int{1, 1, 3}, 1, 0.2, 0)
		want(t, images.FromImage[matrix.Float16](dev, img, images.RGB), []int{1, 1, 3}, matrix.F16(1), matrix.F16(0.2), matrix.F16(0))
		want(t, images.FromImage[uint8](dev, img, images.Gray), []int{1, 1, 1}, 106)
	}
	premultiplied := &image.RGBA{Pix: []uint8{51, 17, 0, 51}, Stride: 4, Rect: pixel}
	want(t, images.FromImage[uint8](dev, premultiplied, images.RGBA), []int{1, 1, 4}, 255, 85, 0, 51)
	deep := &image.Gray16{Pix: []uint8{0x12, 0x34}, Stride: 2, Rect: pixel}
	want(t, images.FromImage[float32](dev, deep, images.Gray), []int{1, 1, 1}, 0x1234/65535.0)
}

func roundTrip[T images.Sample](t *testing.T, img image.Image, channels images.Channels) {
	t.Helper()
	if got, err := images.ToImage(images.FromImage[T](dev, img, channels)); err != nil || !reflect.DeepEqual(got, img) {
		t.Errorf("a %T came back through %v as another %T (%v)", img, matrix.DTypeOf[T](), got, err)
	}
}

func TestRoundTrips(t *testing.T) {
	r := image.Rect(0, 0, 61, 47)
	gray, gray16, colour, colour16 := image.NewGray(r), image.NewGray16(r), image.NewNRGBA(r), image.NewNRGBA64(r)
	noise(gray.Pix, gray16.Pix, colour.Pix, colour16.Pix)
	roundTrip[uint8](t, gray, images.Gray)
	roundTrip[uint16](t, gray16, images.Gray)
	roundTrip[uint16](t, colour16, images.RGBA)
	roundTrip[float32](t, colour, images.RGBA)
	roundTrip[matrix.Float16](t, colour, images.RGBA)
	roundTrip[matrix.BFloat16](t, colour, images.RGBA)
}

func TestToImage(t *testing.T) {
	planes := matrix.FromSlice(dev, []float32{-1, 2, float32(math.NaN()), 0.2, 0.999, 0.001}, 3, 1, 2)
	got, err := images.ToImage(planes.Permute(1, 2, 0))
	if !reflect.DeepEqual(got, &image.NRGBA{Pix: []uint8{0, 0, 255, 255, 255, 51, 0, 255}, Stride: 8, Rect: image.Rect(0, 0, 2, 1)}) {
		t.Errorf("got %v, %v", got, err)
	}
	got, err = images.ToImage(matrix.FromSlice(dev, []uint16{1, 2, 0x300}, 1, 1, 3))
	if err != nil || got.At(0, 0) != (color.NRGBA64{1, 2, 0x300, 0xffff}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestErrors(t *testing.T) {
	_, planesErr := images.ToImage(matrix.Ones[uint8](dev, 3, 8, 8))
	_, nilErr := images.ToImage[uint8](nil)
	_, hugeErr := images.ToImage(matrix.Ones[float32](dev).BroadcastTo(1<<20, 1<<20))
	for err, sentinel := range map[error]error{
		planesErr: device.ErrShape, nilErr: device.ErrArgument, hugeErr: device.ErrOutOfMemory,
		images.FromImage[uint8](dev, (*image.Gray)(nil), images.RGB).Err():       device.ErrArgument,
		images.FromImage[uint8](dev, image.Rect(0, 0, 1, 1), 2).Err():            device.ErrArgument,
		images.FromImage[float32](nil, image.Rect(0, 0, 1, 1), images.RGB).Err(): device.ErrArgument,
		images.FromImage[uint8](dev, image.White, images.Gray).Err():             device.ErrOutOfMemory,
	} {
		if !errors.Is(err, sentinel) {
			t.Errorf("got %v, want %v", err, sentinel)
		}
	}
}

func Example() {
	img := image.NewGray(image.Rect(0, 0, 3, 2))
	img.SetGray(0, 0, color.Gray{Y: 51})
	picture := images.FromImage[float32](cpu.New(), img, images.Gray) // [2, 3, 1], from 0 to 1
	mirrored, err := images.ToImage(picture.Flip(1).MulScalar(2))
	fmt.Println(mirrored.At(2, 0), err)
	// Output: {102} <nil>
}
