package array

import (
	"slices"

	"github.com/orthant-go/orthant/device"
)

// Eager evaluates one op.
func Eager(op device.Op, args ...Expr) *Array {
	l := newLaunch()
	defer l.release()
	if !isSimple(op, args) {
		return l.eval(l.root.apply(op, args))
	}
	first := args[0].array
	out := first.adopt(allocate(first.Device(), op.Result(first.dtype), first.Shape()))
	if count := first.Count(); out.err == nil && count > 0 {
		l.Rank, l.Shape[0] = 1, count
		l.operand(out).Strides[0] = 1
		for i := range args {
			l.operand(args[i].array).Strides[0] = 1
			l.step(device.OpInput, first.dtype, uint8(i+1), 0, 0)
		}
		if l.step(op, out.dtype, 0, uint8(len(args)-1), 0); l.err == nil {
			l.err = first.Device().Map(&l.MapOp)
		}
	}
	return out.orFail(l.err, args...)
}

// isSimple reports an op on packed arrays of one shape that needs no checks or
// conversions. On small arrays, compiling it as an expression would double its time.
func isSimple(op device.Op, args []Expr) bool {
	first := args[0].array
	if first == nil || !first.isPlain(first.dtype.Compute()) || !op.Accepts(first.dtype) || op.IsCostly() && first.dtype.Is(device.Integer) {
		return false
	}
	other := args[len(args)-1].array
	return other == first || other != nil && other.Err() == nil && other.Device() == first.Device() && slices.Equal(other.Shape(), first.Shape()) && other.layout.IsPacked()
}

// Eval computes x into a new packed array.
func (x Expr) Eval() *Array {
	l := newLaunch()
	defer l.release()
	return l.eval(x)
}

// Clone is a packed copy.
func (a *Array) Clone() *Array { return Of(a).Eval() }

// isPlain reports whether a's memory starts with its elements, packed, as dtype.
func (a *Array) isPlain(dtype device.DType) bool {
	return a.Err() == nil && a.dtype == dtype && a.layout.Offset == 0 && a.layout.IsPacked()
}

// packedAs returns a's values as a plain array of dtype. It may share a's
// memory, and is always safe to Free.
func (a *Array) packedAs(dtype device.DType) *Array {
	if a.isPlain(dtype) {
		return a.alias()
	}
	return Of(a).Cast(dtype).Eval()
}

// Narrow converts the new result a, which it frees if it makes another.
func (a *Array) Narrow(dtype device.DType) *Array {
	if a.err != nil || a.dtype == dtype {
		return a
	}
	defer a.Free()
	return Of(a).Cast(dtype).Eval()
}

func (l *launch) eval(x Expr) *Array {
	if err := x.Err(); err != nil {
		return Fail(err, x)
	}
	out := x.anchor().NewResult(x.DType(), x.Shape())
	if out.err != nil {
		return out
	}
	return out.orFail(l.store(out, x, false), x)
}

// Assign stores x, broadcast, in a.
func (a *Array) Assign(x Expr) error {
	if err := a.checkWritable(); err != nil {
		return err
	}
	err := x.Err()
	switch anchor := x.anchor(); {
	case err != nil:
	case anchor != nil && anchor.Device() != a.Device():
		err = mismatch(a, anchor)
	case !device.StretchesTo(x.Shape(), a.Shape()):
		err = device.Errorf(device.ErrShape, "%v does not broadcast to the destination's %v", x.Shape(), a.Shape())
	default:
		l := newLaunch()
		defer l.release()
		err = l.store(a, x, true)
	}
	return Describe(err, Of(a), x)
}

// fill stores x in the new array a.
func (a *Array) fill(x Expr) *Array { return a.orFail(a.Assign(x)) }

func (l *launch) store(dst *Array, x Expr, mayOverlap bool) error {
	if dst.Count() == 0 {
		return nil
	}
	var temps temporaries
	if x.needsPreparing() {
		defer temps.free()
		if x = temps.prepare(x); x.Err() != nil {
			return x.Err()
		}
		// Only a new destination may be written before the divisors are known to be good.
		if mayOverlap {
			if err := temps.divisors.wait(); err != nil {
				return err
			}
		}
	}
	l.setShape(dst.Shape())
	l.bind(dst)
	l.compile(x, dst.dtype)
	if l.err != nil {
		return l.err
	}
	if mayOverlap && l.readsWhatItOverwrites() {
		whole := x.Eval()
		defer whole.Free()
		return dst.Assign(Of(whole))
	}
	l.Simplify()
	if err := dst.Device().Map(&l.MapOp); err != nil {
		return err
	}
	return temps.divisors.wait()
}

// LaunchBound reports that an op over x takes longer to start than to run. A
// little repeated arithmetic then costs less than one more op.
func (x Expr) LaunchBound() bool {
	dev, count := x.anchor().Device(), device.Count(x.Shape())
	return count <= 1<<8 || count <= 1<<21 && dev != nil && dev.Info().GPU
}
