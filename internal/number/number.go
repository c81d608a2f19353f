// Package number reads and writes single elements whose type is known only at run time.
package number

import (
	"math"
	"unsafe"

	"github.com/orthant-go/orthant/device"
)

// Integer is the set of integer element types.
type Integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

// Saturate truncates v to the nearest value of T, and NaN to 0.
func Saturate[T Integer](v float64) T {
	var lowest T
	if ^lowest < 0 {
		lowest = ^lowest << (8*unsafe.Sizeof(lowest) - 1)
	}
	switch highest := ^lowest; {
	case v >= float64(highest):
		return highest
	case v > float64(lowest):
		return T(v)
	case math.IsNaN(v):
		return 0
	}
	return lowest
}

// LoadBits reads size bytes as an unsigned integer.
func LoadBits(size int, p unsafe.Pointer) uint64 {
	switch size {
	case 1:
		return uint64(*(*uint8)(p))
	case 2:
		return uint64(*(*uint16)(p))
	case 4:
		return uint64(*(*uint32)(p))
	}
	return *(*uint64)(p)
}

// StoreBits writes the low size bytes of bits.
func StoreBits(size int, p unsafe.Pointer, bits uint64) {
	switch size {
	case 1:
		*(*uint8)(p) = uint8(bits)
	case 2:
		*(*uint16)(p) = uint16(bits)
	case 4:
		*(*uint32)(p) = uint32(bits)
	default:
		*(*uint64)(p) = bits
	}
}

// Load returns the float64 nearest to an element.
func Load(t device.DType, p unsafe.Pointer) float64 { return Value(t, LoadBits(t.Size(), p)) }

// Value is Load of an element's bits.
func Value(t device.DType, bits uint64) float64 {
	switch t {
	case device.Float16:
		return float64(device.Float16ToFloat32(uint16(bits)))
	case device.BFloat16:
		return float64(device.BFloat16ToFloat32(uint16(bits)))
	case device.Float32:
		return float64(math.Float32frombits(uint32(bits)))
	case device.Float64:
		return math.Float64frombits(bits)
	}
	if unused := 64 - 8*t.Size(); t.Is(device.Signed) {
		return float64(int64(bits<<unused) >> unused)
	}
	return float64(bits)
}

// Store converts v by the rules of device.OpCast.
func Store(t device.DType, p unsafe.Pointer, v float64) { StoreBits(t.Size(), p, Bits(t, v)) }

// Bits holds, in its low bytes, what Store would write.
func Bits(t device.DType, v float64) (bits uint64) {
	switch unused := 64 - 8*t.Size(); {
	case t == device.Float16:
		bits = uint64(device.Float32ToFloat16(device.RoundToOdd(v)))
	case t == device.BFloat16:
		bits = uint64(device.Float32ToBFloat16(device.RoundToOdd(v)))
	case t == device.Float32:
		bits = uint64(math.Float32bits(float32(v)))
	case t == device.Float64:
		bits = math.Float64bits(v)
	case t.Is(device.Signed):
		bits = uint64(min(max(Saturate[int64](v), math.MinInt64>>unused), math.MaxInt64>>unused))
	case t.Is(device.Unsigned):
		bits = min(Saturate[uint64](v), math.MaxUint64>>unused)
	case v != 0:
		bits = 1
	}
	return bits
}

// Factor returns the bits of v in a type that is not a half. Unlike Store, it
// wraps integers, as their arithmetic does.
func Factor(t device.DType, v float64) uint64 {
	switch t {
	case device.Float32:
		return uint64(math.Float32bits(float32(v)))
	case device.Float64:
		return math.Float64bits(v)
	}
	return uint64(int64(v)) & (math.MaxUint64 >> (64 - 8*t.Size()))
}
