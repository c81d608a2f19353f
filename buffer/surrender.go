package buffer

import (
	"weak"

	"github.com/orthant-go/orthant/device"
)

// surrendered is a pin in Buffer.state that is never taken away.
const surrendered = 1 << 28

// Surrender leaves a buffer of Go memory to Go's collector, so that slices of it
// may outlive the buffer. The memory is never reused, and no longer counts
// towards the device's limit. The caller must hold a pin.
func (b *Buffer) Surrender() {
	if b.state.Or(surrendered)&surrendered != 0 || b.borrowed {
		return
	}
	if pool, ok := b.dev.(interface{ forget(*device.Memory) }); ok {
		pool.forget(b.mem)
	}
}

func (p *Pool) forget(m *device.Memory) {
	p.mu.Lock()
	defer p.mu.Unlock()
	handle := weak.Make(m)
	if _, tracked := p.blocks[handle]; tracked {
		delete(p.blocks, handle)
		p.stats.Live -= m.Size
	}
}
