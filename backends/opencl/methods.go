package opencl

import (
	"github.com/orthant-go/orthant/buffer"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/gpu"
)

// These methods are spelled out because promoted ones would panic on the nil Device of a failed Open.

func (d *Device) engine() *gpu.Engine {
	if d == nil || d.opened == nil {
		return gpu.Missing
	}
	return d.opened
}

// Info describes the device.
func (d *Device) Info() device.Info { return d.engine().Info() }

// Sync waits for all queued work.
func (d *Device) Sync() error { return d.engine().Sync() }

// Stats counts the device's memory.
func (d *Device) Stats() buffer.Stats { return d.engine().Stats() }

// EmptyCache gives cached and dropped memory back to the system.
func (d *Device) EmptyCache() { d.engine().EmptyCache() }

// Alloc implements device.Device.
func (d *Device) Alloc(size int) (*device.Memory, error) { return d.engine().Alloc(size) }

// Free implements device.Device.
func (d *Device) Free(m *device.Memory) { d.engine().Free(m) }

// Write implements device.Device.
func (d *Device) Write(dst *device.Memory, offset int, src []byte) error {
	return d.engine().Write(dst, offset, src)
}

// Read implements device.Device.
func (d *Device) Read(dst []byte, src *device.Memory, offset int) error {
	return d.engine().Read(dst, src, offset)
}

// Map implements device.Device.
func (d *Device) Map(op *device.MapOp) error {
	return gpu.Forward(d.engine(), (*gpu.Engine).Map, op)
}

// Reduce implements device.Device.
func (d *Device) Reduce(op *device.ReduceOp) error {
	return gpu.Forward(d.engine(), (*gpu.Engine).Reduce, op)
}

// Gemm implements device.Device.
func (d *Device) Gemm(op *device.GemmOp) error {
	return gpu.Forward(d.engine(), (*gpu.Engine).Gemm, op)
}

// Conv implements device.Device.
func (d *Device) Conv(op *device.ConvOp) error {
	return gpu.Forward(d.engine(), (*gpu.Engine).Conv, op)
}

// MaxPool implements device.Device.
func (d *Device) MaxPool(op *device.MaxPoolOp) error {
	return gpu.Forward(d.engine(), (*gpu.Engine).MaxPool, op)
}

// Softmax implements device.Device.
func (d *Device) Softmax(op *device.SoftmaxOp) error {
	return gpu.Forward(d.engine(), (*gpu.Engine).Softmax, op)
}

// Scan implements device.Device.
func (d *Device) Scan(op *device.ScanOp) error {
	return gpu.Forward(d.engine(), (*gpu.Engine).Scan, op)
}

// Sort implements device.Device.
func (d *Device) Sort(op *device.SortOp) error {
	return gpu.Forward(d.engine(), (*gpu.Engine).Sort, op)
}

// Gather implements device.Device.
func (d *Device) Gather(op *device.GatherOp) error {
	return gpu.Forward(d.engine(), (*gpu.Engine).Gather, op)
}

// Scatter implements device.Device.
func (d *Device) Scatter(op *device.ScatterOp) error {
	return gpu.Forward(d.engine(), (*gpu.Engine).Scatter, op)
}

// Close waits for queued work and releases the device, with all of its memory.
func (d *Device) Close() error { return d.engine().Close() }
