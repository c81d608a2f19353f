package cuda

import (
	"cmp"
	"errors"
	"maps"
	"sync"
	"unsafe"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/gpu"
)

// quiet is held for reading during a stream capture, and for writing by calls
// that may wait for the whole context, which would spoil one.
var quiet sync.RWMutex

// capture is a second Device on the same GPU, for one recording. Its stream sees
// nobody else's work, and its kernels, plans and scratch memory last as long as its graphs.
type capture struct {
	*Device
	borrower *borrower
}

// borrower is a driver that takes its memory from another device's pool.
type borrower struct {
	*driver
	lender *Device

	mu     sync.Mutex
	blocks map[uintptr]*device.Memory
	// Once frozen, graphs may use any block, so none is given back before Close. No kernel ever is.
	frozen, capturing bool
	evicted, graphs   []uintptr
}

// OpenCapture implements device.Capturer.
func (d *Device) OpenCapture() (device.Capture, error) {
	if d == nil {
		return nil, d.Sync()
	}
	d.captures.mu.Lock()
	defer d.captures.mu.Unlock()
	if err := d.Sync(); err != nil {
		return nil, err
	}
	inner, err := newDriver(d.driver.hardware, nil)
	if err != nil {
		return nil, err
	}
	var version int32
	if cu.DriverGetVersion.Call(uintptr(unsafe.Pointer(&version))); version < 12030 {
		inner.config.count = 0 // its graphs cannot overlap launches
	}
	inner.convolver.pins = d.convolutionChoices()
	b := &borrower{driver: inner, lender: d, blocks: make(map[uintptr]*device.Memory)}
	c := &capture{newDevice(inner, b, d.config), b}
	d.captures.open[c] = struct{}{}
	return c, nil
}

// convolutionChoices are the pins that make another device choose as d does.
func (d *Device) convolutionChoices() map[string]string {
	pins := make(map[string]string)
	for _, c := range d.Convolutions() {
		if d.autotune {
			pins[c.Problem] = c.Chosen
		}
	}
	d.driver.convolver.mu.Lock()
	defer d.driver.convolver.mu.Unlock()
	maps.Copy(pins, d.driver.convolver.pins)
	return pins
}

// captures are those that a device must close before itself.
type captures struct {
	mu   sync.Mutex
	open map[*capture]struct{}
}

// closeAll then calls last, before another can be opened.
func (cs *captures) closeAll(last func() error) (err error) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for c := range cs.open {
		err = cmp.Or(err, c.Engine.Close())
	}
	clear(cs.open)
	return cmp.Or(last(), err)
}

func (c *capture) Close() error {
	cs := &c.borrower.lender.captures
	cs.mu.Lock()
	defer cs.mu.Unlock()
	delete(cs.open, c)
	return c.Engine.Close()
}

func (c *capture) Graph(work func() error) (func() error, error) {
	b := c.borrower
	if c.autotune && !b.frozen {
		c.EmptyCache() // of the workspaces of the algorithms that lost
	}
	// Closing ends a capture badly, so neither device may close meanwhile.
	b.lender.captures.mu.Lock()
	defer b.lender.captures.mu.Unlock()
	if err := c.Sync(); err != nil {
		return nil, err
	}
	executable, err := b.instantiate(work)
	if err != nil {
		return nil, err
	}
	return func() error {
		return c.Do(func() error {
			return b.lender.inContext(func() error { return call(cu.GraphLaunch, executable, b.lender.driver.stream) })
		})
	}, nil
}

func (b *borrower) instantiate(work func() error) (executable uintptr, err error) {
	quiet.RLock()
	defer quiet.RUnlock()
	// In the relaxed mode, any thread may go on allocating, and goroutines may change threads.
	if err := b.call(cu.StreamBeginCapture, b.stream, cuStreamCaptureModeRelaxed); err != nil {
		return 0, err
	}
	var graph uintptr
	b.frozen, b.capturing = true, true
	err = cmp.Or(work(), b.call(cu.StreamEndCapture, b.stream, uintptr(unsafe.Pointer(&graph))))
	b.capturing = false
	if graph != 0 {
		defer b.call(cu.GraphDestroy, graph) //nolint:errcheck // it fails only for a bad handle
	}
	if err == nil {
		err = b.call(cu.GraphInstantiateWithFlags, uintptr(unsafe.Pointer(&executable)), graph, 0)
	}
	if err == nil {
		b.graphs = append(b.graphs, executable)
	}
	return executable, err
}

// Reserve waits, as work on the lender's stream may still use the block.
func (b *borrower) Reserve(size int) (device.Memory, error) {
	m, err := b.lender.Alloc(size)
	if err != nil {
		return device.Memory{}, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.blocks[m.Handle] = m
	return device.Memory{Handle: m.Handle, Size: size}, b.lender.Sync()
}

func (b *borrower) Release(m device.Memory) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.frozen {
		_ = b.Sync() // the next call reports a failure
		b.lender.Free(b.blocks[m.Handle])
		delete(b.blocks, m.Handle)
	}
}

func (b *borrower) Unload(kernel uintptr) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.evicted = append(b.evicted, kernel)
}

// Mailbox is nil, as nobody waits for a value from a graph.
func (*borrower) Mailbox() *gpu.Mailbox { return nil }

// Sync has nothing to wait for during a capture, where CUDA forbids it.
func (b *borrower) Sync() error {
	if b.capturing {
		return nil
	}
	return b.driver.Sync()
}

func (b *borrower) Close() error {
	err := b.lender.Sync() // for launches of the graphs
	for _, executable := range b.graphs {
		err = cmp.Or(err, b.call(cu.GraphExecDestroy, executable))
	}
	for _, kernel := range b.evicted {
		b.driver.Unload(kernel)
	}
	for _, m := range b.blocks {
		b.lender.Free(m)
	}
	return errors.Join(err, b.driver.Close())
}
