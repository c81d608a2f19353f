//go:build cuda

package main

func init() { devices = append(devices, "cuda") }
