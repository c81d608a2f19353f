package replay

import (
	"cmp"
	"runtime"
	"slices"
	"sync"

	"github.com/orthant-go/orthant/buffer"
	"github.com/orthant-go/orthant/device"
)

// Recording is a finished list of calls, with the memory that they use.
type Recording struct {
	mu sync.Mutex
	// dev is nil once the recording is closed.
	dev     device.Device
	capture device.Capture
	cleanup runtime.Cleanup
	steps   []step
	// buffers own the memory that is shared with the program, and own is the rest.
	buffers []*buffer.Buffer
	own     []*device.Memory
}

// Record runs work on a recorder of dev.
func Record(dev device.Device, work func(*Recorder) error) (*Recording, error) {
	r := &Recorder{
		dev: dev, queue: dev,
		shared: make(map[*device.Memory]*block), spare: make(map[int][]*block), buffers: make(map[*buffer.Buffer]struct{}),
	}
	rec := &Recording{dev: dev}
	if capturer, ok := dev.(device.Capturer); ok {
		capture, err := capturer.OpenCapture()
		if err != nil {
			return nil, err
		}
		rec.capture, r.queue = capture, capture
		// The device keeps its captures, to close them with itself. Closing waits, which a cleanup should not.
		rec.cleanup = runtime.AddCleanup(rec, func(c device.Capture) { go c.Close() }, capture) //nolint:errcheck // nobody is left to tell
	}
	if err := cmp.Or(rec.fill(r, work), r.err); err != nil {
		_ = rec.Close() // the first failure is the cause
		return nil, err
	}
	return rec, nil
}

// fill finishes r even if work panics.
func (rec *Recording) fill(r *Recorder, work func(*Recorder) error) (err error) {
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		rec.steps = r.steps
		for _, b := range r.blocks {
			if b.owner == nil {
				rec.own = append(rec.own, b.real)
			}
		}
		for buf := range r.buffers {
			rec.buffers = append(rec.buffers, buf)
			buf.Unpin()
		}
		// Matrices left over from work point to r, and must not keep the memory alive.
		r.finished, r.steps, r.blocks, r.shared, r.spare, r.buffers = true, nil, nil, nil, nil, nil
	}()
	if err := work(r); err != nil {
		return err
	}
	return r.do(func() (err error) {
		if rec.capture != nil {
			r.steps, err = asGraphs(rec.capture, r.steps)
		}
		return cmp.Or(err, r.dev.Sync())
	})
}

// asGraphs joins the steps between those that wait.
func asGraphs(capture device.Capture, steps []step) (joined []step, _ error) {
	for len(steps) > 0 {
		count := slices.IndexFunc(steps, func(s step) bool { return s.waits })
		if count == 0 {
			joined, steps = append(joined, steps[0]), steps[1:]
			continue
		}
		if count < 0 {
			count = len(steps)
		}
		launch, err := capture.Graph(func() error { return runAll(capture, steps[:count]) })
		if err != nil {
			return nil, err
		}
		joined, steps = append(joined, step{run: func(device.Device) error { return launch() }}), steps[count:]
	}
	return joined, nil
}

func runAll(dev device.Device, steps []step) error {
	for _, s := range steps {
		if err := s.run(dev); err != nil {
			return err
		}
	}
	return nil
}

// Replay makes the calls again, or none if one of the buffers was freed.
func (rec *Recording) Replay() error {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	if rec.dev == nil {
		return device.Errorf(device.ErrClosed, "the recording is closed")
	}
	pinned := 0
	defer func() {
		for _, buf := range rec.buffers[:pinned] {
			buf.Unpin()
		}
	}()
	for _, buf := range rec.buffers {
		if _, err := buf.Pin(); err != nil {
			return err
		}
		pinned++
	}
	return runAll(rec.dev, rec.steps)
}

// Close gives back the recording's own memory.
func (rec *Recording) Close() (err error) {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	if rec.capture != nil {
		rec.cleanup.Stop()
		err = rec.capture.Close()
	}
	for _, m := range rec.own {
		rec.dev.Free(m)
	}
	rec.dev, rec.capture, rec.steps, rec.buffers, rec.own = nil, nil, nil, nil, nil
	return err
}
