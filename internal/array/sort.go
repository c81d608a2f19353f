package array

import "github.com/orthant-go/orthant/device"

// sortKey maps x to unsigned integers in the same order, with the two zeros
// equal and every NaN last. So backends sort one kind of thing.
func (x Expr) sortKey() Expr {
	x = x.Wide()
	dtype := x.DType()
	unsigned, top := dtype.Bits(), 8*dtype.Size()-1
	signBit := Constant(unsigned, 1<<top)
	switch {
	case dtype.Is(device.Unsigned):
		return x
	case dtype.Is(device.Signed):
		return x.bitcast(unsigned).Op(device.OpXor, signBit)
	}
	bits := x.bitcast(unsigned)
	key := Apply(device.OpWhere, x.With(device.OpLess, 0), bits.Op(device.OpNot), bits.Op(device.OpOr, signBit))
	return Apply(device.OpWhere, x.Op(device.OpIsNaN), Number(unsigned, -1), key)
}

// rank returns the positions of the first keep elements in sorted order, along a checked axis.
func (a *Array) rank(axis, keep int, descending bool) *Array {
	last := a.Rank() - 1
	lanes := a.moveAxis(axis, last)
	key := Of(lanes).sortKey()
	if descending {
		key = key.Op(device.OpNot)
	}
	keys := key.Eval()
	defer keys.Free()
	if keys.err != nil {
		return keys
	}
	out := a.NewResult(device.Int64, withSize(keys.Shape(), last, keep))
	l := newLaunch()
	defer l.release()
	op := device.SortOp{Indices: l.pin(out), Keys: l.pin(keys), DType: keys.dtype, Keep: keep}
	op.Rows, op.Len, _ = aroundAxis(keys.Shape(), last)
	err := l.err
	if err == nil && out.Count() > 0 {
		err = a.Device().Sort(&op)
	}
	if out = out.orFail(err, Of(a)); axis == last {
		return out
	}
	defer out.Free()
	return out.moveAxis(last, axis).Clone()
}

// ArgSort returns the positions that put an axis in ascending order.
func (a *Array) ArgSort(axis int) *Array {
	axis, err := a.axis(axis)
	if err != nil {
		return Fail(err, Of(a))
	}
	return a.rank(axis, a.Shape()[axis], false)
}

// Sort puts an axis in ascending order.
func (a *Array) Sort(axis int) *Array {
	order := a.ArgSort(axis)
	defer order.Free()
	if order.err != nil {
		return order
	}
	return a.takeAlong((axis+a.Rank())%a.Rank(), order, true)
}

// TopK returns the k largest along an axis, largest first.
func (a *Array) TopK(axis, k int) (values, indices *Array) {
	axis, err := a.axis(axis)
	if err == nil && (k < 0 || k > a.Shape()[axis]) {
		err = device.Errorf(device.ErrShape, "the top %d of axis %d, which has size %d", k, axis, a.Shape()[axis])
	}
	if err != nil {
		return Fail(err, Of(a)), Fail(err, Of(a))
	}
	indices = a.rank(axis, k, true)
	return a.takeAlong(axis, indices, true), indices
}
