// Package device defines what a backend is: the [Device] interface, the
// descriptors its methods take, element types, layouts and errors.
//
// Programs use it for the [Device] type and the error sentinels. The rest is
// for authors of backends. Descriptors reach a backend already checked: shapes
// agree, no axis is empty, axes are merged, and a destination overlaps an input
// only if both address the very same elements. A backend may rearrange a
// descriptor, but not write to a program's slices, and keeps none after its call returns.
package device

import "unsafe"

//go:generate go run ../internal/opgen ..

// Device is one in-order queue with its own memory. It is safe for concurrent
// use. Compute methods may return before the work is done; Read and Sync wait.
type Device interface {
	Info() Info
	// Sync waits for all queued work.
	Sync() error
	// Close releases the device. Later calls report ErrClosed.
	Close() error

	// Alloc returns size bytes with unspecified contents. Memory that becomes
	// unreachable is reclaimed without a call to Free.
	Alloc(size int) (*Memory, error)
	// Free returns memory from Alloc. Work already queued on it is unharmed.
	Free(m *Memory)
	Write(dst *Memory, offset int, src []byte) error
	Read(dst []byte, src *Memory, offset int) error

	Map(op *MapOp) error
	Reduce(op *ReduceOp) error
	Gemm(op *GemmOp) error
	Conv(op *ConvOp) error
	MaxPool(op *MaxPoolOp) error
	Softmax(op *SoftmaxOp) error
	Scan(op *ScanOp) error
	Sort(op *SortOp) error
	Gather(op *GatherOp) error
	Scatter(op *ScatterOp) error
}

// Info describes a device.
type Info struct {
	// ID is the name that backends.Open takes, such as "cuda:0".
	ID string
	// Name is the product name.
	Name string
	// GPU tells graphics processors from other devices.
	GPU bool
	// SharesHostMemory says that the device computes directly on Go memory.
	SharesHostMemory bool
	// Float64 says that the device computes in double precision.
	Float64 bool
	// Memory is the size of the device's memory in bytes.
	Memory int64
}

// Memory is one allocation. A backend sets Host or Handle, never both.
type Memory struct {
	Host   unsafe.Pointer
	Handle uintptr
	Size   int
}

// Bytes returns host memory as a slice.
func (m *Memory) Bytes() []byte { return unsafe.Slice((*byte)(m.Host), m.Size) }
