package devicetest

import (
	"fmt"
	"slices"
	"testing"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
)

// product is alpha*a*b + beta*c for operands of rank 2 or more.
func product(alpha float64, a, b tensor, beta float64, c tensor) tensor {
	rank, k := len(c.shape), a.shape[len(a.shape)-1]
	start := func(t tensor, index []int, row, col int) int {
		flat := 0
		for axis, size := range t.shape[:len(t.shape)-2] {
			flat = flat*size + min(index[rank-len(t.shape)+axis], size-1)
		}
		return (flat*t.shape[len(t.shape)-2]+row)*t.shape[len(t.shape)-1] + col
	}
	return tabulate(c.dtype, c.shape, func(index []int) value {
		var t total
		row, col := start(a, index, index[rank-2], 0), start(b, index, 0, index[rank-1])
		for i := range k {
			x, y := a.values[row+i], b.values[col+i*c.shape[rank-1]]
			t.add(alpha*(x.f*y.f), int64(alpha)*x.i*y.i)
		}
		if old := c.at(index); beta != 0 {
			t.add(beta*old.f, int64(beta)*old.i)
		}
		return t.value(c.dtype)
	})
}

type gemmCase struct {
	dtype, result       device.DType
	batchA, batchB      []int
	m, n, k             int
	kindA, kindB, kindC layoutKind
	alpha, beta         float64
}

func (s *suite) checkGemm(g gemmCase) {
	s.Helper()
	a := s.operand(g.dtype, g.kindA, slices.Concat(g.batchA, []int{g.m, g.k}), s.plain(g.dtype))
	b := s.operand(g.dtype, g.kindB, slices.Concat(g.batchB, []int{g.k, g.n}), s.plain(g.dtype))
	batch, _ := device.Broadcast(g.batchA, g.batchB)
	var old func() value
	if g.beta != 0 {
		old = s.plain(g.result)
	}
	c := s.operand(g.result, g.kindC, slices.Concat(batch, []int{g.m, g.n}), old)
	s.must(array.Gemm(g.alpha, a.view, b.view, g.beta, c.view))
	s.expectWritten(c, product(g.alpha, a.tensor, b.tensor, g.beta, c.tensor), notef("%+v", g))
}

func (s *suite) randomGemm(dtype device.DType, m, n, k int) gemmCase {
	return gemmCase{
		dtype: dtype, result: choose(s, dtype, dtype.Accumulator()), m: m, n: n, k: k,
		kindA: choose(s, packed, transposed, choose(s, allKinds...)), kindB: choose(s, packed, transposed, choose(s, allKinds...)),
		kindC: choose(s, packed, choose(s, writableKinds...)), alpha: choose(s, 1.0, -3), beta: choose(s, 0.0, 0, 1, 2),
	}
}

// gemmShapes reach the square, skinny, vector and deep paths, as m, n and k.
var gemmShapes = [][3]int{
	{67, 45, 131}, {1, 700, 300}, {700, 1, 300}, {132, 260, 280}, {3, 333, 1030}, {300, 16, 600},
	{9, 7, 9001}, {1, 1, 5000}, {10, 2500, 37}, {4, 5, 0}, {0, 3, 2}, {401, 290, 1},
}

// thinShapes have a few vectors, and sums long enough for the GPUs' path for those.
var thinShapes = [][3]int{{1, 700, 600}, {501, 2, 1028}, {4, 96, 5000}}

func testThinGemm(s *suite) {
	for _, shape := range thinShapes {
		for _, kind := range []layoutKind{packed, transposed, offset} {
			g := s.randomGemm(choose(s, device.Float32, device.Float32, device.Float16, device.Int32), shape[0], shape[1], shape[2])
			g.kindA, g.kindB = kind, kind
			s.checkGemm(g)
		}
	}
}

func testGemm(s *suite) {
	s.eachType(device.Numeric, func(s *suite, dtype device.DType) {
		for _, i := range s.rand.Perm(len(gemmShapes))[:min(s.cases(8), len(gemmShapes))] {
			s.checkGemm(s.randomGemm(dtype, gemmShapes[i][0], gemmShapes[i][1], gemmShapes[i][2]))
		}
		for range s.cases(4) {
			shape := s.shape(3, choose(s, 300, 300000))
			g := s.randomGemm(dtype, shape[0], shape[1], shape[2])
			batches := choose(s, [2][]int{}, [2][]int{{3}, {3}}, [2][]int{{4}, nil}, [2][]int{nil, {2}}, [2][]int{{2, 1}, {3}})
			g.batchA, g.batchB = batches[0], batches[1]
			s.checkGemm(g)
		}
	})
	for _, kind := range allKinds {
		s.run(string(kind), func(s *suite) {
			for _, shape := range gemmShapes[:min(s.cases(6), len(gemmShapes))] {
				base := gemmCase{device.Float32, device.Float32, nil, nil, shape[0], shape[1], shape[2], packed, packed, packed, 0.5, 0}
				a, b, c := base, base, base
				a.kindA, b.kindB, c.kindC, c.beta = kind, kind, kind, -1.5
				s.checkGemm(a)
				s.checkGemm(b)
				if kind != broadcast {
					s.checkGemm(c)
				}
			}
		})
	}
	s.run("edges", func(s *suite) {
		for m := 1; m <= 13; m++ {
			for n := 1; n <= 33; n += 1 + 8/s.cases(1)/2 {
				s.checkGemm(gemmCase{device.Float32, device.Float32, nil, nil, m, n, 1 + (m+n)%9, offset, offset, offset, 1, float64(n % 2)})
			}
		}
	})
	s.run("thin", testThinGemm)
	s.run("short and tall", func(s *suite) {
		for _, kind := range []layoutKind{packed, transposed} {
			s.checkGemm(gemmCase{device.Float32, device.Float32, nil, nil, 13, 1030, 1100, packed, kind, packed, 2, 1})
			s.checkGemm(gemmCase{device.Float32, device.Float32, nil, nil, 7001, 11, 40, kind, packed, packed, 1, 0})
		}
	})
	s.run("large", testLargeGemm)
	if s.dev.Info().GPU {
		testTensorCoreGemm(s)
	}
	if s.dev.Info().SharesHostMemory {
		s.run("pairs", testPairedGemm)
		s.run("few columns", func(s *suite) {
			for range s.cases(12) {
				s.checkGemm(s.randomGemm(choose(s, s.types(device.Numeric)...), 1024+s.rand.IntN(4000), 2+s.rand.IntN(3), choose(s, 1, 3, 8, 20, 70)))
			}
		})
	}
}

// testPairedGemm has narrow products that are large enough for a processor to take two terms at once.
func testPairedGemm(s *suite) {
	for _, dtype := range []device.DType{device.BFloat16, device.Int8, device.Uint8, device.Int16} {
		for i := range s.cases(1) {
			s.run(fmt.Sprint(dtype, " ", i), func(s *suite) {
				shape := choose(s, [3]int{67, 131, 1100}, [3]int{200, 203, 211}, [3]int{70, 65, 320})
				g := s.randomGemm(dtype, shape[0], shape[1], shape[2])
				if shape[0] == 70 {
					g.batchA, g.batchB = []int{2, 1}, []int{3}
				}
				s.checkGemm(g)
			})
		}
	}
}

// Products is a sample of Run's products and convolutions, for backends with several kernels for them.
func Products(t *testing.T, dev device.Device) {
	t.Helper()
	(&suite{T: t, dev: dev}).run("Products", func(s *suite) {
		for _, shape := range gemmShapes {
			s.checkGemm(s.randomGemm(device.Float32, shape[0], shape[1], shape[2]))
		}
		s.checkConv(typicalConvs[0], device.Float32, packed, packed)
		testThinGemm(s)
		testFewFilters(s)
	})
}

// testTensorCoreGemm has products large enough for the tensor cores, with each width of block, either
// operand the wider, k whole and in parts, and more blocks than multiprocessors.
func testTensorCoreGemm(s *suite) {
	for _, shape := range [][4]int{{1, 1700, 1300, 132}, {1, 388, 420, 260}, {1, 24, 2500, 700}, {1, 2502, 50, 330}, {1, 130, 127, 2501}, {150, 132, 60, 130}} {
		for i := range s.cases(3) {
			s.run(fmt.Sprint(shape, i), func(s *suite) {
				g := s.randomGemm(device.Float32, shape[1], shape[2], shape[3])
				if shape[0] > 1 {
					g.batchA, g.batchB = []int{2, shape[0] / 2}, []int{shape[0] / 2}
				}
				s.checkGemm(g)
			})
		}
	}
}

// testLargeGemm reaches the largest tiles. Its operands have rank one, so the
// answer needs no triple loop, and small whole numbers keep it exact.
func testLargeGemm(s *suite) {
	side := 300
	if s.dev.Info().GPU {
		side = 2048
	}
	for _, dtype := range []device.DType{device.Float32, device.Int32} {
		for _, shape := range [][3]int{{side, side, 256}, {side + 3, side - 5, 131}, {side / 2, side / 2, 300}} {
			m, n, k := shape[0], shape[1], shape[2]
			left, right := func(i, l int) int { return (i%13 - 6) * (l%5 + 1) }, func(l, j int) int { return (j%11 - 5) * (l%7 - 2) }
			inner := 0
			for l := range k {
				inner += (l%5 + 1) * (l%7 - 2)
			}
			want := tabulate(dtype, []int{m, n}, func(i []int) value {
				v := whole((i[0]%13 - 6) * (i[1]%11 - 5) * inner)
				v.slack = 1e-9 // for the sign of zero
				return v
			})
			a := s.upload(tabulate(dtype, []int{m, k}, func(i []int) value { return whole(left(i[0], i[1])) }))
			b := s.upload(tabulate(dtype, []int{k, n}, func(i []int) value { return whole(right(i[0], i[1])) }))
			s.expect(array.MatMul(a, b, dtype), want)
			s.expect(array.MatMul(a.T().Clone().T(), b.T().Clone().T(), dtype), want)
		}
	}
}
