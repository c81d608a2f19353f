package devicetest

import (
	"testing"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
)

// Sample reaches each kind of kernel with a few small float32 cases, for devices too slow for Run.
func Sample(t *testing.T, dev device.Device) {
	t.Helper()
	const dtype = device.Float32
	(&suite{T: t, dev: dev}).run("Sample", func(s *suite) {
		s.checkLayouts(dtype, []int{37, 45}, transposed)
		s.checkLayouts(dtype, []int{16388}, packed)
		for _, shape := range [][]int{{3, 5500}, {700, 24}} {
			for axis := range 2 {
				s.checkFold(device.Sum, dtype, packed, shape, array.Over{Axes: []int{axis}})
				s.checkFold(device.Max, dtype, packed, shape, array.Over{Axes: []int{axis}})
			}
		}
		for _, shape := range [][3]int{{67, 45, 19}, {132, 128, 20}, {3, 5, 4200}} {
			s.checkGemm(gemmCase{dtype, dtype, nil, nil, shape[0], shape[1], shape[2], packed, transposed, padded, 2, 1})
		}
		s.checkConv(plainConv([]int{2, 3, 9, 8}, []int{5, 3, 3, 3}, 2, 1, 1), dtype, packed, packed)
		s.checkPool(plainConv([]int{2, 3, 9, 8}, []int{3, 1, 3, 3}, 2, 1, 3), dtype, packed)
		a := s.operand(dtype, packed, []int{2, 2100}, s.plain(dtype))
		s.checkCumSum(a)
		s.checkSort(a, 1)
		s.checkAlong(a, 1, 40)
		s.checkIndexAdd(s.operand(dtype, packed, []int{3, 2}, s.plain(dtype)), 0, 100)
		s.checkSoftmax(s.operand(dtype, packed, []int{9, 70}, s.plain(dtype)))
		if !dev.Info().Float64 {
			s.wantError(array.New(dev, device.Float64, nil).Err(), device.ErrDType)
			s.wantError(a.expr().Cast(device.Float64).Eval().Err(), device.ErrDType)
			s.expect(array.Arange(dev, dtype, 0, 3, 1), tabulate(dtype, []int{3}, func(i []int) value { return whole(i[0]) }))
		}
	})
}
