package nn

import (
	"cmp"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
	"github.com/orthant-go/orthant/matrix"
)

// LRNOptions describes local response normalisation of [N, C, ...], which divides
// by (K + Alpha * the mean square of Size neighbouring channels) to the power Beta.
type LRNOptions struct {
	Size int
	// Zero means 1e-4, 0.75 and 1.
	Alpha, Beta, K float64
}

func (o LRNOptions) gain() float64 { return cmp.Or(o.Alpha, 1e-4) / float64(o.Size) }

func (o LRNOptions) beta() float64 { return cmp.Or(o.Beta, 0.75) }

// neighbours sums x over windows of channels that start the given number earlier.
func (o LRNOptions) neighbours(c *call, x array.Expr, before int) array.Expr {
	shape := c.first.Shape()
	if len(shape) < 2 || o.Size < 1 {
		c.check(device.Errorf(device.ErrShape, "cannot take windows of %d channels from [batch, channels, ...]", o.Size))
	}
	if c.err != nil || c.first.Count() == 0 {
		return x
	}
	planes := c.hold(x.Eval()).Reshape(shape[0], 1, shape[1], -1)
	ones := c.hold(planes.Filled(nil, array.Number(x.DType(), 1))).BroadcastTo([]int{1, 1, o.Size, 1})
	window := array.Geometry{PadBefore: []int{before, 0}, PadAfter: []int{o.Size - 1 - before, 0}}
	return array.Of(c.hold(c.hold(array.Conv(planes, ones, window, x.DType(), array.Epilogue{})).Reshape(shape...)))
}

func (o LRNOptions) base(c *call) array.Expr {
	return o.neighbours(c, wide(c.first).Op(device.OpSquare), o.Size/2).Scale(o.gain()).With(device.OpAdd, cmp.Or(o.K, 1))
}

// LRN is local response normalisation.
func LRN[T matrix.Element](x *matrix.Matrix[T], o LRNOptions) *matrix.Matrix[T] {
	c := begin(in(x))
	defer c.end()
	return out[T](c.like(wide(in(x)).Mul(o.base(c).With(device.OpPow, -o.beta()))))
}

// LRNBackward is LRN's gradient.
func LRNBackward[T matrix.Element](x, dy *matrix.Matrix[T], o LRNOptions) *matrix.Matrix[T] {
	c, v := begin(in(x), in(dy)), wide(in(x))
	defer c.end()
	base := o.base(c)
	direct := wide(in(dy)).Mul(base.With(device.OpPow, -o.beta()))
	return out[T](c.like(direct.Sub(v.Mul(o.neighbours(c, direct.Mul(v).Div(base), (o.Size-1)/2)).Scale(2 * o.gain() * o.beta()))))
}
