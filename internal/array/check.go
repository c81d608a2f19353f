package array

import "github.com/orthant-go/orthant/device"

// check is a search for bad values that is under way on a device. Work that they
// cannot harm may be queued before the wait, which it then hides. The zero check passes.
type check struct {
	// found is one number, which is not 0 if there is a fault.
	found *Array
	fault func() error
}

// startRefusing starts a check that x is true nowhere.
func (x Expr) startRefusing(fault func() error) check {
	if x.Err() == nil && device.Count(x.Shape()) == 0 {
		return check{}
	}
	found, _ := x.fold(device.Max, Over{}, false)
	return check{found, fault}
}

// Refuse reports fault if x is true anywhere. Unlike a read, it can be recorded.
func (x Expr) Refuse(fault func() error) error {
	c := x.startRefusing(fault)
	return c.wait()
}

// wait gives the verdict, and leaves the zero check. A recording repeats it at each replay.
func (c *check) wait() error {
	found, fault := c.found, c.fault
	if *c = (check{}); found == nil {
		return nil
	}
	if r, ok := found.Device().(*recorder); ok {
		defer found.Free()
		standIn, err := found.buf.Pin()
		if err != nil {
			return err
		}
		defer found.buf.Unpin()
		return r.ExpectZero(standIn, fault)
	}
	if bits, err := found.readBits(); err != nil || bits == 0 {
		return err
	}
	return fault()
}
