package cpu

import (
	"math/bits"
	"sync"
	"unsafe"

	"github.com/orthant-go/orthant/device"
)

const (
	cacheLine = 64
	// Go's collector handles blocks up to smallBytes better than the pool could,
	// and they do not count towards the memory limit.
	smallBytes = 32 << 10
	tinyBytes  = 32
	slabBytes  = 2 << 10
)

// heap gives the pool Go memory, which is released by forgetting it.
type heap struct{}

func (heap) Reserve(size int) (device.Memory, error) {
	block := make([]byte, size)
	adviseHugePages(block)
	return device.Memory{Host: unsafe.Pointer(&block[0]), Size: size}, nil
}

func (heap) Release(device.Memory) {}

// freedSmall holds freed small blocks by the logarithm of their size.
var freedSmall [16]sync.Pool

// Alloc implements device.Device.
func (d *Device) Alloc(size int) (*device.Memory, error) {
	if size > smallBytes || size < 0 {
		return d.Pool.Alloc(size)
	}
	if err := d.Sync(); err != nil {
		return nil, err
	}
	class := bits.Len(uint(max(size, tinyBytes) - 1))
	if m, ok := freedSmall[class].Get().(*device.Memory); ok {
		return m, nil
	}
	// Tiny blocks are made several at a time, for results that are dropped and not freed.
	count := min(max(slabBytes>>class, 1), 16)
	blocks, data := make([]device.Memory, count), make([]byte, count<<class)
	for i := range blocks {
		if blocks[i] = (device.Memory{Host: unsafe.Pointer(&data[i<<class]), Size: 1 << class}); i > 0 {
			freedSmall[class].Put(&blocks[i])
		}
	}
	return &blocks[0], nil
}

// Free implements device.Device.
func (d *Device) Free(m *device.Memory) {
	if m.Size > smallBytes {
		d.Pool.Free(m)
	} else {
		freedSmall[bits.Len(uint(m.Size-1))].Put(m)
	}
}

// Write implements device.Device.
func (d *Device) Write(dst *device.Memory, offset int, src []byte) error {
	return d.move(dst.Bytes()[offset:], src)
}

// Read implements device.Device.
func (d *Device) Read(dst []byte, src *device.Memory, offset int) error {
	return d.move(dst, src.Bytes()[offset:][:len(dst)])
}

// move is one copy, since a slice given to Wrap may overlap the other side.
func (d *Device) move(dst, src []byte) error {
	err := d.Sync()
	if err == nil {
		copy(dst, src)
	}
	return err
}

// element is the address of an operand's element at a position.
func element(o *device.Operand, position int) unsafe.Pointer {
	return unsafe.Add(o.Mem.Host, position*o.DType.Size())
}

// arena hands out scratch memory that is valid until reset.
type arena struct {
	chunk []byte
	used  int
}

func (a *arena) take(bytes int) unsafe.Pointer {
	bytes = roundUp(max(bytes, 1), cacheLine)
	if a.used+bytes > len(a.chunk) {
		// What was already taken stays alive through its own pointers.
		a.chunk, a.used = make([]byte, roundUp(2*len(a.chunk)+bytes, 4096)), 0
	}
	a.used += bytes
	return unsafe.Pointer(&a.chunk[a.used-bytes])
}

func (a *arena) takeInts(n int) []int {
	return unsafe.Slice((*int)(a.take(n*int(unsafe.Sizeof(0)))), n)
}

func (a *arena) reset() { a.used = 0 }

// recycler is a typed sync.Pool.
type recycler[T any] struct{ pool sync.Pool }

func (r *recycler[T]) get() *T {
	if v, ok := r.pool.Get().(*T); ok {
		return v
	}
	return new(T)
}

func (r *recycler[T]) put(v *T) { r.pool.Put(v) }

var arenas recycler[arena]

func newArena() *arena {
	a := arenas.get()
	a.reset()
	return a
}
