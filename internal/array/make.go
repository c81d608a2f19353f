package array

import (
	"cmp"
	"math"

	"github.com/orthant-go/orthant/device"
)

// Full returns an array that holds a constant everywhere.
func Full(dev device.Device, value Expr, shape []int) *Array {
	return New(dev, value.DType(), shape).fill(value)
}

// FullLike is Full with a's device, scope and shape.
func (a *Array) FullLike(value Expr) *Array { return a.NewResult(value.DType(), a.Shape()).fill(value) }

// Eye returns the n by n identity.
func Eye(dev device.Device, dtype device.DType, n int) *Array {
	out := Full(dev, Number(dtype, 0), []int{n, n})
	return out.orFail(out.Diagonal(0).Assign(Number(dtype, 1)))
}

// generate fills a new array with a function of each element's row-major index.
func generate(dev device.Device, dtype device.DType, class device.Class, shape []int, value func(index Expr) Expr) *Array {
	if !dtype.Is(class) {
		return Fail(undefinedOn(dtype))
	}
	out := New(dev, dtype, shape)
	if out.err != nil {
		return out
	}
	return out.fill(value(Counter(dev, out.layout)).Cast(dtype))
}

// widestFloat converts an index to the most precise float of its device.
func widestFloat(index Expr) Expr {
	if index.anchor().Device().Info().Float64 {
		return index.Cast(device.Float64)
	}
	return index.Cast(device.Float32)
}

// Arange counts from start by step, and stops before stop.
func Arange(dev device.Device, dtype device.DType, start, stop, step float64) *Array {
	if err := cmp.Or(checkFactor(dtype, start), checkFactor(dtype, step)); err != nil {
		return Fail(err)
	}
	count := max(math.Ceil((stop-start)/step), 0)
	if step == 0 || math.IsNaN(count) || count >= math.MaxInt {
		return Fail(device.Errorf(device.ErrShape, "cannot count from %v to %v by %v", start, stop, step))
	}
	return generate(dev, dtype, device.Numeric, []int{int(count)}, func(i Expr) Expr {
		if dtype.Is(device.Floating) {
			i = widestFloat(i)
		}
		return i.Scale(step).With(device.OpAdd, start)
	})
}

// Linspace spaces n values evenly from start to stop, both included.
func Linspace(dev device.Device, dtype device.DType, start, stop float64, n int) *Array {
	return generate(dev, dtype, device.Numeric, []int{n}, func(i Expr) Expr {
		last := max(n-1, 1)
		value := widestFloat(i).Scale((stop-start)/float64(last)).With(device.OpAdd, start)
		value = Apply(device.OpWhere, i.Op(device.OpEqual, Int(last)), Number(value.DType(), stop), value)
		if dtype.Is(device.Integer) {
			return value.Op(device.OpFloor)
		}
		return value
	})
}
