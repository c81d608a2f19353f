//go:build cuda

package arrayfile_test

func init() { devices = append(devices, "cuda") }
