package gonumx_test

import (
	"errors"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/orthant-go/orthant/backends/cpu"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/matrix"
	"github.com/orthant-go/orthant/matrix/gonumx"
)

type floats = matrix.Matrix[float64]

// separate is a device that claims to have memory of its own.
type separate struct{ device.Device }

func (d separate) Info() device.Info {
	info := d.Device.Info()
	info.SharesHostMemory = false
	return info
}

func want(t *testing.T, m *floats, shape []int, values ...float64) {
	t.Helper()
	if got, err := m.Read(); err != nil || !slices.Equal(m.Shape(), shape) || !slices.Equal(got, values) {
		t.Errorf("got %v, want %v %v", m, shape, values)
	}
}

func TestFrom(t *testing.T) {
	for dev, seen := range map[device.Device]float64{cpu.New(): -1, separate{cpu.New()}: 9} {
		d := mat.NewDense(3, 3, []float64{1, 2, 3, 4, 5, 6, 7, 8, 9})
		corner, _ := d.Slice(1, 3, 1, 3).(*mat.Dense)
		column, _ := d.ColView(2).(*mat.VecDense)
		m, v := gonumx.FromDense(dev, corner), gonumx.FromVecDense(dev, column)
		d.Set(2, 2, -1)
		want(t, m, []int{2, 2}, 5, 6, 8, seen)
		want(t, v, []int{3}, 3, 6, seen)
		want(t, gonumx.FromDense(dev, new(mat.Dense)), []int{0, 0})
		want(t, gonumx.FromVecDense(dev, new(mat.VecDense)), []int{0})
	}
}

func TestTo(t *testing.T) {
	for _, c := range []struct {
		view   func(*floats) *floats
		want   *mat.Dense
		shares bool
	}{
		{func(m *floats) *floats { return m.Slice(1, 1, 3) }, mat.NewDense(2, 2, []float64{2, 3, 5, 6}), true},
		{func(m *floats) *floats { return m.Flip(0).Slice(0, 0, 1) }, mat.NewDense(1, 3, []float64{4, 5, 6}), true},
		{func(m *floats) *floats { return m.Index(0, 1).Unsqueeze(1) }, mat.NewDense(3, 1, []float64{4, 5, 6}), true},
		{func(m *floats) *floats { return m.Flip(0) }, mat.NewDense(2, 3, []float64{4, 5, 6, 1, 2, 3}), false},
		{func(m *floats) *floats { return m.T() }, mat.NewDense(3, 2, []float64{1, 4, 2, 5, 3, 6}), false},
		{func(m *floats) *floats { return m.Index(0, 0).BroadcastTo(2, 3) }, mat.NewDense(2, 3, []float64{1, 2, 3, 1, 2, 3}), false},
	} {
		for dev, onHost := range map[device.Device]bool{cpu.New(): true, separate{cpu.New()}: false} {
			m := matrix.FromSlice(dev, []float64{1, 2, 3, 4, 5, 6}, 2, 3)
			d, denseErr := gonumx.ToDense(c.view(m))
			v, vectorErr := gonumx.ToVecDense(c.view(m).Index(1, 0))
			if err := errors.Join(denseErr, vectorErr); err != nil || !mat.Equal(d, c.want) || !mat.Equal(v, c.want.ColView(0)) {
				t.Fatalf("got %v and %v (%v), want %v", d, v, err, c.want)
			}
			if err := m.Fill(0); err != nil || (d.At(0, 0) == 0) != (c.shares && onHost) || c.shares && onHost && v.AtVec(0) != 0 {
				t.Errorf("%v: a later write gave %v and %v (%v)", c.want, d, v, err)
			}
		}
	}
}

func TestDenseOutlivesItsMatrix(t *testing.T) {
	for _, side := range []int{2, 300} { // with and without the pool
		for _, free := range []bool{false, true} {
			dev := cpu.New()
			m := matrix.Ones[float64](dev, side, side)
			d, err := gonumx.ToDense(m)
			if free {
				m.Free()
			}
			if live := dev.Stats().Live; err != nil || live != 0 {
				t.Fatalf("%v, with %d bytes live", err, live)
			}
			runtime.GC()
			for range 2000 / side * 20 {
				matrix.Zeros[float64](dev, side, side)
			}
			if sum := mat.Sum(d); sum != float64(side*side) {
				t.Errorf("side %d, freed %v: the sum is %v", side, free, sum)
			}
		}
	}
}

func TestErrors(t *testing.T) {
	dev, short := cpu.New(), new(mat.Dense)
	short.SetRawMatrix(blas64.General{Rows: 2, Cols: 2, Stride: 2, Data: make([]float64, 3)})
	_, rankErr := gonumx.ToDense(matrix.Ones[float64](dev, 3))
	_, nilErr := gonumx.ToVecDense(nil)
	for err, sentinel := range map[error]error{
		rankErr: device.ErrShape, gonumx.FromDense(dev, short).Err(): device.ErrShape,
		nilErr: device.ErrArgument, gonumx.FromDense(nil, short).Err(): device.ErrArgument, gonumx.FromDense(dev, nil).Err(): device.ErrArgument,
	} {
		if !errors.Is(err, sentinel) {
			t.Errorf("got %v, want %v", err, sentinel)
		}
	}
	if d, err := gonumx.ToDense(matrix.Ones[float64](dev, 0, 3)); err != nil || !d.IsEmpty() {
		t.Errorf("got %v, %v", d, err)
	}
}
