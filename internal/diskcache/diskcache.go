// Package diskcache keeps compiled kernels under os.UserCacheDir. It is only an
// optimisation: an entry that is missing, damaged or cannot be written is rebuilt.
package diskcache

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/orthant-go/orthant/internal/atomicfile"
)

// maxEntries keeps the cache to some tens of megabytes.
const maxEntries = 4096

// Get returns the data stored for key, or else builds and stores it.
func Get(key string, build func() ([]byte, error)) ([]byte, error) {
	root, err := os.UserCacheDir()
	if err != nil {
		return build()
	}
	path := filepath.Join(root, "orthant", "kernels", fmt.Sprintf("%x", sha256.Sum256([]byte(key))))
	if entry, err := os.ReadFile(path); err == nil && len(entry) > sha256.Size && bytes.Equal(entry[:sha256.Size], digest(entry[sha256.Size:])) {
		return entry[sha256.Size:], nil
	}
	data, err := build()
	if err == nil {
		_ = store(path, append(digest(data), data...))
		prune(filepath.Dir(path), maxEntries)
	}
	return data, err
}

func digest(data []byte) []byte {
	sum := sha256.Sum256(data)
	return sum[:]
}

// store lets other processes see all of an entry or none.
func store(path string, entry []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(path, func(file *os.File) error {
		_, err := file.Write(entry)
		return errors.Join(err, file.Chmod(0o600))
	})
}

// prune removes the older half of a folder that has more than limit files.
func prune(dir string, limit int) {
	entries, _ := os.ReadDir(dir)
	if len(entries) <= limit {
		return
	}
	var files []os.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b os.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for _, file := range files[:len(files)/2] {
		_ = os.Remove(filepath.Join(dir, file.Name())) // another process may be pruning too
	}
}
