package safetensors_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/orthant-go/orthant/backends/cpu"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/matrix"
	"github.com/orthant-go/orthant/matrix/safetensors"
)

var dev = cpu.New()

func file(header, data string) string {
	return string(binary.LittleEndian.AppendUint64(nil, uint64(len(header)))) + header + data
}

func open(contents string) (*safetensors.File, error) {
	return safetensors.NewFile(strings.NewReader(contents), int64(len(contents)))
}

func wantError(t *testing.T, err, sentinel error, cause string) {
	t.Helper()
	if !errors.Is(err, sentinel) || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v, want %v and %q", err, sentinel, cause)
	}
}

func want[T matrix.Element](t *testing.T, f *safetensors.File, name string, shape []int, values ...T) {
	t.Helper()
	m, _ := safetensors.Read[T](dev, f, name, safetensors.Convert)
	if got, err := m.Read(); err != nil || !slices.Equal(m.Shape(), shape) || !slices.Equal(got, values) {
		t.Errorf("%s is %v, want %v %v", name, m, shape, values)
	}
}

const mixedHeader = `{
	"single": {"data_offsets": [1, 9], "shape": [2, 1], "dtype": "F32", "later": true},
	"tiny": {"dtype": "F8_E4M3", "shape": [1], "data_offsets": [0, 1]},
	"__metadata__": {"format": "pt"},
	"none": {"dtype": "I64", "shape": [0, 3], "data_offsets": [9, 9]},
	"half": {"dtype": "F16", "shape": [], "data_offsets": [9, 11]},
	"brain": {"dtype": "BF16", "shape": [1], "data_offsets": [11, 13]}}`

const mixedData = "\x38" + "\x00\x00\xc0\x3f\x00\x00\x20\xc1" + "\x00\x42" + "\x80\xbf"

func TestReadAtEveryAlignment(t *testing.T) {
	for padding := range 8 {
		f, err := open(file(mixedHeader+strings.Repeat(" ", padding), mixedData))
		if err != nil || !slices.Equal(f.Names(), []string{"brain", "half", "none", "single", "tiny"}) || f.Metadata()["format"] != "pt" {
			t.Fatal(f.Names(), f.Metadata(), err)
		}
		want[float32](t, f, "single", []int{2, 1}, 1.5, -10)
		want[int64](t, f, "none", []int{0, 3})
		want(t, f, "half", nil, matrix.F16(3))
		want[float64](t, f, "brain", []int{1}, -1)
		_, err = f.Header("tiny")
		wantError(t, err, device.ErrDType, "F8_E4M3")
		m, _ := safetensors.Read[float32](dev, f, "brain")
		wantError(t, m.Err(), device.ErrDType, "bfloat16, not float32")
		_, err = safetensors.Read[float32](dev, f, "double")
		wantError(t, err, device.ErrArgument, `"single"`)
	}
}

func bytesAt(name, shape, offsets string) string {
	return `"` + name + `":{"dtype":"U8","shape":[` + shape + `],"data_offsets":[` + offsets + `]}`
}

func fourBytes(entries ...string) string { return file("{"+strings.Join(entries, ",")+"}", "1234") }

var badFiles = map[string]string{
	"empty":                 "",
	"a .npy file":           "\x93NUMPY\x01\x00v\x00{",
	"PyTorch checkpoint":    "PK\x03\x04 and so on",
	"pickle":                "\x80\x02 and so on",
	"limit is 100000000":    "\xff\xff\xff\xff\x00\x00\x00\x00{}",
	"header takes 16777224": "\x00\x00\x00\x01\x00\x00\x00\x00{}",
	"not JSON":              file("{}x", ""),
	"UTF-8":                 fourBytes(bytesAt("\xff", "4", "0,4")),
	"duplicate":             fourBytes(bytesAt("a", "4", "0,4"), bytesAt("a", "4", "0,4")),
	"two data_offsets":      fourBytes(bytesAt("a", "4", "0")),
	"number 4.5":            fourBytes(bytesAt("a", "4.5", "0,4")),
	"into Go string":        fourBytes(`"__metadata__":{"epoch":3}`),
	"bytes 1 to 4":          fourBytes(bytesAt("a", "2", "0,2"), bytesAt("b", "3", "1,4")),
	"bytes 3 to 4":          fourBytes(bytesAt("a", "2", "0,2"), bytesAt("b", "1", "3,4")),
	"bytes -4 to 0":         fourBytes(bytesAt("a", "4", "-4,0")),
	"size of uint8 [5]":     fourBytes(bytesAt("a", "5", "0,4")),
	"only 4 are there":      fourBytes(bytesAt("a", "2000000000", "0,2000000000")),
	"1 bytes follow":        fourBytes(bytesAt("a", "3", "0,3")),
}

func TestBadFiles(t *testing.T) {
	for cause, contents := range badFiles {
		_, err := open(contents)
		wantError(t, err, safetensors.ErrFormat, cause)
	}
	whole := file(mixedHeader, mixedData)
	for length := 9; length < len(whole); length++ {
		_, err := open(whole[:length])
		wantError(t, err, safetensors.ErrFormat, "truncated")
	}
	_, err := safetensors.NewFile(nil, 100)
	wantError(t, err, device.ErrArgument, "nil")
	_, err = safetensors.Read[bool](dev, nil, "a")
	wantError(t, err, device.ErrArgument, "nil")
}

func TestSave(t *testing.T) {
	path, m := filepath.Join(t.TempDir(), "model"), matrix.FromSlice(dev, []uint8{1, 2, 3, 4}, 2, 2)
	err := safetensors.Save(path, map[string]matrix.Any{`a"`: m.T(), "b": matrix.Full(dev, matrix.BF16(-1))}, map[string]string{"k": "v"})
	if err != nil {
		t.Fatal(err)
	}
	wantError(t, safetensors.Save(path, map[string]matrix.Any{"__metadata__": m}, nil), device.ErrArgument, "__metadata__")
	wantError(t, safetensors.Save(path, map[string]matrix.Any{"gone": nil}, nil), device.ErrArgument, `"gone"`)
	wantError(t, safetensors.Save(path, nil, map[string]string{"k": "\xff"}), device.ErrArgument, "UTF-8")
	const header = `{"__metadata__":{"k":"v"},"b":{"dtype":"BF16","shape":[],"data_offsets":[0,2]},"a\"":{"dtype":"U8","shape":[2,2],"data_offsets":[2,6]}} `
	if got, err := os.ReadFile(path); err != nil || string(got) != file(header, "\x80\xbf\x01\x03\x02\x04") {
		t.Errorf("got %q, %v", got, err)
	}

	f, err := safetensors.Open(path)
	want[uint8](t, f, `a"`, []int{2, 2}, 1, 3, 2, 4)
	if err = errors.Join(err, os.Truncate(path, 20)); err != nil {
		t.Fatal(err)
	}
	_, err = safetensors.Read[uint8](dev, f, `a"`)
	wantError(t, errors.Join(err, f.Close()), safetensors.ErrFormat, "truncated")
}

// FuzzFile requires a file that opens to be read, written and opened again alike.
func FuzzFile(f *testing.F) {
	f.Add(file(mixedHeader, mixedData))
	for _, contents := range badFiles {
		f.Add(contents)
	}
	f.Fuzz(func(t *testing.T, contents string) {
		first, err := open(contents)
		if err != nil {
			wantError(t, err, safetensors.ErrFormat, "")
			return
		}
		tensors := make(map[string]matrix.Any)
		for _, name := range first.Names() {
			if _, err := first.Header(name); err == nil {
				tensors[name], _ = safetensors.Read[int64](dev, first, name, safetensors.Convert)
			}
		}
		var out bytes.Buffer
		writeErr := safetensors.Write(&out, tensors, first.Metadata())
		second, err := open(out.String())
		if err = errors.Join(writeErr, err); err != nil || !maps.Equal(first.Metadata(), second.Metadata()) {
			t.Fatal(err, second.Metadata())
		}
		for name, tensor := range tensors {
			m, _ := tensor.(*matrix.Matrix[int64])
			values, _ := m.Read()
			want(t, second, name, m.Shape(), values...)
		}
	})
}
