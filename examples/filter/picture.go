package main

import (
	"bytes"
	"fmt"
	"image"
	_ "image/jpeg"
	"image/png"
	"os"

	"github.com/bep/imagemeta"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/matrix/images"
)

// load returns a picture the right way up, as RGBA of shape [1, 4, height, width].
func load(dev device.Device, path string) (*floats, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	decoded, format, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("%s is not a whole PNG or JPEG: %w", path, err)
	}
	picture := images.FromImage[float32](dev, decoded, images.RGBA).Permute(2, 0, 1).Unsqueeze(0)
	return upright(picture, orientation(data, format)), nil
}

// orientation is EXIF's number from 1 to 8. As in viewers, damaged metadata counts as none.
func orientation(data []byte, format string) int {
	found := 1
	_, _ = imagemeta.Decode(imagemeta.Options{
		R: bytes.NewReader(data), Sources: imagemeta.EXIF,
		ImageFormat: map[string]imagemeta.ImageFormat{"jpeg": imagemeta.JPEG, "png": imagemeta.PNG}[format],
		HandleTag: func(tag imagemeta.TagInfo) error {
			if tag.Namespace == "IFD0" && tag.Tag == "Orientation" {
				_, _ = fmt.Sscan(fmt.Sprint(tag.Value), &found) // writers differ in the integer's width
			}
			return nil
		},
	})
	return found
}

func upright(picture *floats, orientation int) *floats {
	if orientation >= 5 && orientation <= 8 {
		picture, orientation = picture.T(), orientation-4
	}
	if axes, mirrored := map[int][]int{2: {-1}, 3: {-2, -1}, 4: {-2}}[orientation]; mirrored {
		return picture.Flip(axes...)
	}
	return picture
}

func save(picture *floats, path string) error {
	img, err := images.ToImage(picture.Index(0, 0).Permute(1, 2, 0))
	if err != nil {
		return err
	}
	var encoded bytes.Buffer
	if err := png.Encode(&encoded, img); err != nil {
		return err
	}
	return os.WriteFile(path, encoded.Bytes(), 0o666)
}
