package dl

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/orthant-go/orthant/device"
)

// install puts the C library in a new folder, under a name that the system cannot find.
func install(t *testing.T, subfolder, name string) (root string) {
	t.Helper()
	maps, err := os.ReadFile("/proc/self/maps")
	libc, root := regexp.MustCompile(`/\S*/(libc\.so|libc-|ld-musl)\S*`).Find(maps), t.TempDir()
	folder := filepath.Join(root, subfolder)
	if err = errors.Join(err, os.MkdirAll(folder, 0o700), os.Symlink(string(libc), filepath.Join(folder, name))); err != nil {
		t.Fatal(err)
	}
	return root
}

func load(files ...string) error {
	var api struct {
		Abs Func `symbol:"abs"`
	}
	err := Load(Library{Title: "the sample", Remedy: "install it", Unix: files}, "", &api)
	if err == nil && int32(api.Abs.Call(^uintptr(6))) != 7 {
		return errors.New("abs(-7) is not 7")
	}
	return err
}

func wantUnavailable(t *testing.T, err error, cause string) {
	t.Helper()
	if !errors.Is(err, device.ErrUnavailable) || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v, want %q", err, cause)
	}
}

func TestSearch(t *testing.T) {
	folder := install(t, "", "libsample.so.12")
	t.Chdir(folder)
	t.Setenv(pathVariable, ":")
	wantUnavailable(t, load("libsample.so.13", "libsample.so.12"), pathVariable)

	t.Setenv(pathVariable, t.TempDir()+":"+folder)
	t.Setenv("CUDA_HOME", install(t, "lib64", "libtoolkit.so.13"))
	if err := errors.Join(load("libsample.so.13", "libsample.so.12"), load("libtoolkit.so.13")); err != nil {
		t.Error(err)
	}

	broken := filepath.Join(folder, "libtoolkit.so.13")
	if err := os.WriteFile(broken, []byte("not a library"), 0o600); err != nil {
		t.Fatal(err)
	}
	wantUnavailable(t, load("libtoolkit.so.13"), broken)
}
