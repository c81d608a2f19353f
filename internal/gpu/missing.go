package gpu

import (
	"github.com/orthant-go/orthant/buffer"
	"github.com/orthant-go/orthant/device"
)

// Missing stands in for the engine of a nil device. It is closed, and has no memory.
var Missing = func() *Engine {
	e := &Engine{Pool: buffer.NewPool(nil, 0), info: device.Info{ID: "a device that failed to open"}, closed: true}
	e.Drain()
	return e
}()

// Forward calls a method that takes a descriptor, which Missing would try to plan for.
func Forward[Op any](e *Engine, method func(*Engine, *Op) error, op *Op) error {
	if e == Missing {
		return e.Sync()
	}
	return method(e, op)
}
