package nn

import (
	"slices"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
	"github.com/orthant-go/orthant/matrix"
)

// Ignore is the target that CrossEntropy leaves out, as in PyTorch.
const Ignore = -100

// classes checks targets against logits, and returns masks over the logits of
// each target's class and of the targets that count, with the number of those.
func (c *call) classes(targets *array.Array) (isTarget, counts, total array.Expr) {
	shape := c.first.Shape()
	if len(shape) < 2 {
		c.check(device.Errorf(device.ErrShape, "the logits are not [batch, classes, ...]"))
	} else {
		c.check(array.CheckShapeIs("targets", targets, slices.Concat(shape[:1], shape[2:])))
	}
	if c.err != nil {
		return isTarget, counts, total
	}
	t := array.Of(targets.Unsqueeze(1))
	counts = t.With(device.OpNotEqual, Ignore)
	outside := t.With(device.OpLess, 0).Op(device.OpOr, t.Op(device.OpGreaterEqual, array.Int(shape[1]))).Op(device.OpAnd, counts)
	c.check(outside.Refuse(func() error {
		return device.Errorf(device.ErrIndex, "a target is neither one of the %d classes nor Ignore", shape[1])
	}))
	class := device.Layout{Shape: shape[1:], Strides: make([]int, len(shape)-1)}
	class.Strides[0] = 1
	total = c.temp(counts.Cast(wide(c.first).DType()).Reduce(device.Sum, array.Over{}))
	return array.Counter(c.first.Device(), class).Op(device.OpEqual, t), counts, total
}

// softmax is computed in float32 for halves, whose small probabilities would vanish.
func (c *call) softmax(log bool) *array.Array {
	logits := c.first
	if array.Of(logits).DType().IsHalf() {
		logits = c.hold(wide(logits).Eval())
	}
	return c.hold(logits.Softmax(1, log))
}

// CrossEntropy is the mean of -LogSoftmax at the targets, for logits
// [N, classes, ...] and targets [N, ...]. It waits for the device to check them.
func CrossEntropy[T matrix.Element](logits *matrix.Matrix[T], targets *matrix.Matrix[int64]) *matrix.Matrix[T] {
	c := begin(in(logits))
	defer c.end()
	wanted, counts, total := c.classes(in(targets))
	all := c.softmax(true)
	logs := array.Of(all)
	if c.err == nil && !logs.LaunchBound() {
		// Picking the targets out costs two small ops, and spares a pass over the classes.
		t := array.Of(in(targets).Unsqueeze(1))
		logs, wanted = c.temp(all.TakeAlong(1, c.hold(t.Where(counts, zero(t)).Eval()))), counts
	}
	return out[T](c.result(nil, c.temp(logs.Where(wanted, zero(logs)).Reduce(device.Sum, array.Over{})).Div(total).Op(device.OpNeg)))
}

// CrossEntropyBackward is the gradient of CrossEntropy for the logits.
func CrossEntropyBackward[T matrix.Element](logits *matrix.Matrix[T], targets *matrix.Matrix[int64]) *matrix.Matrix[T] {
	c := begin(in(logits))
	defer c.end()
	isTarget, counts, total := c.classes(in(targets))
	p := array.Of(c.softmax(false))
	return out[T](c.like(p.Sub(isTarget.Cast(p.DType())).Div(total).Where(counts, zero(p))))
}

// MSE is the mean squared difference between two matrices of one shape.
func MSE[T matrix.Element](prediction, target *matrix.Matrix[T]) *matrix.Matrix[T] {
	c := begin(in(prediction), in(target))
	defer c.end()
	return out[T](c.result(nil, c.temp(wide(in(prediction)).Sub(wide(in(target))).Op(device.OpSquare).Mean(array.Over{}))))
}

// MSEBackward is the gradient of MSE for the prediction.
func MSEBackward[T matrix.Element](prediction, target *matrix.Matrix[T]) *matrix.Matrix[T] {
	return out[T](begin(in(prediction), in(target)).like(wide(in(prediction)).Sub(wide(in(target))).Scale(2 / float64(prediction.Size()))))
}
