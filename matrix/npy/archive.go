package npy

import (
	"archive/zip"
	"cmp"
	"compress/flate"
	"errors"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/arrayfile"
	"github.com/orthant-go/orthant/internal/atomicfile"
	"github.com/orthant-go/orthant/matrix"
)

const extension = ".npy"

// Archive is a .npz file, stored or deflated. It is safe to read from many goroutines.
type Archive struct {
	path    string
	file    *os.File
	entries map[string]*zip.File
}

// OpenArchive opens the .npz file at path.
func OpenArchive(path string) (*Archive, error) {
	file, size, err := arrayfile.Open(path)
	if err != nil {
		return nil, err
	}
	a, err := NewArchive(file, size)
	if err != nil {
		_ = file.Close() // it was only read
		return nil, arrayfile.At(path, err)
	}
	a.path, a.file = path, file
	return a, nil
}

// NewArchive reads a .npz file of size bytes from r.
func NewArchive(r io.ReaderAt, size int64) (*Archive, error) {
	entries, err := list(r, size)
	if err != nil {
		return nil, arrayfile.At("", err)
	}
	return &Archive{entries: entries}, nil
}

func list(r io.ReaderAt, size int64) (map[string]*zip.File, error) {
	start, err := arrayfile.Start(r, size)
	if err != nil {
		return nil, err
	}
	if kind := arrayfile.Identify(start); kind != arrayfile.Zip {
		return nil, arrayfile.Invalid("not a .npz file: it is %s", kind)
	}
	index, err := zip.NewReader(io.NewSectionReader(r, 0, size), size) // a damaged offset then reads as the end
	if err != nil {
		return nil, zipError(err)
	}
	entries := make(map[string]*zip.File)
	for _, entry := range index.File {
		name, isArray := strings.CutSuffix(entry.Name, extension)
		switch {
		case strings.HasSuffix(entry.Name, "/data.pkl"):
			return nil, arrayfile.Invalid("it is a pickled PyTorch checkpoint; save it as safetensors")
		case isArray && !strings.HasPrefix(name, "__MACOSX/"): // where macOS keeps each file's attributes
			entries[name] = entry
		}
	}
	if len(entries) == 0 && len(index.File) > 0 {
		return nil, arrayfile.Invalid("it is a zip archive with no .npy files")
	}
	return entries, nil
}

// zipError tells damage from a failure to read.
func zipError(err error) error {
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	switch {
	case corrupt, errors.Is(err, zip.ErrFormat), errors.Is(err, zip.ErrChecksum), errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return arrayfile.Invalid("truncated or damaged (%v)", err)
	case errors.Is(err, zip.ErrAlgorithm):
		return arrayfile.Invalid("compressed by a method other than deflate")
	}
	return err
}

// Close closes the file that [OpenArchive] opened. Matrices outlive it.
func (a *Archive) Close() error {
	if a == nil || a.file == nil {
		return nil
	}
	return a.file.Close()
}

// Names lists the arrays, sorted.
func (a *Archive) Names() []string {
	if a == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(a.entries))
}

// Header describes the named array without reading its elements.
func (a *Archive) Header(name string) (h Header, err error) {
	err = a.visit(name, func(r io.Reader) error {
		h, err = readHeader(r)
		return err
	})
	return h, err
}

// ReadEntry reads the named array of an archive.
func ReadEntry[T matrix.Element](dev device.Device, a *Archive, name string, options ...ReadOption) (m *matrix.Matrix[T], err error) {
	err = a.visit(name, func(r io.Reader) error {
		m, err = readWhole[T](dev, r, options)
		return err
	})
	return arrayfile.Result("", m, err)
}

func (a *Archive) visit(name string, read func(io.Reader) error) error {
	if a == nil {
		return arrayfile.At("", device.Errorf(device.ErrArgument, "the archive is nil"))
	}
	place := arrayfile.Entry(a.path, name)
	entry, ok := a.entries[name]
	if !ok {
		return arrayfile.At(place, arrayfile.Missing(a.Names()))
	}
	r, err := entry.Open()
	if err == nil {
		err = cmp.Or(read(r), r.Close())
	}
	return arrayfile.At(place, zipError(err))
}

// WriteOption changes how an archive is written.
type WriteOption int

// Compress deflates the arrays, as numpy.savez_compressed does.
const Compress WriteOption = 1

// WriteArchive writes a .npz file. The same arrays always give the same bytes.
func WriteArchive(w io.Writer, arrays map[string]matrix.Any, options ...WriteOption) error {
	names := slices.Sorted(maps.Keys(arrays))
	for _, name := range names {
		_, err := encodeHeader(arrays[name])
		if err = cmp.Or(err, checkName(name)); err != nil {
			return arrayfile.At(arrayfile.Entry("", name), err)
		}
	}
	if err := arrayfile.CheckStream(w); err != nil {
		return arrayfile.At("", err)
	}
	method := zip.Store
	if slices.Contains(options, Compress) {
		method = zip.Deflate
	}
	archive := zip.NewWriter(w)
	for _, name := range names {
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: name + extension, Method: method, Modified: zipEpoch})
		if err == nil {
			err = Write(entry, arrays[name])
		}
		if err != nil {
			return err
		}
	}
	return archive.Close()
}

var zipEpoch = time.Date(1980, time.January, 1, 0, 0, 0, 0, time.UTC)

// checkName refuses the names that NumPy or an Archive would not give back.
func checkName(name string) error {
	if !utf8.ValidString(name) || strings.ContainsRune(name, 0) || len(name+extension) >= 1<<16 || strings.HasPrefix(name, "__MACOSX/") {
		return device.Errorf(device.ErrArgument, "a name must be UTF-8 with no NUL, fit 64 KiB, and not start with __MACOSX/")
	}
	return nil
}

// SaveArchive is [WriteArchive] to a path, and is atomic as [Save] is.
func SaveArchive(path string, arrays map[string]matrix.Any, options ...WriteOption) error {
	return atomicfile.Write(path, func(file *os.File) error { return WriteArchive(file, arrays, options...) })
}
