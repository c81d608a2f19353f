package devicetest

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
)

// splitMix64 returns the published generator, as a sequence.
func splitMix64(state uint64) func() uint64 {
	return func() uint64 {
		state += 0x9e3779b97f4a7c15
		z := state
		z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
		z = (z ^ z>>27) * 0x94d049bb133111eb
		return z ^ z>>31
	}
}

func testMaking(s *suite) {
	s.eachType(device.Numeric, func(s *suite, dtype device.DType) {
		s.expect(array.Eye(s.dev, dtype, 5), tabulate(dtype, []int{5, 5}, func(i []int) value { return truth(i[0] == i[1]) }))
		s.expect(array.Arange(s.dev, dtype, 100, 3, -4), tabulate(dtype, []int{25}, func(i []int) value { return whole(100 - 4*i[0]) }))
		s.expect(array.Linspace(s.dev, dtype, 1, 9, 17), tabulate(dtype, []int{17}, func(i []int) value {
			return value{f: 1 + float64(i[0])/2, i: int64(1 + i[0]/2)}
		}))
		shape := []int{7, 3001}
		if dtype.Is(device.Integer) {
			next := splitMix64(rand.NewPCG(5, 3).Uint64())
			s.expect(array.RandInt(s.dev, array.Number(dtype, 7), 100, 5, shape), tabulate(dtype, shape, func([]int) value {
				high, _ := bits.Mul64(next(), 100)
				return whole(7 + int(high))
			}))
			return
		}
		next, digits := splitMix64(rand.NewPCG(5, 0).Uint64()), floatFormat[dtype][0]
		s.expect(array.Uniform(s.dev, dtype, 5, shape), tabulate(dtype, shape, func([]int) value {
			return value{f: math.Ldexp(float64(next()>>(64-digits)), -digits)}
		}))
		s.checkNormal(s.download(array.Normal(s.dev, dtype, 5, []int{100000})))
	})
}

// checkNormal is a Kolmogorov-Smirnov test at the 0.1% level, plus the type's spacing.
func (s *suite) checkNormal(t tensor) {
	slices.SortFunc(t.values, func(a, b value) int { return order(t.dtype, a, b) })
	n := float64(len(t.values))
	for i, v := range t.values {
		if gap := math.Abs(math.Erfc(-v.f/math.Sqrt2)/2 - (float64(i)+0.5)/n); !(gap <= 1.95/math.Sqrt(n)+ulp(t.dtype, v.f)) {
			s.Fatalf("the distribution is off by %g at %g", gap, v.f)
		}
	}
}
