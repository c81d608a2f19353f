//go:build python

package arrayfile_test

import (
	"bytes"
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/matrix"
	"github.com/orthant-go/orthant/matrix/npy"
	"github.com/orthant-go/orthant/matrix/safetensors"
)

// readers read one element type from each kind of file.
type readers struct {
	file   func(dev device.Device, path string) (matrix.Any, error)
	entry  func(dev device.Device, a *npy.Archive, name string) (matrix.Any, error)
	tensor func(dev device.Device, f *safetensors.File, name string) (matrix.Any, error)
}

func readersOf[T matrix.Element]() readers {
	return readers{
		func(dev device.Device, path string) (matrix.Any, error) { return npy.Load[T](dev, path) },
		func(dev device.Device, a *npy.Archive, name string) (matrix.Any, error) {
			return npy.ReadEntry[T](dev, a, name)
		},
		func(dev device.Device, f *safetensors.File, name string) (matrix.Any, error) {
			return safetensors.Read[T](dev, f, name)
		},
	}
}

var byType = [device.NumDTypes]readers{
	readersOf[bool](), readersOf[int8](), readersOf[int16](), readersOf[int32](), readersOf[int64](),
	readersOf[uint8](), readersOf[uint16](), readersOf[uint32](), readersOf[uint64](),
	readersOf[matrix.Float16](), readersOf[matrix.BFloat16](), readersOf[float32](), readersOf[float64](),
}

// TestPython copies the files that testdata/oracle.py writes, for it to compare.
// $PYTHON needs NumPy and safetensors.
func TestPython(t *testing.T) {
	eachDevice(t, func(t *testing.T, dev device.Device) {
		theirs, ours := t.TempDir(), t.TempDir()
		oracle(t, "write", theirs)
		files, err := os.ReadDir(theirs)
		must(t, err)
		copiers := map[string]func(*testing.T, device.Device, string, string){".npy": copyArray, ".npz": copyArchive, ".safetensors": copyTensors}
		for _, file := range files {
			copiers[filepath.Ext(file.Name())](t, dev, filepath.Join(theirs, file.Name()), filepath.Join(ours, file.Name()))
		}
		oracle(t, "compare", theirs, ours)
	})
}

func oracle(t *testing.T, args ...string) {
	t.Helper()
	output, err := exec.Command(cmp.Or(os.Getenv("PYTHON"), "python3"), append([]string{"testdata/oracle.py"}, args...)...).CombinedOutput()
	t.Logf("%s", bytes.TrimSpace(output))
	must(t, err)
}

func copyArray(t *testing.T, dev device.Device, from, to string) {
	h, err := npy.Stat(from)
	must(t, err)
	m, err := byType[h.DType].file(dev, from)
	must(t, cmp.Or(err, npy.Save(to, m)))
}

func copyArchive(t *testing.T, dev device.Device, from, to string) {
	a, err := npy.OpenArchive(from)
	must(t, err)
	arrays := make(map[string]matrix.Any)
	for _, name := range a.Names() {
		h, err := a.Header(name)
		must(t, err)
		arrays[name], err = byType[h.DType].entry(dev, a, name)
		must(t, err)
	}
	var options []npy.WriteOption
	if strings.HasSuffix(from, "deflated.npz") {
		options = append(options, npy.Compress)
	}
	must(t, cmp.Or(a.Close(), npy.SaveArchive(to, arrays, options...)))
}

func copyTensors(t *testing.T, dev device.Device, from, to string) {
	f, err := safetensors.Open(from)
	must(t, err)
	tensors := make(map[string]matrix.Any)
	for _, name := range f.Names() {
		h, err := f.Header(name)
		must(t, err)
		tensors[name], err = byType[h.DType].tensor(dev, f, name)
		must(t, err)
	}
	must(t, cmp.Or(f.Close(), safetensors.Save(to, tensors, f.Metadata())))
}
