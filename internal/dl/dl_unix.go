//go:build !windows

package dl

import "github.com/ebitengine/purego"

func open(file string) (uintptr, error) {
	return purego.Dlopen(file, purego.RTLD_LAZY|purego.RTLD_LOCAL)
}

func lookup(handle uintptr, name string) (uintptr, error) { return purego.Dlsym(handle, name) }
