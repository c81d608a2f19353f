// Package atomicfile writes a file so that readers see all of it or none.
package atomicfile

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Write gives path the contents that fill writes, or leaves it as it was. Like
// os.Create it follows links, keeps a file's permissions and refuses a read-only one.
func Write(path string, fill func(*os.File) error) error {
	old, err := os.OpenFile(path, os.O_WRONLY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return replace(path, nil, fill)
	}
	if err != nil {
		return err
	}
	info, err := old.Stat()
	if err == nil && !info.Mode().IsRegular() {
		return cmp.Or(fill(old), old.Close()) // a pipe or a device must stay one
	}
	if err = cmp.Or(err, old.Close()); err != nil {
		return err
	}
	return replace(path, info, fill)
}

func replace(path string, old fs.FileInfo, fill func(*os.File) error) error {
	path = followLinks(path)
	mode := fs.FileMode(0o666)
	if old != nil {
		mode = old.Mode().Perm()
	}
	folder, _ := filepath.Split(path)
	file, err := os.OpenFile(folder+".partial-"+rand.Text(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return &fs.PathError{Op: "create", Path: path, Err: errors.Unwrap(err)}
	}
	defer os.Remove(file.Name()) //nolint:errcheck // gone already, once renamed
	if err = fill(file); err == nil && old != nil {
		_ = file.Chmod(mode) // undoes the umask, on file systems that have modes
		// Otherwise a power cut could take the old contents along with the new.
		err = file.Sync()
	}
	if err = cmp.Or(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// followLinks differs from filepath.EvalSymlinks in that the target need not exist.
func followLinks(path string) string {
	for range 255 {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if folder, _ := filepath.Split(path); !filepath.IsAbs(target) {
			target = folder + target // cleaning would misplace ".." after a linked folder
		}
		path = target
	}
	return path
}
