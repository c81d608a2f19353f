package buffer_test

import (
	"errors"
	"sync"
	"testing"

	"github.com/orthant-go/orthant/buffer"
	"github.com/orthant-go/orthant/device"
)

// card is memory of a fixed size that Go's collector cannot see. The pool's lock guards it.
type card struct{ free, reserves int }

func (c *card) Reserve(size int) (device.Memory, error) {
	if size > c.free {
		return device.Memory{}, device.Errorf(device.ErrOutOfMemory, "the card is full")
	}
	c.free -= size
	c.reserves++
	return device.Memory{Handle: uintptr(c.reserves), Size: size}, nil
}

func (c *card) Release(m device.Memory) { c.free += m.Size }

const mebibyte = 1 << 20

func TestDroppedBlocksComeBack(t *testing.T) {
	const size = 40 * mebibyte
	c := &card{free: size}
	pool := buffer.NewPool(c, 1<<30)
	var wg sync.WaitGroup
	for g := range 8 {
		wg.Go(func() {
			for range 100 {
				if _, err := pool.Alloc(mebibyte + g*100_000); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	pool.EmptyCache()
	if stats := pool.Stats(); c.free != size || stats.Live+stats.Cached != 0 || stats.Reclaimed < 800*mebibyte {
		t.Errorf("%d bytes free, and %+v", c.free, stats)
	}
}

func TestLimit(t *testing.T) {
	c := &card{free: 1 << 30}
	pool := buffer.NewPool(c, 10*mebibyte+1)
	held, err := pool.Alloc(6 * mebibyte)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := pool.Alloc(5 * mebibyte); !errors.Is(err, device.ErrOutOfMemory) {
		t.Errorf("past the limit: got %v", err)
	}
	if _, err := pool.Alloc(4*mebibyte + 1); err != nil {
		t.Errorf("up to the limit: got %v", err)
	}
	pool.Free(held)
	if _, err := pool.Alloc(9 * mebibyte); err != nil {
		t.Errorf("in place of freed and dropped blocks: got %v", err)
	}
	pool.Drain()
	if _, err := pool.Alloc(1); !errors.Is(err, device.ErrClosed) || c.free != 1<<30 {
		t.Errorf("after Drain: got %v, with %d bytes free", err, c.free)
	}
}

func TestCacheStaysInProportion(t *testing.T) {
	pool := buffer.NewPool(&card{free: 1<<31 - 1}, 1<<31-1)
	for size := mebibyte; size < 200*mebibyte; size += mebibyte {
		m, err := pool.Alloc(size)
		if err != nil {
			t.Fatal(err)
		}
		pool.Free(m)
	}
	if stats := pool.Stats(); stats.Cached > 3*stats.Peak {
		t.Errorf("got %+v", stats)
	}
}
