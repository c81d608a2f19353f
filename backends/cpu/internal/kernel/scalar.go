package kernel

import (
	"math"
	"math/bits"
)

// The helpers that the op table's Go expressions call.

func pick[T Real](condition bool, a, b T) T {
	if condition {
		return a
	}
	return b
}

func bit(b bool) uint8 { return pick[uint8](b, 1, 0) }

func isNaN[T Real](a T) bool { return a != a } //nolint:gocritic // true of NaN

func nonzero[T integer](a T) T { return pick(a == 0, 1, a) }

func integerPow[T integer](base, exponent T) T {
	if exponent < 0 && base != 1 && base+1 != 0 {
		return 0
	}
	power := T(1)
	for rest := uint64(exponent); rest != 0; rest, base = rest>>1, base*base {
		if rest&1 == 1 {
			power *= base
		}
	}
	return power
}

func floorMod[T float](a, b T) T {
	r := T(remainder(float64(a), float64(b)))
	switch {
	case r == 0:
		return T(math.Copysign(0, float64(b)))
	case (r < 0) != (b < 0):
		return r + b
	}
	return r
}

// remainder is math.Mod, without its bit-by-bit loop when the quotient is exact.
func remainder(a, b float64) float64 {
	quotient := math.Trunc(a / b)
	if r := math.FMA(-quotient, b, a); math.Abs(quotient) < 1<<52 && !math.IsNaN(r) && (r == 0 || (r < 0) == (a < 0)) {
		return r
	}
	return math.Mod(a, b)
}

// exp is math.Exp, whose amd64 assembly overflows a little early.
func exp(x float64) float64 {
	if x > 709 {
		return math.Exp(x-1) * math.E
	}
	return math.Exp(x)
}

// log is math.Log, whose amd64 assembly misreads subnormals.
func log(x float64) float64 {
	if x < 0x1p-1022 {
		return math.Log(x*0x1p64) - 64*math.Ln2
	}
	return math.Log(x)
}

// pow takes the exponent of x apart, where math.Pow lets it magnify the error.
func pow(x, y float64) float64 {
	mantissa, exponent := math.Frexp(math.Abs(x))
	if mantissa < math.Sqrt2/2 {
		mantissa, exponent = 2*mantissa, exponent-1
	}
	whole, rest := float64(float64(exponent)*y), y*math.Log(mantissa)*math.Log2E
	n := math.Round(whole + rest)
	if !(math.Abs(n) < 1100) || y == math.Trunc(y) && math.Abs(y) <= 4 || x < 0 && y != math.Trunc(y) {
		return math.Pow(x, y)
	}
	power := math.Ldexp(math.Exp2(whole-n+rest+math.FMA(float64(exponent), y, -whole)), int(n))
	return pick(x < 0 && math.Mod(y, 2) != 0, -power, power)
}

func sigmoid(x float64) float64 {
	e := math.Exp(-math.Abs(x))
	return pick(x < 0, e, 1) / (1 + e)
}

func gelu(x float64) float64 {
	if x < -40 {
		return math.Copysign(0, -1)
	}
	return x / 2 * math.Erfc(-x/math.Sqrt2)
}

func splitMix(index, state uint64) uint64 {
	z := state + (index+1)*0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

func mulHigh(a, b uint64) uint64 {
	high, _ := bits.Mul64(a, b)
	return high
}
