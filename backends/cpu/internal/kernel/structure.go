package kernel

import (
	"unsafe"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/number"
)

// addPortableStructure adds the casts, OpBitcast and OpWhere.
func (t *Table) addPortableStructure() {
	addType[uint8](t, device.Bool)
	addType[int8](t, device.Int8)
	addType[int16](t, device.Int16)
	addType[int32](t, device.Int32)
	addType[int64](t, device.Int64)
	addType[uint8](t, device.Uint8)
	addType[uint16](t, device.Uint16)
	addType[uint32](t, device.Uint32)
	addType[uint64](t, device.Uint64)
	addType[float32](t, device.Float32)
	addType[float64](t, device.Float64)
	addHalf(t, device.Float16, device.Float16ToFloat32, device.Float32ToFloat16)
	addHalf(t, device.BFloat16, device.BFloat16ToFloat32, device.Float32ToBFloat16)
}

func addType[T Real](t *Table, dtype device.DType) {
	t.Ops[device.OpWhere][dtype].Run = where[T]
	t.Ops[device.OpBitcast][dtype].Run = func(dst, src, _, _ unsafe.Pointer, n int) { copy(Slice[T](dst, n), Slice[T](src, n)) }
	casts, isFloat := &t.Casts[dtype], dtype.Is(device.Floating)
	casts[device.Bool].Run = toBool[T]
	casts[device.Int8] = toInteger[int8, T](isFloat)
	casts[device.Int16] = toInteger[int16, T](isFloat)
	casts[device.Int32] = toInteger[int32, T](isFloat)
	casts[device.Int64] = toInteger[int64, T](isFloat)
	casts[device.Uint8] = toInteger[uint8, T](isFloat)
	casts[device.Uint16] = toInteger[uint16, T](isFloat)
	casts[device.Uint32] = toInteger[uint32, T](isFloat)
	casts[device.Uint64] = toInteger[uint64, T](isFloat)
	casts[device.Float32].Run = convert[float32, T]
	casts[device.Float64].Run = convert[float64, T]
}

func addHalf(t *Table, half device.DType, widen func(uint16) float32, narrow func(float32) uint16) {
	t.Casts[half][device.Float32] = each(widen)
	t.Casts[device.Float32][half] = each(narrow)
	t.Casts[device.Float64][half] = each(func(v float64) uint16 { return narrow(device.RoundToOdd(v)) })
}

func each[To, From Real](f func(From) To) Elementwise {
	return Elementwise{Run: func(dst, src, _, _ unsafe.Pointer, n int) {
		out := Slice[To](dst, n)
		for i, v := range Slice[From](src, n) {
			out[i] = f(v)
		}
	}}
}

func where[T Real](dst, condition, x, y unsafe.Pointer, n int) {
	out, a, b := Slice[T](dst, n), Slice[T](x, n), Slice[T](y, n)
	for i, c := range Slice[bool](condition, n) {
		out[i] = pick(c, a[i], b[i])
	}
}

func toBool[From Real](dst, src, _, _ unsafe.Pointer, n int) {
	out := Slice[bool](dst, n)
	for i, v := range Slice[From](src, n) {
		out[i] = v != 0
	}
}

func convert[To, From Real](dst, src, _, _ unsafe.Pointer, n int) {
	out := Slice[To](dst, n)
	for i, v := range Slice[From](src, n) {
		out[i] = To(v)
	}
}

func toInteger[To integer, From Real](fromFloat bool) Elementwise {
	if fromFloat {
		return each(func(v From) To { return number.Saturate[To](float64(v)) })
	}
	return Elementwise{Run: convert[To, From]}
}
