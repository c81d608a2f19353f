// Package replay records the calls made on a device and makes them again.
package replay

import (
	"cmp"
	"sync"

	"github.com/orthant-go/orthant/buffer"
	"github.com/orthant-go/orthant/device"
)

// Recorder is a device that passes each call on to a real one and keeps a copy.
// Work given to the real device directly never comes near it.
type Recorder struct {
	dev device.Device
	// queue runs the calls while they are recorded: dev, or its Capture.
	queue device.Device

	mu       sync.Mutex
	finished bool
	// err is the first failure, after which the steps are incomplete.
	err   error
	steps []step

	blocks []*block
	// shared finds the blocks that have an owner by their real memory, and spare
	// holds the other ones that are free, by size.
	shared map[*device.Memory]*block
	spare  map[int][]*block
	// buffers own the shared blocks. They are pinned until the recorder finishes.
	buffers map[*buffer.Buffer]struct{}
}

// block is real memory with the stand-in that the recorder hands out for it. That
// has no address, so nothing can reach the data without being recorded.
type block struct {
	standIn device.Memory
	real    *device.Memory
	// owner is nil for the recording's own memory.
	owner *buffer.Buffer
}

// Real is the device that is being recorded.
func (r *Recorder) Real() device.Device { return r.dev }

// Info implements device.Device.
func (r *Recorder) Info() device.Info {
	info := r.dev.Info()
	info.ID, info.SharesHostMemory = "a recording of "+info.ID, false
	return info
}

// do runs work alone, and only between the start of the recording and its end or first failure.
func (r *Recorder) do(work func() error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.finished {
		return device.Errorf(device.ErrClosed, "Record has returned; Output takes a result out of a recording")
	}
	if r.err == nil {
		r.err = work()
	}
	return r.err
}

func (r *Recorder) refuse(reason string) error {
	return r.do(func() error { return device.Errorf(device.ErrNotRecordable, "%s", reason) })
}

// Sync waits now, and is not replayed.
func (r *Recorder) Sync() error { return r.do(r.dev.Sync) }

// Close is refused.
func (r *Recorder) Close() error { return r.refuse("a recording ends when its function returns") }

// Write is refused, as a replay would bring back the old values.
func (r *Recorder) Write(*device.Memory, int, []byte) error {
	return r.refuse("it copies from the host or another device; fill the matrix before Record, and bring it in with On")
}

// Read is refused, as a replay could not repeat what is decided from the values.
func (r *Recorder) Read([]byte, *device.Memory, int) error {
	return r.refuse("it reads values from the device")
}

// Alloc implements device.Device.
func (r *Recorder) Alloc(size int) (m *device.Memory, err error) {
	err = r.do(func() error {
		if spare := r.spare[size]; len(spare) > 0 {
			m, r.spare[size] = &spare[len(spare)-1].standIn, spare[:len(spare)-1]
			return nil
		}
		mem, err := r.dev.Alloc(size)
		if err == nil {
			m = &r.add(mem, size).standIn
		}
		return err
	})
	return m, err
}

// Free keeps the memory for the steps that used it, and for later ones to use again.
func (r *Recorder) Free(m *device.Memory) {
	_ = r.do(func() error { // a recording that has ended needs no spares
		if b := r.blockOf(m); b.owner == nil {
			r.spare[m.Size] = append(r.spare[m.Size], b)
		}
		return nil
	})
}

func (r *Recorder) add(mem *device.Memory, size int) *block {
	b := &block{standIn: device.Memory{Handle: uintptr(len(r.blocks)), Size: size}, real: mem}
	r.blocks = append(r.blocks, b)
	return b
}

func (r *Recorder) blockOf(standIn *device.Memory) *block { return r.blocks[standIn.Handle] }

// Import returns the stand-in for a buffer of the real device.
func (r *Recorder) Import(buf *buffer.Buffer) (standIn *device.Memory, err error) {
	err = r.do(func() error {
		b, err := r.share(buf)
		if err == nil {
			standIn = &b.standIn
		}
		return err
	})
	return standIn, err
}

// Export returns the buffer of the real device that owns a stand-in's memory. If
// there is none yet, that is heir, which must be zero.
func (r *Recorder) Export(standIn *device.Memory, heir *buffer.Buffer) (owner *buffer.Buffer, err error) {
	err = r.do(func() error {
		b := r.blockOf(standIn)
		if owner = cmp.Or(b.owner, heir); owner != heir {
			return nil
		}
		heir.Adopt(r.dev, b.real)
		b.owner, r.shared[b.real] = heir, b
		_, err := r.share(heir)
		return err
	})
	return owner, err
}

func (r *Recorder) share(buf *buffer.Buffer) (*block, error) {
	mem, err := buf.Pin()
	if err != nil {
		return nil, err
	}
	if _, pinned := r.buffers[buf]; pinned {
		buf.Unpin()
	}
	r.buffers[buf] = struct{}{}
	if r.shared[mem] == nil {
		// Their stand-ins would hide that they overlap.
		for other := range r.shared {
			if a, b := uintptr(mem.Host), uintptr(other.Host); a != 0 && a < b+uintptr(other.Size) && b < a+uintptr(mem.Size) {
				return nil, device.Errorf(device.ErrNotRecordable, "two calls of Wrap share these elements; wrap the slice once, and take views")
			}
		}
		r.shared[mem] = r.add(mem, mem.Size)
		r.shared[mem].owner = buf
	}
	return r.shared[mem], nil
}
