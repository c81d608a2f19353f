package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"text/tabwriter"

	"github.com/orthant-go/orthant/backends/cpu"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/arrayfile"
	"github.com/orthant-go/orthant/matrix"
	"github.com/orthant-go/orthant/matrix/npy"
	"github.com/orthant-go/orthant/matrix/safetensors"
)

// source is a file of any of the three formats. A .npy file has only the path.
type source struct {
	path    string
	archive *npy.Archive
	tensors *safetensors.File
}

// show goes by a file's contents, not its extension.
func show(out io.Writer, path string, names []string) error {
	kind, err := identify(path)
	s := source{path: path}
	switch {
	case err != nil:
	case kind == arrayfile.Zip:
		s.archive, err = npy.OpenArchive(path)
		defer s.archive.Close() //nolint:errcheck // it was only read
	case kind == arrayfile.Safetensors:
		s.tensors, err = safetensors.Open(path)
		defer s.tensors.Close() //nolint:errcheck // it was only read
	case kind != arrayfile.NPY:
		err = fmt.Errorf("%s: not a .npy, .npz or safetensors file: it is %s", path, kind)
	case len(names) > 0:
		err = fmt.Errorf("%s: a .npy file holds one array, which has no name", path)
	default:
		return s.print(out, "")
	}
	if err == nil && len(names) == 0 {
		return s.list(out)
	}
	for i := 0; i < len(names) && err == nil; i++ {
		err = s.print(out, names[i])
	}
	return err
}

func identify(path string) (arrayfile.Kind, error) {
	file, size, err := arrayfile.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close() //nolint:errcheck // it was only read
	start, err := arrayfile.Start(file, size)
	return arrayfile.Identify(start), err
}

func (s source) list(out io.Writer) error {
	table, metadata := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0), s.tensors.Metadata()
	for _, name := range append(s.archive.Names(), s.tensors.Names()...) {
		if dtype, shape, err := s.header(name); err != nil {
			fmt.Fprintf(table, "%s\t%s\n", printable(name), explain(err))
		} else {
			fmt.Fprintf(table, "%s\t%v\t%v\n", printable(name), dtype, shape)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		fmt.Fprintf(table, "metadata %s: %s\n", printable(key), printable(metadata[key]))
	}
	return table.Flush()
}

// printable keeps a file's control characters from the terminal.
func printable(text string) string {
	if text == "" || slices.ContainsFunc([]rune(text), func(r rune) bool { return !strconv.IsPrint(r) || r == '\uFFFD' }) {
		return strconv.Quote(text)
	}
	return text
}

func (s source) header(name string) (device.DType, []int, error) {
	switch {
	case s.archive != nil:
		h, err := s.archive.Header(name)
		return h.DType, h.Shape, err
	case s.tensors != nil:
		h, err := s.tensors.Header(name)
		return h.DType, h.Shape, err
	}
	h, err := npy.Stat(s.path)
	return h.DType, h.Shape, err
}

func (s source) print(out io.Writer, name string) error {
	dtype, _, err := s.header(name)
	if err != nil {
		return err
	}
	m, err := readers[dtype](s, name)
	if err == nil {
		_, err = fmt.Fprintln(out, m)
	}
	return err
}

var readers = [device.NumDTypes]func(source, string) (matrix.Any, error){
	device.Bool: read[bool], device.Float16: read[matrix.Float16], device.BFloat16: read[matrix.BFloat16],
	device.Float32: read[float32], device.Float64: read[float64],
	device.Int8: read[int8], device.Int16: read[int16], device.Int32: read[int32], device.Int64: read[int64],
	device.Uint8: read[uint8], device.Uint16: read[uint16], device.Uint32: read[uint32], device.Uint64: read[uint64],
}

func read[T matrix.Element](s source, name string) (matrix.Any, error) {
	switch {
	case s.archive != nil:
		return npy.ReadEntry[T](cpu.New(), s.archive, name)
	case s.tensors != nil:
		return safetensors.Read[T](cpu.New(), s.tensors, name)
	}
	return npy.Load[T](cpu.New(), s.path)
}
