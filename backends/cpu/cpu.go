// Package cpu is the backend for the host's processor. It is pure Go with its
// assembly, and builds on every platform.
package cpu

import (
	"cmp"
	"runtime"
	"sync/atomic"

	"github.com/orthant-go/orthant/backends/cpu/internal/kernel"
	"github.com/orthant-go/orthant/backends/cpu/internal/parallel"
	"github.com/orthant-go/orthant/buffer"
	"github.com/orthant-go/orthant/device"
)

// Device computes on the host. Its calls finish before they return.
type Device struct {
	*buffer.Pool
	team   *parallel.Team
	limit  int
	closed atomic.Bool
}

type config struct{ threads, memoryLimit int }

// Option configures New.
type Option func(*config)

// WithThreads uses at most n threads. The default, and the most, is GOMAXPROCS.
func WithThreads(n int) Option { return func(c *config) { c.threads = n } }

// WithMemoryLimit makes allocations beyond a total of bytes fail with
// device.ErrOutOfMemory. The default is buffer.HostLimit.
func WithMemoryLimit(bytes int) Option { return func(c *config) { c.memoryLimit = max(bytes, 0) } }

// New returns a CPU device.
func New(options ...Option) *Device {
	var c config
	for _, option := range options {
		if option != nil {
			option(&c)
		}
	}
	limit := min(cmp.Or(c.memoryLimit, buffer.HostLimit()), buffer.HostLimit()/7*8)
	return &Device{Pool: buffer.NewPool(heap{}, limit), team: parallel.NewTeam(c.threads), limit: limit}
}

// Info describes the device. Its name includes the instruction set in use.
func (d *Device) Info() device.Info {
	return device.Info{ID: "cpu", Name: name, SharesHostMemory: true, Float64: true, Memory: int64(d.limit)}
}

var name = runtime.GOARCH + " " + kernel.Active.ISA

// Sync has nothing to wait for, and only reports a closed device.
func (d *Device) Sync() error {
	if d.closed.Load() {
		return device.Errorf(device.ErrClosed, "the device is closed")
	}
	return nil
}

// Close drops the device's cached memory.
func (d *Device) Close() error {
	d.closed.Store(true)
	d.Drain()
	return nil
}
