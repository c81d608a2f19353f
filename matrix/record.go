package matrix

import (
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
	"github.com/orthant-go/orthant/internal/replay"
)

// Recording is a sequence of operations that can be run again on whatever its
// matrices then hold. It keeps their memory alive, and is safe for concurrent use.
type Recording struct{ calls *replay.Recording }

// Record calls work once, with a device r that stands for dev. Operations on r run
// as usual and are recorded; no others are. [Matrix.On] brings a matrix of dev in,
// and [Matrix.Output] takes a result out. Shapes, scalars and seeds are fixed.
//
// An operation that moves values to or from the host is [device.ErrNotRecordable].
// If work or an operation on r fails, so does Record.
func Record(dev device.Device, work func(r device.Device) error) (*Recording, error) {
	calls, err := array.Record(dev, work)
	if err != nil {
		return nil, err
	}
	return &Recording{calls}, nil
}

// On returns a view of x on the device r that [Record] made of x's, until Record
// returns. r may also be x's own device, so that one function serves with and without a recording.
func (x *Matrix[T]) On(r device.Device) *Matrix[T] { return of[T](x.array().On(r)) }

// Output turns a result in a recording into a matrix of the real device, which each replay
// fills anew. It owns that memory, and outlives the recording. Any other matrix is returned as it is.
func (x *Matrix[T]) Output() *Matrix[T] { return of[T](x.array().Output()) }

// Replay runs the operations again, on CUDA as one graph. If a matrix that was
// brought in or taken out has been freed, it runs none and reports [device.ErrFreed].
// Indices, classes and integer divisors are checked anew, and a replay stops at a bad one.
func (r *Recording) Replay() error {
	if r == nil || r.calls == nil {
		return array.Describe(device.Errorf(device.ErrArgument, "the recording is nil or was never made"))
	}
	return array.Describe(r.calls.Replay())
}

// Close frees the intermediate results at once. It is idempotent, and dropping a recording is correct too.
func (r *Recording) Close() error {
	if r == nil || r.calls == nil {
		return nil
	}
	return array.Describe(r.calls.Close())
}
