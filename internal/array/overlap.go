package array

import (
	"slices"

	"github.com/orthant-go/orthant/device"
)

func (a *Array) checkWritable() error {
	switch err := a.Err(); {
	case err != nil:
		return err
	case a.readOnly:
		return Describe(device.Errorf(device.ErrReadOnly, "Reshape had to copy these elements, so a write would not reach the original; Clone first"), Of(a))
	case a.layout.Repeats():
		return Describe(device.Errorf(device.ErrReadOnly, "a broadcast view names each element more than once"), Of(a))
	}
	return nil
}

// extent is a range of bytes in the host's address space or in one allocation.
type extent struct {
	allocation *device.Memory
	start, end uintptr
}

// extentOf uses addresses on the host, where two Wraps can share a slice.
func (a *Array) extentOf(mem *device.Memory) extent {
	low, high := a.layout.Span()
	e := extent{start: uintptr(mem.Host) + uintptr(low*a.dtype.Size()), end: uintptr(mem.Host) + uintptr((high+1)*a.dtype.Size())}
	if mem.Host == nil {
		e.allocation = mem
	}
	return e
}

func (e extent) overlaps(other extent) bool {
	return e.allocation == other.allocation && e.start < other.end && other.start < e.end
}

// readsWhatItOverwrites reports an input that overlaps the destination other
// than element for element.
func (l *launch) readsWhatItOverwrites() bool {
	dst := &l.Operands[0]
	written := l.bound[0].extentOf(dst.Mem)
	for i := 1; i < len(l.bound); i++ {
		in := &l.Operands[i]
		if in.Mem == nil {
			continue
		}
		read := l.bound[i].extentOf(in.Mem)
		if read.overlaps(written) && (read != written || !slices.Equal(in.Strides[:l.Rank], dst.Strides[:l.Rank])) {
			return true
		}
	}
	return false
}

// apartFrom returns a, or a copy if it overlaps dst. Neither is empty.
func (a *Array) apartFrom(dst *Array) *Array {
	l := newLaunch()
	defer l.release()
	read, written := l.pin(a), l.pin(dst)
	if l.err == nil && a.extentOf(read).overlaps(dst.extentOf(written)) {
		return a.Clone()
	}
	return a
}
