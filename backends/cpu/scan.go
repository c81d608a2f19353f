package cpu

import (
	"unsafe"

	"github.com/orthant-go/orthant/backends/cpu/internal/kernel"
	"github.com/orthant-go/orthant/device"
)

// laneBlock is how many neighbouring lanes of an axis one task walks together.
const laneBlock = 512

// eachLaneBlock shares out the [outer, inner] lanes of a middle axis of the given
// length, up to widest at a time. Rows of up to together lanes are not cut to suit the
// threads. cost is the bytes that an element moves.
func (d *Device) eachLaneBlock(outer, length, inner, together, widest, cost int, do func(scratch *arena, outer, first, width int)) {
	width := evenPiece(inner, widest, 16)
	if outer == 1 && inner > together {
		width = min(width, roundUp(ceilDiv(inner, d.team.Threads()), 16))
	}
	blocks := ceilDiv(inner, width)
	d.split(outer*blocks, length*width*cost, func(from, to int) {
		scratch := newArena()
		defer arenas.put(scratch)
		for i := from; i < to; i++ {
			first := i % blocks * width
			scratch.reset()
			do(scratch, i/blocks, first, min(width, inner-first))
		}
	})
}

// Scan implements device.Device.
func (d *Device) Scan(op *device.ScanOp) error {
	if err := d.Sync(); err != nil {
		return err
	}
	switch {
	case op.DType == device.Float32:
		scan[float32](d, op)
	case op.DType == device.Float64:
		scan[float64](d, op)
	case op.DType.Size() == 4:
		scan[uint32](d, op)
	default:
		scan[uint64](d, op)
	}
	return nil
}

// addSlices stores x + y in dst, with the vector kernel for all but the last few.
func addSlices[T kernel.Real](dtype device.DType, dst, x, y []T) {
	add, whole := &kernel.Active.Ops[device.OpAdd][dtype], 0
	if len(dst) >= 16 {
		whole = len(dst) & -max(add.Lanes, 1)
		add.Run(unsafe.Pointer(&dst[0]), unsafe.Pointer(&x[0]), unsafe.Pointer(&y[0]), nil, whole)
	}
	for i := whole; i < len(dst); i++ {
		dst[i] = x[i] + y[i]
	}
}

// carry is a total that keeps what its additions lose to rounding.
type carry[T kernel.Real] struct{ total, lost T }

func (c *carry[T]) add(v T) {
	total := c.total + v
	back := total - c.total
	// The loss is NaN once the total is infinite.
	if lost := (c.total - (total - back)) + (v - back); lost*0 == 0 {
		c.lost += lost
	}
	c.total = total
}

func (c *carry[T]) value() T { return c.total + c.lost }

// moveInto adds recent to carries and zeroes it.
func moveInto[T kernel.Real](carries []carry[T], recent []T) {
	for lane, v := range recent {
		carries[lane].add(v)
	}
	clear(recent)
}

// stretch is how many terms are summed plainly before they join a carry.
const stretch = 32

func scan[T kernel.Real](d *Device, op *device.ScanOp) {
	count, size := op.Outer*op.Len*op.Inner, op.DType.Size()
	dst, src := kernel.Slice[T](op.Dst.Host, count), kernel.Slice[T](op.Src.Host, count)
	if (op.Inner == 1 && op.Len >= 12 || op.Inner <= kernel.MaxPlanes && op.Len >= 64) && kernel.Active.RowScans[op.DType] != nil {
		each := op.Len * op.Inner
		d.split(op.Outer, 2*each*size, func(from, to int) { scanInVectors(op, dst[from*each:to*each], src[from*each:]) })
		return
	}
	if op.Inner == 1 && (op.Len <= stretch || !op.DType.Is(device.Floating)) {
		d.split(op.Outer, 4*op.Len*size, func(from, to int) { scanRows(dst[from*op.Len:to*op.Len], src[from*op.Len:], op.Len) })
		return
	}
	if op.Inner == 1 {
		d.split(ceilDiv(op.Outer, 2), 8*op.Len*size, func(from, to int) {
			for row := 2 * from; row < 2*to; row += 2 {
				scanLanes(dst[row*op.Len:], src[row*op.Len:], op.Len, 1, min(op.Outer-row-1, 1)*op.Len)
			}
		})
		return
	}
	// Threads that shared short rows would fight over their cache lines.
	d.eachLaneBlock(op.Outer, op.Len, op.Inner, 2*shortRowBytes/size, 2*laneBlock, 4*size, func(scratch *arena, outer, first, width int) {
		start := outer*op.Len*op.Inner + first
		if op.Inner < 4 || op.Inner < 8 && kernel.Active.Scans[op.DType] == nil {
			for lane := 0; lane < width; lane += 2 {
				scanLanes(dst[start+lane:], src[start+lane:], op.Len, op.Inner, min(width-lane-1, 1))
			}
			return
		}
		carries := unsafe.Slice((*carry[T])(scratch.take(2*width*size)), width)
		base, recent := kernel.Slice[T](scratch.take(width*size), width), kernel.Slice[T](scratch.take(width*size), width)
		clear(carries)
		clear(recent)
		step := stretch
		if !op.DType.Is(device.Floating) {
			step *= 8
		}
		// A vector's load would wait for the store of the row before, which it overlaps.
		var aside []T
		if op.Dst == op.Src && op.Inner == width && width*size < kernel.MaxVectorBytes {
			aside = kernel.Slice[T](scratch.take(step*width*size), step*width)
		}
		for i := 0; i < op.Len; i += step {
			moveInto(carries, recent)
			for lane := range carries {
				base[lane] = carries[lane].value()
			}
			at, rows := start+i*op.Inner, min(step, op.Len-i)
			terms := src[at:]
			if aside != nil {
				terms = aside[:copy(aside, terms[:rows*width])]
			}
			scanColumns(op.DType, dst[at:], terms, base, recent, rows, op.Inner)
		}
	})
}

// scanInVectors runs along each lane, after turning a few interleaved ones into rows. A
// vector's total counts as one term of a stretch.
func scanInVectors[T kernel.Real](op *device.ScanOp, dst, src []T) {
	size, scratch := op.DType.Size(), newArena()
	defer arenas.put(scratch)
	run, piece := kernel.Active.RowScans[op.DType], stretch*kernel.Active.VectorBytes/size
	base, sum := (*T)(scratch.take(size)), (*T)(scratch.take(size))
	if *base = 0; op.Inner == 1 && (op.Len <= piece || !op.DType.Is(device.Floating)) {
		run(unsafe.Pointer(&dst[0]), unsafe.Pointer(&src[0]), unsafe.Pointer(base), unsafe.Pointer(sum), len(dst)/op.Len, op.Len)
		return
	}
	turned := kernel.Block{Ptr: scratch.take(op.Inner * piece * size), Row: piece * size, Col: size}
	for ; len(dst) > 0; dst, src = dst[op.Len*op.Inner:], src[op.Len*op.Inner:] {
		var before [kernel.MaxPlanes]carry[T]
		for first := 0; first < op.Len; first += piece {
			lanes := func(all []T) kernel.Block {
				return kernel.Block{Ptr: unsafe.Pointer(&all[first*op.Inner]), Row: size, Col: op.Inner * size}
			}
			to, from, count := lanes(dst), lanes(src), min(piece, op.Len-first)
			if op.Inner > 1 {
				kernel.Active.Copy(turned, from, op.Inner, count, size)
				to, from = turned, turned
			}
			for lane := range op.Inner {
				*base = before[lane].value()
				run(to.At(lane, 0), from.At(lane, 0), unsafe.Pointer(base), unsafe.Pointer(sum), 1, count)
				before[lane].add(*sum)
			}
			if op.Inner > 1 {
				kernel.Active.Copy(lanes(dst), turned, op.Inner, count, size)
			}
		}
	}
}

// scanColumns adds each row of src to sums, and stores base + sums in dst.
func scanColumns[T kernel.Real](dtype device.DType, dst, src, base, sums []T, rows, pitch int) {
	size, width := dtype.Size(), len(sums)
	run := kernel.Active.Scans[dtype]
	for row := 0; run == nil && row < rows; row++ {
		addSlices(dtype, sums, sums, src[row*pitch:])
		addSlices(dtype, dst[row*pitch:][:width], base, sums)
	}
	// Walking far down long rows would defeat the prefetchers.
	for row, step := 0, max(runBytes/(pitch*size), 4); run != nil && row < rows; row += step {
		run(unsafe.Pointer(&dst[row*pitch]), unsafe.Pointer(&src[row*pitch]), unsafe.Pointer(&base[0]), unsafe.Pointer(&sums[0]), min(step, rows-row), width, pitch*size)
	}
}

// scanLanes takes a second lane, which lies other elements on and may be the first,
// since each sum waits for the last.
func scanLanes[T kernel.Real](dst, src []T, length, stride, other int) {
	var before, otherBefore carry[T]
	for first := 0; first < length; first += stretch {
		base, otherBase, recent, otherRecent := before.value(), otherBefore.value(), T(0), T(0)
		for i, end := first*stride, min(first+stretch, length)*stride; i < end; i += stride {
			recent, otherRecent = recent+src[i], otherRecent+src[i+other]
			dst[i], dst[i+other] = base+recent, otherBase+otherRecent
		}
		before.add(recent)
		otherBefore.add(otherRecent)
	}
}

// scanRows is for sums that cannot drift.
func scanRows[T kernel.Real](dst, src []T, length int) {
	for ; len(dst) > 0; dst, src = dst[length:], src[length:] {
		out, total := dst[:length], T(0)
		for i, v := range src[:len(out)] {
			total += v
			out[i] = total
		}
	}
}
