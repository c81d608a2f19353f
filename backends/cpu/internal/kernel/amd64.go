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
	t.Folds[device.Sum][device.Float32].DistanceRows = shortDistances[float32]
	t.Folds[device.Sum][device.Float64].DistanceRows = shortDistances[float64]
	t.Folds[device.Sum][device.Float32].ProductRows = shortProducts[float32]
	t.Folds[device.Sum][device.Float64].ProductRows = shortProducts[float64]
	addFolds[int8](t, device.Int8)
	addFolds[uint8](t, device.Uint8)
	addFolds[int16](t, device.Int16)
	addFolds[uint16](t, device.Uint16)
	t.widen((*Table).addAVX2)
	t.Folds[device.Max][device.Bool], t.Folds[device.Min][device.Bool] = t.Folds[device.Max][device.Uint8], t.Folds[device.Min][device.Uint8]
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VL && cpu.X86.HasBMI2 {
		t.widen((*Table).addAVX512)
		// The gain is measured only on AMD's processors, none of which has AMX.
		if !cpu.X86.HasAVX512BF16 || cpu.X86.HasAMXBF16 {
			t.Pairs[device.BFloat16] = Gemm{}
		}
	}
	t.finishMod(device.Float32)
	t.finishMod(device.Float64)
	for op, exact := range map[device.Op]func(float64) float64{device.OpSin: math.Sin, device.OpCos: math.Cos} {
		finishHugeAngles[float32](t, op, device.Float32, exact)
		finishHugeAngles[float64](t, op, device.Float64, exact)
	}
}

// widen adds the kernels of an instruction set with longer vectors than t has.
func (t *Table) widen(add func(*Table)) {
	narrower := t.Folds
	add(t)
	for fold := range t.Folds {
		for dtype := range device.NumDTypes {
			f, twin, lanes := &t.Folds[fold][dtype], narrower[fold][dtype], t.VectorBytes/dtype.Size()
			f.Rows, f.LocateRows = exceptShortRows(f.Rows, twin.Rows, lanes), exceptShortRows(f.LocateRows, twin.LocateRows, lanes)
			if dtype.Size() < 4 {
				f.Columns = exceptShortRows(f.Columns, twin.Columns, lanes)
			}
			f.SquareRows = exceptShortRows(f.SquareRows, twin.SquareRows, lanes)
			f.DistanceRows = exceptShortRows(f.DistanceRows, twin.DistanceRows, lanes)
			f.ProductRows = exceptShortRows(f.ProductRows, twin.ProductRows, lanes)
		}
	}
}

// exceptShortRows keeps rows under one vector from assembly, which ends each row
// with a whole vector.
func exceptShortRows(fold, twin FoldFunc, lanes int) FoldFunc {
	if fold == nil {
		return nil
	}
	return func(values, positions, src unsafe.Pointer, rows, cols, pitch, firstRow int) {
		if cols < lanes {
			twin(values, positions, src, rows, cols, pitch, firstRow)
		} else {
			fold(values, positions, src, rows, cols, pitch, firstRow)
		}
	}
}

func shortDistances[T float](values, other, src unsafe.Pointer, rows, cols, pitch, otherPitch int) {
	for r := range rows {
		from, sum := Slice[T](unsafe.Add(other, r*otherPitch), cols), T(0)
		for i, v := range Slice[T](unsafe.Add(src, r*pitch), cols) {
			sum += (v - from[i]) * (v - from[i])
		}
		Slice[T](values, rows)[r] = sum
	}
}

func shortProducts[T float](values, other, src unsafe.Pointer, rows, cols, pitch, otherPitch int) {
	for r := range rows {
		factors, sum := Slice[T](unsafe.Add(other, r*otherPitch), cols), T(0)
		for i, v := range Slice[T](unsafe.Add(src, r*pitch), cols) {
			sum += v * factors[i]
		}
		Slice[T](values, rows)[r] = sum
	}
}

// finishMod gives the portable loop each vector that the assembly stops at.
func (t *Table) finishMod(dtype device.DType) {
	vector, size := t.Ops[device.OpMod][dtype], dtype.Size()
	t.Ops[device.OpMod][dtype].Run = func(dst, a, b, _ unsafe.Pointer, n int) {
		for i, done := 0, 0; i < n; i += vector.Lanes {
			vector.Run(unsafe.Add(dst, i*size), unsafe.Add(a, i*size), unsafe.Add(b, i*size), unsafe.Pointer(&done), n-i)
			if i += done; i < n {
				Portable.Ops[device.OpMod][dtype].Run(unsafe.Add(dst, i*size), unsafe.Add(a, i*size), unsafe.Add(b, i*size), nil, vector.Lanes)
			}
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
	topBits := uint64(1 << 62)
	if dtype == device.Float32 {
		topBits |= 1 << 30
	}
	return anyBitsAVX2(floats, topBits, bytes)
}
