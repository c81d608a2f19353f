//go:build !linux

package opencl

func guardSignals() (restore func()) { return func() {} }
