//go:build cuda

package bench_test

func init() { devices = append(devices, "cuda") }
