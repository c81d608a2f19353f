package cpu

import (
	"unsafe"

	"github.com/orthant-go/orthant/backends/cpu/internal/kernel"
	"github.com/orthant-go/orthant/device"
)

type typedBlock struct {
	kernel.Block
	dtype device.DType
}

func (b typedBlock) from(row, col int) typedBlock { return typedBlock{b.From(row, col), b.dtype} }

func (b typedBlock) operand() device.Operand {
	size := b.dtype.Size()
	return device.Operand{Mem: &device.Memory{Host: b.Ptr}, DType: b.dtype, Strides: [device.MaxAxes]int{b.Row / size, b.Col / size}}
}

// converter copies between blocks of any strides, casting on the way.
type converter struct {
	arena
	tails         tails
	before, after [runBytes / 8]uint64
}

func (c *converter) convert(dst, src typedBlock, rows, cols int) {
	to, from := dst.dtype.Size(), src.dtype.Size()
	if dst.dtype == src.dtype {
		kernel.Active.Copy(dst.Block, src.Block, rows, cols, to)
		return
	}
	cast := call{Elementwise: kernel.Active.Casts[src.dtype][dst.dtype], sizes: [4]uint8{uint8(to), uint8(from)}}
	if dst.Col == to && src.Col == from && cols >= 64 {
		for r := range rows {
			c.tails.run(&cast, dst.At(r, 0), src.At(r, 0), nil, nil, cols)
		}
		return
	}
	width := min(cols, 32)
	height := runBytes / max(to, from) / width
	for row := 0; row < rows; row += height {
		for col := 0; col < cols; col += width {
			h, w := min(height, rows-row), min(width, cols-col)
			before := kernel.Block{Ptr: unsafe.Pointer(&c.before), Row: w * from, Col: from}
			after := kernel.Block{Ptr: unsafe.Pointer(&c.after), Row: w * to, Col: to}
			kernel.Active.Copy(before, src.From(row, col), h, w, from)
			c.tails.run(&cast, after.Ptr, before.Ptr, nil, nil, h*w)
			kernel.Active.Copy(dst.From(row, col), after, h, w, to)
		}
	}
}
