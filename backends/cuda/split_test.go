//go:build cuda

package cuda

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/orthant-go/orthant/bench"
	"github.com/orthant-go/orthant/matrix"
)

type floats = matrix.Matrix[float32]

func mustRead(t *testing.T, m *floats) []float32 {
	t.Helper()
	values, err := m.Read()
	if err != nil {
		t.Fatal(err)
	}
	return values
}

// openHopper passes over other GPUs, which have no split to test.
func openHopper(t *testing.T) *Device {
	t.Helper()
	dev := open(t)
	if !hasWarpgroups(dev.driver.architecture) {
		t.Skip("the split needs a Hopper GPU and CUDA 13")
	}
	return dev
}

// splitShapes, as m, n and k, have the fewest terms that are split, many, few rows, few columns, and k cut into parts.
var splitShapes = [][3]int{{1024, 1024, 128}, {1024, 1024, 1024}, {2048, 2048, 4000}, {24, 3001, 999}, {2560, 16, 2560}, {224, 1000, 4000}, {216, 2240, 1164}, {228, 748, 360}, {96, 64, 100000}}

func TestSplitIsAsAccurateAsSGEMM(t *testing.T) {
	split, plain := openHopper(t), open(t, WithoutSplit())
	for _, size := range splitShapes {
		for _, kind := range bench.AllInputs {
			t.Run(fmt.Sprint(size, kind), func(t *testing.T) {
				t.Parallel()
				e, err := bench.ProductAccuracy(kind, size[0], size[1], size[2], split, plain)
				if err != nil {
					t.Fatal(err)
				}
				t.Logf("%.1e", e)
				// An equal error would mean that both ran SGEMM.
				if !(e[0].Norm < e[1].Norm && e[0].Worst <= e[1].Worst) {
					t.Errorf("the split has %+v, and SGEMM %+v", e[0], e[1])
				}
			})
		}
	}
}

func TestProductWithIdentityIsExact(t *testing.T) {
	const rows, side = 700, 1100
	dev := open(t)
	eye := matrix.Eye[float32](dev, side)
	for name, exponents := range map[string][2]int{"within the split's range": {-56, 47}, "any": {-149, 128}} {
		values := mustRead(t, matrix.Uniform[float32](dev, 1, rows*side))
		for i, v := range values {
			if i%5 == 0 {
				v = 1 - 0x1p-23 // its first piece rounds up to the next power of two
			}
			values[i] = float32(math.Ldexp(float64(1+v)*float64(i%2*2-1), exponents[0]+i%(exponents[1]-exponents[0])))
			if math.IsInf(float64(values[i]), 0) {
				values[i] = math.MaxFloat32
			}
		}
		a := matrix.FromSlice(dev, values, rows, side)
		if !slices.Equal(mustRead(t, a.MatMul(eye)), values) || !slices.Equal(mustRead(t, eye.MatMul(a.T()).T()), values) {
			t.Errorf("values with exponents %s changed", name)
		}
	}
}

// TestExtremesGetThePlainSum plants one term, whose product alone decides its sum or drowns the others.
func TestExtremesGetThePlainSum(t *testing.T) {
	dev := open(t)
	inf, nan := float32(math.Inf(1)), float32(math.NaN())
	for _, size := range [][3]int{{1500, 1400, 200}, {20, 3000, 700}, {3000, 60, 700}} {
		m, n, k := size[0], size[1], size[2]
		for i, pair := range [][2]float32{
			{inf, 2}, {-inf, 0}, {nan, 1}, {math.MaxFloat32, 1}, {math.MaxFloat32, 2}, {0x1.234568p100, 0x1p-90},
			{1.2345678e-35, 1}, {1e-44, 0x1p40}, {0x1.234568p-70, 0x1.345678p-70}, {0x1p70, 0x1p70},
		} {
			for side := range 2 {
				row, col, term := (i*331+side*64)%m, (i*173+side*32)%n, (i*77+side)%k
				a, b := mustRead(t, matrix.Normal[float32](dev, 1, m, k)), mustRead(t, matrix.Normal[float32](dev, 2, k, n))
				clear(a[row*k : (row+1)*k])
				a[row*k+term], b[term*n+col] = pair[side], pair[1-side]
				c := matrix.Zeros[float32](dev, m, n)
				if err := matrix.Gemm(1, matrix.FromSlice(dev, a, m, k), matrix.FromSlice(dev, b, k, n), 1, c); err != nil {
					t.Fatal(err)
				}
				got := mustRead(t, c)
				check := func(r, c int) {
					var sum, magnitude float64
					for l := range k {
						product := float64(a[r*k+l] * b[l*n+c])
						sum, magnitude = sum+product, magnitude+math.Abs(product)
					}
					v, want := float64(got[r*n+c]), float64(float32(sum))
					near := (r != row || c != col) && magnitude <= math.MaxFloat32 && math.Abs(v-want) <= 0x1p-19*magnitude+0x1p-149
					if v != want && !near && (!math.IsNaN(v) || !math.IsNaN(want)) {
						t.Fatalf("%v with %v times %v at (%d, %d): (%d, %d) is %v, want %v", size, pair[side], pair[1-side], row, col, r, c, v, want)
					}
				}
				for j := range max(m, n) {
					check(row, j%n)
					check(j%m, col)
					check(j%m, j%n)
				}
			}
		}
	}
}

func TestOverflowingTermsDoNotCancel(t *testing.T) {
	dev := open(t)
	a := matrix.Full[float32](dev, 0x1p70, 512, 512)
	b := matrix.FromSlice(dev, slices.Repeat([]float32{0x1p70, -0x1p70}, 512*256), 512, 512).T()
	if i := slices.IndexFunc(mustRead(t, a.MatMul(b)), func(v float32) bool { return math.Abs(float64(v)) <= math.MaxFloat32 }); i >= 0 {
		t.Errorf("element %d is finite, though every term overflows", i)
	}
}

func TestSplitRepeatsItsBits(t *testing.T) {
	dev := open(t)
	for _, size := range splitShapes {
		a, b := matrix.Normal[float32](dev, 1, size[0], size[2]), matrix.Normal[float32](dev, 2, size[2], size[1])
		first := a.MatMul(b)
		for range 50 {
			if differ, err := a.MatMul(b).Sub(first).CountNonzero().Item(); differ != 0 || err != nil {
				t.Fatalf("%v: %d elements differ, %v", size, differ, err)
			}
		}
	}
}

func TestSplitWorkspaceIsBounded(t *testing.T) {
	for _, size := range append([][3]int{{8192, 8192, 8192}, {16384, 16384, 16384}, {128, 128, 1 << 21}, {1500, 1500, 30000}}, splitShapes...) {
		dev := openHopper(t)
		a, b, c := matrix.Ones[float32](dev, size[0], size[2]), matrix.Ones[float32](dev, size[2], size[1]), matrix.Ones[float32](dev, size[0], size[1])
		before := dev.Stats().Live
		if err := matrix.Gemm(2, a, b, 3, c); err != nil || dev.Stats().Peak-before > (512+64)<<20 {
			t.Errorf("%v took %d bytes, %v", size, dev.Stats().Peak-before, err)
		}
		if err := dev.Close(); err != nil {
			t.Error(err)
		}
	}
}

func TestShortMemoryMeansSGEMM(t *testing.T) {
	const side, k = 256, 8192
	product := func(dev *Device) []float32 {
		return mustRead(t, matrix.Normal[float32](dev, 1, side, k).MatMul(matrix.Normal[float32](dev, 2, k, side)))
	}
	plain := product(open(t, WithoutSplit()))
	if slices.Equal(product(openHopper(t)), plain) {
		t.Error("with enough memory, the product was not split")
	}
	dev := open(t, WithMemoryLimit(4*(2*side*k+side*side)))
	a, b := matrix.Normal[float32](dev, 1, side, k), matrix.Normal[float32](dev, 2, k, side)
	if !slices.Equal(mustRead(t, a.MatMul(b)), plain) {
		t.Error("with no room for the parts, the result is not SGEMM's")
	}
}

func TestSplitIndexesPast32Bits(t *testing.T) {
	const rows, cols, k = 1<<17 + 3, 1 << 14, 128
	dev := openHopper(t)
	left := matrix.Arange[float32](dev, 0, rows, 1).Reshape(rows, 1).BroadcastTo(rows, k).Clone()
	c := left.MatMul(matrix.Ones[float32](dev, k, cols))
	defer c.Free()
	wrong := c.Lazy().Sub(left.Slice(1, 0, 1).MulScalar(k)).Abs().Max()
	if most, err := wrong.Item(); most != 0 || err != nil {
		t.Errorf("an element is off by %v, %v", most, err)
	}
}
