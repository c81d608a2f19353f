// Package npy reads and writes NumPy's .npy files and .npz archives.
//
// It reads format versions 1 to 3, in either byte order and in C or Fortran order,
// with every element type but [matrix.BFloat16], which NumPy lacks. The result is
// always a packed matrix. If a read fails, the matrix carries the error too.
//
// Elements stream between the file and the device without a second whole copy.
// A header is never trusted with an allocation: it is checked against a file's
// size, and other readers must first deliver a sixteenth of what it promises.
package npy

import (
	"cmp"
	"io"
	"os"
	"slices"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/arrayfile"
	"github.com/orthant-go/orthant/internal/atomicfile"
	"github.com/orthant-go/orthant/matrix"
)

// ErrFormat is a file that is damaged or in another format. It equals safetensors.ErrFormat.
var ErrFormat = arrayfile.ErrFormat

// ReadOption changes how an array is read.
type ReadOption int

// Convert accepts any stored type, and converts it as [matrix.Cast] does.
// Without it, a type other than the one asked for is [device.ErrDType].
const Convert ReadOption = 1

// Read reads one array and no byte more, so a stream may hold several. After the
// last, the error wraps [io.EOF].
func Read[T matrix.Element](dev device.Device, r io.Reader, options ...ReadOption) (*matrix.Matrix[T], error) {
	h, err := readHeader(r)
	if err != nil {
		return arrayfile.Result[T]("", nil, err)
	}
	return ReadData[T](dev, r, h, options...)
}

// ReadHeader is the first half of [Read], for choosing T. [ReadData] is the second.
func ReadHeader(r io.Reader) (Header, error) {
	h, err := readHeader(r)
	return h, arrayfile.At("", err)
}

// ReadData reads the elements that follow a header.
func ReadData[T matrix.Element](dev device.Device, r io.Reader, h Header, options ...ReadOption) (*matrix.Matrix[T], error) {
	m, err := readData[T](dev, r, h, options)
	return arrayfile.Result("", m, err)
}

func readData[T matrix.Element](dev device.Device, r io.Reader, h Header, options []ReadOption) (*matrix.Matrix[T], error) {
	if err := arrayfile.CheckStream(r); err != nil {
		return nil, err
	}
	rest, convert := arrayfile.Rest(r), slices.Contains(options, Convert)
	if rest == nil {
		return arrayfile.Read[T](dev, r, arrayfile.Stored(h), convert)
	}
	m, err := arrayfile.Read[T](dev, rest, arrayfile.Stored(h), convert)
	if file, ok := r.(io.Seeker); ok && err == nil {
		_, err = file.Seek(rest.Offset, io.SeekStart)
	}
	return m, err
}

// Stat returns the header of the file at path.
func Stat(path string) (Header, error) {
	file, err := os.Open(path)
	if err != nil {
		return Header{}, err
	}
	defer file.Close() //nolint:errcheck // it was only read
	h, err := readHeader(file)
	return h, arrayfile.At(path, err)
}

// Load reads the file at path. Only further arrays may follow the first; other
// bytes mean that the header is wrong, and are [ErrFormat].
func Load[T matrix.Element](dev device.Device, path string, options ...ReadOption) (*matrix.Matrix[T], error) {
	file, err := os.Open(path)
	if err != nil {
		return matrix.Fail[T](err), err
	}
	defer file.Close() //nolint:errcheck // it was only read
	m, err := readWhole[T](dev, file, options)
	return arrayfile.Result(path, m, err)
}

// readWhole reads an array and looks past its end, which also makes a zip entry verify its checksum.
func readWhole[T matrix.Element](dev device.Device, r io.Reader, options []ReadOption) (*matrix.Matrix[T], error) {
	h, err := readHeader(r)
	if err != nil {
		return nil, err
	}
	m, err := readData[T](dev, r, h, options)
	if err != nil {
		return nil, err
	}
	after, err := io.ReadAll(io.LimitReader(r, int64(len(arrayfile.NPYMagic))))
	if len(after) > 0 && string(after) != arrayfile.NPYMagic {
		err = arrayfile.Invalid("it holds more data than its header's %v %v", h.DType, h.Shape)
	}
	return m, err
}

// Write writes m, which may be any view, in the bytes that numpy.save gives a C-ordered array.
func Write(w io.Writer, m matrix.Any) error {
	header, err := encodeHeader(m)
	if err = cmp.Or(err, arrayfile.CheckStream(w)); err != nil {
		return arrayfile.At("", err)
	}
	if _, err := w.Write(header); err != nil {
		return err
	}
	return arrayfile.Write(w, m)
}

// Save is [Write] to a path, to which it adds no extension. If it fails or is
// interrupted, any file at path stays as it was.
func Save(path string, m matrix.Any) error {
	return atomicfile.Write(path, func(file *os.File) error { return Write(file, m) })
}
