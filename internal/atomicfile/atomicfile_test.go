//go:build unix

package atomicfile_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/orthant-go/orthant/internal/atomicfile"
)

func write(path, text string, failure error) error {
	return atomicfile.Write(path, func(file *os.File) error {
		_, err := file.WriteString(text)
		return errors.Join(err, failure)
	})
}

func check(t *testing.T, err error, path, want string, files int) {
	t.Helper()
	got, readErr := os.ReadFile(path)
	entries, listErr := os.ReadDir(filepath.Dir(path))
	if err = errors.Join(err, readErr, listErr); err != nil || string(got) != want || len(entries) != files {
		t.Errorf("%v; the file has %q, and its folder %v", err, got, entries)
	}
}

func TestFailureLeavesTheOldFile(t *testing.T) {
	path, failure := filepath.Join(t.TempDir(), strings.Repeat("n", 255)), errors.New("the disk is full")
	check(t, write(path, "old", nil), path, "old", 1)
	for _, target := range []string{path, filepath.Join(filepath.Dir(path), "new")} {
		if err := write(target, "half", failure); !errors.Is(err, failure) {
			t.Errorf("got %v", err)
		}
		check(t, nil, path, "old", 1)
	}
	missing := filepath.Join(filepath.Dir(path), "no", "folder")
	if err := write(missing, "", nil); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), missing) {
		t.Errorf("got %v", err)
	}
}

func TestLinksAndModesSurvive(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o027))
	path := filepath.Join(t.TempDir(), "target")
	link := path + "-link"
	check(t, errors.Join(os.Symlink("target", link), write(link, "first", nil)), path, "first", 2)
	for _, mode := range []fs.FileMode{0o640, 0o600, 0o666} {
		if mode != 0o640 {
			check(t, errors.Join(os.Chmod(path, mode), write(link, "next", nil)), path, "next", 2)
		}
		if info, err := os.Stat(path); err != nil || info.Mode() != mode {
			t.Errorf("got %v, %v; want mode %v", info, err, mode)
		}
	}
}

func TestPipeStaysAPipe(t *testing.T) {
	path, done := filepath.Join(t.TempDir(), "pipe"), make(chan error)
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	go func() { done <- write(path, "through", nil) }()
	check(t, nil, path, "through", 1)
	if info, err := os.Stat(path); errors.Join(err, <-done) != nil || info.Mode().Type() != fs.ModeNamedPipe {
		t.Errorf("got %v, %v", info, err)
	}
}
