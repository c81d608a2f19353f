// Package safetensors reads and writes safetensors files, in every element type
// of package matrix.
//
// Opening a file reads and checks only its header. Each tensor is then read by
// name, and streams to the device without a second whole copy. If a read fails,
// the matrix carries the error too. Tensors of other types, such as 8-bit floats,
// do not keep the rest of their file from being read.
package safetensors

import (
	"io"
	"maps"
	"os"
	"slices"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/arrayfile"
	"github.com/orthant-go/orthant/matrix"
)

// ErrFormat is a file that is damaged or in another format. It equals npy.ErrFormat.
var ErrFormat = arrayfile.ErrFormat

// File is an open safetensors file. It is safe to read from many goroutines.
type File struct {
	path      string
	opened    *os.File
	source    io.ReaderAt
	dataStart int64
	entries   map[string]entry
	metadata  map[string]string
}

// Header describes a stored tensor.
type Header struct {
	DType device.DType
	Shape []int
}

// Open opens the file at path.
func Open(path string) (*File, error) {
	file, size, err := arrayfile.Open(path)
	if err != nil {
		return nil, err
	}
	f := &File{path: path, opened: file, source: file}
	if err := f.readHeader(size); err != nil {
		_ = file.Close() // it was only read
		return nil, arrayfile.At(path, err)
	}
	return f, nil
}

// NewFile reads a file of size bytes from r.
func NewFile(r io.ReaderAt, size int64) (*File, error) {
	f := &File{source: r}
	if err := f.readHeader(size); err != nil {
		return nil, arrayfile.At("", err)
	}
	return f, nil
}

// Close closes the file that [Open] opened. Matrices outlive it.
func (f *File) Close() error {
	if f == nil || f.opened == nil {
		return nil
	}
	return f.opened.Close()
}

// Names lists the tensors, sorted.
func (f *File) Names() []string {
	if f == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(f.entries))
}

// Metadata returns a copy of the file's free-form text, which may be nil.
func (f *File) Metadata() map[string]string {
	if f == nil {
		return nil
	}
	return maps.Clone(f.metadata)
}

// Header describes the named tensor without reading its elements.
func (f *File) Header(name string) (Header, error) {
	if f == nil {
		return Header{}, arrayfile.At("", device.Errorf(device.ErrArgument, "the file is nil"))
	}
	place := arrayfile.Entry(f.path, name)
	e, ok := f.entries[name]
	if !ok {
		return Header{}, arrayfile.At(place, arrayfile.Missing(f.Names()))
	}
	h, err := e.header()
	return h, arrayfile.At(place, err)
}

// ReadOption changes how a tensor is read.
type ReadOption int

// Convert accepts any stored type, and converts it as [matrix.Cast] does.
// Without it, a type other than the one asked for is [device.ErrDType].
const Convert ReadOption = 1

// Read reads the named tensor into a packed matrix.
func Read[T matrix.Element](dev device.Device, f *File, name string, options ...ReadOption) (*matrix.Matrix[T], error) {
	h, err := f.Header(name)
	if err != nil {
		return matrix.Fail[T](err), err
	}
	offsets := f.entries[name].Offsets
	data := &arrayfile.Section{Source: f.source, Offset: f.dataStart + offsets[0], End: f.dataStart + offsets[1]}
	m, err := arrayfile.Read[T](dev, data, arrayfile.Stored{DType: h.DType, Shape: h.Shape}, slices.Contains(options, Convert))
	return arrayfile.Result(arrayfile.Entry(f.path, name), m, err)
}
