package device

import "errors"

// ErrNotRecordable is an operation that a recording cannot hold, because it needs the host.
var ErrNotRecordable = errors.New("cannot be recorded")

// Capturer is a Device that can run a recording faster than call by call.
type Capturer interface {
	OpenCapture() (Capture, error)
}

// Capture is a private queue that works on a Capturer's memory. It is ordered
// with the Capturer's own only by Sync.
type Capture interface {
	Device
	// Graph takes down, without running them, the calls that work makes on the
	// Capture, each of which has run on it before. Until Close, launch queues them all on the Capturer.
	Graph(work func() error) (launch func() error, err error)
}
