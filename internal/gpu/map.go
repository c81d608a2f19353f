package gpu

import (
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/kernels"
)

const (
	// Below vectorFrom elements the launch is the whole cost, so one variant serves all.
	vectorFrom = 1 << 14
	// From splitTailFrom elements, a second launch for a ragged end costs less than doing without vectors.
	splitTailFrom = 1 << 22
	// Narrower rows read each of a transposed input's columns well enough without tiles.
	minTiledWidth = 16
	// Tiles of this size leave local memory for a full load of work-groups.
	maxTileCells, maxTileBytes = 8192, 21 << 10
	// A GPU moves whole sectors to and from its memory, and best in bursts.
	sectorBytes, burstBytes = 32, 64
)

// Map implements device.Device.
func (e *Engine) Map(op *device.MapOp) error {
	last := op.Rank - 1
	if axis := op.TransposedAxis(); axis >= 0 && op.Shape[last] >= minTiledWidth && op.Shape[axis]*op.Shape[last] >= e.group && e.group >= 64 {
		op.MoveAxis(axis, last-1)
		return e.mapTiled(op)
	}
	vec := vectorLength(op.Operands, 16)
	tail := op.Shape[last] % vec
	switch {
	case op.Count(0, op.Rank) < vectorFrom || !inVectors(&op.Space, &op.Operands[0], last, vec):
		return e.mapVectors(op, 1)
	case tail == 0:
		return e.mapVectors(op, vec)
	case op.Shape[last] < splitTailFrom:
		return e.mapVectors(op, 1)
	}
	op.Shape[last] -= tail
	if err := e.mapVectors(op, vec); err != nil {
		return err
	}
	for i := range op.Operands {
		op.Operands[i].Offset += op.Shape[last] * op.Operands[i].Strides[last]
	}
	op.Shape[last] = tail
	return e.mapVectors(op, 1)
}

func (e *Engine) mapVectors(op *device.MapOp, vec int) error {
	count, depth := op.Count(0, op.Rank)/vec, 1
	if vec == 1 && count >= vectorFrom {
		depth = 4
	} else if count >= e.fullLoad() && vec*bytesPerPoint(op.Operands) < 32 {
		depth = 2 // or work-groups would end faster than they can be started
	}
	l := e.begin(kernels.Map)
	l.Define("DEPTH", depth)
	l.space(&op.Space, op.Rank-1, vec)
	l.program(&op.Space, &op.Program, op.Rank-1, vec)
	l.ints(count)
	l.reaches(count)
	l.operands(op.Operands)
	return l.run(ceilDiv(count, depth*l.group))
}

func bytesPerPoint(operands []device.Operand) (bytes int) {
	for i := range operands {
		if operands[i].Mem != nil {
			bytes += operands[i].DType.Size()
		}
	}
	return bytes
}

func (e *Engine) mapTiled(op *device.MapOp) error {
	row, col := op.Rank-2, op.Rank-1
	l := e.begin(kernels.MapTiled)
	l.space(&op.Space, col, 1)
	l.program(&op.Space, &op.Program, col, 1)
	// Rows of a tile are padded to keep its columns out of each other's banks, which takes up to a quarter more.
	budget, cellBytes, narrowest := min(e.limits.LocalBytes, maxTileBytes)*4/5, 0, 4
	for i := range l.Access {
		in := &op.Operands[i+1]
		if in.Mem != nil && in.Strides[row] == 1 && abs(in.Strides[col]) > 1 && (cellBytes+in.DType.Size())*e.group <= budget {
			l.Access[i] = kernels.Tiled
			cellBytes, narrowest = cellBytes+in.DType.Size(), min(narrowest, in.DType.Size())
		}
	}
	cells := min(floorPowerOfTwo(budget/max(cellBytes, 1)), maxTileCells)
	widest := 1 << (log2(cells) / 2)
	if dst := &op.Operands[0]; (dst.Offset|dst.Strides[row])*dst.DType.Size()%sectorBytes != 0 {
		// A sector that two work-groups write costs as much as several, so there should be few.
		widest = cells / max(burstBytes/max(cellBytes, 1), minTiledWidth)
	}
	width := tileSide(op.Shape[col], max(floorPowerOfTwo(widest), minTiledWidth))
	height := tileSide(op.Shape[row], min(cells/max(ceilPowerOfTwo(width), minTiledWidth), e.group))
	width = tileSide(op.Shape[col], cells/ceilPowerOfTwo(height))
	down, across, lanes := ceilDiv(op.Shape[row], height), ceilDiv(op.Shape[col], width), min(width, e.group)
	perWord := 4 / narrowest
	l.Define("CELLS", cells+cells/minTiledWidth*perWord)
	l.divisors(down, across, height, lanes)
	l.ints(width, (ceilDiv(width, perWord)|1)*perWord)
	l.flagParam(down < across)
	l.ints(e.group/height, e.group/lanes)
	l.operands(op.Operands)
	return l.run(op.Count(0, row) * down * across)
}

// tileSide cuts size into pieces of at most a power of two, evenly if a short last piece would be much of the whole.
func tileSide(size, most int) int {
	if size > 4*most {
		return most
	}
	return min(roundUp(ceilDiv(size, ceilDiv(size, most)), 4), most, size)
}
