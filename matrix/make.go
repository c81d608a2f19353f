package matrix

import (
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
)

// FromSlice copies row-major data to dev. With no shape the result is a vector.
func FromSlice[T Element](dev device.Device, data []T, shape ...int) *Matrix[T] {
	return of[T](array.FromBytes(dev, DTypeOf[T](), bytesOf(data), shape))
}

// Wrap is FromSlice without the copy, for the CPU only: the matrix shares data.
func Wrap[T Element](dev device.Device, data []T, shape ...int) *Matrix[T] {
	return of[T](array.Wrap(dev, DTypeOf[T](), bytesOf(data), shape))
}

// Full returns a matrix that holds v everywhere. With no shape it has rank 0.
func Full[T Element](dev device.Device, v T, shape ...int) *Matrix[T] {
	return of[T](array.Full(dev, constant(v), shape))
}

// Zeros returns a matrix of zeros.
func Zeros[T Element](dev device.Device, shape ...int) *Matrix[T] {
	return Full(dev, Scalar[T](0), shape...)
}

// Ones returns a matrix of ones.
func Ones[T Element](dev device.Device, shape ...int) *Matrix[T] {
	return Full(dev, Scalar[T](1), shape...)
}

// FullLike is Full with the device, shape and scope of x.
func FullLike[T Element](x *Matrix[T], v T) *Matrix[T] { return of[T](x.array().FullLike(constant(v))) }

// ZerosLike is Zeros with the device, shape and scope of x.
func ZerosLike[T Element](x *Matrix[T]) *Matrix[T] { return FullLike(x, Scalar[T](0)) }

// OnesLike is Ones with the device, shape and scope of x.
func OnesLike[T Element](x *Matrix[T]) *Matrix[T] { return FullLike(x, Scalar[T](1)) }

// Eye returns the n by n identity matrix.
func Eye[T Element](dev device.Device, n int) *Matrix[T] {
	return of[T](array.Eye(dev, DTypeOf[T](), n))
}

// Arange returns start, start+step, ... up to but not including stop.
// For integer T, start and step must be whole.
func Arange[T Element](dev device.Device, start, stop, step float64) *Matrix[T] {
	return of[T](array.Arange(dev, DTypeOf[T](), start, stop, step))
}

// Linspace returns n evenly spaced values from start to stop, both included.
// For integer T they are rounded down.
func Linspace[T Element](dev device.Device, start, stop float64, n int) *Matrix[T] {
	return of[T](array.Linspace(dev, DTypeOf[T](), start, stop, n))
}

// Uniform returns random floats in [0, 1). A seed gives the same numbers on
// every device. They are not for cryptography.
func Uniform[T Element](dev device.Device, seed uint64, shape ...int) *Matrix[T] {
	return of[T](array.Uniform(dev, DTypeOf[T](), seed, shape))
}

// Normal returns random floats with mean 0 and variance 1. A seed gives the same
// numbers on every device, to within rounding.
func Normal[T Element](dev device.Device, seed uint64, shape ...int) *Matrix[T] {
	return of[T](array.Normal(dev, DTypeOf[T](), seed, shape))
}

// RandInt returns random integers in [low, high). A seed gives the same numbers
// on every device.
func RandInt[T Integer](dev device.Device, seed uint64, low, high T, shape ...int) *Matrix[T] {
	if low >= high {
		return Fail[T](device.Errorf(device.ErrArgument, "the range [%d, %d) is empty", low, high))
	}
	return of[T](array.RandInt(dev, constant(low), uint64(high)-uint64(low), seed, shape))
}

// Clone returns a packed copy.
func (x *Matrix[T]) Clone() *Matrix[T] { return of[T](x.array().Clone()) }

// To returns a packed copy on dev.
func (x *Matrix[T]) To(dev device.Device) *Matrix[T] { return of[T](x.array().To(dev)) }

// Cast returns a packed copy with elements of type U. Floats round to nearest.
// Integers wrap. Float to integer truncates and saturates, and NaN becomes 0.
// Anything but zero is true.
func Cast[U, T Element](x *Matrix[T]) *Matrix[U] { return x.Lazy().Cast[U]().Eval() }

// Cast is the function [Cast], for use in a chain of calls.
func (x *Matrix[T]) Cast[U Element]() *Matrix[U] { return Cast[U](x) }
