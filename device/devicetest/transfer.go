package devicetest

import (
	"errors"
	"slices"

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
