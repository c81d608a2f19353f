package kernel_test

import (
	"math"
	"slices"
	"testing"

	"github.com/orthant-go/orthant/backends/cpu/internal/kernel"
	"github.com/orthant-go/orthant/device"
)

func TestGemm(t *testing.T) {
	checkGemm(t, device.Int32, func(v int32) uint64 { return uint64(uint32(v)) })
	checkGemm(t, device.Int64, func(v int64) uint64 { return uint64(v) })
	checkGemm(t, device.Float32, func(v float32) uint64 { return uint64(math.Float32bits(v)) })
	checkGemm(t, device.Float64, math.Float64bits)
}

func checkGemm[T kernel.Real](t *testing.T, dtype device.DType, bits func(T) uint64) {
	t.Helper()
	g, size := &kernel.Active.Gemm[dtype], dtype.Size()
	a, b := draw[T](kernel.MaxStripRows*pitch), draw[T](3*pitch*pitch)
	for n := 1; n <= maxWidth; n++ {
		for rows := 1; rows <= g.Rows; rows++ {
			for _, indirect := range []bool{false, true} {
				k, alpha, beta, c := 1+random.IntN(11), T(1+random.IntN(2)), T(random.IntN(3)), draw[T]((rows+1)*pitch)
				run, panel, starts, offsets := g.Strips[rows], k*pitch, make([]int, k), make([]int, k)
				for i := range starts {
					if starts[i] = i * pitch; indirect {
						run, panel, starts[i] = g.IndirectStrips[rows], g.Cols, random.IntN(1000)
					}
					offsets[i] = starts[i] * size
				}
				s := kernel.Strip{
					A: pointer(a), B: pointer(b), C: pointer(c), APitch: pitch * size, BPitch: pitch * size, BPanel: panel * size,
					CPitch: pitch * size, BOffsets: &offsets[0], N: n, K: k, Alpha: bits(alpha), Beta: bits(beta),
				}
				want, finish := slices.Clone(c), func(sum T, _, _ int) T { return sum }
				if g.Finishes && !indirect {
					finish = drawEpilogue[T](&s)
				}
				for i := range rows * n {
					row, col, sum := i/n, i%n, T(0)
					for j, start := range starts {
						sum += a[row*pitch+j] * b[start+col/g.Cols*panel+col%g.Cols]
					}
					want[row*pitch+col] = finish(alpha*sum+beta*c[row*pitch+col], row, col)
				}
				run(&s)
				expect(t, c, want, "strip", rows, n, k)
			}
		}
		got, want := make([]T, kernel.DotRows+1), make([]T, kernel.DotRows+1)
		for i := range kernel.DotRows * n {
			want[i/n] += a[i/n*pitch+i%n] * b[i%n]
		}
		g.Dots(pointer(got), pointer(a), pointer(b), pitch*size, n)
		expect(t, got, want, "Dots", n)
	}
}

// drawEpilogue gives s a bias and ReLU at random, and returns what they do to a sum.
func drawEpilogue[T kernel.Real](s *kernel.Strip) func(sum T, row, col int) T {
	byRow, byColumn := make([]T, pitch), make([]T, pitch)
	switch s.Rectifies = random.IntN(2); random.IntN(3) {
	case 0:
		byRow = draw[T](pitch)
		s.RowBias = pointer(byRow)
	case 1:
		byColumn = draw[T](pitch)
		s.ColumnBias = pointer(byColumn)
	}
	return func(sum T, row, col int) T {
		if sum += byRow[row] + byColumn[col]; s.Rectifies != 0 {
			return max(sum, 0)
		}
		return sum
	}
}
