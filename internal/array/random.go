package array

import (
	"math"
	"math/rand/v2"

	"github.com/orthant-go/orthant/device"
)

// randomBits is 64 random bits for each index, which depend only on it, seed and stream.
func randomBits(index Expr, seed, stream uint64) Expr {
	// Scrambling keeps the sequences of nearby seeds far apart.
	state := rand.NewPCG(seed, stream).Uint64()
	return index.bitcast(device.Uint64).Op(device.OpRandom, Constant(device.Uint64, state))
}

// fraction is the top count of 64 bits as a float in [0, 1].
func fraction(bits Expr, count int, dtype device.DType) Expr {
	whole := device.Int64
	if count < 32 {
		whole = device.Int32
	}
	return bits.With(device.OpShiftRight, float64(64-count)).Cast(whole).Cast(dtype.Compute()).Scale(math.Ldexp(1, -count))
}

// significand is how many bits of a float type hold its digits. A fraction of
// no more bits is exact, and so below 1.
var significand = [device.NumDTypes]int{device.Float16: 11, device.BFloat16: 8, device.Float32: 24, device.Float64: 53}

// Uniform returns floats in [0, 1).
func Uniform(dev device.Device, dtype device.DType, seed uint64, shape []int) *Array {
	return generate(dev, dtype, device.Floating, shape, func(i Expr) Expr {
		return fraction(randomBits(i, seed, 0), significand[dtype], dtype)
	})
}

// Normal returns standard normal floats, by the Box-Muller transform.
func Normal(dev device.Device, dtype device.DType, seed uint64, shape []int) *Array {
	return generate(dev, dtype, device.Floating, shape, func(i Expr) Expr {
		first, count := randomBits(i, seed, 1), 31
		second := first.With(device.OpShiftLeft, 32)
		if dtype == device.Float64 {
			second, count = randomBits(i, seed, 2), 63
		}
		positive := fraction(first, count, dtype).With(device.OpAdd, math.Ldexp(1, -count-1))
		radius := positive.Op(device.OpLog).Scale(-2).Op(device.OpSqrt)
		return radius.Mul(fraction(second, count, dtype).Scale(2 * math.Pi).Op(device.OpCos))
	})
}

// RandInt returns integers in [low, low+span), which wraps like the type.
func RandInt(dev device.Device, low Expr, span, seed uint64, shape []int) *Array {
	return generate(dev, low.DType(), device.Integer, shape, func(i Expr) Expr {
		return randomBits(i, seed, 3).Op(device.OpMulHigh, Constant(device.Uint64, span)).Cast(low.DType()).Add(low)
	})
}

// Survives is true with probability 1-p at each point of a's shape, alike on every device.
func (a *Array) Survives(p float64, seed uint64) Expr {
	if err := a.Err(); err != nil {
		return failed(err)
	}
	layout, _ := device.Packed(a.Shape()) // a has this shape already
	draws := randomBits(Counter(a.Device(), layout), seed, 4).With(device.OpShiftRight, 2)
	return draws.With(device.OpGreaterEqual, math.Ldexp(p, 62))
}
