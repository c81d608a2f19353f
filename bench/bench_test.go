package bench_test

import (
	"strings"
	"testing"

	"github.com/orthant-go/orthant/backends"
	"github.com/orthant-go/orthant/bench"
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
