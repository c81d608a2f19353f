package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// fold is a reduction on one type.
type fold struct {
	lanes
	op string
	// squares folds the squares of the elements.
	squares bool
	// toOther, if not nil, is the distance in bytes to a second element. It is taken from
	// the first before squaring, and otherwise multiplies it.
	toOther reg.Register
}

func (f fold) isExtreme() bool { return f.op == "Max" || f.op == "Min" }

// roundsSums marks the folds that add terms in fours first, which quarters the
// roundings at the size of the running total.
func (f fold) roundsSums() bool { return f.op == "Sum" && f.isFloat() }

// combine may lose a NaN in a.
func (f fold) combine(a, b vec) vec {
	switch f.op {
	case "Sum":
		return f.add(a, b)
	case "Prod":
		return f.mul(a, b)
	}
	return f.extreme(f.op == "Max", a, b)
}

func (f fold) start(form string) {
	name := function("fold"+f.op+form+f.name, "func(values, positions, src pointer, rows, cols, pitch, firstRow int)")
	register("t.Folds[device.%s][device.%s].%s = %s", f.op, f.name, form, name)
}

func foldKernels() {
	for _, t := range integers {
		if t.size < 4 {
			fold{lanes: t, op: "Max"}.rows(false)
			fold{lanes: t, op: "Min"}.rows(false)
			fold{lanes: t, op: "Max"}.columns(false)
			fold{lanes: t, op: "Min"}.columns(false)
		}
	}
	for _, t := range accumulators() {
		scanKernel(t)
		rowScanKernel(t)
		for _, op := range []string{"Sum", "Prod", "Max", "Min"} {
			f := fold{lanes: t, op: op}
			f.rows(false)
			f.columns(false)
			if f.roundsSums() {
				fold{t, op, true, nil}.rows(false)
				fold{t, op, true, build.GP64()}.rows(false)
				fold{t, op, false, build.GP64()}.rows(false)
			}
			if f.isExtreme() {
				f.rows(true)
				f.columns(true)
			}
		}
	}
}

func form(name string, locate bool) string {
	if locate {
		return fmt.Sprint("Locate", name)
	}
	return name
}

// rows needs at least one vector in a row.
func (f fold) rows(locate bool) {
	switch {
	case f.toOther != nil && f.squares:
		f.start("DistanceRows")
	case f.toOther != nil:
		f.start("ProductRows")
	case f.squares:
		f.start("SquareRows")
	default:
		f.start(form("Rows", locate))
	}
	values, row, rows, cols, pitch := param("values"), param("src"), param("rows"), param("cols"), param("pitch")
	var positions reg.Register
	if locate || f.toOther != nil {
		positions = param("positions")
	}
	countDown(rows, func() {
		if f.toOther != nil {
			build.MOVQ(positions, f.toOther)
			build.SUBQ(row, f.toOther)
			build.ADDQ(param("firstRow"), positions)
		}
		result := f.wholeRow(row, cols)
		if locate {
			column := f.find(row, cols, result)
			build.MOVQ(column, at(positions))
			build.ADDQ(imm(8), positions)
			result = f.broadcast(at(row).Idx(column, uint8(f.size)))
		}
		f.storeFirstLane(at(values), result)
		build.ADDQ(imm(f.size), values)
		build.ADDQ(pitch, row)
	})
	finish()
}

// factors are those of a term, which has a nil second one if it is the element itself.
func (f fold) factors(m operand.Mem) (a, b vec) {
	switch {
	case f.squares && f.toOther != nil:
		a = f.sub(m, m.Idx(f.toOther, 1))
	case f.squares:
		a = fresh(m)
	case f.toOther != nil:
		return fresh(m), fresh(m.Idx(f.toOther, 1))
	default:
		return fresh(m), nil
	}
	return a, a
}

func (f fold) term(m operand.Mem) vec {
	a, b := f.factors(m)
	if b == nil {
		return a
	}
	return f.mul(a, b)
}

func (f fold) lastVector(row, cols reg.Register) operand.Mem {
	return at(address(at(row).Idx(cols, uint8(f.size)))).Offset(-vectorBytes)
}

// wholeRow returns a row's fold in every lane. It ends with the row's last
// vector, less the lanes that the loops have reached.
func (f fold) wholeRow(row, cols reg.Register) vec {
	left, p, tracksNaN := copyOf(cols), copyOf(row), f.isExtreme() && f.isFloat()
	var neutral, nan vec
	if f.isExtreme() {
		neutral = fresh(at(row))
	} else {
		neutral = f.of(map[string]float64{"Sum": 0, "Prod": 1}[f.op])
	}
	if tracksNaN {
		nan = zero()
	}
	totals := []vec{fresh(neutral), fresh(neutral), fresh(neutral), fresh(neutral)}
	take := func(terms ...vec) {
		for i, term := range terms {
			assign(totals[i], f.combine(totals[i], term))
		}
		for i := 0; tracksNaN && i < len(terms); i += 2 {
			emitTo(nan, "VPOR", f.compare(unordered, terms[i], terms[min(i+1, len(terms)-1)]), nan)
		}
	}
	if f.roundsSums() {
		const group = 4
		whileLeft(left, len(totals)*group*f.count(), func() {
			for i, total := range totals {
				for offset := 0; offset < group*vectorBytes; offset += 64 {
					ahead := at(p).Offset(byISA(4096, 2048) + i*group*vectorBytes + offset)
					if prefetchFar(ahead); f.toOther != nil && !f.squares {
						prefetchFar(ahead.Idx(f.toOther, 1))
					}
				}
				pair := func(j int) vec {
					first, second := f.term(at(p).Offset((i*group+j)*vectorBytes)), at(p).Offset((i*group+j+1)*vectorBytes)
					if !f.squares && f.toOther == nil {
						return f.add(first, second)
					}
					a, b := f.factors(second)
					f.accumulate(first, a, b)
					return first
				}
				assign(total, f.add(total, f.add(pair(0), pair(2))))
			}
			build.ADDQ(imm(len(totals)*group*vectorBytes), p)
		})
	}
	for _, unroll := range []int{len(totals), 1} {
		whileLeft(left, unroll*f.count(), func() {
			var loaded []vec
			for i := range unroll {
				loaded = append(loaded, f.term(at(p).Offset(i*vectorBytes)))
			}
			take(loaded...)
			build.ADDQ(imm(unroll*vectorBytes), p)
		})
	}
	done := newLabel("done")
	build.JZ(done)
	last := f.term(f.lastVector(row, cols))
	if !f.isExtreme() {
		build.NEGQ(left)
		last = f.pick(f.firstLanes(address(at(left).Offset(f.count()))), neutral, last)
	}
	take(last)
	place(done)
	total := f.across(f.combine(f.combine(totals[0], totals[1]), f.combine(totals[2], totals[3])), f.combine)
	if tracksNaN {
		clean := newLabel("clean")
		f.test(nan)
		build.JZ(clean)
		assign(total, i64.of(-1))
		place(clean)
	}
	return total
}

// find returns the first column that holds target, which the row has.
func (f fold) find(row, cols reg.Register, target vec) reg.Register {
	column, hits, found := zeroed(), build.GP64(), newLabel("found")
	lastStart := address(at(cols).Offset(-f.count()))
	here := at(row).Idx(column, uint8(f.size))
	search := func(matches func(v vec) vec) {
		repeat(func() {
			build.CMPQ(column, lastStart)
			build.CMOVQGT(lastStart, column)
			f.testLanes(hits, matches(here))
			build.JNZ(found)
			build.ADDQ(imm(f.count()), column)
			build.CMPQ(column, cols)
		}, build.JL)
		// Only a data race on the row gets here.
		build.XORQ(column, column)
		build.MOVL(operand.U32(1), hits.As32())
		build.JMP(found)
	}
	if f.isFloat() {
		ordered := newLabel("ordered")
		f.test(f.isNaN(target))
		build.JZ(ordered)
		search(f.isNaN)
		place(ordered)
	}
	near, left := newLabel("near"), address(at(cols).Offset(-1))
	whileLeft(left, 4*f.count(), func() {
		equalAt := func(i int) vec { return f.equal(target, here.Offset(i*vectorBytes)) }
		f.test(or(or(equalAt(0), equalAt(1)), or(equalAt(2), equalAt(3))))
		build.JNZ(near)
		build.ADDQ(imm(4*f.count()), column)
	})
	place(near)
	search(func(v vec) vec { return f.equal(target, v) })
	place(found)
	build.BSFL(hits.As32(), hits.As32())
	build.ADDQ(hits, column)
	return column
}

// columns keeps a vector of results in registers while it walks down the rows.
func (f fold) columns(locate bool) {
	f.start(form("Columns", locate))
	values, top, rows, left, pitch := param("values"), param("src"), param("rows"), param("cols"), param("pitch")
	var positions reg.Register
	var firstRow vec
	if locate {
		positions, firstRow = param("positions"), broadcastWord(param("firstRow"))
	}
	strip := func(a access) {
		total, p := a.load(at(values)), copyOf(top)
		var leader, row vec
		if locate {
			leader, row = fresh(i64.of(-1)), zero()
		}
		rowsLeft := copyOf(rows)
		if f.roundsSums() {
			whileLeft(rowsLeft, 4, func() {
				pair := func() vec {
					sum := f.add(a.load(at(p)), a.load(at(p).Idx(pitch, 1)))
					build.LEAQ(at(p).Idx(pitch, 2), p)
					return sum
				}
				assign(total, f.add(total, f.add(pair(), pair())))
			})
		}
		whileLeft(rowsLeft, 1, func() {
			v := a.load(at(p))
			if locate {
				assign(leader, f.pick(f.beats(v, total), row, leader))
				assign(row, f.asInteger().add(row, f.asInteger().of(1)))
			}
			if f.isExtreme() {
				assign(total, f.keepNaN(v, f.combine(v, total)))
			} else {
				assign(total, f.combine(total, v))
			}
			build.ADDQ(pitch, p)
		})
		a.store(at(values), total)
		if locate {
			f.storeLeaders(positions, leader, firstRow, a)
		}
	}
	whileLeft(left, f.count(), func() {
		strip(access{})
		build.ADDQ(imm(vectorBytes), values)
		build.ADDQ(imm(vectorBytes), top)
		if locate {
			build.ADDQ(imm(8*f.count()), positions)
		}
	})
	done := newLabel("done")
	build.JZ(done)
	if f.size >= 4 {
		strip(only(fresh(f.firstLanes(left))))
	} else {
		// There are no masks this fine, but an extreme can be taken twice.
		build.LEAQ(at(values).Idx(left, uint8(f.size)).Offset(-vectorBytes), values)
		build.LEAQ(at(top).Idx(left, uint8(f.size)).Offset(-vectorBytes), top)
		strip(access{})
	}
	place(done)
	finish()
}

func (f fold) keepNaN(v, result vec) vec {
	if f.isFloat() {
		return or(result, f.isNaN(v))
	}
	return result
}

func (f fold) beats(v, best vec) vec {
	high, low := v, best
	if f.op == "Min" {
		high, low = best, v
	}
	if f.isFloat() {
		return unless(f.isNaN(best), f.compare(notLessOrEq, high, low))
	}
	return f.less(low, high)
}

// storeLeaders updates the positions of the lanes whose leader is not negative.
func (f fold) storeLeaders(positions reg.Register, leader, firstRow vec, a access) {
	for part := range 8 / f.size {
		widen := func(v vec) vec {
			switch {
			case v == nil || f.size == 8:
				return v
			case part == 0:
				return emit("VPMOVSXDQ", lowHalf(v))
			}
			return emit("VPMOVSXDQ", highHalf(v))
		}
		m, wide, rows := at(positions).Offset(part*vectorBytes), only(widen(a.mask)), widen(leader)
		wide.store(m, i64.pick(rows, wide.load(m), i64.add(rows, firstRow)))
	}
}
