package matrix

import (
	"math"
	"reflect"
	"strconv"
	"unsafe"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
	"github.com/orthant-go/orthant/internal/number"
)

// Element is the set of types that a Matrix can hold.
type Element interface {
	bool | Integer | Float
}

// Integer is the set of integer element types.
type Integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

// Float is the set of floating-point element types.
type Float interface {
	Float16 | BFloat16 | float32 | float64
}

// Float16 is an IEEE 754 half-precision number. It is a struct so that a Go
// constant cannot turn into a bit pattern; make one with [F16].
type Float16 struct{ bits uint16 }

// BFloat16 has float32's range and 8 significant bits. Make one with [BF16].
type BFloat16 struct{ bits uint16 }

// F16 rounds v to the nearest Float16.
func F16(v float32) Float16 { return Float16{device.Float32ToFloat16(v)} }

// BF16 rounds v to the nearest BFloat16.
func BF16(v float32) BFloat16 { return BFloat16{device.Float32ToBFloat16(v)} }

// Float32 returns h exactly.
func (h Float16) Float32() float32 { return device.Float16ToFloat32(h.bits) }

// Float32 returns h exactly.
func (h BFloat16) Float32() float32 { return device.BFloat16ToFloat32(h.bits) }

func (h Float16) String() string { return strconv.FormatFloat(shortest(h), 'g', -1, 64) }

func (h BFloat16) String() string { return strconv.FormatFloat(shortest(h), 'g', -1, 64) }

// shortest returns the number with the fewest decimal digits that rounds to v.
func shortest[T Element](v T) float64 {
	exact := Float64(v)
	for digits := range 9 {
		if short, _ := strconv.ParseFloat(strconv.FormatFloat(exact, 'e', digits, 64), 64); Scalar[T](short) == v {
			return short
		}
	}
	return exact
}

// DTypeOf names T.
func DTypeOf[T Element]() device.DType {
	t := reflect.TypeFor[T]()
	if t == reflect.TypeFor[BFloat16]() {
		return device.BFloat16
	}
	return dtypeByKind[t.Kind()]
}

var dtypeByKind = [...]device.DType{
	reflect.Bool: device.Bool, reflect.Struct: device.Float16, reflect.Float32: device.Float32, reflect.Float64: device.Float64,
	reflect.Int8: device.Int8, reflect.Int16: device.Int16, reflect.Int32: device.Int32, reflect.Int64: device.Int64,
	reflect.Uint8: device.Uint8, reflect.Uint16: device.Uint16, reflect.Uint32: device.Uint32, reflect.Uint64: device.Uint64,
}

// Scalar converts v to T as [Cast] would. It is for generic code.
func Scalar[T Element](v float64) (out T) {
	number.Store(DTypeOf[T](), unsafe.Pointer(&out), v)
	return out
}

// Float64 returns the float64 nearest to v; true is 1. It is for generic code.
func Float64[T Element](v T) float64 { return number.Load(DTypeOf[T](), unsafe.Pointer(&v)) }

func constant[T Element](v T) array.Expr {
	dtype := DTypeOf[T]()
	if dtype.IsHalf() {
		return array.Constant(dtype, uint64(math.Float32bits(float32(Float64(v)))))
	}
	return array.Constant(dtype, bitsOf(v))
}

func bitsOf[T Element](v T) uint64 { return number.LoadBits(int(unsafe.Sizeof(v)), unsafe.Pointer(&v)) }

func bytesOf[T Element](data []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(data))), len(data)*DTypeOf[T]().Size())
}
