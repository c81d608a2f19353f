package devicetest

import (
	"math"
	"slices"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
)

// reduced applies f to the elements of each fold, row-major in the order that the axes are listed.
func reduced(t tensor, over array.Over, dtype device.DType, f func(terms []value) value) tensor {
	axes := over.Axes
	for axis := 0; len(over.Axes) == 0 && axis < len(t.shape); axis++ {
		axes = append(axes, axis)
	}
	kept, folded := slices.Clone(t.shape), make([]int, len(axes))
	for i, axis := range axes {
		kept[axis], folded[i] = 1, t.shape[axis]
	}
	terms, index := make([]value, device.Count(folded)), make([]int, len(kept))
	out := tabulate(dtype, kept, func(outer []int) value {
		copy(index, outer)
		for flat, inner := range indices(folded) {
			for i, axis := range axes {
				index[axis] = inner[i]
			}
			terms[flat] = t.at(index)
		}
		return f(terms)
	})
	if !over.Keep {
		out.shape = nil
		for axis, size := range t.shape {
			if !slices.Contains(axes, axis) {
				out.shape = append(out.shape, size)
			}
		}
	}
	return out
}

func sumOf(dtype device.DType, terms []value) value {
	var t total
	for _, v := range terms {
		t.add(v.f, v.i)
	}
	return t.value(dtype)
}

func leader(dtype device.DType, fold device.Fold, terms []value) int {
	best := 0
	for i, v := range terms {
		if isNaN(dtype, v) {
			return i
		}
		if sign := order(dtype, v, terms[best]); sign != 0 && (sign > 0) == (fold == device.Max) {
			best = i
		}
	}
	return best
}

func (s *suite) over(rank int) array.Over {
	return array.Over{Axes: s.rand.Perm(rank)[:s.rand.IntN(rank+1)], Keep: s.rand.IntN(2) == 0}
}

// tied draws from few values, so that extremes repeat, with a rare NaN.
func (s *suite) tied(dtype device.DType, count int) func() value {
	plain, spread := s.plain(dtype), choose(s, 3, 100, 100000)
	return func() value {
		v := plain()
		if v.f = float64(1+s.rand.IntN(spread)) / 16 * choose(s, -1.0, 1); s.rand.IntN(count+1) == 0 {
			v.f = math.NaN()
		}
		if spread == 3 && dtype != device.Bool {
			v.i %= 3
		}
		return v
	}
}

func (s *suite) checkFold(fold device.Fold, dtype device.DType, kind layoutKind, shape []int, over array.Over) {
	s.Helper()
	context := notef("fold %d %+v", fold, over)
	switch fold {
	case device.Sum:
		a := s.operand(dtype, kind, shape, s.plain(dtype))
		s.expect(a.expr().Reduce(fold, over), reduced(a.tensor, over, dtype, func(terms []value) value { return sumOf(dtype, terms) }), a, context)
	case device.Prod:
		// Signs, odd integers and a few powers of two keep every order of multiplication exact.
		a := s.operand(dtype, kind, shape, func() value {
			return value{f: choose(s, -1.0, 1) * (1 + truth(s.rand.IntN(device.Count(shape)) < 3 && kind != broadcast).f), i: s.rand.Int64() | 1}
		})
		s.expect(a.expr().Reduce(fold, over), reduced(a.tensor, over, dtype, func(terms []value) value {
			product := whole(1)
			for _, v := range terms {
				product.f, product.i = product.f*v.f, product.i*v.i
			}
			return product
		}), a, context)
	default:
		a := s.operand(dtype, kind, shape, s.tied(dtype, device.Count(shape)))
		want := reduced(a.tensor, over, dtype, func(terms []value) value { return terms[leader(dtype, fold, terms)] })
		values, positions := a.expr().Locate(fold, over)
		s.expect(values, want, a, context)
		s.expect(positions, reduced(a.tensor, over, device.Int64, func(terms []value) value { return whole(leader(dtype, fold, terms)) }), a, context)
		s.expect(a.expr().Reduce(fold, over), want, a, context)
	}
}

// testSumsOfPairs has dot products and squared distances, which a backend may take in one step.
func testSumsOfPairs(s *suite) {
	for range s.cases(6) {
		dtype, over := choose(s, s.types(device.Floating)...).Accumulator(), array.Over{Axes: choose(s, []int{1}, []int{1}, []int{0}, nil)}
		shape := choose(s, []int{300, 37}, []int{3, 20001}, []int{31, 1067}, []int{5, 7})
		draw := func() operand {
			return s.operand(dtype, choose(s, packed, choose(s, allKinds...)), shape, s.plain(dtype))
		}
		a, b := draw(), draw()
		check := func(terms array.Expr, term func(a, b float64) float64) {
			want := tabulate(dtype, shape, func(i []int) value { return value{f: term(a.at(i).f, b.at(i).f)} })
			s.expect(terms.Reduce(device.Sum, over), reduced(want, over, dtype, func(terms []value) value { return sumOf(dtype, terms) }), a, b)
		}
		check(a.expr().Mul(b.expr()), func(a, b float64) float64 { return a * b })
		check(a.expr().Op(device.OpAbs).Mul(b.expr()), func(a, b float64) float64 { return math.Abs(a) * b })
		check(array.Number(dtype, 3).Mul(b.expr()), func(_, b float64) float64 { return 3 * b })
		check(a.expr().Sub(b.expr()).Op(device.OpSquare), func(a, b float64) float64 { return (a - b) * (a - b) })
	}
}

// testFewColumns folds down tall matrices, which a processor turns into rows.
func testFewColumns(s *suite) {
	for range s.cases(16) {
		shape, axes := []int{1 + s.rand.IntN(3), 256 + s.rand.IntN(6000), 2 + s.rand.IntN(7)}, choose(s, []int{1}, []int{0, 1}, []int{1, 0})
		s.checkFold(device.Fold(s.rand.IntN(int(device.NumFolds))), choose(s, s.types(device.Numeric)...), choose(s, packed, choose(s, allKinds...)), shape, array.Over{Axes: axes})
	}
}

func testReductions(s *suite) {
	s.eachType(anyClass, func(s *suite, dtype device.DType) {
		for fold := range device.NumFolds {
			for i := 0; i < s.cases(3) && (dtype != device.Bool || fold >= device.Max); i++ {
				shape := s.shape(s.rand.IntN(5), choose(s, 40, 3000, 100000))
				s.checkFold(fold, dtype, choose(s, allKinds...), shape, s.over(len(shape)))
			}
		}
	})
	for _, kind := range allKinds {
		s.run(string(kind), func(s *suite) {
			for _, shape := range [][]int{{300, 200}, {3, 70001}, {40000, 4}, {1031, 67}}[:min(s.cases(4), 4)] {
				for _, axes := range [][]int{{0}, {1}, {1, 0}} {
					s.checkFold(device.Sum, device.Float32, kind, shape, array.Over{Axes: axes})
					s.checkFold(device.Max, device.Float32, kind, shape, array.Over{Axes: axes})
				}
			}
		})
	}
	s.run("pairs", testSumsOfPairs)
	if s.dev.Info().SharesHostMemory {
		s.run("few columns", testFewColumns)
	}
	s.run("empty", func(s *suite) {
		for fold := range device.NumFolds {
			s.checkFold(fold, device.Float32, packed, []int{0, 3}, array.Over{Axes: []int{1}})
		}
		s.checkFold(device.Sum, device.Int8, packed, []int{2, 0}, array.Over{Axes: []int{1}})
		s.checkFold(device.Prod, device.Float32, packed, []int{2, 0}, array.Over{})
		s.wantError(s.operand(device.Float32, packed, []int{2, 0}, nil).expr().Position(device.Max, array.Over{}).Err(), device.ErrShape)
	})
	s.run("fused", func(s *suite) {
		for range s.cases(12) {
			dtype, nodes := choose(s, s.types(device.Integer)...), choose(s, 1, 3, 70)
			shape := s.shape(1+s.rand.IntN(3), choose(s, 1000, 40000)/nodes)
			terms := []term{s.leaf(dtype, shape)}
			for range nodes {
				terms = append(terms, s.grow(dtype, shape, terms))
			}
			root := terms[len(terms)-1]
			over := s.over(len(root.want.shape))
			s.expect(root.expr.Reduce(device.Sum, over), reduced(root.want, over, dtype, func(terms []value) value { return sumOf(dtype, terms) }), root)
			s.expect(root.expr.Position(device.Min, over), reduced(root.want, over, device.Int64, func(terms []value) value { return whole(leader(dtype, device.Min, terms)) }), root)
		}
	})
}

func testStatistics(s *suite) {
	s.eachType(device.Floating, func(s *suite, dtype device.DType) {
		for range s.cases(2) {
			shape := s.shape(1+s.rand.IntN(3), choose(s, 40, 20000))
			s.checkStatistics(s.operand(dtype, choose(s, allKinds...), shape, s.plain(dtype)), s.over(len(shape)))
		}
	})
	s.run("logical", func(s *suite) {
		for i := range s.cases(4) + 1 {
			dtype, shape := choose(s, s.types(anyClass)...), s.shape(1+s.rand.IntN(3), choose(s, 40, 20000))
			shape[0] *= min(i, 1)
			rare := s.rand.IntN(2) == 0
			a := s.operand(dtype, choose(s, allKinds...), shape, func() value { return truth((s.rand.IntN(30) == 0) == rare) })
			over := s.over(len(shape))
			count := func(terms []value) int { return int(sumOf(dtype, terms).i) } // whole sets both fields
			s.expect(a.expr().CountNonzero(over), reduced(a.tensor, over, device.Int64, func(terms []value) value { return whole(count(terms)) }), a)
			s.expect(a.expr().Any(over), reduced(a.tensor, over, device.Bool, func(terms []value) value { return truth(count(terms) > 0) }), a)
			s.expect(a.expr().All(over), reduced(a.tensor, over, device.Bool, func(terms []value) value { return truth(count(terms) == len(terms)) }), a)
		}
	})
}

func (s *suite) checkStatistics(a operand, over array.Over) {
	eps := epsilon(a.dtype.Compute())
	sum := func(terms []value, f func(float64) float64) float64 {
		var t total
		for _, v := range terms {
			t.add(f(v.f), 0)
		}
		return t.value(a.dtype).f
	}
	mean := func(terms []value) float64 { return sumOf(a.dtype, terms).f / float64(len(terms)) }
	variance := func(terms []value) float64 {
		center := mean(terms)
		return sum(terms, func(x float64) float64 { return (x - center) * (x - center) }) / float64(len(terms))
	}
	// The inputs are of size 1, which sets the error of results near 0.
	check := func(name note, got *array.Array, f func(terms []value) float64) {
		s.expect(got, reduced(a.tensor, over, a.dtype, func(terms []value) value {
			want := f(terms)
			return value{f: want, slack: 4 * sumEpsilons * eps * (math.Abs(want) + 1)}
		}), name, a, notef("%+v", over))
	}
	x := a.expr()
	check("Mean", x.Mean(over), mean)
	check("Var", x.Spread(over, false), variance)
	check("Std", x.Spread(over, true), func(terms []value) float64 { return math.Sqrt(variance(terms)) })
	check("LogSumExp", x.LogSumExp(over), func(terms []value) float64 { return math.Log(sum(terms, math.Exp)) })
	for _, p := range []float64{1, 2, 2.5} {
		check(notef("Norm %v", p), x.Norm(p, over), func(terms []value) float64 {
			return math.Pow(sum(terms, func(x float64) float64 { return math.Pow(math.Abs(x), p) }), 1/p)
		})
	}
	check("Norm Inf", x.Norm(math.Inf(1), over), func(terms []value) (most float64) {
		for _, v := range terms {
			most = max(most, math.Abs(v.f))
		}
		return most
	})
}

func testCumSum(s *suite) {
	s.eachType(device.Numeric, func(s *suite, dtype device.DType) {
		shapes := [][]int{{3, 9001}, {300, 37}, {2, 0}}
		if s.dev.Info().SharesHostMemory {
			shapes = append(shapes, []int{2, 64 + s.rand.IntN(2000), 2 + s.rand.IntN(7)})
		}
		for range s.cases(2) {
			shapes = append(shapes, s.shape(1+s.rand.IntN(3), choose(s, 40, 50000)))
		}
		for _, shape := range shapes {
			a := s.operand(dtype, choose(s, allKinds...), shape, s.plain(dtype))
			s.checkCumSum(a)
		}
	})
}

func (s *suite) checkCumSum(a operand) {
	dtype, shape := a.dtype, a.shape
	for axis := range shape {
		outer, inner := device.Count(shape[:axis]), device.Count(shape[axis+1:])
		totals, want := make([]total, outer*inner), tensor{dtype, shape, make([]value, len(a.values))}
		for flat, v := range a.values {
			t := &totals[flat/(shape[axis]*inner)*inner+flat%inner]
			t.add(v.f, v.i)
			want.values[flat] = t.value(dtype)
		}
		s.expect(a.expr().CumSum(axis), want, a, notef("axis %d", axis))
	}
}
