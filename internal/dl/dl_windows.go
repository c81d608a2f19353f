package dl

import (
	"fmt"

	"golang.org/x/sys/windows"
)

func open(file string) (uintptr, error) {
	handle, err := windows.LoadLibrary(file)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", file, err)
	}
	return uintptr(handle), nil
}

func lookup(handle uintptr, name string) (uintptr, error) {
	return windows.GetProcAddress(windows.Handle(handle), name)
}
