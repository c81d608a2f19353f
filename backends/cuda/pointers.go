package cuda

import (
	"cmp"
	"runtime"
	"sync"
	"unsafe"
	"weak"

	"github.com/orthant-go/orthant/device"
)

// allocations holds, by address, the memory that has been shared with other CUDA
// code. Overlap is found by comparing Memory pointers, so each allocation must have only one.
type allocations struct {
	mu      sync.Mutex
	byStart map[uintptr]weak.Pointer[device.Memory]
}

// remember needs a.mu.
func (a *allocations) remember(m *device.Memory) {
	entry := weak.Make(m)
	if a.byStart[m.Handle] == entry {
		return
	}
	a.byStart[m.Handle] = entry
	runtime.AddCleanup(m, func(start uintptr) {
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.byStart[start] == entry {
			delete(a.byStart, start)
		}
	}, m.Handle)
}

// Stream is the CUstream that the device queues all of its work on.
func (d *Device) Stream() uintptr {
	if d == nil {
		return 0
	}
	return d.driver.stream
}

// Address implements device.Addressable.
func (d *Device) Address(m *device.Memory) (address uintptr, err error) {
	err = d.Do(func() error {
		d.shared.mu.Lock()
		defer d.shared.mu.Unlock()
		d.shared.remember(m)
		address = m.Handle
		return nil
	})
	return address, err
}

// MemoryAt implements device.Addressable.
func (d *Device) MemoryAt(address uintptr) (*device.Memory, int, error) {
	var start, size uintptr
	var kind, ordinal int32
	var unknown error
	if err := d.inContext(func() error {
		unknown = cmp.Or(
			call(cu.PointerGetAttribute, uintptr(unsafe.Pointer(&kind)), cuPointerAttributeMemoryType, address),
			call(cu.PointerGetAttribute, uintptr(unsafe.Pointer(&ordinal)), cuPointerAttributeDeviceOrdinal, address),
			call(cu.PointerGetAttribute, uintptr(unsafe.Pointer(&start)), cuPointerAttributeRangeStartAddr, address),
			call(cu.PointerGetAttribute, uintptr(unsafe.Pointer(&size)), cuPointerAttributeRangeSize, address))
		return nil
	}); err != nil {
		return nil, 0, err
	}
	if unknown != nil || kind != cuMemoryTypeDevice {
		return nil, 0, device.Errorf(device.ErrArgument, "%#x does not point into CUDA device memory", address)
	}
	if uintptr(ordinal) != d.driver.id {
		return nil, 0, device.Errorf(device.ErrDeviceMismatch, "%#x is on cuda:%d, not %s", address, ordinal, d.Info().ID)
	}
	d.shared.mu.Lock()
	defer d.shared.mu.Unlock()
	m := d.shared.byStart[start].Value()
	if m == nil || m.Size != int(size) {
		m = &device.Memory{Handle: start, Size: int(size)}
		d.shared.remember(m)
	}
	return m, int(address - start), nil
}
