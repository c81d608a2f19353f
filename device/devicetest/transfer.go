package devicetest

import (
	"errors"
	"slices"
	"testing"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/matrix"
)

// testTransfers spans the sizes at which a backend may cut a copy into pieces.
func testTransfers(s *suite) {
	for _, count := range []int{1, 1 << 16, 1<<16 + 1, 300_007, 5_000_011} {
		s.run(string(notef("%d", count)), func(s *suite) {
			data, m := make([]int32, count), matrix.Full[int32](s.dev, -1, count+2)
			defer m.Free()
			for i := range data {
				data[i] = int32(i)
			}
			middle := m.Slice(0, 1, -1)
			s.must(middle.Write(data))
			clear(data) // which the device has finished with
			wrong := middle.Lazy().NotEqual(matrix.Arange[int32](s.dev, 0, float64(count), 1)).Eval().CountNonzero()
			holds(s, wrong, 0)
			holds(s, m.Step(0, count+1), -1, -1)
			s.must(errors.Join(m.Assign(m.Lazy().Neg()), middle.ReadInto(data)))
			next := int32(1)
			if i := slices.IndexFunc(data, func(v int32) bool { next--; return v != next }); i >= 0 {
				s.Errorf("element %d came back as %d", i, data[i])
			}
		})
	}
}

// FreshReads reads single values straight after each way of changing them. A backend
// may have a shortcut for that, which other callers would defeat, so nothing else may use dev.
func FreshReads(t *testing.T, dev device.Device) {
	t.Helper()
	s := &suite{T: t, dev: dev}
	for _, count := range []int{3, 300, 1 << 20} {
		x := matrix.Ones[float32](dev, count)
		for _, change := range []func(sum *floats) error{
			func(sum *floats) error { return sum.Write([]float32{-float32(count)}) },
			func(sum *floats) error { return sum.Assign(sum.Lazy().Neg()) },
			func(sum *floats) error {
				return matrix.Gemm(-1, x.Reshape(1, -1), x.Reshape(-1, 1), 0, sum.Reshape(1, 1))
			},
			func(sum *floats) error {
				s.record(func(r device.Device) error { return sum.On(r).Fill(-float32(count)) })
				return nil
			},
		} {
			first, second := x.Sum(), x.Max()
			holds(s, second, 1)
			holds(s, first, float64(count))
			sum := x.Sum()
			s.must(change(sum))
			holds(s, sum, -float64(count))
		}
		holds(s, matrix.Full[int64](dev, -1<<33-5, count).Sum(), (-1<<33-5)*float64(count))
	}
}
