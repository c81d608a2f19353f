package devicetest

import (
	"fmt"
	"slices"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
)

func arithmeticOps(dtype device.DType) (ops []device.Op) {
	for op := device.OpAdd; op < device.NumOps; op++ {
		// Random has known answers instead.
		if op.Accepts(dtype) && op != device.OpRandom && (op != device.OpMulHigh || dtype == device.Uint64) {
			ops = append(ops, op)
		}
	}
	return ops
}

func mapOp(op device.Op, shape []int, a, b tensor) tensor {
	return tabulate(op.Result(a.dtype), shape, func(i []int) value { return applyOp(op, a.dtype, a.at(i), b.at(i)) })
}

func mapCast(t tensor, to device.DType) tensor {
	return tabulate(to, t.shape, func(i []int) value { return cast(t.dtype, to, t.at(i)) })
}

func mapWhere(shape []int, condition, a, b tensor) tensor {
	return tabulate(a.dtype, shape, func(i []int) value {
		if condition.at(i).i != 0 {
			return a.at(i)
		}
		return b.at(i)
	})
}

func nonzero(dtype device.DType, draw func() value) func() value {
	return func() value {
		for {
			if v := draw().rounded(dtype); v.i != 0 {
				return v
			}
		}
	}
}

// testOps runs every op on every type. The length leaves a ragged vector at the end.
func testOps(s *suite) {
	shape := []int{3001}
	s.eachType(anyClass, func(s *suite, dtype device.DType) {
		for _, op := range arithmeticOps(dtype) {
			drawA, drawB := s.awkward(dtype), s.awkward(dtype)
			switch op {
			case device.OpPow:
				drawA = nonzero(dtype, drawA)
			case device.OpDiv, device.OpMod:
				drawB = nonzero(dtype, drawB)
			}
			a, b := s.operand(dtype, offset, shape, drawA), s.operand(dtype, packed, shape, drawB)
			s.expect(array.Eager(op, []array.Expr{a.expr(), b.expr()}[:op.Arity()]...), mapOp(op, shape, a.tensor, b.tensor), op)
			if op == device.OpMod && dtype.Is(device.Floating) {
				// Tenths have quotients just either side of whole numbers.
				tenths := func() value { return value{f: float64(s.rand.IntN(60)+1) / choose(s, 10.0, -10)} }
				a, b = s.operand(dtype, offset, shape, tenths), s.operand(dtype, packed, shape, tenths)
				s.expect(array.Eager(op, a.expr(), b.expr()), mapOp(op, shape, a.tensor, b.tensor), op)
			}
		}
		condition := s.operand(device.Bool, packed, shape, s.plain(device.Bool))
		a, b := s.operand(dtype, packed, shape, s.awkward(dtype)), s.operand(dtype, packed, shape, s.awkward(dtype))
		s.expect(array.Eager(device.OpWhere, condition.expr(), a.expr(), b.expr()), mapWhere(shape, condition.tensor, a.tensor, b.tensor), device.OpWhere)

		for op := device.OpAdd; op < device.NumOps; op++ {
			if !op.Accepts(dtype) {
				s.wantError(array.Eager(op, []array.Expr{a.expr(), b.expr()}[:op.Arity()]...).Err(), device.ErrDType)
			}
		}
	})
}

func testCasts(s *suite) {
	s.eachType(anyClass, func(s *suite, from device.DType) {
		a := s.operand(from, offset, []int{3001}, s.awkward(from))
		for _, to := range s.types(anyClass) {
			s.expect(a.expr().Cast(to).Eval(), mapCast(a.tensor, to), from)
		}
	})
}

// testLayouts tries each operand and the destination in each layout, for each element size.
func testLayouts(s *suite) {
	for _, dtype := range []device.DType{device.Uint8, device.Float16, device.Float32, device.Int64} {
		s.run(dtype.String(), func(s *suite) {
			shapes := [][]int{{}, {0}, {3, 0, 2}, {5, 7}, {144, 160}, {3, 67, 131}, {5003, 3}, {2, 3, 700, 2, 2}, {20011}, {530, 600}}
			for _, shape := range shapes[:min(len(shapes), 4+2*s.cases(3))] {
				for _, kind := range allKinds {
					s.checkLayouts(dtype, shape, kind)
				}
			}
		})
	}
}

func (s *suite) checkLayouts(dtype device.DType, shape []int, kind layoutKind) {
	a, b := s.operand(dtype, kind, shape, s.plain(dtype)), s.operand(dtype, packed, shape, s.plain(dtype))
	s.expect(a.view.Clone(), a.tensor, a)
	s.expect(a.view, a.tensor, a)
	s.expect(array.Eager(device.OpSub, b.expr(), a.expr()), mapOp(device.OpSub, shape, b.tensor, a.tensor), a)
	if kind == broadcast {
		return
	}
	dst := s.operand(dtype, kind, shape, nil)
	s.must(dst.view.Assign(a.expr().Op(device.OpSub, b.expr())))
	s.expectWritten(dst, mapOp(device.OpSub, shape, a.tensor, b.tensor), a)
	s.must(dst.view.Write(encode(dtype, b.values)))
	s.expectWritten(dst, b.tensor)
	s.must(dst.view.Assign(array.Number(dtype, 3)))
	s.expectWritten(dst, tensor{dtype, nil, []value{whole(3)}})
}

// term is an expression with its exact value.
type term struct {
	expr array.Expr
	want tensor
	text string
}

func (t term) String() string { return t.text }

// exactOps are those that every backend rounds alike, so that a tree of them has one right answer.
func exactOps(dtype device.DType) []device.Op {
	return slices.DeleteFunc(arithmeticOps(dtype), func(op device.Op) bool {
		return functions[op] != nil || op == device.OpPow || op.Result(dtype) != dtype ||
			dtype.Is(device.Integer) && (op == device.OpDiv || op == device.OpMod)
	})
}

func (s *suite) leaf(dtype device.DType, shape []int) term {
	shape = slices.Clone(shape[choose(s, 0, 0, s.rand.IntN(len(shape)+1)):])
	for axis := range shape {
		shape[axis] = choose(s, shape[axis], shape[axis], shape[axis], 1)
	}
	o := s.operand(dtype, choose(s, allKinds...), shape, s.plain(dtype))
	return term{o.expr(), o.tensor, o.String()}
}

// grow adds a random node over terms, which it may share with earlier nodes.
func (s *suite) grow(dtype device.DType, shape []int, terms []term) term {
	a, b := terms[len(terms)-1], choose(s, terms...)
	switch s.rand.IntN(8) {
	case 0, 1, 2:
		b = s.leaf(dtype, shape)
	case 3:
		b = term{array.Number(dtype, 1), tensor{dtype, nil, []value{whole(1)}}, "1"}
	}
	both, _ := device.Broadcast(a.want.shape, b.want.shape)
	switch op := choose(s, exactOps(dtype)...); {
	case s.rand.IntN(8) == 0:
		less := mapOp(device.OpLess, both, a.want, b.want)
		return term{array.Apply(device.OpWhere, a.expr.Op(device.OpLess, b.expr), a.expr, b.expr), mapWhere(both, less, a.want, b.want), "Where " + b.text}
	case s.rand.IntN(8) == 0 && !dtype.IsHalf():
		via := choose(s, s.types(device.Numeric)...)
		return term{a.expr.Cast(via).Cast(dtype), mapCast(mapCast(a.want, via), dtype), fmt.Sprint("via ", via)}
	case op.Arity() == 1:
		return term{a.expr.Op(op), mapOp(op, a.want.shape, a.want, a.want), op.String()}
	default:
		return term{a.expr.Op(op, b.expr), mapOp(op, both, a.want, b.want), fmt.Sprint(op, " ", b.text)}
	}
}

func testFusion(s *suite) {
	s.eachType(anyClass, func(s *suite, dtype device.DType) {
		for range s.cases(5) {
			// The longest have to split into several kernels.
			nodes := choose(s, 1, 2, 4, 8, 8, 90)
			shape := s.shape(s.rand.IntN(5), choose(s, 50, 3000, 40000)/(1+nodes/8))
			terms := []term{s.leaf(dtype, shape)}
			for range nodes {
				terms = append(terms, s.grow(dtype, shape, terms))
			}
			root, dst := terms[nodes], s.operand(dtype, choose(s, writableKinds...), shape, nil)
			s.must(dst.view.Assign(root.expr))
			s.expectWritten(dst, root.want, notef("%v", terms))
		}
	})
}
