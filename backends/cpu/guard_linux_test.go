package cpu_test

import (
	"errors"
	"os"
	"slices"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/orthant-go/orthant/backends/cpu"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/matrix"
	"github.com/orthant-go/orthant/matrix/nn"
)

// fenced is memory between two pages that fault when touched.
func fenced(t *testing.T) []byte {
	t.Helper()
	page, size := os.Getpagesize(), 1<<18
	all, err := unix.Mmap(-1, 0, size+2*page, unix.PROT_NONE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err == nil {
		err = unix.Mprotect(all[page:page+size], unix.PROT_READ|unix.PROT_WRITE)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(all) })
	return all[page : page+size]
}

// TestGuardPages crashes if a kernel touches memory on either side of its operands.
func TestGuardPages(t *testing.T) {
	regions := [][]byte{fenced(t), fenced(t), fenced(t)}
	for _, atEnd := range []bool{false, true} {
		for _, cols := range []int{1, 3, 7, 8, 9, 15, 17, 31, 32, 33, 63, 65, 129, 137} {
			guarded[uint8](t, regions, atEnd, cols)
			guarded[int16](t, regions, atEnd, cols)
			guarded[int32](t, regions, atEnd, cols)
			guarded[int64](t, regions, atEnd, cols)
			guarded[matrix.BFloat16](t, regions, atEnd, cols)
			guarded[float32](t, regions, atEnd, cols)
			guarded[float64](t, regions, atEnd, cols)
		}
	}
}

func TestGuardPagesOfPairs(t *testing.T) {
	dev, memory := cpu.New(), fenced(t)
	for _, k := range []int{190, 191} {
		const rows = 227
		values := unsafe.Slice((*matrix.BFloat16)(unsafe.Pointer(&memory[len(memory)-2*rows*k])), rows*k)
		a := matrix.Wrap(dev, values, rows, k)
		err := a.Fill(matrix.BF16(1))
		if got, readErr := a.MatMul(a.T()).Min().Item(); got.Float32() != float32(k) || errors.Join(err, readErr) != nil {
			t.Errorf("got %v, %v, %v; want %d", got, err, readErr, k)
		}
	}
}

func guarded[T matrix.Element](t *testing.T, regions [][]byte, atEnd bool, cols int) {
	t.Helper()
	dev := cpu.New()
	ones := func(region int, shape ...int) *matrix.Matrix[T] {
		memory := regions[region]
		if atEnd {
			memory = memory[len(memory)-device.Count(shape)*matrix.DTypeOf[T]().Size():]
		}
		m := matrix.Wrap(dev, unsafe.Slice((*T)(unsafe.Pointer(&memory[0])), device.Count(shape)), shape...)
		if err := m.Fill(matrix.Scalar[T](1)); err != nil {
			t.Fatal(err)
		}
		return m
	}
	holds := func(m *matrix.Matrix[T], want int, errs ...error) {
		t.Helper()
		got, err := m.Read()
		if err = errors.Join(append(errs, err)...); err != nil || slices.ContainsFunc(got, func(v T) bool { return v != matrix.Scalar[T](float64(want)) }) {
			t.Errorf("%v with %d columns: got %v, %v; want %d", m.DType(), cols, got, err, want)
		}
	}
	for _, rows := range []int{1, 3, 5, 9, 17, 35} {
		a, b, c := ones(0, rows, cols), ones(1, cols, rows).T(), ones(2, rows, cols)
		holds(c, 2, c.Assign(a.Lazy().Add(a)))
		holds(c, 3, c.Assign(a.Lazy().Add(a).Mul(a.Slice(1, -1, matrix.End)).Add(a.Index(0, -1))))
		holds(c.T().Clone(), 3)
		holds(c, 1, c.T().Assign(b.T()))
		holds(c, 0, c.Assign(matrix.LazyWhere(a.Lazy().Less(b), a, a.Lazy().Mod(b))))
		holds(c, 1, c.Assign(matrix.LazyCast[T](matrix.LazyCast[float64](a).Sqrt())))
		holds(a.Step(1, 2).Clone(), 1)
		holds(a.Flip(1).Clone(), 1)
		holds(c.Step(1, 2), 1, c.Step(1, 2).Assign(ones(1, rows, (cols+1)/2)))
		holds(a.Lazy().Sub(ones(1, cols)).Square().Sum(1), 0)
		holds(a.Lazy().Square().Sum(1), cols)
		holds(a.Lazy().Mul(ones(1, cols)).Sum(1), cols)
		holds(a.Sum(0), rows)
		holds(a.CumSum(0).Max(0), rows)
		holds(a.CumSum(1).Max(1), cols)
		holds(matrix.Cast[T](matrix.Concat(0, a.ArgMax(0), a.ArgMin(1))), 0)
		holds(a.MatMul(ones(1, rows, cols).T()), cols)
		holds(c, 4, matrix.Gemm(1, ones(0, rows, 3), ones(1, 3, cols), 1, c))

		pixels := ones(0, 1, 1, rows, cols).Permute(0, 3, 1, 2)
		depthwise := matrix.ConvOptions{Groups: cols}
		holds(pixels.Conv(ones(1, cols, 1, 1, 1), depthwise), 1)
		holds(matrix.ConvBackwardFilter(pixels, pixels, []int{cols, 1, 1, 1}, depthwise), rows)
		if a.DType().Is(device.Floating) {
			holds(nn.Linear(ones(0, rows, 3), ones(1, cols, 3), ones(2, cols), matrix.ReLU), 4)
			holds(nn.LogSoftmax(a, 1).Lazy().Sub(nn.LogSoftmax(b, 1)).Eval(), 0)
		}

		image := ones(0, 1, 1, rows, cols)
		holds(nn.MaxPool(image, nn.PoolOptions{Window: []int{3}, Stride: []int{2}, Padding: []int{1}}), 1)
		holds(image.Conv(ones(1, 1, 1, 1, 1), matrix.ConvOptions{}), 1)
		holds(matrix.ConvBackwardFilter(image.Slice(2, -1, matrix.End), ones(1, 1, 1, 1, cols), []int{1, 1, 1, 1}, matrix.ConvOptions{}), cols)
	}
}
