package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"runtime"

	"github.com/orthant-go/orthant/backends"
	"github.com/orthant-go/orthant/backends/cuda"
	"github.com/orthant-go/orthant/backends/opencl"
	"github.com/orthant-go/orthant/device"
)

// A probe says a line about an open device.
type probe func(device.Device) (string, error)

// list prints every backend, and fails if a device that was found does not work.
func list(out io.Writer, probes ...probe) (failure error) {
	for _, backend := range backends.List() {
		if backend.Err != nil {
			fmt.Fprintf(out, "%-9s unavailable: %s\n", backend.Name, explain(backend.Err))
		}
		for _, info := range backend.Devices {
			fmt.Fprintf(out, "%-9s %s\n", info.ID, summary(info))
			if err := examine(out, info.ID, probes); err != nil {
				fmt.Fprintf(out, "%-9s FAILED: %v\n", "", err)
				failure = errors.Join(failure, fmt.Errorf("%s does not work", info.ID))
			}
		}
	}
	return failure
}

func summary(info device.Info) string {
	text := fmt.Sprintf("%s, %.1f GiB", info.Name, float64(info.Memory)/(1<<30))
	if !info.Float64 {
		text += ", no float64"
	}
	return text
}

func examine(out io.Writer, name string, probes []probe) (err error) {
	dev, err := backends.Open(name)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, dev.Close()) }()
	for _, probe := range probes {
		line, err := probe(dev)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%-9s %s\n", "", line)
	}
	return nil
}

func versions(dev device.Device) (string, error) {
	switch dev := dev.(type) {
	case *cuda.Device:
		v := dev.Versions()
		return fmt.Sprintf("driver for CUDA %s, NVRTC %s, cuBLAS %s, cuDNN %s", v.Driver, v.NVRTC,
			cmp.Or(v.CUBLAS, "not found (install the CUDA toolkit, or add its folder to ORTHANT_LIBRARY_PATH)"),
			cmp.Or(v.CUDNN, "not found (optional; for faster convolutions install cuDNN 9, or add its folder to ORTHANT_LIBRARY_PATH)")), nil
	case *opencl.Device:
		v := dev.Versions()
		return fmt.Sprintf("%s, driver %s", v.OpenCL, v.Driver), nil
	}
	return fmt.Sprintf("%s on %s, GOMAXPROCS %d", runtime.Version(), runtime.GOOS, runtime.GOMAXPROCS(0)), nil
}
