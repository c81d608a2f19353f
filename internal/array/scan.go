package array

import "github.com/orthant-go/orthant/device"

// CumSum is the running sum along an axis.
func (x Expr) CumSum(axis int) *Array {
	err := Require(x, device.Numeric)
	if err == nil {
		axis, err = device.Axis(axis, len(x.Shape()))
	}
	if err != nil {
		return Fail(err, x)
	}
	dtype, shape := x.DType().Accumulator(), x.Shape()
	var src, out *Array
	if a := x.array; a != nil && a.isPlain(dtype) {
		src, out = a, a.NewResult(dtype, shape)
	} else {
		out = x.Wide().Eval()
		src = out
	}
	l := newLaunch()
	defer l.release()
	op := device.ScanOp{Dst: l.pin(out), Src: l.pin(src), DType: dtype}
	op.Outer, op.Len, op.Inner = aroundAxis(shape, axis)
	if err = l.err; err == nil && out.Count() > 0 {
		err = out.Device().Scan(&op)
	}
	return out.orFail(err, x).Narrow(x.DType())
}
