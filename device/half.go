package device

import "math"

const (
	float32Sign     = 1 << 31
	float32Infinity = 0xff << 23
	// float16Rebias moves a float16 exponent, placed at bit 23, to float32's bias.
	float16Rebias = (127 - 15) << 23
)

// Float16ToFloat32 widens an IEEE 754 binary16 bit pattern exactly.
func Float16ToFloat32(h uint16) float32 {
	sign, magnitude := uint32(h&0x8000)<<16, uint32(h&0x7fff)
	switch {
	case magnitude >= 0x7c00:
		return math.Float32frombits(sign | float32Infinity | magnitude<<13)
	case magnitude < 0x400:
		return math.Float32frombits(sign | math.Float32bits(float32(magnitude)*0x1p-24))
	}
	return math.Float32frombits(sign | (magnitude<<13 + float16Rebias))
}

// Float32ToFloat16 rounds to the nearest binary16, ties to even.
func Float32ToFloat16(f float32) uint16 {
	bits := math.Float32bits(f)
	sign, magnitude := uint16(bits>>16)&0x8000, bits&^float32Sign
	switch {
	case magnitude > float32Infinity:
		return sign | 0x7e00
	case magnitude >= math.Float32bits(65520):
		return sign | 0x7c00
	case magnitude < math.Float32bits(0x1p-14):
		// Floats near 0.5 are spaced like binary16's subnormals, so the sum rounds for us.
		return sign | uint16(math.Float32bits(math.Float32frombits(magnitude)+0.5))
	}
	return sign | uint16((magnitude-float16Rebias+0xfff+magnitude>>13&1)>>13)
}

// BFloat16ToFloat32 widens a bfloat16 bit pattern exactly.
func BFloat16ToFloat32(h uint16) float32 { return math.Float32frombits(uint32(h) << 16) }

// Float32ToBFloat16 rounds to the nearest bfloat16, ties to even.
func Float32ToBFloat16(f float32) uint16 {
	bits := math.Float32bits(f)
	if bits&^float32Sign > float32Infinity {
		return uint16(bits>>16) | 0x40
	}
	return uint16((bits + 0x7fff + bits>>16&1) >> 16)
}

// RoundToOdd narrows f so that a second rounding, to a half type, gives what
// rounding f directly would.
func RoundToOdd(f float64) float32 {
	nearest := float32(f)
	if float64(nearest) == f || math.IsNaN(f) {
		return nearest
	}
	bits := math.Float32bits(nearest)
	if math.Abs(float64(nearest)) > math.Abs(f) {
		bits--
	}
	return math.Float32frombits(bits | 1)
}
