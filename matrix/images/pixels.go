package images

import (
	"encoding/binary"
	"image"
	"image/color"
	"image/draw"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
)

// narrowSamples packs the common 8-bit images without a call for each pixel.
func narrowSamples(img image.Image, channels Channels) (samples []uint8, ok bool) {
	bounds := img.Bounds()
	var pix []uint8
	var stride int
	switch img := img.(type) {
	case *image.NRGBA:
		pix, stride = img.Pix, img.Stride
	case *image.RGBA:
		if !img.Opaque() {
			return nil, false
		}
		pix, stride = img.Pix, img.Stride
	case *image.Gray, *image.YCbCr, *image.CMYK:
		opaque := image.NewRGBA(bounds)
		draw.Draw(opaque, bounds, img, bounds.Min, draw.Src)
		pix, stride = opaque.Pix, opaque.Stride
	default:
		return nil, false
	}
	samples = make([]uint8, 0, bounds.Dx()*bounds.Dy()*int(channels))
	for y := range bounds.Dy() {
		for x := range bounds.Dx() {
			p := pix[y*stride+4*x:][:4]
			samples = appendPixel(samples, channels, p[0], p[1], p[2], p[3])
		}
	}
	return samples, true
}

func wideSamples(img image.Image, channels Channels) []uint16 {
	bounds := img.Bounds()
	samples := make([]uint16, 0, bounds.Dx()*bounds.Dy()*int(channels))
	for y := bounds.Min.Y; y < bounds.Max.Y; y++ {
		for x := bounds.Min.X; x < bounds.Max.X; x++ {
			c := straight(img.At(x, y))
			samples = appendPixel(samples, channels, c.R, c.G, c.B, c.A)
		}
	}
	return samples
}

// straight avoids premultiplying the colours that are not, which would lose them where alpha is low.
func straight(c color.Color) color.NRGBA64 {
	switch c := c.(type) {
	case color.NRGBA:
		return color.NRGBA64{R: uint16(c.R) * 0x101, G: uint16(c.G) * 0x101, B: uint16(c.B) * 0x101, A: uint16(c.A) * 0x101}
	case color.NYCbCrA:
		opaque := straight(c.YCbCr)
		opaque.A = uint16(c.A) * 0x101
		return opaque
	}
	wide, _ := color.NRGBA64Model.Convert(c).(color.NRGBA64)
	return wide
}

func appendPixel[S uint8 | uint16](samples []S, channels Channels, r, g, b, a S) []S {
	switch channels {
	case Gray:
		// ITU-R BT.601's 0.299, 0.587 and 0.114, in 65536ths.
		return append(samples, S((19595*uint32(r)+38470*uint32(g)+7471*uint32(b)+1<<15)>>16))
	case RGB:
		return append(samples, r, g, b)
	}
	return append(samples, r, g, b, a)
}

// assemble makes an image of 8- or 16-bit samples.
func assemble(a *array.Array, channels Channels) (image.Image, error) {
	if err := a.Err(); err != nil {
		return nil, err
	}
	dtype, bounds := array.Of(a).DType(), image.Rect(0, 0, a.Shape()[1], a.Shape()[0])
	if channels == RGB {
		rgb := a
		a = rgb.Filled([]int{bounds.Dy(), bounds.Dx(), int(RGBA)}, array.Number(dtype, 0xffff))
		defer a.Free()
		if err := a.Slice(2, 0, int(RGB)).Assign(array.Of(rgb)); err != nil {
			return nil, err
		}
	}
	pix := make([]uint8, a.Count()*dtype.Size())
	if err := a.Read(pix); err != nil {
		return nil, err
	}
	for i := 0; dtype == device.Uint16 && i < len(pix); i += 2 {
		binary.BigEndian.PutUint16(pix[i:], binary.NativeEndian.Uint16(pix[i:]))
	}
	switch stride := len(pix) / max(bounds.Dy(), 1); {
	case channels == Gray && dtype == device.Uint8:
		return &image.Gray{Pix: pix, Stride: stride, Rect: bounds}, nil
	case channels == Gray:
		return &image.Gray16{Pix: pix, Stride: stride, Rect: bounds}, nil
	case dtype == device.Uint8:
		return &image.NRGBA{Pix: pix, Stride: stride, Rect: bounds}, nil
	default:
		return &image.NRGBA64{Pix: pix, Stride: stride, Rect: bounds}, nil
	}
}
