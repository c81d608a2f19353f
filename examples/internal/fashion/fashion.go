// Package fashion reads Fashion-MNIST (Xiao, Rasul and Vollgraf, Zalando Research, 2017).
package fashion

import (
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// DefaultDir is where Debian's dataset-fashion-mnist puts the files.
const DefaultDir = "/usr/share/datasets/fashion-mnist"

// Images are Side by Side pixels.
const (
	Side   = 28
	Pixels = Side * Side
)

// Set is images, one after another, with a label from 0 to 9 for each.
type Set struct{ Images, Labels []uint8 }

// Load reads the training and test sets from their gzipped IDX files.
func Load(dir string) (train, test Set, err error) {
	if train, err = loadSet(dir, "train"); err == nil {
		test, err = loadSet(dir, "t10k")
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w\ninstall Debian's dataset-fashion-mnist, or point -data at a folder with the four .gz files", err)
	}
	return train, test, err
}

func loadSet(dir, name string) (s Set, err error) {
	if s.Images, err = read(filepath.Join(dir, name+"-images-idx3-ubyte.gz"), Side, Side); err != nil {
		return s, err
	}
	if s.Labels, err = read(filepath.Join(dir, name+"-labels-idx1-ubyte.gz")); err == nil && len(s.Labels)*Pixels != len(s.Images) {
		err = fmt.Errorf("%s has %d %s images but %d labels", dir, len(s.Images)/Pixels, name, len(s.Labels))
	}
	return s, err
}

// read returns the bytes of a file whose items have the given shape.
func read(path string, itemShape ...uint32) ([]uint8, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // only read
	data, err := decode(file, itemShape)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return data, nil
}

func decode(compressed io.Reader, itemShape []uint32) ([]uint8, error) {
	const unsignedBytes = 0x800
	r, err := gzip.NewReader(compressed)
	if err != nil {
		return nil, err
	}
	header := make([]uint32, 2+len(itemShape))
	if err := binary.Read(r, binary.BigEndian, header); err != nil {
		return nil, err
	}
	if int(header[0]) != unsignedBytes+1+len(itemShape) || !slices.Equal(header[2:], itemShape) {
		return nil, fmt.Errorf("not an IDX file of bytes with items of shape %v", itemShape)
	}
	size := int64(header[1])
	for _, side := range itemShape {
		size *= int64(side)
	}
	// Reading to the end checks gzip's checksum, and a false header allocates nothing.
	data, err := io.ReadAll(io.LimitReader(r, size+1))
	if err == nil && int64(len(data)) != size {
		err = fmt.Errorf("the header promises %d bytes, which is not what follows", size)
	}
	return data, err
}
