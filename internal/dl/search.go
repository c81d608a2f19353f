package dl

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/orthant-go/orthant/device"
)

// pathVariable lists folders to search before the system's.
const pathVariable = "ORTHANT_LIBRARY_PATH"

// open looks in pathVariable, then where the system does, then in the CUDA toolkit.
func (l Library) open() (uintptr, error) {
	files := l.Unix
	switch runtime.GOOS {
	case "windows":
		files = l.Windows
	case "darwin":
		files = l.Darwin
	}
	if len(files) == 0 {
		return 0, device.Errorf(device.ErrUnavailable, "%s does not exist for %s", l.Title, runtime.GOOS)
	}
	// A copy that the user points at is never passed over for another.
	if path := find(filepath.SplitList(os.Getenv(pathVariable)), files); path != "" {
		return l.openAt(path)
	}
	var reasons []string
	for _, file := range files {
		handle, err := open(file)
		if err == nil {
			return handle, nil
		}
		reasons = append(reasons, err.Error())
	}
	if path := find(toolkitFolders(), files); path != "" {
		return l.openAt(path)
	}
	return 0, device.Errorf(device.ErrUnavailable, "%s was not found: %s. If you have it, add its folder to %s (%s)",
		l.Title, l.Remedy, pathVariable, strings.Join(reasons, "; "))
}

func (l Library) openAt(path string) (uintptr, error) {
	handle, err := openWithNeighbours(path)
	if err != nil {
		return 0, device.Errorf(device.ErrUnavailable, "%s at %s does not load: %s (%v)", l.Title, path, l.Remedy, err)
	}
	return handle, nil
}

// find returns the first of files in the first folder that has one, or "".
func find(folders, files []string) string {
	for _, folder := range folders {
		for _, file := range files {
			path, err := filepath.Abs(filepath.Join(folder, filepath.Base(file)))
			// An empty entry must not stand for the working directory.
			if _, missing := os.Stat(path); folder != "" && err == nil && missing == nil {
				return path
			}
		}
	}
	return ""
}

// toolkitFolders are those that NVIDIA's installers may leave off the library path.
func toolkitFolders() (folders []string) {
	for _, root := range []string{os.Getenv("CUDA_PATH"), os.Getenv("CUDA_HOME"), defaultToolkit} {
		for _, folder := range toolkitLibraries {
			if root != "" {
				folders = append(folders, filepath.Join(root, folder))
			}
		}
	}
	return folders
}
