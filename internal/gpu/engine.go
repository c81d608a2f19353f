// Package gpu implements device.Device once for CUDA and OpenCL. It chooses a
// variant of a shared kernel for each descriptor and launches it through a Driver.
package gpu

import (
	"errors"
	"os"
	"sync"

	"github.com/orthant-go/orthant/buffer"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/kernels"
)

// Driver is a vendor's API for one in-order queue. The engine never calls Launch
// from two goroutines at once, and calls nothing during or after Close.
type Driver interface {
	buffer.Allocator
	// Write and Read have finished with the Go memory when they return.
	Write(dst uintptr, offset int, src []byte) error
	Read(dst []byte, src uintptr, offset int) error
	// Compile returns the handle of a kernel, or 0 and an error, and Unload frees one that is no longer queued.
	Compile(spec *kernels.Spec) (uintptr, error)
	Unload(kernel uintptr)
	// Launch passes params as one struct, then the buffers, of which any may be 0.
	Launch(kernel uintptr, groups, groupSize int, params []int64, buffers []uintptr) error
	Sync() error
	Close() error
}

// Limits are the properties of a device that kernels are shaped by.
type Limits struct {
	// GroupSize is the most work-items in a group, and LocalBytes their shared memory.
	GroupSize, LocalBytes int
	// Units counts multiprocessors or cores.
	Units int
	// Warpgroups is whether kernels may use the matrix instructions of CUDA's sm_90a.
	Warpgroups bool
	// Lanes is the floats in a vector register, on a device with no local memory of its own, and otherwise 0.
	Lanes int
	// GroupsMeet says that the dialect has is_last_to_arrive.
	GroupsMeet bool
}

// localBytesPerItem is the most local memory that a kernel takes for each work-item, tiles aside.
const localBytesPerItem = 64

// Engine is a device.Device. A backend embeds it, and may replace methods with a vendor's library.
type Engine struct {
	*buffer.Pool
	driver Driver
	info   device.Info
	limits Limits
	// group is the usual work-group size, a power of two.
	group int

	// waits makes every call wait for the device, so that a fault is reported by its cause.
	waits bool

	// life is held for reading by every call, and for writing by Close.
	life   sync.RWMutex
	closed bool

	launching sync.Mutex
	post      post
	variants  *variants
}

// New takes ownership of driver. A memoryLimit of 0 means all of the device's.
func New(driver Driver, info device.Info, limits Limits, memoryLimit int) *Engine {
	if memoryLimit <= 0 {
		memoryLimit = int(info.Memory)
	}
	e := &Engine{
		Pool:   buffer.NewPool(driver, min(memoryLimit, int(info.Memory))),
		driver: driver, info: info, limits: limits,
		group:    floorPowerOfTwo(min(limits.GroupSize, limits.LocalBytes/localBytesPerItem, 256)),
		waits:    os.Getenv("ORTHANT_SYNC") == "1",
		variants: newVariants(driver, maxVariants),
	}
	if poster, ok := driver.(Poster); ok {
		e.post.box = poster.Mailbox()
	}
	return e
}

// Info implements device.Device.
func (e *Engine) Info() device.Info { return e.info }

// Do runs work unless the device is closed, and keeps it open meanwhile. It must not be nested.
func (e *Engine) Do(work func() error) error {
	e.forgetPost() // work may write anywhere
	return e.whileOpen(work)
}

func (e *Engine) whileOpen(work func() error) error {
	e.life.RLock()
	defer e.life.RUnlock()
	if e.closed {
		return device.Errorf(device.ErrClosed, "%s is closed", e.info.ID)
	}
	if err := work(); err != nil || !e.waits {
		return err
	}
	return e.driver.Sync()
}

// Sync implements device.Device.
func (e *Engine) Sync() error { return e.Do(func() error { return e.driver.Sync() }) }

// Close waits for queued work and releases the device, with all of its memory.
func (e *Engine) Close() error {
	e.life.Lock()
	defer e.life.Unlock()
	if e.closed {
		return nil
	}
	e.closed = true
	err := e.driver.Sync()
	e.Drain()
	e.variants.close()
	return errors.Join(err, e.driver.Close())
}

// Write implements device.Device.
func (e *Engine) Write(dst *device.Memory, offset int, src []byte) error {
	return e.Do(func() error { return e.driver.Write(dst.Handle, offset, src) })
}

// Read implements device.Device.
func (e *Engine) Read(dst []byte, src *device.Memory, offset int) error {
	return e.whileOpen(func() error {
		if offset == 0 && e.collect(dst, src.Handle) {
			return nil
		}
		return e.driver.Read(dst, src.Handle, offset)
	})
}
