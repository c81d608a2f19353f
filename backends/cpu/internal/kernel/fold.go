package kernel

import (
	"unsafe"

	"github.com/orthant-go/orthant/device"
)

func (t *Table) addPortableFolds() {
	addFolds[int32](t, device.Int32)
	addFolds[int64](t, device.Int64)
	addFolds[uint32](t, device.Uint32)
	addFolds[uint64](t, device.Uint64)
	addFolds[float32](t, device.Float32)
	addFolds[float64](t, device.Float64)
}

func addFolds[T Real](t *Table, dtype device.DType) {
	for fold, op := range [...]device.Op{device.Sum: device.OpAdd, device.Prod: device.OpMul, device.Max: device.OpMaximum, device.Min: device.OpMinimum} {
		combine := t.Ops[op][dtype].Run
		t.Folds[fold][dtype].Columns = func(values, _, src unsafe.Pointer, rows, cols, pitch, _ int) {
			for r := range rows {
				combine(values, values, unsafe.Add(src, r*pitch), nil, cols)
			}
		}
	}
	t.Windows[dtype].Max = windowMax[T]
	t.Folds[device.Sum][dtype].Columns = sumColumns[T]
	t.Folds[device.Sum][dtype].Rows = eachRow(pairwiseSum[T])
	if dtype.Is(device.Floating) {
		t.Folds[device.Sum][dtype].SquareRows = eachRow(sumOfSquares[T])
	}
	t.Folds[device.Prod][dtype].Rows = eachRow(product[T])
	for fold, largest := range map[device.Fold]bool{device.Max: true, device.Min: false} {
		f := &t.Folds[fold][dtype]
		f.Rows = eachRow(func(row []T) T { return row[leader(row, largest)] })
		f.LocateRows = func(values, positions, src unsafe.Pointer, rows, cols, pitch, _ int) {
			for r := range rows {
				row := Slice[T](unsafe.Add(src, r*pitch), cols)
				at := leader(row, largest)
				Slice[T](values, rows)[r], Slice[int64](positions, rows)[r] = row[at], int64(at)
			}
		}
		f.LocateColumns = func(values, positions, src unsafe.Pointer, rows, cols, pitch, firstRow int) {
			best, at := Slice[T](values, cols), Slice[int64](positions, cols)
			for r := range rows {
				for c, v := range Slice[T](unsafe.Add(src, r*pitch), cols) {
					if beats(v, best[c], largest) {
						best[c], at[c] = v, int64(firstRow+r)
					}
				}
			}
		}
	}
}

func eachRow[T Real](fold func([]T) T) FoldFunc {
	return func(values, _, src unsafe.Pointer, rows, cols, pitch, _ int) {
		out := Slice[T](values, rows)
		for r := range out {
			out[r] = fold(Slice[T](unsafe.Add(src, r*pitch), cols))
		}
	}
}

func pairwiseSum[T Real](row []T) T {
	if len(row) > 128 {
		return pairwiseSum(row[:len(row)/2]) + pairwiseSum(row[len(row)/2:])
	}
	var a, b, c, d T
	for ; len(row) >= 4; row = row[4:] {
		a, b, c, d = a+row[0], b+row[1], c+row[2], d+row[3]
	}
	for _, v := range row {
		a += v
	}
	return (a + b) + (c + d)
}

func sumOfSquares[T Real](row []T) (sum T) {
	if len(row) > 32 {
		return sumOfSquares(row[:len(row)/2]) + sumOfSquares(row[len(row)/2:])
	}
	for _, v := range row {
		sum += v * v
	}
	return sum
}

// sumColumns adds rows in fours first, which quarters the roundings at the size of the total.
func sumColumns[T Real](values, _, src unsafe.Pointer, rows, cols, pitch, _ int) {
	totals, r := Slice[T](values, cols), 0
	row := func(r int) []T { return Slice[T](unsafe.Add(src, r*pitch), cols) }
	for ; r+4 <= rows; r += 4 {
		a, b, c, d := row(r), row(r+1), row(r+2), row(r+3)
		for i := range totals {
			totals[i] += (a[i] + b[i]) + (c[i] + d[i])
		}
	}
	for ; r < rows; r++ {
		for i, v := range row(r) {
			totals[i] += v
		}
	}
}

func product[T Real](row []T) T {
	p := T(1)
	for _, v := range row {
		p *= v
	}
	return p
}

func beats[T Real](v, best T, largest bool) bool {
	if largest {
		return v > best || isNaN(v) && !isNaN(best)
	}
	return v < best || isNaN(v) && !isNaN(best)
}

func leader[T Real](row []T, largest bool) int {
	at, best := 0, row[0]
	for i, v := range row {
		if beats(v, best, largest) {
			at, best = i, v
		}
	}
	return at
}

func windowMax[T Real](values, winners, src unsafe.Pointer, offsets *int, taps, n int) {
	best, winner := Slice[T](values, n), Slice[int32](winners, n)
	for tap, offset := range unsafe.Slice(offsets, taps) {
		for i, v := range Slice[T](unsafe.Add(src, offset), n) {
			if tap == 0 || beats(v, best[i], true) {
				best[i], winner[i] = v, int32(tap)
			}
		}
	}
}
