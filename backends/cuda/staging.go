package cuda

import (
	"cmp"
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"
)

const (
	slotCount = 16
	slotBytes = 1 << 20
	// A piece of minPiece bytes takes longer to copy than to hand to the driver.
	minPiece = 256 << 10
	// maxCopiers threads copy about as fast as the bus does.
	maxCopiers = 8
)

// staging is pinned host memory, made on first use, that transfers pass through in
// pieces. The GPU moves some pieces while several threads copy others.
type staging struct {
	mu     sync.Mutex
	memory *[slotCount][slotBytes]byte
	events []uintptr
	free   chan int
}

func (s *staging) open(d *driver) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.memory == nil {
		var memory *[slotCount][slotBytes]byte
		if err := d.call(cu.MemHostAlloc, uintptr(unsafe.Pointer(&memory)), unsafe.Sizeof(*memory), 0); err != nil {
			return err
		}
		s.memory, s.free = memory, make(chan int, slotCount)
	}
	for slot := len(s.events); slot < slotCount; slot++ {
		var event uintptr
		if err := d.call(cu.EventCreate, uintptr(unsafe.Pointer(&event)), cuEventDisableTiming); err != nil {
			return err
		}
		s.events = append(s.events, event)
		s.free <- slot
	}
	return nil
}

func (s *staging) close() (err error) {
	for _, event := range s.events {
		err = cmp.Or(err, call(cu.EventDestroy, event))
	}
	if s.memory != nil {
		err = cmp.Or(err, call(cu.MemFreeHost, uintptr(unsafe.Pointer(s.memory))))
	}
	return err
}

// Write returns once src is in pinned memory, which may be before it reaches the GPU.
func (d *driver) Write(dst uintptr, offset int, src []byte) error {
	return d.transfer(len(src), func(at int, pinned []byte, event uintptr) error {
		if err := call(cu.EventSynchronize, event); err != nil {
			return err
		}
		copy(pinned, src[at:])
		return cmp.Or(
			call(cu.MemcpyHtoDAsync, dst+uintptr(offset+at), uintptr(unsafe.Pointer(&pinned[0])), uintptr(len(pinned)), d.stream),
			call(cu.EventRecord, event, d.stream))
	})
}

func (d *driver) Read(dst []byte, src uintptr, offset int) error {
	return d.transfer(len(dst), func(at int, pinned []byte, event uintptr) error {
		err := cmp.Or(
			call(cu.MemcpyDtoHAsync, uintptr(unsafe.Pointer(&pinned[0])), src+uintptr(offset+at), uintptr(len(pinned)), d.stream),
			call(cu.EventRecord, event, d.stream),
			call(cu.EventSynchronize, event))
		if err == nil {
			copy(dst[at:], pinned)
		}
		return err
	})
}

// transfer calls move, in context, for each piece of size bytes. A slot's event
// marks the end of the GPU's last use of it.
func (d *driver) transfer(size int, move func(at int, pinned []byte, event uintptr) error) error {
	s := &d.staging
	if err := s.open(d); err != nil {
		return err
	}
	piece := min(max(size/slotCount/minPiece, 1)*minPiece, slotBytes)
	var next atomic.Int64
	copier := func() (err error) {
		for err == nil {
			at := int(next.Add(1)-1) * piece
			if at >= size {
				break
			}
			slot := <-s.free
			err = move(at, s.memory[slot][:min(piece, size-at)], s.events[slot])
			s.free <- slot
		}
		return err
	}
	var errs [maxCopiers]error
	var helpers sync.WaitGroup
	for i := 1; i < maxCopiers && 2*i*piece < size && i < runtime.GOMAXPROCS(0); i++ {
		helpers.Go(func() { errs[i] = d.inContext(copier) })
	}
	errs[0] = d.inContext(copier)
	helpers.Wait()
	return cmp.Or(errs[:]...)
}
