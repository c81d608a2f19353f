package arrayfile

import (
	"io"
	"reflect"
	"slices"

	"golang.org/x/sys/cpu"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
	"github.com/orthant-go/orthant/matrix"
)

var arrayType = reflect.TypeFor[*array.Array]()

// Unwrap returns the array that m is, which may be an error.
func Unwrap(m matrix.Any) *array.Array {
	v := reflect.ValueOf(m)
	if !v.IsValid() || !v.CanConvert(arrayType) {
		return array.Fail(device.Errorf(device.ErrArgument, "%T is not a *matrix.Matrix", m))
	}
	a, _ := reflect.TypeAssert[*array.Array](v.Convert(arrayType))
	return a
}

// Size is the number of bytes that Write will write, or the reason why it cannot.
func Size(m matrix.Any) (int64, error) {
	if err := Unwrap(m).Err(); err != nil {
		return 0, err
	}
	return Bytes(m.DType(), m.Shape())
}

// Write writes m's elements in row-major order, little-endian.
func Write(w io.Writer, m matrix.Any) error {
	size, err := Size(m)
	if err != nil {
		return err
	}
	reserve(w, size)
	return Unwrap(m).Send(func(data []byte) error {
		if cpu.IsBigEndian {
			data = slices.Clone(data)
			swapBytes(data, m.DType().Size())
		}
		_, err := w.Write(data)
		return err
	})
}
