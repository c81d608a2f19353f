package device

import "slices"

// Permute reorders the axes: axis i of the result is axis order[i] of l.
func (l Layout) Permute(order []int) (Layout, error) {
	if len(order) != l.Rank() {
		return l, Errorf(ErrShape, "%d axes listed for rank %d", len(order), l.Rank())
	}
	order, err := Axes(order, l.Rank())
	if err != nil {
		return l, err
	}
	return l.pick(order), nil
}

func (l Layout) pick(axes []int) Layout {
	v := newLayout(l.Offset, len(axes))
	for i, axis := range axes {
		v.Shape[i], v.Strides[i] = l.Shape[axis], l.Strides[axis]
	}
	return v
}

func (l Layout) without(axes []int) Layout {
	kept := make([]int, 0, MaxRank)
	for axis := range l.Shape {
		if !slices.Contains(axes, axis) {
			kept = append(kept, axis)
		}
	}
	return l.pick(kept)
}

// SwapAxes exchanges two axes.
func (l Layout) SwapAxes(a, b int) (Layout, error) {
	a, err := Axis(a, l.Rank())
	if err != nil {
		return l, err
	}
	if b, err = Axis(b, l.Rank()); err != nil {
		return l, err
	}
	v := l.clone()
	v.Shape[a], v.Shape[b] = v.Shape[b], v.Shape[a]
	v.Strides[a], v.Strides[b] = v.Strides[b], v.Strides[a]
	return v, nil
}

// Slice keeps [start, stop) of an axis. Negative bounds count from the end.
func (l Layout) Slice(axis, start, stop int) (Layout, error) {
	axis, err := Axis(axis, l.Rank())
	if err != nil {
		return l, err
	}
	size := l.Shape[axis]
	if stop == End {
		stop = size
	}
	if start < -size || start > size || stop < -size || stop > size {
		return l, Errorf(ErrIndex, "slice %d:%d of axis %d, which has size %d", start, stop, axis, size)
	}
	if start < 0 {
		start += size
	}
	if stop < 0 {
		stop += size
	}
	v := l.clone()
	v.Shape[axis] = max(stop-start, 0)
	v.Offset += start * l.Strides[axis]
	return v, nil
}

// Step keeps every step-th element of an axis, from the last if step is negative.
func (l Layout) Step(axis, step int) (Layout, error) {
	axis, err := Axis(axis, l.Rank())
	if err != nil {
		return l, err
	}
	if step == 0 {
		return l, Errorf(ErrShape, "step 0 along axis %d", axis)
	}
	size := l.Shape[axis]
	if size == 0 {
		return l, nil
	}
	v := l.clone()
	if step < 0 {
		v.Offset += (size - 1) * l.Strides[axis]
	}
	step = min(max(step, -size), size)
	v.Shape[axis] = (size-1)/max(step, -step) + 1
	v.Strides[axis] *= step
	return v, nil
}

// Index fixes an axis at i and drops it.
func (l Layout) Index(axis, i int) (Layout, error) {
	axis, err := Axis(axis, l.Rank())
	if err != nil {
		return l, err
	}
	size := l.Shape[axis]
	if i < -size || i >= size {
		return l, Errorf(ErrIndex, "index %d along axis %d, which has size %d", i, axis, size)
	}
	if i < 0 {
		i += size
	}
	v := l.without([]int{axis})
	v.Offset += i * l.Strides[axis]
	return v, nil
}

// Flip reverses the axes named, or all of them.
func (l Layout) Flip(axes []int) (Layout, error) {
	axes, err := AxesOrAll(axes, l.Rank())
	for _, axis := range axes {
		l, err = l.Step(axis, -1)
	}
	return l, err
}

// BroadcastTo stretches axes of size 1 and adds leading axes.
func (l Layout) BroadcastTo(shape []int) (Layout, error) {
	if err := CheckShape(shape); err != nil {
		return l, err
	}
	if !StretchesTo(l.Shape, shape) {
		return l, Errorf(ErrShape, "%v does not broadcast to %v", l.Shape, shape)
	}
	v := newLayout(l.Offset, len(shape))
	copy(v.Shape, shape)
	l.StretchStrides(v.Strides)
	return v, nil
}

// StretchStrides writes the strides of l when it is broadcast to rank len(dst).
func (l Layout) StretchStrides(dst []int) {
	added := len(dst) - l.Rank()
	for i := range dst {
		dst[i] = 0
		if i >= added && l.Shape[i-added] != 1 {
			dst[i] = l.Strides[i-added]
		}
	}
}

// Squeeze drops the axes named, which must have size 1, or all such axes.
func (l Layout) Squeeze(axes []int) (Layout, error) {
	dropped, err := AxesOrAll(axes, l.Rank())
	if err != nil {
		return l, err
	}
	long := func(axis int) bool { return l.Shape[axis] != 1 }
	if i := slices.IndexFunc(dropped, long); i >= 0 && len(axes) > 0 {
		return l, Errorf(ErrShape, "axis %d has size %d, not 1", dropped[i], l.Shape[dropped[i]])
	}
	return l.without(slices.DeleteFunc(dropped, long)), nil
}

// Unsqueeze adds axes of size 1 at the given positions of the result.
func (l Layout) Unsqueeze(axes []int) (Layout, error) {
	rank := l.Rank() + len(axes)
	axes, err := Axes(axes, rank)
	if err != nil {
		return l, err
	}
	v, from := newLayout(l.Offset, rank), 0
	for axis := range rank {
		v.Shape[axis] = 1
		if !slices.Contains(axes, axis) {
			v.Shape[axis], v.Strides[axis] = l.Shape[from], l.Strides[from]
			from++
		}
	}
	return v, CheckShape(v.Shape)
}

// Diagonal replaces the last two axes with the elements (i, i+offset).
func (l Layout) Diagonal(offset int) (Layout, error) {
	row, col := l.Rank()-2, l.Rank()-1
	if row < 0 {
		return l, Errorf(ErrShape, "a diagonal needs rank 2 or more, not %d", l.Rank())
	}
	offset = min(max(offset, -l.Shape[row]), l.Shape[col])
	top, left := max(-offset, 0), max(offset, 0)
	v := l.without([]int{col})
	v.Offset += top*l.Strides[row] + left*l.Strides[col]
	v.Shape[row] = min(l.Shape[row]-top, l.Shape[col]-left)
	v.Strides[row] += l.Strides[col]
	return v, nil
}

// Reshape regroups the elements; one size may be -1. If the strides do not
// allow it, ok is false and v is the layout of a packed copy.
func (l Layout) Reshape(shape []int) (v Layout, ok bool, err error) {
	count, resolved := Count(l.Shape), slices.Clone(shape)
	if free := slices.Index(resolved, -1); free >= 0 {
		resolved[free] = 1
		if known := Count(resolved); known > 0 {
			resolved[free] = count / known
		} else {
			return l, false, Errorf(ErrShape, "cannot infer a size in %v", shape)
		}
	}
	if v, err = Packed(resolved); err != nil {
		return l, false, err
	}
	if Count(resolved) != count {
		return l, false, Errorf(ErrShape, "%d elements do not fill %v", count, shape)
	}
	if count == 0 {
		return v, true, nil
	}
	if strides, ok := l.regroup(resolved); ok {
		return Layout{l.Offset, v.Shape, strides}, true, nil
	}
	return v, false, nil
}

// regroup carves the new axes, innermost first, out of evenly spaced runs of l.
func (l Layout) regroup(shape []int) (strides []int, ok bool) {
	strides = make([]int, len(shape))
	from, run, stride := l.Rank(), 1, 1
	for axis, size := range slices.Backward(shape) {
		for run%size != 0 {
			from--
			switch {
			case run == 1:
				stride = l.Strides[from]
			case l.Shape[from] != 1 && l.Strides[from] != run*stride:
				return nil, false
			}
			run *= l.Shape[from]
		}
		strides[axis] = stride
		run, stride = run/size, stride*size
	}
	return strides, true
}
