package main

import (
	"fmt"
	"slices"
)

// loop writes a kernel.Elementwise that takes a block of its widest type at a
// time. types are the result's and then the arguments'.
func loop(name, slot string, types []lanes, f func(args []vec) vec) {
	count := blockBytes
	for _, t := range types {
		count = min(count, blockBytes/t.size)
	}
	register("t.%s = Elementwise{Run: %s, Lanes: %d}", slot, function(name, "dst, a, b, c unsafe.Pointer, n int", func() {
		var pointers []*reg
		for _, name := range current.params[:len(types)] {
			pointers = append(pointers, param(name))
		}
		countDown(param("n"), count, func() {
			var args []vec
			for i, t := range types[1:] {
				args = append(args, load(at(pointers[1+i], 0), count*t.size))
			}
			store(at(pointers[0], 0), count*types[0].size, f(args))
			for i, t := range types {
				advance(count*t.size, pointers[i])
			}
		})
	}), count)
}

func opLoop(op string, types []lanes, f func(args []vec) vec) {
	last := types[len(types)-1].name
	loop("op"+op+last, fmt.Sprintf("Ops[device.Op%s][device.%s]", op, last), types, f)
}

func unary(op string, types []lanes, f func(t lanes, a vec) vec) {
	for _, t := range types {
		opLoop(op, []lanes{t, t}, func(args []vec) vec { return f(t, args[0]) })
	}
}

func binary(op string, types []lanes, f func(t lanes, a, b vec) vec) {
	for _, t := range types {
		opLoop(op, []lanes{t, t, t}, func(args []vec) vec { return f(t, args[0], args[1]) })
	}
}

// whereSet and whereClear turn a mask of t's lanes into bools.
func (t lanes) whereSet(mask vec) vec   { return and(truncate(mask, t.size, 1), u8.of(1)) }
func (t lanes) whereClear(mask vec) vec { return andNot(u8.of(1), truncate(mask, t.size, 1)) }

func comparison(op string, types []lanes, compare func(t lanes, a, b vec) vec, toBool func(t lanes, mask vec) vec) {
	for _, t := range types {
		opLoop(op, []lanes{boolean, t, t}, func(args []vec) vec { return toBool(t, compare(t, args[0], args[1])) })
	}
}

func elementwiseKernels() {
	numbers, bitwise := slices.Concat(integers, floats), append(slices.Clone(integers), boolean)
	all := slices.Concat(bitwise, floats)
	multipliable := []lanes{i8, i16, i32, u8, u16, u32, f32, f64}

	binary("Add", numbers, lanes.add)
	binary("Sub", numbers, lanes.sub)
	binary("Mul", multipliable, lanes.mul)
	binary("Div", floats, lanes.div)
	binary("Maximum", all, func(t lanes, a, b vec) vec { return t.extremeOrSecond("max", a, b) })
	binary("Minimum", all, func(t lanes, a, b vec) vec { return t.extremeOrSecond("min", a, b) })
	binary("And", bitwise, func(_ lanes, a, b vec) vec { return and(a, b) })
	binary("Or", bitwise, func(_ lanes, a, b vec) vec { return or(a, b) })
	binary("Xor", bitwise, func(_ lanes, a, b vec) vec { return u8.op("eor", a, b) })
	binary("ShiftLeft", integers, func(t lanes, a, b vec) vec { return t.op("ushl", a, t.shiftCount(b)) })
	binary("ShiftRight", integers, func(t lanes, a, b vec) vec { return t.op(t.choose("", "sshl", "ushl"), a, t.neg(t.shiftCount(b))) })

	comparison("Equal", all, lanes.equal, lanes.whereSet)
	comparison("NotEqual", all, lanes.equal, lanes.whereClear)
	comparison("Less", all, lanes.less, lanes.whereSet)
	comparison("LessEqual", all, lanes.atMost, lanes.whereSet)
	comparison("Greater", all, lanes.greater, lanes.whereSet)
	comparison("GreaterEqual", all, lanes.atLeast, lanes.whereSet)

	unary("Not", integers, func(_ lanes, a vec) vec { return not(a) })
	unary("Not", []lanes{boolean}, lanes.whereClear)
	unary("Neg", numbers, lanes.neg)
	unary("Abs", []lanes{i8, i16, i32, i64, f32, f64}, lanes.abs)
	unary("Square", multipliable, func(t lanes, a vec) vec { return t.mul(a, a) })
	unary("ReLU", numbers, func(t lanes, a vec) vec { return t.extreme("max", a, zero()) })
	for _, op := range [][2]string{{"Floor", "frintm"}, {"Ceil", "frintp"}, {"Round", "frintn"}, {"Sqrt", "fsqrt"}} {
		unary(op[0], floats, func(t lanes, a vec) vec { return t.op(op[1], a) })
	}
	unary("Rsqrt", floats, func(t lanes, a vec) vec { return t.div(t.of(1), t.op("fsqrt", a)) })
	unary("Exp", floats, lanes.exp)
	unary("Log", floats, lanes.log)
	unary("Tanh", floats, lanes.tanh)
	unary("Sigmoid", floats, lanes.sigmoid)
	unary("Erf", floats, lanes.erf)
	unary("GELU", floats, lanes.gelu)

	for _, t := range floats {
		opLoop("IsNaN", []lanes{boolean, t}, func(args []vec) vec { return t.whereClear(t.equal(args[0], args[0])) })
	}
	for _, t := range all {
		opLoop("Where", []lanes{t, boolean, t, t}, func(args []vec) vec {
			return pick(i8.widen(u8.op("cmtst", args[0], args[0]), t.size, blockBytes/t.size), args[1], args[2])
		})
	}
}

// extremeOrSecond gives b for zeros of either sign, as the portable loop does.
func (t lanes) extremeOrSecond(which string, a, b vec) vec {
	if !t.isFloat() {
		return t.extreme(which, a, b)
	}
	return pick(t.equal(a, b), b, t.extreme(which, a, b))
}

// shiftCount caps a count, of which the instructions read only the low byte.
func (t lanes) shiftCount(count vec) vec {
	return t.as(unsigned).extreme("min", count, t.of(float64(8*t.size)))
}
