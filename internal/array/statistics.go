package array

import (
	"math"

	"github.com/orthant-go/orthant/device"
)

// sumThen sums x in its Accumulator type and maps the sums through finish,
// which is also told how many terms each has.
func (x Expr) sumThen(over Over, finish func(sum Expr, terms float64) Expr) *Array {
	sum, _ := x.fold(device.Sum, over, false)
	result := finish(Of(sum), termsEach(x, sum))
	if result.DType() == sum.dtype {
		return sum.fill(result)
	}
	defer sum.Free()
	return result.Eval()
}

// Mean is the arithmetic mean.
func (x Expr) Mean(over Over) *Array {
	if err := Require(x, device.Floating); err != nil {
		return Fail(err, x)
	}
	return x.sumThen(over, func(sum Expr, n float64) Expr { return sum.With(device.OpDiv, n).Cast(x.DType()) })
}

// MeanTerm is the wide mean, for use in further ops over x. Free memory after them.
func (x Expr) MeanTerm(over Over) (mean Expr, memory *Array) {
	if x = x.Wide(); !x.LaunchBound() || Require(x, device.Floating) != nil {
		memory = x.Mean(over)
		return Of(memory), memory
	}
	memory, _ = x.fold(device.Sum, over, false)
	return Of(memory).With(device.OpDiv, termsEach(x, memory)), memory
}

func termsEach(x Expr, sums *Array) float64 {
	return float64(device.Count(x.Shape()) / max(sums.Count(), 1))
}

// Spread is the variance, or its square root. It subtracts the mean first, which
// keeps it accurate far from zero.
func (x Expr) Spread(over Over, root bool) *Array {
	if err := Require(x, device.Floating); err != nil {
		return Fail(err, x)
	}
	mean, memory := x.MeanTerm(Over{over.Axes, true})
	defer memory.Free()
	return x.Wide().Sub(mean).Op(device.OpSquare).sumThen(over, func(sum Expr, n float64) Expr {
		spread := sum.With(device.OpDiv, n)
		if root {
			spread = spread.Op(device.OpSqrt)
		}
		return spread.Cast(x.DType())
	})
}

// Norm is the vector p-norm, with NumPy's meanings for 0 and the infinities.
func (x Expr) Norm(p float64, over Over) *Array {
	if err := Require(x, device.Floating); err != nil {
		return Fail(err, x)
	}
	magnitude := x.Op(device.OpAbs)
	switch {
	case math.IsNaN(p):
		return Fail(device.Errorf(device.ErrArgument, "the order of a norm is NaN"), x)
	case p == 0:
		return x.CountNonzero(over).Narrow(x.DType())
	case p == 1 || math.IsInf(p, 1) && device.Count(x.Shape()) == 0:
		return magnitude.Reduce(device.Sum, over)
	case math.IsInf(p, 1):
		return magnitude.Reduce(device.Max, over)
	case math.IsInf(p, -1):
		return magnitude.Reduce(device.Min, over)
	case p == 2:
		return x.Op(device.OpSquare).sumThen(over, func(sum Expr, _ float64) Expr { return sum.Op(device.OpSqrt).Cast(x.DType()) })
	}
	return magnitude.PowScalar(Number(x.DType(), p)).sumThen(over, func(sum Expr, _ float64) Expr {
		return sum.With(device.OpPow, 1/p).Cast(x.DType())
	})
}

// LogSumExp subtracts the maximum first, so that no exponential overflows.
func (x Expr) LogSumExp(over Over) *Array {
	var r reduction
	err := r.resolve(x, over)
	if err == nil {
		err = Require(x, device.Floating)
	}
	if err != nil {
		return Fail(err, x)
	}
	if r.length == 0 {
		return x.anchor().NewResult(x.DType(), r.shape).fill(Number(x.DType(), math.Inf(-1)))
	}
	top, _ := x.fold(device.Max, Over{over.Axes, true}, false)
	defer top.Free()
	finite := Of(top).Op(device.OpAbs).With(device.OpLess, math.Inf(1))
	shift := Apply(device.OpWhere, finite, Of(top), Number(top.dtype, 0)).Eval()
	defer shift.Free()
	return x.Wide().Sub(Of(shift)).Op(device.OpExp).sumThen(over, func(sum Expr, _ float64) Expr {
		return sum.Op(device.OpLog).Add(Of(shift.Reshape(r.shape...))).Cast(x.DType())
	})
}

// CountNonzero counts, as Int64, the elements that are true or not zero.
func (x Expr) CountNonzero(over Over) *Array {
	counter := device.Int32
	// Narrow sums are quicker, unless widening them afterwards is most of the work.
	if count := device.Count(x.Shape()); count >= math.MaxInt32 || count < 1<<12 {
		counter = device.Int64
	}
	return x.Cast(device.Bool).Cast(counter).Reduce(device.Sum, over).Narrow(device.Int64)
}

// Any reports whether some element is true or not zero.
func (x Expr) Any(over Over) *Array { return x.logical(device.Max, device.Sum, over) }

// All reports whether every element is true or not zero.
func (x Expr) All(over Over) *Array { return x.logical(device.Min, device.Prod, over) }

// logical folds truth values. Over nothing, only a sum or a product has a value.
func (x Expr) logical(fold, emptyFold device.Fold, over Over) *Array {
	if device.Count(x.Shape()) == 0 {
		fold = emptyFold
	}
	// The largest of unsigned integers is zero just when they all are, and the smallest when any is.
	if !x.DType().Is(device.Unsigned) || fold < device.Max {
		x = x.Cast(device.Bool)
	}
	values, _ := x.fold(fold, over, false)
	return values.Narrow(device.Bool)
}

// AnyTrue is Any, read back from the device.
func (x Expr) AnyTrue() (bool, error) {
	if device.Count(x.Shape()) == 0 {
		return false, x.Err()
	}
	found, _ := x.fold(device.Max, Over{}, false)
	bits, err := found.readBits()
	return bits != 0, err
}

// AllClose reports whether |x - y| <= absolute + relative*|y| everywhere.
func AllClose(x, y Expr, relative, absolute float64) (bool, error) {
	near := x.Op(device.OpEqual, y)
	if dtype := x.DType(); near.Err() == nil && dtype != device.Bool {
		distance := x.Op(device.OpMaximum, y).Sub(x.Op(device.OpMinimum, y))
		if dtype.Is(device.Integer) {
			// Unsigned, the distance between any two integers is exact.
			distance, y = distance.Cast(dtype.Bits()).Cast(device.Float32), y.Cast(device.Float32)
		}
		bound := y.Op(device.OpAbs).Scale(relative).With(device.OpAdd, absolute)
		within := distance.Op(device.OpLessEqual, bound).Op(device.OpAnd, distance.With(device.OpLess, math.Inf(1)))
		near = near.Op(device.OpOr, within)
	}
	far, err := near.Op(device.OpNot).AnyTrue()
	return err == nil && !far, err
}
