package array

import (
	"cmp"
	"slices"

	"github.com/orthant-go/orthant/device"
)

// Geometry is how windows slide, as users give it. A nil list takes its default,
// and a list of one value applies it to every spatial axis.
type Geometry struct {
	Stride, Dilation, PadBefore, PadAfter []int
	Groups                                int
	// Flip reverses the filter.
	Flip bool
}

// maxExtent bounds windows, strides, dilations and padding, so that positions cannot overflow.
const maxExtent = 1 << 24

func perAxis(name string, given []int, axes, least, fallback int) (values [device.Spatial]int, err error) {
	if len(given) > 1 && len(given) != axes {
		return values, device.Errorf(device.ErrShape, "%s %v does not fit %d spatial axes", name, given, axes)
	}
	values = [...]int{least, least, least}
	for i := range axes {
		v := fallback
		if len(given) > 0 {
			v = given[min(i, len(given)-1)]
		}
		if v < least || v > maxExtent {
			return values, device.Errorf(device.ErrShape, "%s %v is outside [%d, %d]", name, given, least, maxExtent)
		}
		values[device.Spatial-axes+i] = v
	}
	return values, nil
}

// windows resolves g for an input [N, C, spatial...] and a window. Out is left at 0.
func (g Geometry) windows(x, window []int) (w device.Windows, after [device.Spatial]int, err error) {
	axes := len(x) - 2
	if axes < 1 || axes > device.Spatial {
		return w, after, device.Errorf(device.ErrShape, "the input %v is not [batch, channels] and 1 to %d spatial axes", x, device.Spatial)
	}
	if g.PadAfter == nil {
		g.PadAfter = g.PadBefore
	}
	var errs [5]error
	w.Window, errs[0] = perAxis("the window", window, axes, 1, 0)
	w.Stride, errs[1] = perAxis("the stride", g.Stride, axes, 1, 1)
	w.Dilation, errs[2] = perAxis("the dilation", g.Dilation, axes, 1, 1)
	w.Pad, errs[3] = perAxis("the padding", g.PadBefore, axes, 0, 0)
	after, errs[4] = perAxis("the padding", g.PadAfter, axes, 0, 0)
	w.In = [...]int{1, 1, 1}
	copy(w.In[device.Spatial-axes:], x[2:])
	return w, after, cmp.Or(cmp.Or(errs[:]...), device.CheckShape(x))
}

func windowSpan(w *device.Windows, axis int) int { return (w.Window[axis]-1)*w.Dilation[axis] + 1 }

// slide is windows with Out filled in.
func (g Geometry) slide(x, window []int) (device.Windows, error) {
	w, after, err := g.windows(x, window)
	for axis := 0; axis < device.Spatial && err == nil; axis++ {
		padded, extent := w.In[axis]+w.Pad[axis]+after[axis], windowSpan(&w, axis)
		if extent > padded {
			err = device.Errorf(device.ErrShape, "the window spans %d along axis %d, and the padded input only %d", extent, len(x)-device.Spatial+axis, padded)
		}
		w.Out[axis] = (padded-extent)/w.Stride[axis] + 1
	}
	return w, err
}

// outputShape has as many spatial axes as x.
func outputShape(x []int, channels int, out [device.Spatial]int) []int {
	return slices.Concat([]int{x[0], channels}, out[device.Spatial+2-len(x):])
}

// isChannelsLast reports whether a's axis 1 is its innermost in memory.
func (a *Array) isChannelsLast() bool {
	return a.Shape()[1] > 1 && a.layout.Strides[1] == 1 && device.Count(a.Shape()[2:]) > 1
}

// newLike is NewResult for images, which stay channels-last if a's are.
func (a *Array) newLike(dtype device.DType, shape []int) *Array {
	if !a.isChannelsLast() {
		return a.NewResult(dtype, shape)
	}
	out := a.NewResult(dtype, slices.Concat(shape[:1], shape[2:], shape[1:2]))
	if out.err == nil {
		out.layout = out.moveAxis(len(shape)-1, 1).layout
	}
	return out
}

// grouped makes a device operand of a, whose given axis is split into groups of size elements.
func (l *launch) grouped(a *Array, axis, size int) device.Operand {
	o, strides := device.Operand{Mem: l.pin(a), DType: a.dtype, Offset: a.layout.Offset}, a.layout.Strides
	if l.err == nil {
		o.Strides[0], o.Strides[2] = strides[0], strides[1]
		o.Strides[axis], o.Strides[axis+1] = size*strides[axis], strides[axis]
		copy(o.Strides[device.ConvRank+2-len(strides):], strides[2:])
	}
	return o
}

// CheckShapeIs reports an array that failed or has another shape.
func CheckShapeIs(name string, a *Array, want []int) error {
	if err := a.Err(); err != nil {
		return err
	}
	if !slices.Equal(a.Shape(), want) {
		return device.Errorf(device.ErrShape, "%s has shape %v, and should have %v", name, a.Shape(), want)
	}
	return nil
}
