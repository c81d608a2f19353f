package nn

import (
	"cmp"
	"slices"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
	"github.com/orthant-go/orthant/matrix"
)

// NormOptions describes layer and RMS normalisation.
type NormOptions struct {
	// Axes is how many of the last axes are normalised together; 0 means 1. The
	// weight and the bias have their shape.
	Axes int
	// Epsilon is added to the variance; 0 means 1e-5.
	Epsilon float64
}

// BatchNormOptions describes batch normalisation of [N, C, ...].
type BatchNormOptions struct {
	// Training uses the batch's own statistics, and moves the running ones towards them.
	Training bool
	// Momentum is the batch's share in that move; 0 means 0.1. Epsilon 0 means 1e-5.
	Momentum, Epsilon float64
}

// BatchNormParams holds four vectors [C]. Weight and Bias are optional, and in
// training so are the running statistics.
type BatchNormParams[T matrix.Element] struct {
	Weight, Bias, RunningMean, RunningVar *matrix.Matrix[T]
}

// norm is x less a mean, over a deviation, times a weight, plus a bias.
type norm struct {
	*call
	// over holds the axes of the statistics, or none if they are given and so have no gradient.
	over    array.Over
	centers bool
	// weightPerStatistic says that the weight is the same along those axes.
	weightPerStatistic bool
	// The weight and the bias have shape stored, and are viewed as shape broadcast.
	stored, broadcast []int
	mean, variance    array.Expr
	epsilon           float64
}

func (n *norm) parameter(name string, a *array.Array) array.Expr {
	n.optional(name, a, n.stored)
	return wide(a.Reshape(n.broadcast...))
}

func (n *norm) meanOf(x array.Expr) array.Expr {
	mean, memory := x.MeanTerm(n.over)
	n.hold(memory)
	return mean
}

func (n *norm) measure() {
	x := wide(n.first)
	if n.mean = zero(x); n.centers {
		n.mean = n.meanOf(x)
		x = x.Sub(n.mean)
	}
	n.variance = n.meanOf(x.Op(device.OpSquare))
}

func (n *norm) standardise() (unit, scale array.Expr) {
	if scale = n.variance.With(device.OpAdd, cmp.Or(n.epsilon, 1e-5)).Op(device.OpRsqrt); !array.Of(n.first).LaunchBound() {
		scale = n.temp(scale.Eval())
	}
	return wide(n.first).Sub(n.mean).Mul(scale), scale
}

func (n *norm) forward(weight, bias *array.Array) *array.Array {
	defer n.end()
	y, _ := n.standardise()
	if weight != nil {
		y = y.Mul(n.parameter("the weight", weight))
	}
	if bias != nil {
		y = y.Add(n.parameter("the bias", bias))
	}
	return n.like(y)
}

// backward gives the gradients for a weight and a bias if there is a weight.
func (n *norm) backward(weight, dy *array.Array) (dx, dWeight, dBias *array.Array) {
	defer n.end()
	n.check(array.CheckShapeIs("dy", dy, n.first.Shape()))
	unit, scale := n.standardise()
	g := wide(dy)
	if weight != nil && n.weightPerStatistic {
		// The weight comes out of the means, which then give its gradients too.
		along, mean := n.meanOf(g.Mul(unit)), n.meanOf(g)
		total := func(mean array.Expr) *array.Array {
			return n.result(mean.Shape(), mean.Scale(float64(n.first.Count())/float64(n.stored[0]))).Relabel(n.stored)
		}
		dx = n.like(g.Sub(unit.Mul(along)).Sub(mean).Mul(scale).Mul(n.parameter("the weight", weight)))
		return dx, total(along), total(mean)
	}
	if weight != nil {
		total := func(terms array.Expr) *array.Array {
			return n.result(n.stored, array.Of(n.hold(terms.SumTo(n.broadcast)).Reshape(n.stored...)))
		}
		weighted := g.Mul(n.parameter("the weight", weight))
		if dWeight = total(g.Mul(unit)); n.centers {
			dBias = total(g)
		}
		g = weighted
	}
	through := g
	if n.over.Axes != nil {
		if through = g.Sub(unit.Mul(n.meanOf(g.Mul(unit)))); n.centers {
			through = through.Sub(n.meanOf(g))
		}
	}
	return n.like(through.Mul(scale)), dWeight, dBias
}

func (o NormOptions) norm(x *array.Array, centers bool) *norm {
	n, axes := &norm{call: begin(x), over: keeping(), centers: centers, epsilon: o.Epsilon}, cmp.Or(o.Axes, 1)
	if axes < 0 || axes > x.Rank() {
		n.check(device.Errorf(device.ErrShape, "cannot normalise the last %d axes", axes))
		return n
	}
	n.stored = x.Shape()[x.Rank()-axes:]
	n.broadcast = n.stored
	for axis := range axes {
		n.over.Axes = append(n.over.Axes, -1-axis)
	}
	n.measure()
	return n
}

func three[T matrix.Element](a, b, c *array.Array) (_, _, _ *matrix.Matrix[T]) {
	return out[T](a), out[T](b), out[T](c)
}

// LayerNorm gives the last axes mean 0 and variance 1, then applies an optional weight and bias.
func LayerNorm[T matrix.Element](x, weight, bias *matrix.Matrix[T], o NormOptions) *matrix.Matrix[T] {
	return out[T](o.norm(in(x), true).forward(in(weight), in(bias)))
}

// LayerNormBackward returns LayerNorm's gradients.
func LayerNormBackward[T matrix.Element](x, weight, dy *matrix.Matrix[T], o NormOptions) (dx, dWeight, dBias *matrix.Matrix[T]) {
	return three[T](o.norm(in(x), true).backward(in(weight), in(dy)))
}

// RMSNorm gives the last axes a mean square of 1, then applies an optional weight.
func RMSNorm[T matrix.Element](x, weight *matrix.Matrix[T], o NormOptions) *matrix.Matrix[T] {
	return out[T](o.norm(in(x), false).forward(in(weight), nil))
}

// RMSNormBackward returns RMSNorm's gradients.
func RMSNormBackward[T matrix.Element](x, weight, dy *matrix.Matrix[T], o NormOptions) (dx, dWeight *matrix.Matrix[T]) {
	dx, dWeight, _ = three[T](o.norm(in(x), false).backward(in(weight), in(dy)))
	return dx, dWeight
}

func (o BatchNormOptions) norm(x, runningMean, runningVar *array.Array) *norm {
	n := &norm{call: begin(x), centers: true, epsilon: o.Epsilon}
	if x.Rank() < 2 || o.Training && x.Count() <= x.Shape()[1] {
		n.check(device.Errorf(device.ErrShape, "the input is not [batch, channels, ...] with, in training, several values to a channel"))
		return n
	}
	n.stored = x.Shape()[1:2]
	n.broadcast = slices.Concat(n.stored, slices.Repeat([]int{1}, x.Rank()-2))
	if !o.Training {
		n.mean, n.variance = n.parameter("the running mean", runningMean), n.parameter("the running variance", runningVar)
		return n
	}
	n.optional("the running mean", runningMean, n.stored)
	n.optional("the running variance", runningVar, n.stored)
	n.over, n.weightPerStatistic = keeping(0), true
	for axis := 2; axis < x.Rank(); axis++ {
		n.over.Axes = append(n.over.Axes, axis)
	}
	n.measure()
	return n
}

// BatchNorm standardises each channel, then applies the weight and the bias.
func BatchNorm[T matrix.Element](x *matrix.Matrix[T], p BatchNormParams[T], o BatchNormOptions) *matrix.Matrix[T] {
	n := o.norm(in(x), in(p.RunningMean), in(p.RunningVar))
	n.optional("the weight", in(p.Weight), n.stored)
	n.optional("the bias", in(p.Bias), n.stored)
	move := func(running *array.Array, towards array.Expr) {
		if momentum := cmp.Or(o.Momentum, 0.1); running != nil && o.Training && n.err == nil {
			view := running.Reshape(slices.Concat([]int{1}, n.broadcast)...)
			n.check(view.Assign(wide(view).Scale(1 - momentum).Add(towards.Scale(momentum)).Cast(x.DType())))
		}
	}
	count := float64(x.Size()) / float64(x.Dim(1))
	move(in(p.RunningMean), n.mean)
	move(in(p.RunningVar), n.variance.Scale(count/(count-1)))
	return out[T](n.forward(in(p.Weight), in(p.Bias)))
}

// BatchNormBackward returns BatchNorm's gradients.
func BatchNormBackward[T matrix.Element](x, dy *matrix.Matrix[T], p BatchNormParams[T], o BatchNormOptions) (dx, dWeight, dBias *matrix.Matrix[T]) {
	return three[T](o.norm(in(x), in(p.RunningMean), in(p.RunningVar)).backward(in(p.Weight), in(dy)))
}
