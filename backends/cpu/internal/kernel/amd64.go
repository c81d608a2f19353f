//go:build amd64 && !noasm

package kernel

import (
	"math"
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/orthant-go/orthant/device"
)

func (t *Table) addAssembly() {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return
	}
	t.ISA = "AVX2"
	t.addAVX2()
	for fold := range t.Folds {
		for dtype := range device.NumDTypes {
			f, twin := &t.Folds[fold][dtype], Portable.Folds[fold][dtype]
			f.Rows, f.LocateRows = exceptShortRows(f.Rows, twin.Rows, dtype), exceptShortRows(f.LocateRows, twin.LocateRows, dtype)
			f.SquareRows = exceptShortRows(f.SquareRows, twin.SquareRows, dtype)
		}
	}
	for op, exact := range map[device.Op]func(float64) float64{device.OpSin: math.Sin, device.OpCos: math.Cos} {
		finishHugeAngles[float32](t, op, device.Float32, exact)
		finishHugeAngles[float64](t, op, device.Float64, exact)
	}
}

// exceptShortRows keeps rows under one vector from assembly, which ends each row
// with a whole vector.
func exceptShortRows(fold, twin FoldFunc, dtype device.DType) FoldFunc {
	if fold == nil {
		return nil
	}
	lanes := 32 / dtype.Size()
	return func(values, positions, src unsafe.Pointer, rows, cols, pitch, firstRow int) {
		if cols < lanes {
			twin(values, positions, src, rows, cols, pitch, firstRow)
		} else {
			fold(values, positions, src, rows, cols, pitch, firstRow)
		}
	}
}

// finishHugeAngles completes a sine or cosine kernel, which passes through the
// angles that are too large for its argument reduction.
func finishHugeAngles[T float](t *Table, op device.Op, dtype device.DType, exact func(float64) float64) {
	vector := t.Ops[op][dtype].Run
	t.Ops[op][dtype].Run = func(dst, src, ahead, _ unsafe.Pointer, n int) {
		vector(dst, src, ahead, nil, n)
		if !anyBeyondTwo(dst, n*dtype.Size(), dtype) {
			return
		}
		out := Slice[T](dst, n)
		for i, v := range out {
			if v < -2 || v > 2 {
				out[i] = T(exact(float64(v)))
			}
		}
	}
}

// anyBeyondTwo looks at the top exponent bit, which is set from 2 upwards.
func anyBeyondTwo(floats unsafe.Pointer, bytes int, dtype device.DType) bool {
	return anyBitsAVX2(floats, repeatBytes[dtype.Size()]<<(8*dtype.Size()-2), bytes)
}
