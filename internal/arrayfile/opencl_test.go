//go:build opencl

package arrayfile_test

func init() { devices = append(devices, "opencl") }
