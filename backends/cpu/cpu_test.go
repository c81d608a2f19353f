package cpu_test

import (
	"runtime"
	"slices"
	"testing"

	"github.com/orthant-go/orthant/backends/cpu"
	"github.com/orthant-go/orthant/device/devicetest"
	"github.com/orthant-go/orthant/matrix"
)

func TestConformance(t *testing.T) { devicetest.Run(t, cpu.New()) }

func TestPoolSettles(t *testing.T) { devicetest.PoolSettles(t, cpu.New()) }

func TestStress(t *testing.T) { devicetest.Stress(t, cpu.New()) }

func TestSameBitsAtAnyThreadCount(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(16))
	var want [][]float32
	for _, threads := range []int{1, 2, 16} {
		dev := cpu.New(cpu.WithThreads(threads))
		a := matrix.Normal[float32](dev, 1, 701, 903)
		row, index := a.Index(0, 3), matrix.RandInt[int64](dev, 1, 0, 3, 701)
		for i, m := range []*matrix.Matrix[float32]{
			a, a.Tanh(), a.Sum(), a.Sum(0), a.Var(1), a.CumSum(0), a.IndexAdd(0, index, a),
			a.MatMul(a.T()), a.T().MatMul(a), a.MatMul(row), row.MatMul(a.T().Clone()),
		} {
			got, err := m.Read()
			if threads == 1 {
				want = append(want, got)
			}
			if err != nil || !slices.Equal(got, want[i]) {
				t.Errorf("result %d differs at %d threads (%v)", i, threads, err)
			}
		}
	}
}
