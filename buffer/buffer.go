// Package buffer decides when device memory is given back.
//
// There are three ways, and all are correct: drop a matrix and let the [Pool]
// find it, call its Free method, or collect results in a [Scope] and close that.
package buffer

import (
	"sync/atomic"

	"github.com/orthant-go/orthant/device"
)

// The low bits of Buffer.state count pins.
const (
	freedByCall  = 1 << 29
	freedByScope = 1 << 30
	freed        = freedByCall | freedByScope
)

// Buffer is an allocation that views share. Its memory is in use only between
// Pin and Unpin, so a concurrent Free never pulls it from under an operation.
type Buffer struct {
	dev      device.Device
	mem      *device.Memory
	scope    atomic.Pointer[Scope]
	state    atomic.Int32
	borrowed bool
}

// Alloc gives a zero Buffer size bytes on dev.
func (b *Buffer) Alloc(dev device.Device, size int) (err error) {
	b.dev = dev
	b.mem, err = dev.Alloc(size)
	return err
}

// Borrow points a zero Buffer at memory that never enters the device's pool.
func (b *Buffer) Borrow(dev device.Device, mem *device.Memory) {
	b.dev, b.mem, b.borrowed = dev, mem, true
}

// Device is where the memory lives.
func (b *Buffer) Device() device.Device { return b.dev }

// Err reports ErrFreed once the buffer has been freed.
func (b *Buffer) Err() error { return freedError(b.state.Load()) }

func freedError(state int32) error {
	switch state & freed {
	case freedByCall:
		return device.Errorf(device.ErrFreed, "Free was called on the matrix")
	case freedByScope:
		return device.Errorf(device.ErrFreed, "the matrix's scope was closed; Keep takes a result out of its scope")
	}
	return nil
}

// Pin returns the memory, which stays valid until Unpin.
func (b *Buffer) Pin() (*device.Memory, error) {
	for {
		state := b.state.Load()
		if state&freed != 0 {
			return nil, freedError(state)
		}
		if b.state.CompareAndSwap(state, state+1) {
			return b.mem, nil
		}
	}
}

// Unpin ends a successful Pin.
func (b *Buffer) Unpin() {
	if state := b.state.Add(-1); state == freedByCall || state == freedByScope {
		b.release()
	}
}

// Free gives the memory back as soon as it is not pinned. It is idempotent.
func (b *Buffer) Free() {
	if s := b.scope.Load(); s != nil {
		s.Remove(b)
	}
	b.free(freedByCall)
}

func (b *Buffer) free(cause int32) {
	for {
		state := b.state.Load()
		if state&freed != 0 {
			return
		}
		if b.state.CompareAndSwap(state, state|cause) {
			if state == 0 {
				b.release()
			}
			return
		}
	}
}

func (b *Buffer) release() {
	if !b.borrowed {
		b.dev.Free(b.mem)
	}
	// A freed matrix must not keep the block's next owner from being found dropped.
	b.mem = nil
}
