package kernel_test

import (
	"math"
	"slices"
	"testing"

	"github.com/orthant-go/orthant/backends/cpu/internal/kernel"
	"github.com/orthant-go/orthant/device"
)

func TestWindows(t *testing.T) {
	for cols := 1; cols <= maxWidth; cols++ {
		checkWindowSums[float32](t, device.Float32, cols)
		checkWindowSums[float64](t, device.Float64, cols)
		checkChannels(t, device.Float32, cols, func(v float32) uint64 { return uint64(math.Float32bits(v)) })
		checkChannels(t, device.Float64, cols, math.Float64bits)
	}
}

func multiples(count, of int) (m []int) {
	for i := range count {
		m = append(m, i*of)
	}
	return m
}

func checkWindowSums[T kernel.Real](t *testing.T, dtype device.DType, cols int) {
	t.Helper()
	if kernel.Active.Windows[dtype].Depthwise == nil {
		return
	}
	taps, size := 1+random.IntN(9), dtype.Size()
	a, b, c := draw[T](kernel.DepthwiseRows*pitch), draw[T](10*pitch), draw[T](10*pitch)
	want, total := slices.Clone(c), []T{7, 7}
	wantTotal := slices.Clone(total)
	for i := range kernel.DepthwiseRows * cols {
		at := i/cols*pitch + i%cols
		want[at] = 0
		for tap := range taps {
			want[at] += a[tap] * b[at+3*tap]
		}
		wantTotal[0] += a[at] * b[at+i/cols]
	}
	kernel.Active.Windows[dtype].Depthwise(&kernel.Strip{
		A: pointer(a), B: pointer(b), C: pointer(c), BPitch: pitch * size, CPitch: pitch * size, BOffsets: &multiples(taps, 3*size)[0], N: cols, K: taps,
	})
	expect(t, c, want, "Depthwise", taps, cols)
	kernel.Active.Windows[dtype].Dot(pointer(total), pointer(a), pointer(b), kernel.DepthwiseRows, cols, pitch*size, (pitch+1)*size)
	expect(t, total, wantTotal, "window Dot", cols)
}

func checkChannels[T kernel.Real](t *testing.T, dtype device.DType, cols int, bits func(T) uint64) {
	t.Helper()
	for rows, run := range kernel.Active.Windows[dtype].Channels {
		if run == nil {
			continue
		}
		taps, beta, size := 1+random.IntN(9), T(random.IntN(2)), dtype.Size()
		a, b, c := draw[T](taps*pitch), draw[T](10*pitch), draw[T](10*pitch)
		want := slices.Clone(c)
		for i := range rows * cols {
			at := i/cols*pitch + i%cols
			want[at] *= beta
			for tap := range taps {
				want[at] += a[tap*pitch+i%cols] * b[at+3*tap]
			}
		}
		run(&kernel.Strip{
			A: pointer(a), B: pointer(b), C: pointer(c), APitch: pitch * size, BPitch: pitch * size, CPitch: pitch * size,
			BOffsets: &multiples(taps, 3*size)[0], N: cols, K: taps, Beta: bits(beta),
		})
		expect(t, c, want, "Channels", rows, taps, cols)
	}
}
