// Package arrayfile is what the file formats share: it moves the elements that a
// header describes between a stream and a device.
package arrayfile

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
)

// ErrFormat is a file that is damaged, or not in the format asked for.
var ErrFormat = errors.New("invalid file")

// Invalid returns an error that wraps ErrFormat.
func Invalid(format string, args ...any) error { return device.Errorf(ErrFormat, format, args...) }

// At names the file or entry that one of the library's errors is about, and the user's call.
func At(place string, err error) error {
	if cause, ok := err.(*device.Error); ok && place != "" { //nolint:errorlint // a user's wrapper must survive
		placed := *cause
		placed.Detail = place + ": " + cause.Detail
		err = &placed
	}
	return array.Describe(err)
}

// Entry names an array inside a file, which may have no path, for At.
func Entry(path, name string) string {
	if path == "" {
		return fmt.Sprintf("%q", name)
	}
	return fmt.Sprintf("%q in %s", name, path)
}

// Missing reports a name that a file does not have.
func Missing(names []string) error {
	const shown = 8
	if len(names) > shown {
		return device.Errorf(device.ErrArgument, "no such array; the file has %q and %d more", names[:shown], len(names)-shown)
	}
	return device.Errorf(device.ErrArgument, "no such array; the file has %q", names)
}

// ReadFull fills data with the named part of a file.
func ReadFull(r io.Reader, data []byte, part string) error {
	_, err := io.ReadFull(r, data)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return Invalid("truncated: it ends inside the %s", part)
	}
	return err
}

// Bytes is the size of an array's elements. It refuses shapes that no matrix can have.
func Bytes(dtype device.DType, shape []int) (int64, error) {
	if err := device.CheckShape(shape); err != nil {
		return 0, err
	}
	if dtype >= device.NumDTypes {
		return 0, device.Errorf(device.ErrDType, "no element type is numbered %d", dtype)
	}
	count, size := int64(device.Count(shape)), int64(dtype.Size())
	if count > math.MaxInt64/2/size {
		return 0, device.Errorf(device.ErrShape, "%v elements of %v are too many for any file", shape, dtype)
	}
	return count * size, nil
}

func swapBytes(data []byte, size int) {
	for element := range slices.Chunk(data, size) {
		slices.Reverse(element)
	}
}
