package cpu

import (
	"slices"

	"github.com/orthant-go/orthant/backends/cpu/internal/kernel"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/lower"
	"github.com/orthant-go/orthant/internal/number"
)

// pairedTypes gives the type whose pairs can stand for an element type's terms.
var pairedTypes = [device.NumDTypes]device.DType{
	device.BFloat16: device.BFloat16, device.Int8: device.Int16, device.Uint8: device.Int16, device.Int16: device.Int16,
}

// pairedGemm takes two terms of narrow elements in each multiplication, if that is
// quicker and safe. It reads each pair as one element of the Accumulator type.
func (d *Device) pairedGemm(op *device.GemmOp) (done bool) {
	dtype, rank := pairedTypes[op.Batch.Operands[1].DType], op.Batch.Rank
	if min(op.M, op.N, op.K) < 64 || kernel.Active.Pairs[dtype].Rows == 0 || isDeep(op) ||
		float64(op.Batch.Count(0, rank))*float64(op.M)*float64(op.N)*float64(op.K) < 1<<23 {
		return false
	}
	scratch, paired := lower.Scratch{Device: d}, *op
	defer scratch.Free()
	paired.Batch.Operands, paired.K = slices.Clone(op.Batch.Operands), ceilDiv(op.K, 2)
	for i, strides := range [...]device.MatrixStrides{op.A, op.B.T()} {
		o, shape := &paired.Batch.Operands[1+i], append(slices.Clone(op.Batch.Shape[:rank]), [...]int{op.M, op.N}[i], op.K)
		o.Strides[rank], o.Strides[rank+1] = strides.Row, strides.Col
		for axis := range rank {
			if o.Strides[axis] == 0 {
				shape[axis] = 1
			}
		}
		*o = inPairs(&scratch, *o, dtype, shape)
		if scratch.Err != nil || dtype == device.BFloat16 && mayFade(&scratch, *o, shape) {
			return false
		}
		o.DType, o.Offset = dtype.Accumulator(), o.Offset/2
		for axis, size := range shape[:rank+1] {
			o.Strides[axis] = o.Strides[axis] / 2 * min(size-1, 1)
		}
	}
	paired.A = device.MatrixStrides{Row: paired.Batch.Operands[1].Strides[rank], Col: 1}
	paired.B = device.MatrixStrides{Row: 1, Col: paired.Batch.Operands[2].Strides[rank]}
	plan := newGemmPlan(&paired)
	plan.Gemm = &kernel.Active.Pairs[dtype]
	d.runPlan(plan)
	return true
}

// inPairs returns o, or a copy, as dtype in rows of whole pairs. An odd row ends with a 0.
func inPairs(scratch *lower.Scratch, o device.Operand, dtype device.DType, shape []int) device.Operand {
	last := len(shape) - 1
	odd := o.Offset | shape[last]
	for _, stride := range o.Strides[:last] {
		odd |= stride
	}
	if o.DType == dtype && o.Strides[last] == 1 && odd%2 == 0 {
		return o
	}
	pairs := scratch.Packed(dtype, append(slices.Clone(shape[:last]), roundUp(shape[last], 2)))
	if ends := pairs; scratch.Err == nil && shape[last]%2 == 1 {
		ends.Offset = shape[last]
		scratch.Err = lower.Fill(scratch.Device, shape[:last], ends, 0)
	}
	if scratch.Err == nil {
		scratch.Err = lower.Copy(scratch.Device, shape, pairs, o)
	}
	return pairs
}

// mayFade reports bfloat16 elements so small that a subnormal product or sum could matter.
func mayFade(scratch *lower.Scratch, o device.Operand, shape []int) bool {
	const magnitude, leastSafe = 0x7fff, 0x1p-50
	least := scratch.Packed(device.Int32, nil)
	if o.DType = device.Uint16; scratch.Err != nil {
		return true
	}
	// Less one, the bits of a zero wrap round to the largest number.
	m := lower.NewMap(shape, least)
	bits := m.Apply(device.OpAnd, m.Input(o, o.DType), m.Number(o.DType, magnitude))
	m.Apply(device.OpSub, bits, m.Number(o.DType, 1))
	op := m.Finish()
	op.InsertAxis(0)
	scratch.Err = scratch.Device.Reduce(&device.ReduceOp{Space: op.Space, Program: op.Program, Fold: device.Min, Kept: 1})
	return scratch.Err != nil || number.LoadBits(least.DType.Size(), least.Mem.Host) < number.Bits(device.BFloat16, leastSafe)
}
