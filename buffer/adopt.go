package buffer

import "github.com/orthant-go/orthant/device"

// Adopt makes a zero Buffer the owner of memory from dev's Alloc.
func (b *Buffer) Adopt(dev device.Device, mem *device.Memory) { b.dev, b.mem = dev, mem }
