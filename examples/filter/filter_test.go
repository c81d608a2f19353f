package main

import (
	"bytes"
	"errors"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func filtered(t *testing.T, contents []byte) image.Image {
	t.Helper()
	input, output := filepath.Join(t.TempDir(), "in"), filepath.Join(t.TempDir(), "out")
	err := errors.Join(os.WriteFile(input, contents, 0o600), run("cpu", 1, input, output))
	encoded, readErr := os.ReadFile(output)
	img, decodeErr := png.Decode(bytes.NewReader(encoded))
	if err = errors.Join(err, readErr, decodeErr); err != nil {
		t.Fatal(err)
	}
	return img
}

func TestOrientation(t *testing.T) {
	stored := image.NewGray(image.Rect(0, 0, 32, 16))
	draw.Draw(stored, image.Rect(0, 0, 8, 8), image.White, image.Point{}, draw.Src)
	var plain bytes.Buffer
	if err := jpeg.Encode(&plain, stored, nil); err != nil {
		t.Fatal(err)
	}
	// Where EXIF says that the first stored pixel belongs.
	for orientation, corner := range map[byte]image.Point{
		0: {0, 0}, 1: {0, 0}, 2: {31, 0}, 3: {31, 15}, 4: {0, 15}, 5: {0, 0}, 6: {15, 0}, 7: {15, 31}, 8: {0, 31},
	} {
		exif := slices.Concat([]byte("\xff\xe1\x00\x22Exif\x00\x00MM\x00\x2a\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00"), []byte{orientation}, make([]byte, 6))
		img := filtered(t, slices.Insert(slices.Clone(plain.Bytes()), 2, exif...))
		if r, _, _, _ := img.At(corner.X, corner.Y).RGBA(); r < 0xf000 || (img.Bounds().Dy() == 32) != (orientation >= 5) {
			t.Errorf("orientation %d: bounds %v, with %#x at %v", orientation, img.Bounds(), r, corner)
		}
	}
}

func TestTransparentPixelsDoNotTint(t *testing.T) {
	var encoded bytes.Buffer
	if err := png.Encode(&encoded, &image.NRGBA{Pix: []uint8{200, 0, 0, 255, 0, 255, 0, 0}, Stride: 8, Rect: image.Rect(0, 0, 2, 1)}); err != nil {
		t.Fatal(err)
	}
	if got, _ := filtered(t, encoded.Bytes()).At(1, 0).(color.NRGBA); got.R != 200 || got.G != 0 || got.A == 0 || got.A > 127 {
		t.Errorf("got %v", got)
	}
}
