package devicetest

import (
	"errors"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/orthant-go/orthant/backends/cpu"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/matrix"
	"github.com/orthant-go/orthant/matrix/nn"
)

type floats = matrix.Matrix[float32]

func (s *suite) record(work func(r device.Device) error) *matrix.Recording {
	s.Helper()
	recording, err := matrix.Record(s.dev, work)
	s.must(err)
	s.Cleanup(func() { s.must(recording.Close()) })
	return recording
}

// Recordings is the part of Run that tests them, for backends with options that bear on them.
func Recordings(t *testing.T, dev device.Device) {
	t.Helper()
	(&suite{T: t, dev: dev}).run("Recording", testRecording)
}

// increment records x += 1, through temporaries.
func (s *suite) increment(x *floats) *matrix.Recording {
	s.Helper()
	return s.record(func(r device.Device) error { return x.On(r).Assign(x.On(r).AddScalar(3).SubScalar(2)) })
}

func testRecording(s *suite) {
	s.run("new data", testReplayOnNewData)
	s.run("every kind of op", testReplayMatchesEager)
	s.run("indices", testReplayChecksIndices)
	s.run("divisors and classes", testReplayChecksValues)
	s.run("lifetimes", testRecordingLifetimes)
	s.run("refusals", testRecordingRefusals)
	s.run("goroutines", testRecordingAmidGoroutines)
}

func testReplayOnNewData(s *suite) {
	x, total := matrix.FromSlice(s.dev, []float32{1, 2, 3, 4}, 2, 2), matrix.Zeros[float32](s.dev)
	var gram, row *floats
	recording := s.record(func(r device.Device) error {
		product := x.On(r).MatMul(x.T().On(r))
		gram, row = product.Output(), product.Index(0, 1).Output()
		product.Free()
		return total.On(r).Assign(gram.On(r).Neg().Sum().Lazy().Add(total.On(r)))
	})
	holds(s, gram, 5, 11, 11, 25)
	holds(s, total, -52)
	s.must(x.Write([]float32{0, 1, 2, 0}))
	s.must(errors.Join(recording.Replay(), recording.Replay()))
	holds(s, gram.Add(x), 1, 1, 2, 4)
	holds(s, row, 0, 4)
	holds(s, total, -62)
	s.must(s.record(func(device.Device) error { return nil }).Replay())
}

// The eager results are those that the rest of the suite checks against its oracle.
func testReplayMatchesEager(s *suite) {
	x, w := matrix.Normal[float32](s.dev, 1, 4, 16, 24, 24), matrix.Normal[float32](s.dev, 2, 8, 16, 3, 3)
	side := 300
	if s.dev.Info().GPU {
		side = 2000 // which reaches the products' fastest paths
	}
	square := matrix.Normal[float32](s.dev, 3, side, side)
	work := func(dev device.Device) (results []*floats) {
		x, w, square := x.On(dev), w.On(dev), square.On(dev)
		y := x.ConvBias(w, w.Sum(1, 2, 3), matrix.ReLU, matrix.ConvOptions{})
		pooled, winners := nn.MaxPoolTrain(y, nn.PoolOptions{Window: []int{2}})
		halves := matrix.Cast[matrix.Float16](square)
		top, _ := x.Reshape(2, -1).TopK(1, 5)
		for _, result := range []*floats{
			nn.MaxPoolBackward(pooled, winners), matrix.ConvBackwardFilter(x, y, w.Shape(), matrix.ConvOptions{}),
			square.T().MatMul(square), square.MatMul(square.Slice(1, 0, 3)), matrix.MatMulWide[float32](halves, halves),
			square.Add(square.T()), nn.Softmax(x.Reshape(-1), 0), nn.Softmax(square, 0), top,
			x.Reshape(-1).CumSum(0), x.Var(), matrix.Cast[float32](x.ArgMax()), matrix.Uniform[float32](dev, 4, 5),
		} {
			results = append(results, result.Output())
		}
		return results
	}
	work(s.dev) // a device that times its algorithms has now chosen them
	var replayed []*floats
	recording := s.record(func(r device.Device) error {
		replayed = work(r)
		return nil
	})
	for seed := range uint64(2) {
		for _, m := range append(replayed, x, w, square) {
			s.must(m.Assign(matrix.Normal[float32](s.dev, 10+seed, m.Shape()...)))
		}
		s.must(recording.Replay())
		for i, want := range work(s.dev) {
			if !slices.Equal(read(s, replayed[i]), read(s, want)) {
				s.Errorf("result %d of replay %d differs from the eager one", i, seed)
			}
		}
	}
}

func testReplayChecksIndices(s *suite) {
	table, i, out := matrix.FromSlice(s.dev, []float32{1, 2, 4}), matrix.FromSlice(s.dev, []int64{1, 2}), matrix.Zeros[float32](s.dev, 3)
	recording := s.record(func(r device.Device) error {
		picked := table.On(r).Neg().Take(0, i.On(r)).MulScalar(10)
		return out.On(r).Assign(table.On(r).IndexAdd(0, i.On(r), picked))
	})
	s.must(i.Write([]int64{0, 3}))
	s.wantError(recording.Replay(), device.ErrIndex)
	holds(s, out, 1, -18, -36)
	s.must(errors.Join(i.Write([]int64{0, -3}), recording.Replay()))
	holds(s, out, -19, 2, 4)
}

func testReplayChecksValues(s *suite) {
	logits, i, out := matrix.Zeros[float32](s.dev, 2, 3), matrix.FromSlice(s.dev, []int64{1, 2}), matrix.Zeros[int64](s.dev, 2)
	recording := s.record(func(r device.Device) error {
		quotient := matrix.Full[int64](r, 6).Div(i.On(r))
		return errors.Join(nn.CrossEntropy(logits.On(r), i.On(r)).Err(), out.On(r).Assign(quotient))
	})
	for bad, want := range map[int64]error{3: device.ErrIndex, 0: device.ErrDivideByZero} {
		s.must(i.Write([]int64{2, bad}))
		s.wantError(recording.Replay(), want)
		holds(s, out, 6, 3)
	}
	s.must(errors.Join(i.Write([]int64{2, 1}), recording.Replay()))
	holds(s, out, 3, 6)
}

func testRecordingLifetimes(s *suite) {
	const size = 1 << 16
	x := matrix.Ones[float32](s.dev, size)
	var inside, out *floats
	recording := s.record(func(r device.Device) error {
		inside = x.On(r).Add(matrix.Full[float32](s.dev, 2, size).On(r))
		out = inside.Sum().Output()
		return nil
	})
	// Neither the dropped input nor the temporary may be handed out again.
	runtime.GC()
	if pool, ok := s.dev.(interface{ EmptyCache() }); ok {
		pool.EmptyCache()
	}
	others := []*floats{matrix.Zeros[float32](s.dev, size), matrix.Zeros[float32](s.dev, size)}
	s.must(errors.Join(x.Fill(5), recording.Replay()))
	holds(s, out, 7*size)
	holds(s, others[0].Add(others[1]).Max(), 0)
	s.wantError(inside.Neg().Err(), device.ErrClosed)
	s.wantError(inside.Output().Err(), device.ErrClosed)

	s.must(x.Fill(6))
	x.Free()
	s.wantError(recording.Replay(), device.ErrFreed)
	s.must(recording.Close())
	s.wantError(recording.Replay(), device.ErrClosed)
	holds(s, out, 7*size)

	for _, early := range []bool{true, false} {
		recording = s.record(func(r device.Device) error {
			ones := matrix.Ones[float32](r, 3)
			if out = ones.Output(); early {
				out.Free()
			}
			return ones.Neg().Err()
		})
		out.Free()
		s.wantError(recording.Replay(), device.ErrFreed)
	}
}

func testRecordingRefusals(s *suite) {
	x, i := matrix.Ones[float32](s.dev, 3), matrix.Ones[int64](s.dev, 2)
	own := errors.New("the function's own error")
	for _, c := range []struct {
		want error
		work func(r device.Device)
	}{
		{device.ErrNotRecordable, func(r device.Device) { _, _ = x.On(r).Sum().Item() }},
		{device.ErrNotRecordable, func(r device.Device) { _ = x.On(r).Write([]float32{2, 2, 2}) }},
		{device.ErrNotRecordable, func(r device.Device) { matrix.FromSlice(r, []int8{1}) }},
		{device.ErrNotRecordable, func(r device.Device) { x.To(r) }},
		{device.ErrNotRecordable, func(r device.Device) { x.On(r).To(cpu.New()) }},
		{device.ErrIndex, func(r device.Device) { x.On(r).Slice(0, 0, 1).Take(0, i.On(r)) }},
		{device.ErrNotRecordable, func(r device.Device) { _ = r.Close() }},
		{device.ErrDeviceMismatch, func(r device.Device) { _ = x.Assign(x.On(r).Neg()) }},
		{device.ErrShape, func(r device.Device) { _ = x.On(r).Assign(matrix.Ones[float32](r, 2)) }},
	} {
		_, err := matrix.Record(s.dev, func(r device.Device) error {
			c.work(r)
			return nil
		})
		s.wantError(err, c.want)
	}
	_, err := matrix.Record(s.dev, func(r device.Device) error {
		s.wantError(matrix.Ones[int8](cpu.New()).On(r).Err(), device.ErrDeviceMismatch)
		return own
	})
	s.wantError(err, own)
	_, err = matrix.Record(s.dev, nil)
	s.wantError(err, device.ErrArgument)
	s.wantError((*matrix.Recording)(nil).Replay(), device.ErrArgument)
	holds(s, x, 1, 1, 1)
}

// A count is too high if a recording took in another goroutine's additions.
func testRecordingAmidGoroutines(s *suite) {
	var stop atomic.Bool
	var eager, recorders sync.WaitGroup
	count, additions := matrix.Zeros[float32](s.dev), 0.0
	eager.Go(func() {
		for ; !stop.Load() && additions < math.MaxUint16; additions++ {
			if err := errors.Join(count.Assign(count.Lazy().AddScalar(1)), s.dev.Sync()); err != nil {
				s.Error(err)
			}
		}
	})
	for range 4 {
		recorders.Go(func() {
			x := matrix.Zeros[float32](s.dev, 2)
			recording := s.increment(x)
			var replays sync.WaitGroup
			for range 9 {
				replays.Go(func() { s.must(recording.Replay()) })
			}
			replays.Wait()
			holds(s, x, 10, 10)
			s.must(recording.Close())
		})
	}
	recorders.Wait()
	stop.Store(true)
	eager.Wait()
	holds(s, count, additions)
}

// RecordingsComeBack checks that recordings hold no memory once closed or dropped,
// and that they end with their device. It closes dev, which nothing else may use.
func RecordingsComeBack(t *testing.T, dev Pooled) {
	t.Helper()
	s := &suite{T: t, dev: dev}
	x := matrix.Zeros[float32](dev, 1<<16)
	live := dev.Stats().Live
	work := func(r device.Device) error { return x.On(r).Assign(x.On(r).AddScalar(1).CumSum(0).Index(0, 0)) }
	recording := s.record(work)
	if s.must(recording.Close()); dev.Stats().Live != live {
		t.Errorf("%d bytes are live after Close, from %d", dev.Stats().Live, live)
	}
	_, err := matrix.Record(dev, work)
	s.must(err)
	for deadline := time.Now().Add(time.Minute); dev.Stats().Live != live; dev.EmptyCache() {
		if time.Now().After(deadline) {
			t.Fatalf("%d bytes stay live after a recording is dropped, from %d", dev.Stats().Live, live)
		}
	}
	holds(s, x.Min(), 2)
	recording = s.increment(x)
	s.must(errors.Join(recording.Replay(), dev.Close()))
	s.wantError(recording.Replay(), device.ErrClosed)
	_, err = matrix.Record(dev, work)
	s.wantError(err, device.ErrClosed)
}
