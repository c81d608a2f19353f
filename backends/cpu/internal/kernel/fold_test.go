package kernel_test

import (
	"math"
	"slices"
	"testing"

	"github.com/orthant-go/orthant/backends/cpu/internal/kernel"
	"github.com/orthant-go/orthant/device"
)

func TestFolds(t *testing.T) {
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
		checkScan[int32](t, device.Int32, cols)
		checkScan[float64](t, device.Float64, cols)
		checkRowScan[float32](t, device.Float32, cols)
		checkRowScan[int64](t, device.Int64, cols)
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
		checkPairs := func(name string, run kernel.FoldFunc, term func(a, b T) T) {
			values := draw[T](pitch)
			want := slices.Clone(values)
			clear(want[:rows])
			for i := range rows * 3 * cols {
				r, c := i/(3*cols), i%(3*cols)
				want[r] += term(src[r*pitch+c], src[5+r*7+c])
			}
			if run != nil {
				run(pointer(values), pointer(src[5:]), pointer(src), rows, 3*cols, pitch*size, 7*size)
				expect(t, values, want, name, rows, cols)
			}
		}
		checkPairs("DistanceRows", f.DistanceRows, func(a, b T) T { return (a - b) * (a - b) })
		checkPairs("ProductRows", f.ProductRows, func(a, b T) T { return a * b })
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

func checkScan[T kernel.Real](t *testing.T, dtype device.DType, cols int) {
	t.Helper()
	run, rows := kernel.Active.Scans[dtype], 1+random.IntN(5)
	if run == nil {
		return
	}
	dst, src, base, sums := draw[T](6*pitch), draw[T](6*pitch), draw[T](pitch), draw[T](pitch)
	want, wantSums := slices.Clone(dst), slices.Clone(sums)
	for i := range rows * cols {
		at, col := i/cols*pitch+i%cols, i%cols
		wantSums[col] += src[at]
		want[at] = base[col] + wantSums[col]
	}
	run(pointer(dst), pointer(src), pointer(base), pointer(sums), rows, cols, pitch*dtype.Size())
	expect(t, dst, want, "Scan", rows, cols)
	expect(t, sums, wantSums, "Scan's sums", rows, cols)
}

func checkRowScan[T kernel.Real](t *testing.T, dtype device.DType, cols int) {
	t.Helper()
	run, rows := kernel.Active.RowScans[dtype], 1+random.IntN(5)
	if run == nil {
		return
	}
	dst, src, base, sum := draw[T](6*pitch), draw[T](6*pitch), draw[T](1), draw[T](1)
	want, total := slices.Clone(dst), T(0)
	for i := range rows * cols {
		if i%cols == 0 {
			total = 0
		}
		total += src[i]
		want[i] = base[0] + total
	}
	run(pointer(dst), pointer(src), pointer(base), pointer(sum), rows, cols)
	expect(t, dst, want, "RowScan", rows, cols)
	expect(t, sum, []T{total}, "RowScan's sum", rows, cols)
}
