package device

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func positions(l Layout) []int {
	all := []int{l.Offset}
	for axis, size := range l.Shape {
		var next []int
		for _, p := range all {
			for i := range size {
				next = append(next, p+i*l.Strides[axis])
			}
		}
		all = next
	}
	return all
}

// TestReshape checks that Reshape makes a view exactly when some strides would serve.
func TestReshape(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	factors := func() []int {
		shape := slices.Repeat([]int{1}, 1+random.IntN(4))
		for _, prime := range []int{2, 2, 2, 3, 3} {
			shape[random.IntN(len(shape))] *= prime
		}
		return shape
	}
	for range 3000 {
		l, _ := Packed(factors())
		axis := random.IntN(l.Rank())
		switch random.IntN(4) {
		case 0:
			l, _ = l.Permute(random.Perm(l.Rank()))
		case 1:
			l, _ = l.Step(axis, -1)
		case 2:
			l.Strides[axis] *= random.IntN(3)
		}
		want, shape := positions(l), factors()
		only, _ := Packed(shape)
		for i, step := range only.Strides {
			only.Strides[i] = want[step%len(want)] - want[0]
		}
		only.Offset = want[0]
		v, isView, err := l.Reshape(shape)
		if err != nil || isView != slices.Equal(positions(only), want) || isView && !slices.Equal(positions(v), want) {
			t.Fatalf("%+v to %v gave %+v, %v, %v", l, shape, v, isView, err)
		}
	}
}
