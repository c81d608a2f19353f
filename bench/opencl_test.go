//go:build opencl

package bench_test

func init() { devices = append(devices, "opencl") }
