package kernel_test

import (
	"slices"
	"testing"

	"github.com/orthant-go/orthant/backends/cpu/internal/kernel"
)

func TestCopy(t *testing.T) {
	checkCopy[uint8](t, 1)
	checkCopy[uint16](t, 2)
	checkCopy[uint32](t, 4)
	checkCopy[uint64](t, 8)
}

func TestCopyOfPlanes(t *testing.T) {
	checkPlanes[uint8](t, 1)
	checkPlanes[uint16](t, 2)
	checkPlanes[uint32](t, 4)
}

func checkPlanes[T kernel.Real](t *testing.T, size int) {
	t.Helper()
	for count := 2; count <= 9; count++ {
		for length := 1; length <= maxWidth; length++ {
			planes, woven := draw[T](count*pitch), draw[T](count*pitch)
			parted := draw[T](count * pitch)
			wantWoven, wantParted := slices.Clone(woven), slices.Clone(parted)
			for i := range count * length {
				at := i%count*pitch + i/count
				wantWoven[i], wantParted[at] = planes[at], planes[at]
			}
			together := kernel.Block{Ptr: pointer(woven), Row: size, Col: count * size}
			kernel.Active.Copy(together, kernel.Block{Ptr: pointer(planes), Row: pitch * size, Col: size}, count, length, size)
			expect(t, woven, wantWoven, "weaving", count, length)
			kernel.Active.Copy(kernel.Block{Ptr: pointer(parted), Row: pitch * size, Col: size}, together, count, length, size)
			expect(t, parted, wantParted, "unweaving", count, length)
		}
	}
}

func checkCopy[T kernel.Real](t *testing.T, size int) {
	t.Helper()
	const width = 2 * pitch
	src, blank := draw[T](40*width), draw[T](40*width)
	for cols := 1; cols <= maxWidth; cols++ {
		// These reach each of the data movers. The third stride is the destination's, along a row.
		for _, strides := range [][3]int{{1, 0, 1}, {width, 1, 1}, {width, -1, 1}, {width, 2, 1}, {width, 1, 2}, {1, 37, 1}, {-1, 37, 1}, {1, 3, 1}} {
			rows := 1 + random.IntN(35)
			got := slices.Clone(blank[:(rows+1)*width])
			want := slices.Clone(got)
			for i := range rows * cols {
				want[i/cols*width+i%cols*strides[2]] = src[width+i/cols*strides[0]+i%cols*strides[1]]
			}
			kernel.Active.Copy(kernel.Block{Ptr: pointer(got), Row: width * size, Col: strides[2] * size}, kernel.Block{Ptr: pointer(src[width:]), Row: strides[0] * size, Col: strides[1] * size}, rows, cols, size)
			expect(t, got, want, "Copy", rows, cols, strides[0], strides[1], strides[2])
		}
	}
}
