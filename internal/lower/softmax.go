package lower

import "github.com/orthant-go/orthant/device"

// Softmax runs op as reductions and maps.
func Softmax(dev device.Device, op *device.SoftmaxOp) error {
	scratch, wide := Scratch{Device: dev}, op.Src.DType.Compute()
	defer scratch.Free()
	// The folded axis is last, as Reduce wants it.
	shape := []int{op.Outer, op.Inner, op.Len}
	src, dst := op.Src, op.Dst
	src.Strides = [device.MaxAxes]int{op.Len * op.Inner, 1, op.Inner}
	dst.Strides = src.Strides
	top, sum := scratch.Packed(wide, shape[:2]), scratch.Packed(wide, shape[:2])
	m := NewMap(shape, top)
	shifted := func(into device.Operand) uint8 {
		m.Restart(shape, into)
		return m.Apply(device.OpSub, m.Input(src, wide), m.Input(top, wide))
	}
	run := func(step func() error) {
		if scratch.Err == nil {
			scratch.Err = step()
		}
	}

	m.Input(src, wide)
	run(func() error { return dev.Reduce(m.Fold(device.Max)) })
	if op.Log || dst.DType != wide {
		m.Apply(device.OpExp, shifted(sum))
		run(func() error { return dev.Reduce(m.Fold(device.Sum)) })
		if x := shifted(dst); op.Log {
			logs := NewMap(shape[:2], sum)
			logs.Apply(device.OpLog, logs.Input(sum, wide))
			run(func() error { return dev.Map(logs.Finish()) })
			m.Apply(device.OpSub, x, m.Input(sum, wide))
		} else {
			m.Apply(device.OpDiv, m.Apply(device.OpExp, x), m.Input(sum, wide))
		}
		run(func() error { return dev.Map(m.Finish()) })
		return scratch.Err
	}

	// The destination can hold the exponentials, which are then computed only once.
	m.Apply(device.OpExp, shifted(dst))
	run(func() error { return dev.Map(m.Finish()) })
	m.Restart(shape, sum)
	m.Input(dst, wide)
	run(func() error { return dev.Reduce(m.Fold(device.Sum)) })
	m.Restart(shape, dst)
	m.Apply(device.OpDiv, m.Input(dst, wide), m.Input(sum, wide))
	run(func() error { return dev.Map(m.Finish()) })
	return scratch.Err
}
