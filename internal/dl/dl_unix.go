//go:build !windows

package dl

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/ebitengine/purego"
)

const defaultToolkit = "/usr/local/cuda"

var toolkitLibraries = []string{"lib64", "lib"}

func open(file string) (uintptr, error) {
	return purego.Dlopen(file, purego.RTLD_LAZY|purego.RTLD_LOCAL)
}

// openWithNeighbours opens a library outside the system's path. NVRTC later asks for
// its builtins by name alone, which works from any folder once they are loaded.
func openWithNeighbours(path string) (uintptr, error) {
	folder, file := filepath.Split(path)
	stem, version, _ := strings.Cut(file, ".")
	neighbours, _ := os.ReadDir(folder)
	for _, neighbour := range neighbours {
		if strings.HasPrefix(neighbour.Name(), stem+"-builtins."+version) {
			_, _ = open(folder + neighbour.Name()) // NVRTC reports it if they are missing
		}
	}
	return open(path)
}

func lookup(handle uintptr, name string) (uintptr, error) { return purego.Dlsym(handle, name) }
