package cpu

import (
	"unsafe"

	"github.com/orthant-go/orthant/backends/cpu/internal/kernel"
	"github.com/orthant-go/orthant/device"
)

// Windowed operations work on one tile of outputs at a time. The input under a
// tile is copied once into planes that are padded, and split by phase where the
// stride is over 1. Outputs are then numbered along rows as long as a plane's, a
// few unused ones included. That makes what each tap reads one run of adjacent
// elements, at a fixed offset, so nothing needs an im2col copy.

// lines says which runs of the input one axis of a tile needs.
type lines struct {
	// starts are input positions, relative to the first window; each line goes on by the stride.
	starts []int
	// Tap t reads line[t] from shift[t] on, and halo is the largest shift.
	line, shift []int
	halo        int
}

func planLines(window, stride, dilation, tile int) lines {
	l := lines{line: make([]int, window), shift: make([]int, window)}
	latest := make(map[int]int)
	for tap := range window {
		// A tap shares the latest line of its phase, if that saves copying.
		position := tap * dilation
		line, found := latest[position%stride]
		if !found || tile == 1 || (position-l.starts[line])/stride > max(tile, window) {
			line, l.starts = len(l.starts), append(l.starts, position)
			latest[position%stride] = line
		}
		l.line[tap], l.shift[tap] = line, (position-l.starts[line])/stride
		l.halo = max(l.halo, l.shift[tap])
	}
	return l
}

// patches is the plan for reading the input under each tile.
type patches struct {
	grid
	x       *device.Operand
	wide    device.DType
	padding uint64

	axes [device.Spatial]lines
	// pitch is in elements, and plane and channel in bytes.
	pitch, plane, channel int
	// offsets locates each tap of the first channels planned for, in bytes.
	offsets []int
}

// newPatches makes tiles of about the given number of outputs.
func newPatches(windows device.Windows, x *device.Operand, outputs int) *patches {
	p := &patches{grid: newGrid(windows, outputs), x: x, wide: x.DType.Accumulator()}
	planes := 1
	for axis, tile := range [device.Spatial]int{1, p.rows, p.cols} {
		p.axes[axis] = planLines(p.Window[axis], p.Stride[axis], p.Dilation[axis], tile)
		planes *= len(p.axes[axis].starts)
	}
	p.pitch = p.cols + p.axes[2].halo
	p.plane = (p.rows + p.axes[1].halo) * p.pitch * p.wide.Size()
	// An odd number of cache lines spreads the channels over all the sets.
	if p.channel = planes * p.plane; p.channel > 4*cacheLine {
		p.channel = (ceilDiv(p.channel, cacheLine) | 1) * cacheLine
	}
	return p
}

// planOffsets fills offsets, in the order [channel, taps...].
func (p *patches) planOffsets(channels int) {
	d, h, w := &p.axes[0], &p.axes[1], &p.axes[2]
	p.offsets = make([]int, 0, channels*p.Taps())
	for i := range p.Window[0] {
		for j := range p.Window[1] {
			for k := range p.Window[2] {
				plane := (d.line[i]*len(h.starts)+h.line[j])*len(w.starts) + w.line[k]
				p.offsets = append(p.offsets, plane*p.plane+(h.shift[j]*p.pitch+w.shift[k])*p.wide.Size())
			}
		}
	}
	for i := range (channels - 1) * p.Taps() {
		p.offsets = append(p.offsets, p.offsets[i]+p.channel)
	}
}

// run is the number of outputs computed for a tile, rounded up to whole vectors.
func (p *patches) run(rows, cols int) int {
	return roundUp((rows-1)*p.pitch+cols, kernel.Active.VectorBytes/p.wide.Size())
}

// bytes is the scratch that channels need, with room for the last run to overshoot.
func (p *patches) bytes(channels int) int { return channels*p.channel + kernel.MaxVectorBytes }

// stage holds the planes of the current tile.
type stage struct {
	converter
	planes unsafe.Pointer
	coming coming
	// padded is the tile, and the channels, that the planes are already padded for.
	padded struct {
		origin   [device.Spatial]int
		channels int
	}
}

func (s *stage) start(planes unsafe.Pointer) {
	s.reset()
	s.planes, s.padded.channels = planes, 0
}

// inside returns the range of i in [0, count) with start + i*stride in [0, size).
func inside(start, stride, count, size int) (from, to int) {
	if start >= size {
		return 0, 0
	}
	return min(ceilDiv(max(-start, 0), stride), count), min(ceilDiv(size-start, stride), count)
}

// load copies the input under a tile, for channels that start at position and lie stride apart.
func (s *stage) load(p *patches, t tile, position, channels, stride int) {
	size, from := p.wide.Size(), p.x.DType.Size()
	if s.padded.origin != t.origin || s.padded.channels < channels {
		s.padded.origin, s.padded.channels = t.origin, channels
		fill(s.planes, p.padding, p.bytes(channels)/size, size)
	}
	strides := p.x.Strides[device.FirstSpatial:]
	start := func(axis, line int) int { return t.origin[axis]*p.Stride[axis] - p.Pad[axis] + line }
	plane := -1
	for _, d := range p.axes[0].starts {
		for _, h := range p.axes[1].starts {
			top, bottom := inside(start(1, h), p.Stride[1], t.rows+p.axes[1].halo, p.In[1])
			for _, w := range p.axes[2].starts {
				left, right := inside(start(2, w), p.Stride[2], t.cols+p.axes[2].halo, p.In[2])
				if plane++; start(0, d) < 0 || start(0, d) >= p.In[0] || top >= bottom || left >= right {
					continue
				}
				corner := position + start(0, d)*strides[0] + (start(1, h)+top*p.Stride[1])*strides[1] + (start(2, w)+left*p.Stride[2])*strides[2]
				src := cuboid{element(p.x, corner), [3]int{stride * from, p.Stride[1] * strides[1] * from, p.Stride[2] * strides[2] * from}, p.x.DType}
				dst := cuboid{unsafe.Add(s.planes, plane*p.plane+(top*p.pitch+left)*size), [3]int{p.channel, p.pitch * size, size}, p.wide}
				s.convertCuboid(dst, src, [3]int{channels, bottom - top, right - left})
			}
		}
	}
}

// expect has the strips of a kernel load the input under a tile, for channels that start at position.
func (s *stage) expect(strip *kernel.Strip, p *patches, t tile, position, channels int) {
	x, size := p.x, p.x.DType.Size()
	var extents [device.Spatial]int
	for axis, outputs := range [...]int{1, p.rows, p.cols} {
		position += max(t.origin[axis]*p.Stride[axis]-p.Pad[axis], 0) * x.Strides[device.FirstSpatial+axis]
		extents[axis] = min((outputs-1)*p.Stride[axis]+(p.Window[axis]-1)*p.Dilation[axis]+1, p.In[axis])
	}
	channel, row, col := x.Strides[2]*size, x.Strides[device.ConvRank-2]*size, x.Strides[device.ConvRank-1]*size
	shape := comingShape{[2]int{channels, extents[1]}, [2]int{channel, row}, extents[2] * size}
	switch {
	case channels*extents[1]*extents[2]*size > 2*blockBytes:
		return
	case channel == size && col != size:
		shape = comingShape{[2]int{extents[1], extents[2]}, [2]int{row, col}, channels * size}
	case col != size:
		return
	}
	s.coming.arm(strip, uintptr(x.Mem.Host)+uintptr(position*size), shape)
}

// cuboid is a view of [channel, row, column], with strides in bytes.
type cuboid struct {
	ptr     unsafe.Pointer
	strides [3]int
	dtype   device.DType
}

// convertCuboid takes a row at a time where channels are adjacent, and otherwise a channel.
func (c *converter) convertCuboid(dst, src cuboid, shape [3]int) {
	outer, inner := 0, 1
	if shape[0] > shape[1] && shape[1]*shape[2] < 128 || shape[0] >= 4 && abs(src.strides[0]) == src.dtype.Size() {
		outer, inner = 1, 0
	}
	slice := func(v cuboid, i int) typedBlock {
		return typedBlock{kernel.Block{Ptr: unsafe.Add(v.ptr, i*v.strides[outer]), Row: v.strides[inner], Col: v.strides[2]}, v.dtype}
	}
	for i := range shape[outer] {
		c.convert(slice(dst, i), slice(src, i), shape[inner], shape[2])
	}
}
