package cpu

import "github.com/orthant-go/orthant/device"

// grid cuts the outputs of a windowed operation into tiles of 1 by rows by cols.
type grid struct {
	device.Windows
	rows, cols int
}

// newGrid makes tiles of about the given number of outputs.
func newGrid(windows device.Windows, outputs int) grid {
	cols := evenPiece(windows.Out[2], outputs, 16)
	return grid{windows, evenPiece(windows.Out[1], max(outputs/cols, 1), 1), cols}
}

// tile is a block of outputs.
type tile struct {
	origin     [device.Spatial]int
	rows, cols int
}

func (g *grid) tiles() int {
	return g.Out[0] * ceilDiv(g.Out[1], g.rows) * ceilDiv(g.Out[2], g.cols)
}

func (g *grid) tile(i int) tile {
	down, across := ceilDiv(g.Out[1], g.rows), ceilDiv(g.Out[2], g.cols)
	row, col := i/across%down*g.rows, i%across*g.cols
	return tile{[device.Spatial]int{i / across / down, row, col}, min(g.rows, g.Out[1]-row), min(g.cols, g.Out[2]-col)}
}

// underTile narrows an operand over [batch, group, channel, spatial...] to the
// [group, channel, row, column] that start at a tile.
func underTile(o device.Operand, batch, group, channel int, t tile) device.Operand {
	for axis, i := range [...]int{batch, group, channel, t.origin[0], t.origin[1], t.origin[2]} {
		o.Offset += i * o.Strides[axis]
	}
	o.Strides[0], o.Strides[1], o.Strides[2], o.Strides[3] = o.Strides[1], o.Strides[2], o.Strides[4], o.Strides[5]
	return o
}
