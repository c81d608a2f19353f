package diskcache

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
)

// emptyCache returns the folder that Get will use.
func emptyCache(t *testing.T) string {
	t.Helper()
	for _, name := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		t.Setenv(name, t.TempDir())
	}
	root, err := os.UserCacheDir()
	if err == nil {
		err = os.MkdirAll(root, 0o755)
	}
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Join(root, "orthant", "kernels")
}

// fetch reports whether the entry had to be built.
func fetch(t *testing.T, key string) (built bool) {
	t.Helper()
	want := strings.Repeat(key, 1000)
	got, err := Get(key, func() ([]byte, error) { built = true; return []byte(want), nil })
	if string(got) != want || err != nil {
		t.Errorf("%s: got %d bytes, %v", key, len(got), err)
	}
	return built
}

func TestDamagedEntriesAreRebuilt(t *testing.T) {
	dir := emptyCache(t)
	if !fetch(t, "a") || fetch(t, "a") {
		t.Error("the entry was not built exactly once")
	}
	files, _ := filepath.Glob(filepath.Join(dir, "*"))
	for _, path := range []string{dir, files[0]} {
		if info, err := os.Stat(path); err != nil || runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is not private: %v, %v", path, info, err)
		}
	}
	for _, size := range []int64{500, 32, 0} {
		if err := os.Truncate(files[0], size); err != nil || !fetch(t, "a") || fetch(t, "a") {
			t.Errorf("cut to %d bytes, the entry was not rebuilt once (%v)", size, err)
		}
	}
}

func TestUnwritableFolder(t *testing.T) {
	// A file in the folder's place stops even root.
	if err := os.WriteFile(filepath.Dir(emptyCache(t)), nil, 0o400); err != nil || !fetch(t, "a") || !fetch(t, "a") {
		t.Errorf("the entry was not built each time (%v)", err)
	}
}

// TestManyWriters stands for many processes, as Get shares nothing but the folder.
func TestManyWriters(t *testing.T) {
	dir := emptyCache(t)
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			for i := range 40 {
				fetch(t, fmt.Sprint(i))
				prune(dir, 10)
			}
		})
	}
	wg.Wait()
	if files, _ := os.ReadDir(dir); len(files) > 10 {
		t.Errorf("%d files are left", len(files))
	}
}
