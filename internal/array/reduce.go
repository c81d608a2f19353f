package array

import (
	"cmp"
	"slices"

	"github.com/orthant-go/orthant/device"
)

// Over names the axes of a reduction, all if none, and whether they stay as size 1.
type Over struct {
	Axes []int
	Keep bool
}

// reduction is an Over checked against a shape.
type reduction struct {
	axes []int
	// kept is the result's shape with size 1 for each folded axis, and shape the one asked for.
	kept, shape []int
	// length is the number of elements in each fold.
	length int
}

// resolve reuses r's slices.
func (r *reduction) resolve(x Expr, o Over) (err error) {
	if err := x.Err(); err != nil {
		return err
	}
	if r.axes, err = device.AxesOrAllIn(r.axes, o.Axes, len(x.Shape())); err != nil {
		return err
	}
	r.kept, r.shape, r.length = append(r.kept[:0], x.Shape()...), r.shape[:0], 1
	for axis, size := range x.Shape() {
		if slices.Contains(r.axes, axis) {
			r.kept[axis], r.length = 1, r.length*size
		} else {
			r.shape = append(r.shape, size)
		}
	}
	if o.Keep {
		r.shape = append(r.shape[:0], r.kept...)
	}
	return nil
}

// fold reduces x in its Accumulator type. indices is nil unless it is located.
func (x Expr) fold(fold device.Fold, over Over, located bool) (values, indices *Array) {
	l := newLaunch()
	defer l.release()
	r := &l.folding
	err := r.resolve(x, over)
	if err == nil && r.length == 0 && fold >= device.Max {
		err = device.Errorf(device.ErrShape, "there are no elements to take the extreme of")
	}
	if err == nil {
		values = x.anchor().NewResult(x.DType().Accumulator(), r.shape)
		if located {
			indices = x.anchor().NewResult(device.Int64, r.shape)
		}
		err = l.fold(x, fold, values, indices)
	}
	return values.orFail(err, x), indices.orFail(err, x)
}

func (l *launch) fold(x Expr, fold device.Fold, values, indices *Array) error {
	r := &l.folding
	var positions *device.Memory
	if indices != nil {
		positions = l.pin(indices)
	}
	switch {
	case values.err != nil:
		return values.err
	case l.err != nil || values.Count() == 0:
		return l.err
	case r.length == 0 && fold == device.Prod:
		return values.Assign(Number(values.dtype, 1))
	case r.length == 0:
		return values.Assign(Number(values.dtype, 0))
	}
	if x.needsPreparing() {
		var temps temporaries
		defer temps.free()
		x = temps.prepare(x)
		if err := cmp.Or(x.Err(), temps.divisors.wait()); err != nil {
			return err
		}
	}
	l.setShape(x.Shape())
	l.bind(values)
	for axis, stride := l.Rank-1, 1; axis >= 0; axis-- {
		l.Operands[0].Strides[axis] = stride * min(r.kept[axis]-1, 1)
		stride *= r.kept[axis]
	}
	l.compile(x, values.dtype)
	if l.err != nil {
		return l.err
	}
	kept := l.groupAxes(r.axes, indices != nil)
	l.reduce.Space, l.reduce.Program, l.reduce.Fold, l.reduce.Kept, l.reduce.Indices = l.Space, l.Program, fold, kept, positions
	err := values.Device().Reduce(&l.reduce)
	l.reduce.Indices, l.reduce.Operands = nil, nil
	return err
}

// groupAxes puts the kept axes first and the folded ones last, each group
// merged and, unless its order matters, in memory order. It returns the boundary.
func (l *launch) groupAxes(folded []int, ordered bool) (kept int) {
	for i, axis := range folded {
		from := axis
		for _, moved := range folded[:i] {
			if moved < axis {
				from--
			}
		}
		l.MoveAxis(from, l.Rank-1)
	}
	kept = l.Rank - len(folded)
	main := l.LargestInput()
	l.SortAxes(0, kept, main)
	if !ordered {
		l.SortAxes(kept, l.Rank, main)
	}
	if l.MergeAxes(kept, l.Rank) == kept {
		l.InsertAxis(kept)
	}
	if kept = l.MergeAxes(0, kept); kept == 0 {
		l.InsertAxis(0)
		kept = 1
	}
	return kept
}

// Reduce folds x, and returns values of x's type.
func (x Expr) Reduce(fold device.Fold, over Over) *Array {
	if fold < device.Max {
		if err := Require(x, device.Numeric); err != nil {
			return Fail(err, x)
		}
	}
	values, _ := x.fold(fold, over, false)
	return values.Narrow(x.DType())
}

// Locate is Reduce with Max or Min, and says where each result was found.
func (x Expr) Locate(fold device.Fold, over Over) (values, indices *Array) {
	values, indices = x.fold(fold, over, true)
	return values.Narrow(x.DType()), indices
}

// Position is the indices of Locate.
func (x Expr) Position(fold device.Fold, over Over) *Array {
	values, indices := x.fold(fold, over, true)
	values.Free()
	return indices
}

// SumTo sums x down to a shape that broadcasts to x's.
func (x Expr) SumTo(shape []int) *Array {
	if err := Require(x, device.Numeric); err != nil {
		return Fail(err, x)
	}
	if !device.StretchesTo(shape, x.Shape()) {
		return Fail(device.Errorf(device.ErrShape, "%v does not broadcast to %v", shape, x.Shape()), x)
	}
	var axes []int
	for axis, size := range x.Shape() {
		if i := axis - len(x.Shape()) + len(shape); i < 0 || shape[i] != size {
			axes = append(axes, axis)
		}
	}
	if axes == nil {
		return x.Eval()
	}
	return x.Reduce(device.Sum, Over{Axes: axes}).Relabel(shape)
}

// aroundAxis merges the axes on either side of one.
func aroundAxis(shape []int, axis int) (outer, size, inner int) {
	return device.Count(shape[:axis]), shape[axis], device.Count(shape[axis+1:])
}
