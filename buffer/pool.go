package buffer

import (
	"errors"
	"math/bits"
	"runtime"
	"slices"
	"sync"
	"time"
	"weak"

	"github.com/orthant-go/orthant/device"
)

const (
	minBlock = 512
	// minGrowth is how far the pool grows past its live bytes before it looks for dropped ones.
	minGrowth = 64 << 20
	// minCache is how much may sit in the cache however little is in use.
	minCache = 256 << 20
	// collectionPause keeps forced collections to a tenth of the time.
	collectionPause = 9
)

// Allocator is the source of a Pool's memory. Reserve reports exhaustion as
// device.ErrOutOfMemory.
type Allocator interface {
	Reserve(size int) (device.Memory, error)
	Release(m device.Memory)
}

// Stats counts a pool's bytes.
type Stats struct {
	// Live is handed out and not yet freed or found dropped. Peak is its maximum.
	Live, Peak int
	// Cached is held for reuse.
	Cached int
	// Reclaimed is the total that was dropped instead of freed.
	Reclaimed int
}

type cachedBlock struct {
	mem *device.Memory
	// freedAt orders blocks for eviction.
	freedAt uint64
}

// Pool caches a device's allocations by size class and takes back those that
// the program drops. A block is reused at once, which an in-order queue allows.
type Pool struct {
	source Allocator
	limit  int

	mu sync.Mutex
	// blocks maps each handle given out to its contents, which outlive it.
	blocks         map[weak.Pointer[device.Memory]]device.Memory
	cache          map[int][]cachedBlock
	frees          uint64
	stats          Stats
	sweepAt        int
	nextCollection time.Time
}

// NewPool returns a pool that never holds more than limit bytes of source's.
func NewPool(source Allocator, limit int) *Pool {
	return &Pool{
		source:  source,
		limit:   limit,
		blocks:  make(map[weak.Pointer[device.Memory]]device.Memory),
		cache:   make(map[int][]cachedBlock),
		sweepAt: minGrowth,
	}
}

// SizeClass rounds size up to one of eight classes per doubling.
func SizeClass(size int) int {
	size = max(size, minBlock)
	grain := 1 << (bits.Len(uint(size)) - 4)
	return (size + grain - 1) &^ (grain - 1)
}

// Alloc returns a block of at least size bytes.
func (p *Pool) Alloc(size int) (*device.Memory, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.blocks == nil {
		return nil, device.Errorf(device.ErrClosed, "the device is closed")
	}
	if size < 0 || size > p.limit {
		return nil, device.Errorf(device.ErrOutOfMemory, "%d bytes requested, and the limit is %d", size, p.limit)
	}
	class := min(SizeClass(size), p.limit)
	if len(p.cache[class]) == 0 && p.stats.Live+class > p.sweepAt {
		p.reclaim(p.stats.Live > p.limit/4 || time.Now().After(p.nextCollection))
	}
	m, err := p.obtain(class)
	if errors.Is(err, device.ErrOutOfMemory) {
		p.reclaim(true)
		m, err = p.obtain(class)
	}
	if errors.Is(err, device.ErrOutOfMemory) {
		p.shrinkCache(0)
		m, err = p.reserve(size) // without the rounding, it may just fit
	}
	if err != nil {
		return nil, err
	}
	p.stats.Live += m.Size
	p.stats.Peak = max(p.stats.Peak, p.stats.Live)
	return m, nil
}

// Free puts a block from Alloc in the cache.
func (p *Pool) Free(m *device.Memory) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.blocks != nil {
		p.store(m)
	}
}

// Stats returns the pool's current counts.
func (p *Pool) Stats() Stats {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.stats
}

// EmptyCache gives cached and dropped blocks back to the system.
func (p *Pool) EmptyCache() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.reclaim(true)
	p.shrinkCache(0)
}

// Drain releases every block, live ones too. Alloc then reports ErrClosed.
func (p *Pool) Drain() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, m := range p.blocks {
		p.source.Release(m)
	}
	p.blocks, p.cache = nil, nil
	p.stats.Live, p.stats.Cached = 0, 0
}

func (p *Pool) obtain(class int) (*device.Memory, error) {
	list := p.cache[class]
	if len(list) == 0 {
		p.shrinkCache(min(max(p.stats.Peak, minCache), p.limit-p.stats.Live-class))
		return p.reserve(class)
	}
	m := list[len(list)-1].mem
	p.cache[class] = slices.Delete(list, len(list)-1, len(list))
	p.stats.Cached -= m.Size
	return m, nil
}

func (p *Pool) reserve(size int) (*device.Memory, error) {
	if size > p.limit-p.stats.Live-p.stats.Cached {
		return nil, device.Errorf(device.ErrOutOfMemory, "%d bytes requested with %d in use, and the limit is %d", size, p.stats.Live, p.limit)
	}
	m, err := p.source.Reserve(size)
	if err != nil {
		return nil, err
	}
	return p.track(m), nil
}

func (p *Pool) track(m device.Memory) *device.Memory {
	p.blocks[weak.Make(&m)] = m
	return &m
}

func (p *Pool) store(m *device.Memory) {
	p.frees++
	p.cache[m.Size] = append(p.cache[m.Size], cachedBlock{m, p.frees})
	p.stats.Live -= m.Size
	p.stats.Cached += m.Size
}

// reclaim moves dropped blocks to the cache. Without collect it finds only
// those that Go's own collections have already noticed.
func (p *Pool) reclaim(collect bool) {
	if collect {
		start := time.Now()
		runtime.GC()
		p.nextCollection = time.Now().Add(collectionPause * time.Since(start))
	}
	for handle, m := range p.blocks {
		if handle.Value() == nil {
			delete(p.blocks, handle)
			p.store(p.track(m))
			p.stats.Reclaimed += m.Size
		}
	}
	// Only a collection shows how much is really live.
	growth := p.stats.Live / 8
	if collect {
		growth = p.stats.Live / 2
	}
	p.sweepAt = p.stats.Live + max(growth, minGrowth)
}

// shrinkCache releases the blocks unused for longest until at most target bytes remain.
func (p *Pool) shrinkCache(target int) {
	for p.stats.Cached > max(target, 0) {
		var oldest []cachedBlock
		for _, list := range p.cache {
			if len(list) > 0 && (oldest == nil || list[0].freedAt < oldest[0].freedAt) {
				oldest = list
			}
		}
		m := oldest[0].mem
		oldest[0].mem = nil
		p.cache[m.Size] = oldest[1:]
		p.stats.Cached -= m.Size
		delete(p.blocks, weak.Make(m))
		p.source.Release(*m)
	}
}
