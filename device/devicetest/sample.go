package devicetest

import (
	"maps"
	"slices"
	"testing"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
	"github.com/orthant-go/orthant/matrix"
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

// FastSample is Sample for the tensor cores, Winograd and the kernels for few filters,
// with the least work that reaches them on a device of two multiprocessors.
func FastSample(t *testing.T, dev device.Device) {
	t.Helper()
	const dtype = device.Float32
	s := &suite{T: t, dev: dev}
	for name, g := range map[string]gemmCase{
		"square": {m: 516, n: 512, k: 130, kindA: packed, kindB: packed},
		"wide":   {m: 24, n: 2100, k: 700, kindA: packed, kindB: transposed},
		"tall":   {m: 2102, n: 50, k: 330, kindA: transposed, kindB: offset},
		"deep":   {m: 100, n: 60, k: 9000, kindA: packed, kindB: packed},
		"fine":   {m: 128, n: 126, k: 2100, kindA: packed, kindB: transposed},
	} {
		g.dtype, g.result, g.kindC, g.alpha = dtype, dtype, packed, 1
		s.run(name, func(s *suite) { s.checkGemm(g) })
	}
	s.run("extreme", func(s *suite) {
		a := matrix.Full[float32](dev, 0x1p60, 256, 512)
		allNear(s, a.MatMul(matrix.Ones[float32](dev, 512, 256)), 0x1p69, 0, 256, 256)
	})
	s.run("conv", func(s *suite) { s.checkConv(tensorCoreConvs[0], dtype, packed, packed) })
	s.run("halves", func(s *suite) { s.checkConv(tensorCoreConvs[0], device.Float16, packed, packed) })
	s.run("winograd", func(s *suite) {
		s.checkConv(plainConv([]int{2, 64, 15, 16}, []int{64, 64, 3, 3}, 1, 1, 1), dtype, packed, packed)
	})
	s.run("few", func(s *suite) {
		s.checkConv(plainConv([]int{2, 3, 41, 43}, []int{4, 3, 3, 3}, 1, 1, 1), dtype, packed, packed)
	})
}
