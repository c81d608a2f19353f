// Package images converts between [image.Image] and matrices.
//
// A picture is a matrix of shape [height, width, channels], as in NumPy;
// Permute(2, 0, 1) gives the order that convolution takes. Samples span the whole
// range of an integer type, and 0 to 1 in a float. Alpha is not premultiplied.
package images

import (
	"image"
	"math"
	"reflect"

	"github.com/orthant-go/orthant/buffer"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
	"github.com/orthant-go/orthant/matrix"
)

// Sample is the set of element types that a picture can have.
type Sample interface {
	uint8 | uint16 | matrix.Float
}

// Channels says what a picture's last axis holds, and is its size.
type Channels int

// Gray and RGB drop alpha. Gray weighs colours as [image/color.GrayModel] does.
const (
	Gray Channels = 1
	RGB  Channels = 3
	RGBA Channels = 4
)

func (c Channels) valid() bool { return c == Gray || c == RGB || c == RGBA }

// FromImage copies the pixels within img's bounds to dev. Images of 16 bits keep them, unless T is uint8.
func FromImage[T Sample](dev device.Device, img image.Image, channels Channels) *matrix.Matrix[T] {
	if v := reflect.ValueOf(img); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return matrix.Fail[T](device.Errorf(device.ErrArgument, "the image is nil"))
	}
	if !channels.valid() {
		return matrix.Fail[T](device.Errorf(device.ErrArgument, "%d channels; use Gray, RGB or RGBA", channels))
	}
	size := img.Bounds().Size()
	shape := []int{size.Y, size.X, int(channels)}
	if err := device.CheckShape(shape); err != nil {
		return matrix.Fail[T](err)
	}
	if size.X*size.Y > buffer.HostLimit()/16 {
		return matrix.Fail[T](device.Errorf(device.ErrOutOfMemory, "an image of %d by %d pixels", size.X, size.Y))
	}
	if samples, ok := narrowSamples(img, channels); ok {
		return rescale[T](matrix.FromSlice(dev, samples, shape...))
	}
	return rescale[T](matrix.FromSlice(dev, wideSamples(img, channels), shape...))
}

// rescale converts the new matrix m, which it frees if it makes another.
func rescale[T Sample, S uint8 | uint16](m *matrix.Matrix[S]) *matrix.Matrix[T] {
	if same, ok := any(m).(*matrix.Matrix[T]); ok {
		return same
	}
	defer m.Free()
	x, dtype := array.Of((*array.Array)(m)), matrix.DTypeOf[T]()
	switch dtype {
	case device.Uint8:
		x = x.Cast(device.Float32).Scale(0x1p-8)
	case device.Uint16:
		x = x.Cast(dtype).Scale(0x101)
	default:
		x = x.Cast(dtype.Compute()).With(device.OpDiv, float64(^S(0)))
	}
	return (*matrix.Matrix[T])(x.Cast(dtype).Eval())
}

// ToImage copies a matrix of shape [height, width], or with 1, 3 or 4 channels after those, to an
// [image.Gray] or [image.NRGBA]. Floats are clipped and rounded, and NaN becomes 0. A matrix
// of uint16 gives an [image.Gray16] or [image.NRGBA64].
func ToImage[T Sample](m *matrix.Matrix[T]) (image.Image, error) {
	a, channels := (*array.Array)(m), Gray
	if err := a.CheckFitsHost(); err != nil {
		return nil, err
	}
	if m.Rank() == 3 {
		channels = Channels(m.Dim(2))
	}
	if m.Rank() != 2 && m.Rank() != 3 || !channels.valid() {
		return nil, array.Describe(device.Errorf(device.ErrShape, "a picture is [height, width], or has 1, 3 or 4 channels last"), array.Of(a))
	}
	if m.DType().Is(device.Floating) {
		a = array.Of(a).Cast(m.DType().Compute()).Scale(math.MaxUint8).Op(device.OpRound).Cast(device.Uint8).Eval()
		defer a.Free()
	}
	return assemble(a, channels)
}
