package npy_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/matrix"
	"github.com/orthant-go/orthant/matrix/npy"
)

// zipped takes names and contents in turn.
func zipped(t testing.TB, method uint16, files ...string) string {
	t.Helper()
	var out strings.Builder
	w := zip.NewWriter(&out)
	for file := range slices.Chunk(files, 2) {
		entry, err := w.CreateHeader(&zip.FileHeader{Name: file[0], Method: method})
		if err == nil {
			_, err = io.WriteString(entry, file[1])
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestReadArchive(t *testing.T) {
	for _, method := range []uint16{zip.Store, zip.Deflate} {
		a, err := npy.OpenArchive(onDisk(t, zipped(t, method,
			"x.npy", goodFiles[1], "in/", "", "in/labels.npy", described("'|O'", "(2,)"), "__MACOSX/._x.npy", "attributes", "notes.txt", "text")))
		if err != nil || !slices.Equal(a.Names(), []string{"in/labels", "x"}) {
			t.Fatal(a.Names(), err)
		}
		if h, err := a.Header("x"); err != nil || h.DType != device.Int16 || !slices.Equal(h.Shape, []int{2, 3}) {
			t.Errorf("got %v, %v", h, err)
		}
		m, err := npy.ReadEntry[int16](dev, a, "x")
		wantSample(t, m, err)
		_, err = a.Header("in/labels")
		wantError(t, err, device.ErrDType, "pickled", `"in/labels"`)
		_, err = npy.ReadEntry[int16](dev, a, "y")
		wantError(t, err, device.ErrArgument, `"y"`, `"x"`)
		if err := a.Close(); err != nil {
			t.Error(err)
		}
	}
}

func readX(contents string) (*matrix.Matrix[int16], error) {
	a, err := npy.NewArchive(strings.NewReader(contents), int64(len(contents)))
	if err != nil {
		return nil, err
	}
	return npy.ReadEntry[int16](dev, a, "x")
}

func TestBadArchives(t *testing.T) {
	good := zipped(t, zip.Store, "x.npy", plain)
	for cause, contents := range map[string]string{
		"it is a .npy": plain,
		"truncated or": good[:len(good)-1],
		"checksum":     strings.Replace(good, little, bigF, 1),
		"PyTorch":      zipped(t, zip.Store, "model/data.pkl", "\x80\x02"),
		"no .npy":      zipped(t, zip.Store, "x.csv", "1,2"),
		"inside the":   zipped(t, zip.Deflate, "x.npy", described("'<i2'", "(1000000,)")),
	} {
		_, err := readX(contents)
		wantError(t, err, npy.ErrFormat, cause)
	}
}

func TestWriteArchive(t *testing.T) {
	x := matrix.Arange[int16](dev, 1, 7, 1).Reshape(2, 3)
	arrays := map[string]matrix.Any{"x": x, "zeros": matrix.Zeros[float32](dev, 10000)}
	var stored, deflated bytes.Buffer
	if err := errors.Join(npy.WriteArchive(&stored, arrays), npy.WriteArchive(&deflated, arrays, npy.Compress)); err != nil {
		t.Fatal(err)
	}
	if stored.Len() < 40000 || deflated.Len() > 1000 {
		t.Errorf("%d bytes stored, and %d deflated", stored.Len(), deflated.Len())
	}
	for _, contents := range []string{stored.String(), deflated.String()} {
		m, err := readX(contents)
		wantSample(t, m, err)
	}
}

// FuzzArchive looks for panics, and for damage that is not reported as such.
func FuzzArchive(f *testing.F) {
	f.Add(zipped(f, zip.Store, "x.npy", plain))
	f.Add(zipped(f, zip.Deflate, "x.npy", plain))
	f.Fuzz(func(t *testing.T, contents string) {
		_, err := readX(contents)
		if _, ok := errors.AsType[*device.Error](err); err != nil && !ok {
			t.Fatalf("an error of type %T: %v", err, err)
		}
	})
}
