package kernel_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/orthant-go/orthant/backends/cpu/internal/kernel"
	"github.com/orthant-go/orthant/device"
)

// The kernels cover a row in pieces of falling width. These tests try every
// combination of pieces, on small whole numbers, whose sums are exact in any
// order. They compare whole buffers, and so see writes past the end of a row too.

const (
	maxWidth = 140
	// pitch leaves a gap between rows, in elements.
	pitch = maxWidth + 3
)

var random = rand.New(rand.NewPCG(1, 2))

func draw[T kernel.Real](n int) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = T(random.IntN(41) - 20)
	}
	return values
}

func pointer[T kernel.Real](values []T) unsafe.Pointer { return unsafe.Pointer(&values[0]) }

func expect[T kernel.Real](t *testing.T, got, want []T, what string, sizes ...int) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(a, b T) bool { return a == b || math.IsNaN(float64(a)) && math.IsNaN(float64(b)) }) {
		t.Fatalf("%s of %T, sizes %v:\ngot  %v\nwant %v", what, got, sizes, got, want)
	}
}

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
				want := slices.Clone(c)
				for i := range rows * n {
					row, col, sum := i/n, i%n, T(0)
					for j, start := range starts {
						sum += a[row*pitch+j] * b[start+col/g.Cols*panel+col%g.Cols]
					}
					want[row*pitch+col] = alpha*sum + beta*c[row*pitch+col]
				}
				run(&kernel.Strip{
					A: pointer(a), B: pointer(b), C: pointer(c), APitch: pitch * size, BPitch: pitch * size, BPanel: panel * size,
					CPitch: pitch * size, BOffsets: &offsets[0], N: n, K: k, Alpha: bits(alpha), Beta: bits(beta),
				})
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

func TestFoldsAndWindows(t *testing.T) {
	for cols := 1; cols <= maxWidth; cols++ {
		if kernel.Active.Folds[device.Max][device.Int8].Rows != nil {
			checkFolds[int8](t, device.Int8, cols)
			checkFolds[uint8](t, device.Uint8, cols)
			checkFolds[int16](t, device.Int16, cols)
			checkFolds[uint16](t, device.Uint16, cols)
		}
		checkFolds[int32](t, device.Int32, cols)
		checkFolds[int64](t, device.Int64, cols)
		checkFolds[uint32](t, device.Uint32, cols)
		checkFolds[uint64](t, device.Uint64, cols)
		checkFolds[float32](t, device.Float32, cols)
		checkFolds[float64](t, device.Float64, cols)
		checkWindowSums[float32](t, device.Float32, cols)
		checkWindowSums[float64](t, device.Float64, cols)
	}
}

// naiveFold folds count values that lie stride apart into start, which has position -1.
func naiveFold[T kernel.Real](fold device.Fold, start T, values []T, count, stride int) (result T, position int) {
	result, position = start, -1
	for i := range count {
		switch v := values[i*stride]; {
		case fold == device.Sum:
			result += v
		case !math.IsNaN(float64(result)) && (math.IsNaN(float64(v)) || v != result && (v > result) == (fold == device.Max)):
			result, position = v, i
		}
	}
	return result, position
}

func checkFolds[T kernel.Real](t *testing.T, dtype device.DType, cols int) {
	t.Helper()
	const firstRow = 1 << 40
	rows, size, nan := 1+random.IntN(11), dtype.Size(), math.NaN()
	src := draw[T](16 * pitch)
	for i := 0; i < 5 && dtype.Is(device.Floating); i++ {
		src[random.IntN(len(src))] = T(nan)
	}
	for _, fold := range []device.Fold{device.Sum, device.Max, device.Min} {
		f := &kernel.Active.Folds[fold][dtype]
		check := func(name string, plain, locate kernel.FoldFunc, cols int, naive func(values []T, positions []int64)) {
			for i, run := range []kernel.FoldFunc{plain, locate} {
				values, positions := draw[T](pitch), draw[int64](pitch)
				want, wantPositions := slices.Clone(values), slices.Clone(positions)
				if naive(want, wantPositions); run != nil {
					run(pointer(values), pointer(positions), pointer(src), rows, cols, pitch*size, firstRow)
					expect(t, values, want, name, int(fold), rows, cols)
				}
				if run != nil && i == 1 {
					expect(t, positions, wantPositions, name, int(fold), rows, cols)
				}
			}
		}
		for _, length := range []int{cols, 5 * cols} {
			check("Rows", f.Rows, f.LocateRows, length, func(values []T, positions []int64) {
				for r := range rows {
					value, at := naiveFold(fold, src[r*pitch], src[r*pitch+1:], length-1, 1)
					values[r], positions[r] = value, int64(at+1)
				}
			})
			check("SquareRows", f.SquareRows, nil, length, func(values []T, _ []int64) {
				clear(values[:rows])
				for i := range rows * length {
					v := src[i/length*pitch+i%length]
					values[i/length] += v * v
				}
			})
		}
		if f.DistanceRows != nil {
			values := draw[T](pitch)
			want := slices.Clone(values)
			clear(want[:rows])
			for i := range rows * 3 * cols {
				r, c := i/(3*cols), i%(3*cols)
				d := src[r*pitch+c] - src[5+r*7+c]
				want[r] += d * d
			}
			f.DistanceRows(pointer(values), pointer(src[5:]), pointer(src), rows, 3*cols, pitch*size, 7*size)
			expect(t, values, want, "DistanceRows", rows, cols)
		}
		check("Columns", f.Columns, f.LocateColumns, cols, func(values []T, positions []int64) {
			for c := range cols {
				var at int
				if values[c], at = naiveFold(fold, values[c], src[c:], rows, pitch); at >= 0 {
					positions[c] = firstRow + int64(at)
				}
			}
		})
	}

	values, winners := draw[T](pitch), draw[int32](pitch)
	want, wantWinners := slices.Clone(values), slices.Clone(winners)
	for c := range cols {
		value, at := naiveFold(device.Max, src[c], src[pitch+c:], rows-1, pitch)
		want[c], wantWinners[c] = value, int32(at+1)
	}
	if cols*size%kernel.Active.VectorBytes != 0 {
		return
	}
	kernel.Active.Windows[dtype].Max(pointer(values), pointer(winners), pointer(src), &multiples(rows, pitch*size)[0], rows, cols)
	expect(t, values, want, "window Max", rows, cols)
	expect(t, winners, wantWinners, "window Max", rows, cols)
}

func multiples(count, of int) (m []int) {
	for i := range count {
		m = append(m, i*of)
	}
	return m
}

func checkWindowSums[T kernel.Real](t *testing.T, dtype device.DType, cols int) {
	t.Helper()
	if kernel.Active.Windows[dtype].Depthwise == nil {
		return
	}
	taps, size := 1+random.IntN(9), dtype.Size()
	a, b, c := draw[T](kernel.DepthwiseRows*pitch), draw[T](10*pitch), draw[T](10*pitch)
	want, total := slices.Clone(c), []T{7, 7}
	wantTotal := slices.Clone(total)
	for i := range kernel.DepthwiseRows * cols {
		at := i/cols*pitch + i%cols
		want[at] = 0
		for tap := range taps {
			want[at] += a[tap] * b[at+3*tap]
		}
		wantTotal[0] += a[at] * b[at+i/cols]
	}
	kernel.Active.Windows[dtype].Depthwise(&kernel.Strip{
		A: pointer(a), B: pointer(b), C: pointer(c), BPitch: pitch * size, CPitch: pitch * size, BOffsets: &multiples(taps, 3*size)[0], N: cols, K: taps,
	})
	expect(t, c, want, "Depthwise", taps, cols)
	kernel.Active.Windows[dtype].Dot(pointer(total), pointer(a), pointer(b), kernel.DepthwiseRows, cols, pitch*size, (pitch+1)*size)
	expect(t, total, wantTotal, "window Dot", cols)
}

func TestCopy(t *testing.T) {
	checkCopy[uint8](t, 1)
	checkCopy[uint16](t, 2)
	checkCopy[uint32](t, 4)
	checkCopy[uint64](t, 8)
}

func checkCopy[T kernel.Real](t *testing.T, size int) {
	t.Helper()
	const width = 2 * pitch
	src, blank := draw[T](40*width), draw[T](40*width)
	for cols := 1; cols <= maxWidth; cols++ {
		// These reach each of the data movers.
		for _, strides := range [][2]int{{1, 0}, {width, 1}, {width, -1}, {width, 2}, {1, 37}, {-1, 37}, {1, 3}} {
			rows := 1 + random.IntN(35)
			got := slices.Clone(blank[:(rows+1)*width])
			want := slices.Clone(got)
			for i := range rows * cols {
				want[i/cols*width+i%cols] = src[width+i/cols*strides[0]+i%cols*strides[1]]
			}
			kernel.Active.Copy(kernel.Block{Ptr: pointer(got), Row: width * size, Col: size}, kernel.Block{Ptr: pointer(src[width:]), Row: strides[0] * size, Col: strides[1] * size}, rows, cols, size)
			expect(t, got, want, "Copy", rows, cols, strides[0], strides[1])
		}
	}
}
