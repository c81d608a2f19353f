//go:build opencl

package main

func init() { devices = append(devices, "opencl") }
