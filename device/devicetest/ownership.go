package devicetest

import (
	"runtime"
	"sync"
	"testing"

	"github.com/orthant-go/orthant/backends/cpu"
	"github.com/orthant-go/orthant/buffer"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/matrix"
)

func testOwnership(s *suite) {
	s.run("read-only", func(s *suite) {
		m := matrix.Ones[float32](s.dev, 2, 3)
		s.wantError(m.T().Reshape(-1).Fill(2), device.ErrReadOnly)
		s.wantError(m.BroadcastTo(2, 2, 3).Assign(m), device.ErrReadOnly)
		allNear(s, m, 1, 0, 2, 3)
	})
	s.run("views own nothing", func(s *suite) {
		m, scope := matrix.Ones[float32](s.dev, 4), buffer.NewScope()
		m.Slice(0, 0, 2).Free()
		inside := m.In(scope).AddScalar(1)
		kept := inside.AddScalar(1).Keep()
		scope.Close()
		holds(s, m, 1, 1, 1, 1)
		holds(s, kept, 3, 3, 3, 3)
		s.wantError(inside.Err(), device.ErrFreed)
	})
	s.run("between devices", func(s *suite) {
		host, m := cpu.New(), matrix.Arange[int16](s.dev, 0, 6, 1).Reshape(2, 3)
		holds(s, m.T().To(host).Flip(0).To(s.dev).Neg(), -2, -5, -1, -4, 0, -3)
		holds(s, m.To(host).Index(0, 1).To(s.dev), 3, 4, 5)
		s.wantError(m.Add(m.To(host)).Err(), device.ErrDeviceMismatch)
	})
	s.run("too large", func(s *suite) {
		s.wantError(matrix.Zeros[float32](s.dev, 1<<20, 1<<20).Err(), device.ErrOutOfMemory)
		_, err := matrix.Ones[float32](s.dev).BroadcastTo(1<<20, 1<<20).Read()
		s.wantError(err, device.ErrOutOfMemory)
		s.wantError(matrix.Zeros[float32](s.dev, 2, 2, 5, 5581, 8681, 49477, 384773).Err(), device.ErrShape)
	})
	s.run("a view keeps its memory", func(s *suite) {
		view := matrix.Full[int32](s.dev, 7, 1<<20).Slice(0, 5, 8)
		for range 40 {
			s.must(matrix.Zeros[int32](s.dev, 1<<20).Err())
		}
		runtime.GC()
		s.must(matrix.Zeros[int32](s.dev, 1<<20).Err())
		holds(s, view, 7, 7, 7)
	})
	s.run("goroutines", func(s *suite) {
		shared := matrix.Ones[float32](s.dev, 70, 70)
		var wg sync.WaitGroup
		for g := range 64 {
			wg.Go(func() {
				scaled := shared.MulScalar(float32(g))
				runtime.Gosched()
				product := scaled.MatMul(shared)
				scaled.Free()
				runtime.Gosched()
				if got, err := product.Max().Item(); got != float32(70*g) || err != nil {
					s.Errorf("goroutine %d got %v, %v", g, got, err)
				}
			})
		}
		wg.Wait()
	})
}

func testSize(s *suite) {
	s.run("long axes", func(s *suite) {
		const long = 70_000
		for axis := range 3 {
			shape := replaced([]int{2, 2, 2}, axis, long)
			a := matrix.Ones[float32](s.dev, shape...)
			last := a.Index(2, -1).Index(1, -1).Index(0, -1)
			s.must(last.Fill(5))
			holds(s, a.T().AddScalar(1).Reshape(-1).Index(0, -1), 6)
			holds(s, a.Sum(1).Reshape(-1).Index(0, -1), float64(shape[1]+4))
			holds(s, a.MatMul(matrix.Ones[float32](s.dev, shape[0], shape[2], 3)).Reshape(-1).Index(0, -1), float64(shape[2]+4))
			holds(s, a.ArgMax(), 4*long-1)
		}
	})
	if info := s.dev.Info(); testing.Short() || info.Memory < 16<<30 || !info.GPU && !info.SharesHostMemory {
		return
	}
	s.run("beyond 32 bits", func(s *suite) {
		edge := 1 << 30 // the constant 1<<31 would not compile with a 32-bit int
		edge *= 2
		a := matrix.Ones[uint8](s.dev, edge+5)
		defer a.Free()
		s.must(a.Index(0, edge).Fill(9))
		holds(s, matrix.LazyCast[int64](a).Sum(), float64(edge)+13)
		holds(s, a.ArgMax(), float64(edge))
		holds(s, a.Step(0, edge).Clone(), 1, 9)
		twice := a.Add(a)
		defer twice.Free()
		holds(s, twice.Slice(0, edge-1, matrix.End), 2, 18, 2, 2, 2, 2)
	})
}
