package devicetest

import (
	"maps"
	"slices"
	"testing"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
)

// Sample reaches each kind of kernel with a few small float32 cases, for devices too slow for Run.
func Sample(t *testing.T, dev device.Device) {
	t.Helper()
	const dtype = device.Float32
	(&suite{T: t, dev: dev}).run("Sample", func(s *suite) {
		for _, name := range slices.Sorted(maps.Keys(paths)) {
			paths[name](s, dtype, 1)
		}
		s.checkLayouts(dtype, []int{16388}, packed)
		for _, whole := range []device.DType{device.Int32, device.Int64} {
			s.checkIndexAdd(s.operand(whole, packed, []int{3, 5}, s.plain(whole)), 0, 300)
		}
		for _, shape := range [][3]int{{67, 45, 19}, {132, 128, 20}, {3, 5, 4200}, {2, 40, 600}} {
			s.checkGemm(gemmCase{dtype, dtype, nil, nil, shape[0], shape[1], shape[2], packed, transposed, padded, 2, 1})
		}
		s.checkConv(plainConv([]int{2, 3, 9, 8}, []int{5, 3, 3, 3}, 2, 1, 1), dtype, packed, packed)
		s.checkPool(plainConv([]int{2, 3, 9, 8}, []int{3, 1, 3, 3}, 2, 1, 3), dtype, packed)
		if !dev.Info().Float64 {
			s.wantError(array.New(dev, device.Float64, nil).Err(), device.ErrDType)
			s.wantError(s.operand(dtype, packed, nil, nil).expr().Cast(device.Float64).Eval().Err(), device.ErrDType)
			s.expect(array.Arange(dev, dtype, 0, 3, 1), tabulate(dtype, []int{3}, func(i []int) value { return whole(i[0]) }))
		}
	})
}
