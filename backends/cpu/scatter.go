package cpu

import (
	"unsafe"

	"github.com/orthant-go/orthant/backends/cpu/internal/kernel"
	"github.com/orthant-go/orthant/device"
)

// Scatter implements device.Device. Each lane belongs to one thread, which keeps the order.
func (d *Device) Scatter(op *device.ScatterOp) error {
	if err := d.Sync(); err != nil {
		return err
	}
	switch {
	case !op.Add:
		return [9]func(*Device, *device.ScatterOp) error{1: replace[uint8], 2: replace[uint16], 4: replace[uint32], 8: replace[uint64]}[op.DType.Size()](d, op)
	case op.DType == device.Float32:
		return addAt[float32](d, op)
	case op.DType == device.Float64:
		return addAt[float64](d, op)
	case op.DType.Size() == 4:
		return addAt[uint32](d, op)
	}
	return addAt[uint64](d, op)
}

func replace[T kernel.Real](d *Device, op *device.ScatterOp) error {
	dst, src := kernel.Slice[T](op.Dst.Host, op.Outer*op.Len*op.Inner), kernel.Slice[T](op.Src.Host, op.Outer*op.Count*op.Inner)
	indices, size := kernel.Slice[int64](op.Indices.Host, len(src)), op.DType.Size()
	var check indexCheck
	if op.Inner == 1 {
		d.split(op.Outer, op.Count*(2*size+12), func(from, to int) {
			check.note(replaceInRows(dst[from*op.Len:to*op.Len], src[from*op.Count:to*op.Count], indices[from*op.Count:], op.Len, op.Count))
		})
		return check.err()
	}
	lanes := func(_ *arena, outer, first, width int) {
		start := outer*op.Count*op.Inner + first
		check.note(replaceInLanes(dst[outer*op.Len*op.Inner+first:], src[start:], indices[start:], op.Len, op.Count, op.Inner, width))
	}
	// Among more rows than their caches hold, threads seldom meet in one, and can share its few lanes.
	if parts := min(d.team.Threads(), op.Inner); op.Outer == 1 && op.Inner < 16*parts && len(dst)*size > 16*blockBytes {
		d.split(parts, op.Count*cacheLine, func(from, to int) { lanes(nil, 0, from*op.Inner/parts, to*op.Inner/parts-from*op.Inner/parts) })
	} else {
		d.eachLaneBlock(op.Outer, op.Count, op.Inner, 0, laneWidth(op.Len, size), 2*size+12, lanes)
	}
	return check.err()
}

func replaceInRows[T kernel.Real](dst, src []T, indices []int64, length, count int) bool {
	for ; len(src) > 0; dst, src, indices = dst[length:], src[count:], indices[count:] {
		row, values := dst[:length], src[:count]
		for i, index := range indices[:count] {
			if uint64(index) >= uint64(len(row)) {
				if index += int64(len(row)); uint64(index) >= uint64(len(row)) {
					return false
				}
			}
			row[index] = values[i]
		}
	}
	return true
}

func replaceInLanes[T kernel.Real](dst, src []T, indices []int64, length, count, pitch, width int) bool {
	first := unsafe.Pointer(&dst[0])
	for row := range count {
		values := src[row*pitch:][:width]
		for lane, index := range indices[row*pitch:][:width] {
			position, ok := resolveIndex(index, length)
			if !ok {
				return false
			}
			*(*T)(unsafe.Add(first, uintptr(position*pitch+lane)*unsafe.Sizeof(T(0)))) = values[lane]
		}
	}
	return true
}

// addAt moves a position's total aside after each stretch of terms, so
// that a long sum does not drift.
func addAt[T kernel.Real](d *Device, op *device.ScatterOp) error {
	dst, src := kernel.Slice[T](op.Dst.Host, op.Outer*op.Len*op.Inner), kernel.Slice[T](op.Src.Host, op.Outer*op.Count*op.Inner)
	memory, err := d.Alloc(op.Count*int(unsafe.Sizeof(0)) + op.Len)
	if err != nil {
		return err
	}
	defer d.Free(memory)
	positions := unsafe.Slice((*int)(memory.Host), op.Count)
	most, ok := resolveAll(positions, kernel.Slice[int64](op.Indices.Host, op.Count), memory.Bytes()[op.Count*int(unsafe.Sizeof(0)):][:op.Len])
	var check indexCheck
	if check.note(ok); !ok {
		return check.err()
	}
	drifts := most > stretch && op.DType.Is(device.Floating)
	if op.Inner == 1 && !drifts {
		d.split(op.Outer, 16*op.Count, func(from, to int) {
			addInRows(dst[from*op.Len:], src[from*op.Count:to*op.Count], positions, op.Len)
		})
		return nil
	}
	// Long rows, and rows too many for the cache, are shared out by position.
	parts := 1
	if op.Outer == 1 && op.Inner < laneBlock*d.team.Threads() && (op.Inner >= 16 || len(dst) >= blockBytes) {
		parts = min(d.team.Threads(), op.Len)
	}
	widest := evenPiece(op.Inner, max(op.Inner*parts/d.team.Threads(), laneBlock), 16)
	blocks := ceilDiv(op.Inner, widest)
	d.split(op.Outer*blocks*parts, op.Count/parts*widest*3*op.DType.Size(), func(from, to int) {
		s := spreading[T]{ScatterOp: op, positions: positions}
		if drifts {
			s.hits, s.aside = make([]uint8, op.Len), make(map[int][]carry[T])
		}
		for i := from; i < to; i++ {
			part, first, outer := i%parts, i/parts%blocks*widest, i/parts/blocks
			s.add(dst[outer*op.Len*op.Inner+first:], src[outer*op.Count*op.Inner+first:], min(widest, op.Inner-first), part*op.Len/parts, (part+1)*op.Len/parts)
		}
	})
	return nil
}

// spreading adds rows to their positions. With hits, it keeps long sums from drifting.
type spreading[T kernel.Real] struct {
	*device.ScatterOp
	positions []int
	hits      []uint8
	aside     map[int][]carry[T]
}

// add takes width lanes of the rows bound for positions [low, high).
func (s *spreading[T]) add(dst, src []T, width, low, high int) {
	switch {
	case s.Inner == 1 && high-low == s.Len && s.hits != nil:
		s.addElements(dst, src)
	case width < 16:
		s.addShortRows(dst, src, width, low, high)
	default:
		for i, position := range s.positions {
			if position >= low && position < high {
				total := dst[position*s.Inner:][:width]
				if addSlices(s.DType, total, total, src[i*s.Inner:]); s.hits != nil {
					s.count(position, total)
				}
			}
		}
	}
	for position, carries := range s.aside {
		total := dst[position*s.Inner:][:width]
		for lane, recent := range total {
			carries[lane].add(recent)
			total[lane] = carries[lane].value()
		}
	}
	clear(s.hits)
	clear(s.aside)
}

// count notes that a position's total has taken one more term.
func (s *spreading[T]) count(position int, total []T) {
	if s.hits[position]++; s.hits[position]%stretch == 0 {
		s.setAside(position, total)
	}
}

func (s *spreading[T]) setAside(position int, total []T) {
	carries := s.aside[position]
	if carries == nil {
		carries = make([]carry[T], len(total))
		s.aside[position] = carries
	}
	moveInto(carries, total)
}

// addElements is the case of a histogram.
func (s *spreading[T]) addElements(dst, src []T) {
	hits := s.hits
	for i, position := range s.positions {
		dst[position] += src[i]
		if hits[position]++; hits[position]%stretch == 0 {
			s.setAside(position, dst[position:][:1])
		}
	}
}

// addShortRows first lists its own rows without a branch, so that the processor can wait for many at once.
func (s *spreading[T]) addShortRows(dst, src []T, width, low, high int) {
	var own [256]uint8
	for first := 0; first < len(s.positions); first += len(own) {
		positions, count := s.positions[first:min(first+len(own), len(s.positions))], 0
		for i, position := range positions {
			own[uint8(count)] = uint8(i)
			if uint(position-low) < uint(high-low) {
				count++
			}
		}
		for _, i := range own[:count] {
			total := dst[positions[i]*s.Inner:][:width]
			for lane, v := range src[(first+int(i))*s.Inner:][:width] {
				total[lane] += v
			}
			if s.hits != nil {
				s.count(positions[i], total)
			}
		}
	}
}

func addInRows[T kernel.Real](dst, src []T, positions []int, length int) {
	for ; len(src) > 0; dst, src = dst[length:], src[len(positions):] {
		for i, v := range src[:len(positions)] {
			dst[positions[i]] += v
		}
	}
}

// resolveAll also counts how often the commonest position occurs, up to 255. counts has room for each.
func resolveAll(positions []int, indices []int64, counts []uint8) (most uint8, ok bool) {
	clear(counts)
	for i, index := range indices {
		position, ok := resolveIndex(index, len(counts))
		if !ok {
			return 0, false
		}
		positions[i] = position
		counts[position]++
		most = max(most, counts[position])
	}
	return most, true
}
