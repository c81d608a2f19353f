// Package backends opens any device by name. Importing it links every backend;
// a program that needs only one can import that one instead.
package backends

import (
	"slices"
	"strconv"
	"strings"

	"github.com/orthant-go/orthant/backends/cpu"
	"github.com/orthant-go/orthant/backends/cuda"
	"github.com/orthant-go/orthant/backends/opencl"
	"github.com/orthant-go/orthant/device"
)

// Backend is what was found of one kind of device.
type Backend struct {
	Name    string
	Devices []device.Info
	// Err says why there are no devices, and what to install.
	Err error
}

// List probes the CPU, CUDA and OpenCL, in that order.
func List() []Backend {
	nvidia, nvidiaErr := cuda.List()
	others, othersErr := opencl.List()
	return []Backend{
		{"cpu", []device.Info{cpu.New().Info()}, nil},
		{"cuda", nvidia, nvidiaErr},
		{"opencl", others, othersErr},
	}
}

// Open opens "cpu", "cuda[:N]" or "opencl[:N]" with default options, and never
// another device in its place. "auto" is the first CUDA device, else the first
// OpenCL GPU, else the CPU.
func Open(name string) (device.Device, error) {
	kind, number, numbered := strings.Cut(name, ":")
	index, err := strconv.Atoi(number)
	switch {
	case name == "auto":
		return openBest(), nil
	case name == "cpu":
		return cpu.New(), nil
	case numbered && err != nil:
	case kind == "cuda":
		return orNil(cuda.Open(index))
	case kind == "opencl":
		return orNil(opencl.Open(index))
	}
	return nil, device.Errorf(device.ErrUnavailable, "no device is named %q; use cpu, cuda[:N], opencl[:N] or auto", name)
}

// orNil keeps a nil pointer out of the interface.
func orNil[D device.Device](dev D, err error) (device.Device, error) {
	if err != nil {
		return nil, err
	}
	return dev, nil
}

func openBest() device.Device {
	if dev, err := cuda.Open(0); err == nil {
		return dev
	}
	if infos, _ := opencl.List(); slices.ContainsFunc(infos, func(i device.Info) bool { return i.GPU }) {
		if dev, err := opencl.Open(0); err == nil {
			return dev
		}
	}
	return cpu.New()
}
