package matrix_test

import (
	"io"
	"strings"
	"testing"

	"github.com/orthant-go/orthant/backends/cpu"
	"github.com/orthant-go/orthant/buffer"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/matrix"
)

func TestScopeMembership(t *testing.T) {
	s, other := buffer.NewScope(), buffer.NewScope()
	w := vector[float32](1, 2)
	scoped := w.In(s).Neg()
	successor, kept, keptView := w.Sub(scoped), scoped.Neg().Keep(), scoped.Neg().Flip().Keep()
	handed, moved := w.Clone().Own(s), scoped.Clone().Own(other)
	w.Flip().Own(s)
	s.Close()
	s.Close()

	check(t, w, []int{2}, 1, 2)
	check(t, successor, []int{2}, 2, 4)
	check(t, kept.Neg(), []int{2}, -1, -2)
	check(t, keptView, []int{2}, 2, 1)
	check(t, moved, []int{2}, -1, -2)
	checkError(t, handed.Err(), device.ErrFreed)
	checkError(t, w.In(s).Neg().Err(), device.ErrClosed)
	if err := scoped.T().Err(); err == nil || !strings.Contains(err.Error(), "scope was closed") {
		t.Errorf("got %v", err)
	}
	other.Close()
	checkError(t, moved.Err(), device.ErrFreed)
}

func TestFreeReachesViews(t *testing.T) {
	m := vector[float32](1, 2)
	view := m.Flip()
	m.Free()
	m.Free()
	_, err := view.Read()
	checkError(t, err, device.ErrFreed)
}

// TestCompositeOpsFreeTheirTemporaries also fails if a result is a view that Free ignores.
func TestCompositeOpsFreeTheirTemporaries(t *testing.T) {
	dev := cpu.New()
	m := matrix.Normal[matrix.Float16](dev, 1, 3, 20_000, 3)
	index := matrix.RandInt[int64](dev, 1, 0, 3, m.Shape()...)
	before := dev.Stats().Live
	top, where := m.TopK(0, 2)
	for _, result := range []interface {
		Err() error
		Free()
	}{
		top, where, m.Var(0), m.LogSumExp(0), m.Norm(3, 2), m.Any(0), m.CountNonzero(0), m.ArgMax(0), m.SumTo(20_000, 1), m.CumSum(1), m.Sort(1),
		m.T().Reshape(-1), m.Scatter(0, index, m), m.IndexAdd(1, index.Index(0, 0).Index(1, 0), m), m.Pad(matrix.PadReflect, [2]int{5, 5}),
		matrix.Stack(0, m, m), m.Tril(0), m.Diag(0), m.To(dev),
	} {
		if err := result.Err(); err != nil {
			t.Error(err)
		}
		result.Free()
	}
	if stats := dev.Stats(); stats.Live != before || stats.Reclaimed != 0 {
		t.Errorf("began with %d bytes live, and ended with %+v", before, stats)
	}
	check(t, m.Slice(1, 0, 0).TakeAlong(0, index.Slice(1, 0, 0)), []int{3, 0, 3})
}

func TestScopeRecordsItsFirstError(t *testing.T) {
	for sentinel, mistake := range map[error]func(x *floats){
		device.ErrShape:       func(x *floats) { _ = x.Assign(count(3)) },
		device.ErrOutOfMemory: func(x *floats) { x.BroadcastTo(1<<40, 2).Neg() },
		io.EOF:                func(x *floats) { x.Neg().Add(matrix.Fail[float32](io.EOF)) },
	} {
		s, w := buffer.NewScope(), count(2)
		w.Index(0, 7)
		if w.In(s).Neg(); s.Err() != nil {
			t.Errorf("got %v before any mistake", s.Err())
		}
		mistake(w.In(s))
		w.In(s).Index(0, 7)
		s.Close()
		checkError(t, s.Err(), sentinel)
	}
}
