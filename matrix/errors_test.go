package matrix_test

import (
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"github.com/orthant-go/orthant/backends/cpu"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/matrix"
)

func TestBadArguments(t *testing.T) {
	m, whole, index := count(2, 3), vector[int32](1), vector[int64](0)
	top, _ := m.TopK(0, 3)
	_, atRank := m.At(0)
	_, atRange := m.At(0, 3)
	_, item := m.Item()
	closed := cpu.New()
	onClosed := matrix.Ones[float32](closed, 2)
	if err := closed.Close(); err != nil {
		t.Fatal(err)
	}
	var none *floats
	for sentinel, errs := range map[error][]error{
		device.ErrShape: {
			m.Add(count(2)).Err(), m.Lazy().Add(count(2)).Err(), m.MatMul(m).Err(), m.MatMul(count()).Err(), m.Reshape(4, -1).Err(), m.Reshape(-1, -1).Err(),
			m.Permute(0, 0).Err(), m.Permute(0).Err(), m.Sum(2).Err(), m.Sum(0, -2).Err(), m.Step(0, 0).Err(), m.Squeeze(0).Err(),
			m.BroadcastTo(3).Err(), m.SumTo(2).Err(), m.Split(1, 1, 1)[0].Err(), top.Err(), atRank, item,
			m.Assign(count(2, 2, 3)), m.Write(nil), m.ReadInto(make([]float32, 7)), matrix.Gemm(1, m, m.T(), 0, m),
			matrix.FromSlice(dev, []int8{1}, 2).Err(), matrix.Zeros[int8](dev, -1).Err(), matrix.Zeros[int8](dev, make([]int, 17)...).Err(),
			matrix.Arange[float32](dev, 0, 1, 0).Err(), matrix.Concat[int8](0).Err(), matrix.Concat(0, m, m.T()).Err(), matrix.Stack(0, m, count(3)).Err(),
			m.Pad(matrix.PadEdge, [2]int{-1, 0}).Err(), m.Pad(matrix.PadEdge, [2]int{math.MaxInt, 1}).Err(), count(0).Pad(matrix.PadWrap, [2]int{1, 0}).Err(),
			count(2).Tril(0).Err(), count(2).Diag(math.MinInt).Err(), m.TakeAlong(0, index).Err(), count(0).Max().Err(),
		},
		device.ErrIndex: {m.Slice(0, 0, 3).Err(), m.Slice(0, -3, 1).Err(), m.Index(1, 3).Err(), atRange, count(0).Take(0, index).Err()},
		device.ErrDType: {
			whole.Exp().Err(), whole.Mean().Err(), whole.Var().Err(), whole.Scale(0.5).Err(), m.And(m).Err(),
			vector(true).Add(vector(true)).Err(), vector(true).Sum().Err(), vector(true).MatMul(vector(true)).Err(), vector(true).CumSum(0).Err(),
			matrix.Gemm(0.5, whole, whole, 0, whole.Sum()), matrix.MatMulWide[float64](m, m.T()).Err(), matrix.Uniform[int8](dev, 1).Err(),
		},
		device.ErrDeviceMismatch: {m.Add(m.To(cpu.New())).Err(), m.Assign(m.To(cpu.New())), m.Take(0, index.To(cpu.New())).Err()},
		device.ErrClosed:         {onClosed.Neg().Err(), onClosed.Fill(1), matrix.Ones[float32](closed, 1<<20).Err()},
		device.ErrOutOfMemory:    {matrix.Zeros[float64](dev, math.MaxInt/4+1).Err(), matrix.Zeros[int8](cpu.New(cpu.WithMemoryLimit(1<<20)), 2<<20).Err()},
		device.ErrArgument: {
			none.Err(), none.Exp().Sum().Err(), m.Add(nil).Err(), m.Assign(nil), m.Assign(none), m.Lazy().Add(nil).Eval().Err(), new(floats).T().Err(),
			matrix.Expr[float32]{}.Neg().Eval().Err(), m.To(nil).Err(), matrix.Zeros[int8](nil).Err(), matrix.Zeros[int8]((*cpu.Device)(nil)).Err(),
			matrix.Fail[int8](nil).Err(), matrix.RandInt[int8](dev, 1, 3, 3).Err(), m.Take(0, nil).Err(), m.Pad(9).Err(),
		},
	} {
		for i, err := range errs {
			if !errors.Is(err, sentinel) {
				t.Errorf("case %d of %q: got %v", i, sentinel, err)
			}
		}
	}
	check(t, m, []int{2, 3}, 0, 1, 2, 3, 4, 5)
}

func TestErrorNamesTheFirstMistake(t *testing.T) {
	_, file, line, _ := runtime.Caller(0)
	bad := count(2, 3).MatMul(count(4, 5))
	_, err := count(1).Add(bad.T().Exp()).Sum().Read()
	want := fmt.Sprintf("orthant: MatMul [2 3] [4 5] float32 on cpu: invalid shape: the inner sizes differ: 3 and 4 (%s:%d)", file, line+1)
	if err == nil || err.Error() != want || fmt.Sprint(bad) != want {
		t.Errorf("got %q, want %q", err, want)
	}
	checkError(t, matrix.Fail[float32](io.EOF).Exp().Max().Err(), io.EOF)
}

// TestFailedOperandsNeverPanic calls every method on and with matrices that hold no data.
func TestFailedOperandsNeverPanic(t *testing.T) {
	freed := count(2, 2).Clone()
	freed.Free()
	for _, bad := range []*floats{nil, new(floats), matrix.Fail[float32](io.EOF), freed} {
		callEverything(t, bad, count(2, 2), true)
		callEverything(t, bad.Lazy(), count(2, 2), false)
		callEverything(t, count(2, 2), bad, false)
	}
}

func callEverything[R *floats | matrix.Expr[float32]](t *testing.T, receiver R, operand *floats, mustFail bool) {
	t.Helper()
	for method, f := range reflect.ValueOf(receiver).Methods() {
		if method.Name == "Format" {
			continue
		}
		var args []reflect.Value
		for in := range f.Type().Ins() {
			if arg := reflect.ValueOf(operand); arg.Type().AssignableTo(in) {
				args = append(args, arg)
			} else {
				args = append(args, reflect.Zero(in))
			}
		}
		if f.Type().IsVariadic() {
			args = slices.Delete(args, len(args)-1, len(args))
		}
		for _, result := range f.Call(args) {
			if r, ok := result.Interface().(interface{ Err() error }); ok && mustFail && r.Err() == nil {
				t.Errorf("%s lost the error", method.Name)
			}
		}
	}
}
