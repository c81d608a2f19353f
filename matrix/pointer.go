package matrix

import (
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
)

// WrapPointer returns a row-major matrix over memory that other CUDA code
// allocated on dev, and will free after the matrix's last work is done. With no
// shape it has rank 0. The address and the size are checked against the allocation.
func WrapPointer[T Element](dev device.Device, address uintptr, shape ...int) *Matrix[T] {
	return of[T](array.WrapPointer(dev, DTypeOf[T](), address, shape))
}

// UsePointer calls use with the CUDA address of x's first element and its
// strides, in elements, and returns use's error. It does not wait for the device:
// work that use queues on the device's stream is in order with the library's,
// and may outlast the call.
func (x *Matrix[T]) UsePointer(use func(address uintptr, strides []int) error) error {
	return x.array().UsePointer(use)
}
