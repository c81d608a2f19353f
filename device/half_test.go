package device

import (
	"math"
	"testing"
)

// TestHalves checks every value against the formats' definition, and the
// rounding just below, on and just above every midpoint.
func TestHalves(t *testing.T) {
	for _, format := range []struct {
		fraction, bias int
		widen          func(uint16) float32
		narrow         func(float32) uint16
	}{{10, 15, Float16ToFloat32, Float32ToFloat16}, {7, 127, BFloat16ToFloat32, Float32ToBFloat16}} {
		define := func(h uint16) float64 {
			exponent, digits := int(h>>format.fraction), int(h)&(1<<format.fraction-1)
			if exponent > 0 {
				digits += 1 << format.fraction
			}
			return math.Ldexp(float64(digits), max(exponent, 1)-format.bias-format.fraction)
		}
		infinity := uint16(0x7fff) >> format.fraction << format.fraction
		for h := range infinity {
			v, middle := define(h), (define(h)+define(h+1))/2
			if float64(format.widen(h)) != v || float64(format.widen(h|0x8000)) != -v {
				t.Fatalf("%#x widens to %v, not %v", h, format.widen(h), v)
			}
			for input, want := range map[float64]uint16{v: h, math.Nextafter(middle, 0): h, middle: h + h&1, math.Nextafter(middle, 1e300): h + 1, -middle: 0x8000 | (h + h&1)} {
				if got := format.narrow(RoundToOdd(input)); got != want {
					t.Fatalf("%v narrows to %#x, not %#x", input, got, want)
				}
			}
		}
		if !math.IsInf(float64(format.widen(infinity)), 1) || !math.IsNaN(float64(format.widen(format.narrow(math.Float32frombits(0x7f800001))))) {
			t.Error("infinity or NaN was lost")
		}
	}
}
