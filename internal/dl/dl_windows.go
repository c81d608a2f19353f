package dl

import (
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// The installer sets CUDA_PATH, so there is no default.
const defaultToolkit = ""

// CUDA 13 keeps its libraries a level deeper than 12.
var toolkitLibraries = []string{`bin\x64`, "bin"}

func open(file string) (uintptr, error) {
	handle, err := windows.LoadLibrary(file)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", file, err)
	}
	return uintptr(handle), nil
}

// openWithNeighbours opens a library outside the system's path. Its folder joins the
// process's PATH, because NVRTC, cuBLAS and cuDNN ask for their other parts by name alone.
func openWithNeighbours(path string) (uintptr, error) {
	if err := os.Setenv("PATH", filepath.Dir(path)+";"+os.Getenv("PATH")); err != nil {
		return 0, err
	}
	return open(path)
}

func lookup(handle uintptr, name string) (uintptr, error) {
	return windows.GetProcAddress(windows.Handle(handle), name)
}
