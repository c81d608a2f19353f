package array

import (
	"cmp"

	"github.com/orthant-go/orthant/device"
)

// Softmax is exp(a) / Σ exp(a) along an axis, or its logarithm.
func (a *Array) Softmax(axis int, log bool) *Array {
	axis, err := a.axis(axis)
	if err = cmp.Or(err, Require(Of(a), device.Floating)); err != nil {
		return Fail(err, Of(a))
	}
	out := a.NewResult(a.dtype, a.Shape())
	if out.err != nil || out.Count() == 0 {
		return out
	}
	src := a
	if !a.layout.IsPacked() {
		src = a.Clone()
		defer src.Free()
	}
	l := newLaunch()
	defer l.release()
	op := device.SoftmaxOp{Dst: *l.operand(out), Src: *l.operand(src), Log: log}
	op.Outer, op.Len, op.Inner = aroundAxis(a.Shape(), axis)
	if l.err == nil {
		l.err = a.Device().Softmax(&op)
	}
	return out.orFail(l.err, Of(a))
}
