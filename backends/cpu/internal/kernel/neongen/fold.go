package main

import "strings"

// fold is Sum, Max or Min on one type.
type fold struct {
	lanes
	op string
	// squares sums the squares of the elements.
	squares bool
}

func foldKernels() {
	for _, t := range accumulators {
		for _, op := range []string{"Sum", "Max", "Min"} {
			f := fold{lanes: t, op: op}
			f.kernel("Rows", func() { f.rows(false) })
			f.kernel("Columns", f.columns)
			switch {
			case op != "Sum":
				f.kernel("LocateRows", func() { f.rows(true) })
				f.kernel("LocateColumns", f.locateColumns)
			case t.isFloat():
				f.kernel("SquareRows", func() { fold{t, op, true}.rows(false) })
			}
		}
	}
}

func (f fold) kernel(form string, body func()) {
	register("t.Folds[device.%s][device.%s].%s = %s", f.op, f.name, form,
		function("fold"+f.op+form+f.name, "values, positions, src unsafe.Pointer, rows, cols, pitch, firstRow int", body))
}

func (f fold) which() string { return strings.ToLower(f.op) }

func (f fold) combineInto(total, v vec) vec {
	if f.op == "Sum" {
		return f.into(total, f.arithmetic("add"), total, v)
	}
	return f.extremeInto(total, f.which(), v)
}

func (f fold) combine(a, b vec) vec { return f.combineInto(copyOf(a, len(a)), b) }

// tree folds count terms in pairs. That shortens the chain through the running
// total, and with it the number of roundings at the total's size.
func (f fold) tree(count int, term func() vec) vec {
	switch {
	case count == 1 && f.squares:
		v := term()
		return f.mul(v, v)
	case count == 1:
		return term()
	case count == 2 && f.squares:
		first, v := f.tree(1, term), term()
		return f.accumulate(first, v, v)
	}
	return f.combineInto(f.tree(count/2, term), f.tree(count/2, term))
}

// piece loads whole registers, or one element with other lanes that do not change the fold.
func (f fold) piece(m memory, bytes int) vec {
	if bytes < vectorBytes && f.op != "Sum" {
		return f.broadcast(m)
	}
	return load(m, bytes)
}

func (f fold) rows(locate bool) {
	values, row, cols, pitch := param("values"), param("src"), param("cols"), param("pitch")
	var positions *reg
	if locate {
		positions = param("positions")
	}
	countDown(param("rows"), 1, func() {
		result := f.wholeRow(row, cols)
		if locate {
			found := f.find(row, cols, result)
			result = load(at(found, 0), f.size)
			emit("SUB %v, %v", row, found)
			emit("LSR $%d, %v", log2(f.size), found)
			emit("MOVD.P %v, 8(%v)", found, positions)
		}
		store(at(values, 0), f.size, result)
		advance(f.size, values)
		advance(pitch, row)
	})
}

// wholeRow returns a row's fold in every lane.
func (f fold) wholeRow(row, cols *reg) vec {
	p, left, start := scalar(row), scalar(cols), zero()
	if f.op != "Sum" {
		start = f.broadcast(at(p, 0))
	}
	totals := copyOf(start, registersFor(blockBytes))
	take := func(count, bytes int) {
		whileLeft(left, count*bytes/f.size, func() {
			offset := -bytes
			f.combineInto(totals, f.tree(count, func() vec { offset += bytes; return f.piece(at(p, offset), bytes) }))
			advance(count*bytes, p)
		})
	}
	take(8, blockBytes)
	take(1, blockBytes)
	totals = together(totals, f.combine)
	take(1, vectorBytes)
	take(1, f.size)
	return f.across(totals, f.combine)
}

// find returns the address of a row's first NaN, else of its first target. It
// closes in by blocks, registers and elements, and settles for the last element.
func (f fold) find(row, cols *reg, target vec) *reg {
	p, left := scalar(row), plus(cols, -1)
	for _, bytes := range []int{blockBytes, vectorBytes, f.size} {
		// A hit leaves the loop before it has given back what it took from left.
		hit, closer := newLabel("hit"), newLabel("closer")
		whileLeft(left, bytes/f.size, func() {
			best := together(f.piece(at(p, 0), bytes), f.combine)
			matches, anyMatch := f.equal(best, target), newReg('R')
			if f.isFloat() {
				matches = or(matches, not(f.equal(best, best)))
			}
			emit("FMOVD %v, %v", truncate(matches, 4, 2)[0], anyMatch)
			emit("CBNZ %v, %s", anyMatch, hit)
			advance(bytes, p)
		})
		emit("B %s", closer)
		place(hit)
		advance(bytes/f.size, left)
		place(closer)
	}
	return p
}

// walkDown returns a function that loads from each row in turn.
func walkDown(top, pitch *reg, bytes int) func() vec {
	p := scalar(top)
	return func() vec {
		v := load(at(p, 0), bytes)
		advance(pitch, p)
		return v
	}
}

// columns keeps a block of results in registers while it walks down the rows.
func (f fold) columns() {
	values, top, pitch := param("values"), param("src"), param("pitch")
	f.eachWidth(param("cols"), blockBytes, []*reg{values, top}, func(bytes int) {
		totals, nextRow, left := load(at(values, 0), bytes), walkDown(top, pitch, bytes), param("rows")
		for _, count := range []int{4, 1} {
			whileLeft(left, count, func() { f.combineInto(totals, f.tree(count, nextRow)) })
		}
		store(at(values, 0), bytes, totals)
	})
}

// contest lets count values challenge best, and returns the number of the last
// to take the lead in each lane, or initial.
func (f fold) contest(best vec, initial float64, count *reg, challenger func() vec) (leader vec) {
	integer := f.as(signed)
	leader, number, one := copyOf(integer.of(initial), len(best)), inRegisters(integer.of(initial)), inRegisters(integer.of(1))
	whileLeft(count, 1, func() {
		v := challenger()
		leads := f.beats(f.which(), v, best)
		overwrite(best, v, leads)
		overwrite(leader, integer.into(number, "add", number, one), leads)
	})
	return leader
}

func (f fold) locateColumns() {
	values, positions, top, pitch := param("values"), param("positions"), param("src"), param("pitch")
	f.eachWidth(param("cols"), blockBytes, []*reg{values, top}, func(bytes int) {
		best, count := load(at(values, 0), bytes), bytes/f.size
		leader := f.as(signed).widen(f.contest(best, -1, param("rows"), walkDown(top, pitch, bytes)), 8, count)
		store(at(values, 0), bytes, best)
		unbeaten := i64.less(leader, zero())
		store(at(positions, 0), 8*count, pick(unbeaten, load(at(positions, 0), 8*count), i64.add(leader, broadcastWord(param("firstRow")))))
		advance(8*count, positions)
	})
}
