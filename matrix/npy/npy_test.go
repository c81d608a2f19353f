package npy_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/orthant-go/orthant/backends/cpu"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/matrix"
	"github.com/orthant-go/orthant/matrix/npy"
)

var dev = cpu.New(cpu.WithMemoryLimit(1 << 24))

// The elements of int16 [[1,2,3],[4,5,6]].
const (
	little = "\x01\x00\x02\x00\x03\x00\x04\x00\x05\x00\x06\x00"
	bigF   = "\x00\x01\x00\x04\x00\x02\x00\x05\x00\x03\x00\x06"
)

func file(version byte, header, data string) string {
	length := binary.LittleEndian.AppendUint32(nil, uint32(len(header)+1))
	if version == 1 {
		length = length[:2]
	}
	return "\x93NUMPY" + string([]byte{version, 0}) + string(length) + header + "\n" + data
}

func described(descr, shape string) string {
	return file(1, "{'descr': "+descr+", 'fortran_order': False, 'shape': "+shape+", }", little)
}

var plain = described("'<i2'", "(2, 3)")

var goodFiles = []string{
	plain,
	file(2, "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }      ", bigF),
	file(3, `{"shape":(2,3),"fortran_order":False,"descr":"<i2"}`, little),
	file(1, "{ u'descr' : u'<i2' , 'fortran_order' : False , 'shape' : ( 2L , 3L , ) }", little),
}

func wantSample(t *testing.T, m *matrix.Matrix[int16], err error) {
	t.Helper()
	if got, _ := m.Read(); err != nil || !slices.Equal(m.Shape(), []int{2, 3}) || !slices.Equal(got, []int16{1, 2, 3, 4, 5, 6}) {
		t.Errorf("got %v, %v", m, err)
	}
}

func wantError(t *testing.T, err, sentinel error, words ...string) {
	t.Helper()
	if !errors.Is(err, sentinel) || slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(err.Error(), w) }) {
		t.Errorf("got %v, want %v and %q", err, sentinel, words)
	}
}

func onDisk(t *testing.T, contents string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "sample")
	if err := os.WriteFile(path, []byte(contents), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestReadsOneArrayAfterAnother(t *testing.T) {
	all := strings.Join(goodFiles, "")
	path := onDisk(t, all)
	opened, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer opened.Close() //nolint:errcheck // it was only read
	for _, r := range []io.Reader{opened, iotest.OneByteReader(strings.NewReader(all)), iotest.DataErrReader(strings.NewReader(all))} {
		for range goodFiles {
			m, err := npy.Read[int16](dev, r)
			wantSample(t, m, err)
		}
		_, err := npy.Read[int16](dev, r)
		wantError(t, err, io.EOF)
	}
	m, err := npy.Load[int16](dev, path)
	wantSample(t, m, err)
}

var badFiles = []struct {
	contents string
	sentinel error
	cause    string
}{
	{"", npy.ErrFormat, "empty"},
	{"1,2,3\n4,5,6\n", npy.ErrFormat, "not a .npy"},
	{"PK\x03\x04 and so on", npy.ErrFormat, ".npz"},
	{"\x80\x04\x95 and so on", npy.ErrFormat, "pickle"},
	{"version https://git-lfs", npy.ErrFormat, "git lfs pull"},
	{file(4, "{}", ""), npy.ErrFormat, "version 4.0"},
	{"\x93NUMPY\x02\x00\xff\xff\xff\xff", npy.ErrFormat, "4294967295 bytes"},
	{strings.Replace(plain, "\n", "\r\n", 1), npy.ErrFormat, "not a line"},
	{file(1, "{'descr': '<i2', 'shape': (2, 3)}", little), npy.ErrFormat, "fortran_order"},
	{described("'<i2', 'descr': '<u2'", "(2, 3)"), npy.ErrFormat, "dictionary"},
	{described("'|O'", "(2, 3)"), device.ErrDType, "pickled"},
	{described("'<c8'", "(2, 3)"), device.ErrDType, "complex"},
	{described("'<f16'", "(2, 3)"), device.ErrDType, "<f16"},
	{described("''", "(2, 3)"), device.ErrDType, `""`},
	{described("[('x', '<i2')]", "(2, 3)"), device.ErrDType, "structured"},
	{described("'<u2'", "(2, 3)"), device.ErrDType, "uint16, not int16"},
	{described("'<i2'", "(2, -3)"), device.ErrShape, "negative"},
	{described("'<i2'", "(2, 2, 5, 5581, 8681, 49477, 384773)"), device.ErrShape, "overflows"},
	{described("'<i2'", "("+strings.Repeat("1, ", 17)+")"), device.ErrShape, "17 axes"},
	{described("'<i2'", "(2.0, 3)"), npy.ErrFormat, "2.0"},
	{described("'<i2'", "(2000000000,)"), npy.ErrFormat, "takes 4000000000 bytes, and only 12"},
	{described("'<i2'", "(2, 2)"), npy.ErrFormat, "more data"},
}

func TestBadFiles(t *testing.T) {
	for _, bad := range badFiles {
		path := onDisk(t, bad.contents)
		m, err := npy.Load[int16](dev, path)
		wantError(t, err, bad.sentinel, bad.cause, path, "Load", "npy_test.go")
		wantError(t, m.Err(), bad.sentinel)
	}
	for length := len("\x93NUMPY"); length < len(goodFiles[1]); length++ {
		_, err := npy.Read[int16](dev, strings.NewReader(goodFiles[1][:length]))
		if wantError(t, err, npy.ErrFormat, "truncated"); errors.Is(err, io.EOF) {
			t.Errorf("%d bytes look like a clean end", length)
		}
	}
}

func TestBadArguments(t *testing.T) {
	failure, m := errors.New("the cable came out"), matrix.Ones[int16](dev, 2)
	_, err := npy.Read[int16](dev, io.MultiReader(strings.NewReader(plain[:len(plain)-1]), iotest.ErrReader(failure)))
	wantError(t, err, failure)
	_, err = npy.Read[int16](nil, strings.NewReader(plain))
	wantError(t, err, device.ErrArgument)
	_, err = npy.Read[int16](dev, (*os.File)(nil))
	wantError(t, err, device.ErrArgument)
	_, err = npy.ReadData[int16](dev, strings.NewReader(little), npy.Header{DType: 99})
	wantError(t, err, device.ErrDType)
	_, err = npy.ReadEntry[int16](dev, nil, "x")
	wantError(t, err, device.ErrArgument)
	wantError(t, npy.Write(nil, m), device.ErrArgument)

	path := onDisk(t, plain)
	wantError(t, npy.Save(path, nil), device.ErrArgument)
	wantError(t, npy.Save(path, struct{ matrix.Any }{m}), device.ErrArgument)
	wantError(t, npy.Save(path, m.Reshape(3)), device.ErrShape, "Reshape")
	wantError(t, npy.Save(path, matrix.Cast[matrix.BFloat16](m)), device.ErrDType, "safetensors")
	wantError(t, npy.SaveArchive(path, map[string]matrix.Any{"a\x00b": m}), device.ErrArgument, "NUL")
	kept, err := npy.Load[int16](dev, path)
	wantSample(t, kept, err)
}

func TestWrite(t *testing.T) {
	var out bytes.Buffer
	err := npy.Write(&out, matrix.FromSlice(dev, []int16{1, 4, 2, 5, 3, 6}, 3, 2).T())
	want := file(1, "{'descr': '<i2', 'fortran_order': False, 'shape': (2, 3), }"+strings.Repeat(" ", 58), little)
	if err != nil || out.String() != want {
		t.Errorf("got %q, %v", out.String(), err)
	}
}

// FuzzRead requires what is accepted to be written and read back alike.
func FuzzRead(f *testing.F) {
	for _, contents := range goodFiles {
		f.Add([]byte(contents))
	}
	for _, bad := range badFiles {
		f.Add([]byte(bad.contents))
	}
	f.Fuzz(func(t *testing.T, contents []byte) {
		first, err := npy.Read[int64](dev, bytes.NewReader(contents), npy.Convert)
		if err != nil {
			if _, ok := errors.AsType[*device.Error](err); !ok {
				t.Fatalf("an error of type %T: %v", err, err)
			}
			return
		}
		var out bytes.Buffer
		writeErr := npy.Write(&out, first)
		second, readErr := npy.Read[int64](dev, &out)
		want, _ := first.Read()
		if got, _ := second.Read(); writeErr != nil || readErr != nil || !slices.Equal(first.Shape(), second.Shape()) || !slices.Equal(got, want) {
			t.Fatalf("%v came back as %v (%v)", first, second, writeErr)
		}
	})
}
