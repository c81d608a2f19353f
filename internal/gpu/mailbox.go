package gpu

import (
	"encoding/binary"
	"slices"
	"sync/atomic"
	"time"
	"unsafe"
)

// Mailbox is host memory that kernels can write to at its own address. Each word
// holds half of a value under a tag, so no order between the two is relied on.
type Mailbox [2]atomic.Uint64

// Poster is a Driver that may have a Mailbox. Its dialect then has is_last_to_vote.
type Poster interface{ Mailbox() *Mailbox }

// patience is how long a reader spins before it queues a copy, which also finds faults.
const patience = time.Millisecond

// post spares the usual read of a reduction to one value a copy, and the wait for
// later work: the kernel also sends the value to the host. Engine.launching guards it.
type post struct {
	box *Mailbox
	// tag numbers the latest value sent. It is the first size bytes of the block
	// with the handle `from`, until that may be written again.
	tag  uint32
	from uintptr
	size int
}

// posting makes the launch send the value that it stores in a block. It adds the tag and the mailbox as arguments.
func (l *launch) posting(from uintptr, size int) {
	l.Flag("POST", from != 0)
	l.post.from, l.post.size, l.tagAt = from, size, len(l.params)
	l.ints(0)
	l.buffers = append(l.buffers, uintptr(unsafe.Pointer(l.engine.post.box)))
}

// launch hands l to the driver.
func (e *Engine) launch(l *launch, kernel uintptr, groups int) error {
	e.launching.Lock()
	defer e.launching.Unlock()
	if l.post.from != 0 {
		e.post.tag++
		l.params[l.tagAt], e.post.from = int64(e.post.tag), 0
	} else if slices.Contains(l.buffers, e.post.from) {
		e.post.from = 0
	}
	err := e.driver.Launch(kernel, groups, l.group, l.params, l.buffers)
	if err == nil && l.post.from != 0 {
		e.post.from, e.post.size = l.post.from, l.post.size
	}
	return err
}

func (e *Engine) forgetPost() {
	e.launching.Lock()
	defer e.launching.Unlock()
	e.post.from = 0
}

// collect reads the start of a block from the mailbox, if it is there soon.
func (e *Engine) collect(dst []byte, from uintptr) bool {
	e.launching.Lock()
	p := e.post
	e.launching.Unlock()
	if p.from != from || p.size != len(dst) {
		return false
	}
	for start := time.Now(); time.Since(start) < patience; {
		low, high := p.box[0].Load(), p.box[1].Load()
		if int32(uint32(low>>32)-p.tag) > 0 {
			break // another goroutine's value has replaced it
		}
		if uint32(low>>32) == p.tag && uint32(high>>32) == p.tag {
			var value [8]byte
			binary.LittleEndian.PutUint64(value[:], high<<32|low&(1<<32-1))
			copy(dst, value[:])
			return true
		}
	}
	return false
}
