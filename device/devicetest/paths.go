package devicetest

import (
	"math"
	"testing"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
	"github.com/orthant-go/orthant/matrix"
	"github.com/orthant-go/orthant/matrix/nn"
)

// paths are shapes on either side of the choices that a GPU makes: short and long
// lines, and few and many of them. With a scale of 1 they suit a device of two multiprocessors.
var paths = map[string]func(s *suite, dtype device.DType, scale int){
	"tiles": func(s *suite, dtype device.DType, scale int) {
		for _, shape := range [][]int{{37, 45}, {3, 700 * scale}, {300, 17}, {70, 270}} {
			s.checkLayouts(dtype, shape, transposed)
		}
	},
	"folds": func(s *suite, dtype device.DType, scale int) {
		for _, shape := range [][]int{{3, 5500 * scale}, {700 * scale, 24}, {601 * scale, 19}} {
			for axis := range 2 {
				s.checkFold(device.Sum, dtype, packed, shape, array.Over{Axes: []int{axis}})
				s.checkFold(device.Max, dtype, packed, shape, array.Over{Axes: []int{axis}})
			}
		}
	},
	"scans": func(s *suite, dtype device.DType, scale int) {
		for _, shape := range [][]int{{2, 2100}, {150, 37 * scale}, {70 * scale, 83}, {300, 5}} {
			s.checkCumSum(s.operand(dtype, packed, shape, s.plain(dtype)))
		}
	},
	"sorts": func(s *suite, dtype device.DType, scale int) {
		for _, shape := range [][]int{{30, 77}, {1, 2049}, {1, 6200 * scale}} {
			s.checkSort(s.operand(dtype, packed, shape, s.awkward(dtype)), 1)
		}
	},
	"indices": func(s *suite, dtype device.DType, scale int) {
		plain := func(shape ...int) operand { return s.operand(dtype, packed, shape, s.plain(dtype)) }
		s.checkAlong(plain(2, 2100), 1, 40)
		s.checkAlong(plain(30, 150*scale), 0, 31)
		s.checkAlong(plain(2100, 3, 5), 0, 100*scale)
		s.checkAlong(plain(2, 33000), 1, 500*scale)
		s.checkIndexAdd(plain(3, 2), 0, 100)
		s.checkIndexAdd(plain(3, 1), 0, 700*scale)
		s.checkIndexAdd(plain(9, 131), 0, 70*scale)
		s.checkIndexAdd(plain(15, 200*scale), 1, 600*scale)
	},
	"softmax": func(s *suite, dtype device.DType, scale int) {
		for _, shape := range [][]int{{9, 70}, {1, 8300}, {1100 * scale, 9}} {
			if dtype.Is(device.Floating) {
				s.checkSoftmax(s.operand(dtype, packed, shape, s.plain(dtype)))
			}
		}
	},
}

func testPaths(s *suite) {
	for name, check := range paths {
		s.run(name, func(s *suite) {
			if testing.Short() || !s.dev.Info().GPU {
				check(s, device.Float16, 1)
				return
			}
			s.eachType(device.Numeric, func(s *suite, dtype device.DType) {
				switch dtype {
				case device.Float32:
					check(s, dtype, 64)
				case device.Uint8, device.Float16, device.Float64:
					check(s, dtype, 3)
				}
			})
		})
	}
	s.run("long softmax", testLongSoftmax)
	s.run("many indices", testManyIndices)
}

// testManyIndices hides one bad index among so many that a GPU checks them while it uses them.
func testManyIndices(s *suite) {
	count := 1 << 17
	if s.dev.Info().GPU {
		count = 1 << 23
	}
	for _, lines := range []int{1, count / 64} {
		length := count / lines
		a := matrix.Arange[float32](s.dev, 0, float64(count), 1).Reshape(lines, length)
		backwards := matrix.Arange[int64](s.dev, -1, float64(-1-length), -1).BroadcastTo(lines, length).Clone()
		results := func() []*floats {
			return []*floats{a.TakeAlong(1, backwards), a.Scatter(1, backwards, a), matrix.ZerosLike(a).IndexAdd(1, backwards.Index(0, -1), a)}
		}
		for _, result := range results() {
			holds(s, result.NotEqual(a.Flip(1)).Any(), 0)
		}
		for _, bad := range []int64{int64(length), int64(-1 - length), 1 << 32, math.MinInt64, math.MaxInt64} {
			s.must(backwards.Index(0, -1).Index(0, 7).Fill(bad))
			for _, result := range results() {
				s.wantError(result.Err(), device.ErrIndex)
			}
		}
	}
}

func testLongSoftmax(s *suite) {
	for _, length := range []int{9000, 300_000} {
		// Each row is -Inf but for one element.
		x := matrix.Full(s.dev, float32(math.Inf(-1)), 4, length)
		s.must(x.Index(1, length-7).Write([]float32{100, float32(math.Inf(-1)), float32(math.Inf(1)), float32(math.NaN())}))
		for _, y := range []*floats{nn.Softmax(x, 1), nn.Softmax(x.T(), 0).T()} {
			holds(s, y.Index(0, 0).Sum(), 1)
			holds(s, y.Index(1, length-7).Index(0, 0), 1)
			holds(s, y.IsNaN().CountNonzero(1), 0, float64(length), float64(length), float64(length))
		}
		rising := tabulate(device.Float32, []int{length}, func(i []int) value { return value{f: 5 * float64(i[0]) / float64(length)}.rounded(device.Float32) })
		s.checkSoftmax(operand{tensor: rising, view: s.upload(rising)})
	}
}
