// Package lower restates one descriptor as others, for any backend to use.
package lower

import (
	"slices"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/number"
)

// Map builds a device.MapOp step by step. Values are step numbers.
type Map struct{ device.MapOp }

// NewMap starts a map into dst.
func NewMap(shape []int, dst device.Operand) *Map {
	m := new(Map)
	m.Operands, m.Steps = make([]device.Operand, 0, 4), make([]device.Step, 0, 8)
	m.Restart(shape, dst)
	return m
}

// Restart is NewMap in m's memory.
func (m *Map) Restart(shape []int, dst device.Operand) {
	m.Rank = copy(m.Shape[:], shape)
	m.Operands, m.Steps, m.Scalars = append(m.Operands[:0], dst), m.Steps[:0], m.Scalars[:0]
}

func (m *Map) step(op device.Op, dtype device.DType, args ...uint8) uint8 {
	step := device.Step{Op: op, DType: dtype}
	copy(step.Args[:], args)
	m.Steps = append(m.Steps, step)
	return uint8(len(m.Steps) - 1)
}

// Input reads an operand as dtype.
func (m *Map) Input(o device.Operand, dtype device.DType) uint8 {
	m.Operands = append(m.Operands, o)
	return m.Cast(m.step(device.OpInput, o.DType, uint8(len(m.Operands)-1)), dtype)
}

// Number is a constant of a type that is not a half.
func (m *Map) Number(dtype device.DType, v float64) uint8 {
	m.Scalars = append(m.Scalars, number.Factor(dtype, v))
	return m.step(device.OpScalar, dtype, uint8(len(m.Scalars)-1))
}

// Apply is an arithmetic op, or OpWhere.
func (m *Map) Apply(op device.Op, args ...uint8) uint8 {
	return m.step(op, op.Result(m.Steps[args[len(args)-1]].DType), args...)
}

// Cast converts a value.
func (m *Map) Cast(value uint8, dtype device.DType) uint8 {
	if m.Steps[value].DType == dtype {
		return value
	}
	return m.step(device.OpCast, dtype, value)
}

// Finish makes the latest value the result.
func (m *Map) Finish() *device.MapOp {
	m.Cast(uint8(len(m.Steps)-1), m.Operands[0].DType)
	m.Simplify()
	return &m.MapOp
}

// Fold makes the latest value the terms of a reduction over the last axis. The destination has the others.
func (m *Map) Fold(fold device.Fold) *device.ReduceOp {
	kept := m.MergeAxes(0, m.Rank-1)
	if kept == 0 {
		m.InsertAxis(0)
		kept = 1
	}
	return &device.ReduceOp{Space: m.Space, Program: m.Program, Fold: fold, Kept: kept}
}

// Copy converts src into dst.
func Copy(dev device.Device, shape []int, dst, src device.Operand) error {
	m := NewMap(shape, dst)
	m.Input(src, src.DType)
	return dev.Map(m.Finish())
}

// Fill stores v in dst.
func Fill(dev device.Device, shape []int, dst device.Operand, v float64) error {
	m := NewMap(shape, dst)
	m.Number(dst.DType.Compute(), v)
	return dev.Map(m.Finish())
}

// Packed lays out shape in mem with its axes in the given order, outermost
// first, or else in row-major order.
func Packed(mem *device.Memory, dtype device.DType, shape []int, order ...int) device.Operand {
	o, stride := device.Operand{Mem: mem, DType: dtype}, 1
	for axis := range slices.Backward(shape) {
		if order != nil {
			axis = order[axis]
		}
		o.Strides[axis] = stride
		stride *= shape[axis]
	}
	return o
}

// SameLayout reports whether two operands of a shape have the same strides where they matter.
func SameLayout(shape []int, a, b *device.Operand) bool {
	for axis, size := range shape {
		if size > 1 && a.Strides[axis] != b.Strides[axis] {
			return false
		}
	}
	return true
}

// SumParts adds up packed [batch, parts, count] elements into packed [batch, count].
func SumParts(dev device.Device, dst, partial *device.Memory, dtype device.DType, batch, parts, count int) error {
	m := NewMap([]int{batch, count, parts}, device.Operand{Mem: dst, DType: dtype, Strides: [device.MaxAxes]int{count, 1, 0}})
	m.Input(device.Operand{Mem: partial, DType: dtype, Strides: [device.MaxAxes]int{parts * count, 1, count}}, dtype)
	return dev.Reduce(m.Fold(device.Sum))
}

// Scratch is memory for the length of one operation. The first failure sticks.
type Scratch struct {
	Device device.Device
	Err    error
	blocks []*device.Memory
}

// Take returns nil after a failure.
func (s *Scratch) Take(bytes int) *device.Memory {
	if s.Err != nil {
		return nil
	}
	m, err := s.Device.Alloc(bytes)
	if s.Err = err; err == nil {
		s.blocks = append(s.blocks, m)
	}
	return m
}

// Packed takes memory for an operand, laid out by the function Packed.
func (s *Scratch) Packed(dtype device.DType, shape []int, order ...int) device.Operand {
	return Packed(s.Take(device.Count(shape)*dtype.Size()), dtype, shape, order...)
}

// Repack returns o if it has the given type and packed layout, and otherwise such a copy.
func (s *Scratch) Repack(o device.Operand, dtype device.DType, shape []int, order ...int) device.Operand {
	want := Packed(nil, dtype, shape, order...)
	if o.DType == dtype && SameLayout(shape, &o, &want) {
		o.Strides = want.Strides
		return o
	}
	if want = s.Packed(dtype, shape, order...); s.Err == nil {
		s.Err = Copy(s.Device, shape, want, o)
	}
	return want
}

// Free gives back everything taken.
func (s *Scratch) Free() {
	for _, m := range s.blocks {
		s.Device.Free(m)
	}
}
