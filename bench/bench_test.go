package bench_test

import (
	"errors"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/orthant-go/orthant/backends"
	"github.com/orthant-go/orthant/backends/cpu"
	"github.com/orthant-go/orthant/bench"
	"github.com/orthant-go/orthant/device/devicetest"
	"github.com/orthant-go/orthant/matrix"
)

// devices grows with the build tags cuda and opencl.
var devices = []string{"cpu"}

func BenchmarkCases(b *testing.B) {
	for _, name := range devices {
		b.Run(name, func(b *testing.B) {
			dev, err := backends.Open(name)
			if err != nil {
				b.Fatal(err)
			}
			defer dev.Close() //nolint:errcheck // every batch has been waited for
			for _, c := range bench.Cases(dev.Info()) {
				b.Run(strings.ReplaceAll(c.Name, "/", " over "), func(b *testing.B) {
					runner, err := c.Prepare(dev)
					if err != nil {
						b.Fatal(err)
					}
					defer runner.Close()
					b.ResetTimer()
					elapsed, err := runner.Time(b.N)
					if err != nil {
						b.Fatal(err)
					}
					b.ReportMetric(c.Rate(elapsed.Seconds() / float64(b.N)))
				})
			}
		})
	}
}

// BenchmarkDropping compares leaving 64 MiB results to the collector with freeing them.
func BenchmarkDropping(b *testing.B) {
	for _, name := range devices {
		for _, way := range []string{"free", "drop"} {
			b.Run(name+"/"+way, func(b *testing.B) {
				dev, err := backends.Open(name)
				if err != nil {
					b.Fatal(err)
				}
				x := matrix.Uniform[float32](dev, 1, 1<<24)
				b.ResetTimer()
				for range b.N {
					if y := x.Add(x); way == "free" {
						y.Free()
					}
				}
				err = dev.Sync()
				b.StopTimer()
				pool, _ := dev.(devicetest.Pooled)
				b.ReportMetric(float64(pool.Stats().Peak>>20), "peak-MiB")
				if err = errors.Join(err, x.Err(), dev.Close()); err != nil {
					b.Fatal(err)
				}
			})
		}
	}
}

// BenchmarkGoroutines shares a fixed amount of work among callers of one CPU device.
func BenchmarkGoroutines(b *testing.B) {
	for _, callers := range []int{1, 4, 64} {
		b.Run(strconv.Itoa(callers), func(b *testing.B) {
			x := matrix.Uniform[float32](cpu.New(), 1, 256, 256)
			var left atomic.Int64
			left.Store(int64(b.N))
			var group sync.WaitGroup
			for range callers {
				group.Go(func() {
					for left.Add(-1) >= 0 {
						product := x.MatMul(x)
						product.Tanh().Free()
						product.Free()
					}
				})
			}
			group.Wait()
		})
	}
}
