package main

import (
	"strings"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	// chainVectors are enough to hide the cost of telling a link's verb.
	chainVectors = 8
	// chainLead is how many bytes ahead an operand is asked for.
	chainLead = 2048
)

// chain is the state of a kernel.Chain. It takes a few vectors through all the links, and then the next few.
type chain struct {
	lanes
	links, values, pitches, row, offset reg.Register
}

func chainKernels() {
	for _, t := range floats {
		register("t.Chains[device.%s] = %s", t.name, function("chain"+t.name, "func(links, values, pitches pointer, rows, bytes int)"))
		c := chain{lanes: t, links: param("links"), values: param("values"), pitches: param("pitches"), row: zeroed(), offset: build.GP64()}
		repeat(c.oneRow, build.JL)
		finish()
	}
}

func (c chain) oneRow() {
	left, done := param("bytes"), newLabel("done")
	build.MOVQ(operand.U32(0), c.offset)
	for _, vectors := range map[bool][]int{false: {chainVectors, 2}, true: {chainVectors}}[*avx512] {
		whileLeft(left, vectors*vectorBytes, func() { c.walk(make([]access, vectors)) })
	}
	build.JZ(done)
	repeat(func() {
		columns := lastColumns(left)
		c.walk(columns)
		build.SUBQ(imm(len(columns)*vectorBytes), left)
	}, build.JG)
	place(done)
	build.INCQ(c.row)
	build.CMPQ(c.row, param("rows"))
}

// lastColumns masks the first vectors of a count of bytes, which is under chainVectors.
func lastColumns(bytes reg.Register) (columns []access) {
	words := copyOf(bytes)
	build.SHRQ(imm(2), words)
	if !*avx512 {
		most := copyOf(operand.U32(u32.count()))
		build.CMPQ(words, most)
		build.CMOVQGT(most, words)
		return []access{only(fresh(u32.firstLanes(words)))}
	}
	bits := copyOf(imm(-1))
	build.BZHIQ(words, bits, bits)
	for range 64 / u32.count() {
		k := build.K()
		build.KMOVQ(bits, k)
		build.SHRQ(imm(u32.count()), bits)
		columns = append(columns, access{flags{k, u32.size}})
	}
	return columns
}

func (c chain) walk(columns []access) {
	held := make([]vec, len(columns))
	for i := range held {
		held[i] = zero()
	}
	link, code, start, next, done := copyOf(c.links), build.GP64(), build.GP64(), newLabel("link"), newLabel("done")
	place(next)
	step := build.GP64()
	build.MOVBQZX(at(link), code)
	build.MOVBQZX(at(link).Offset(1), step)
	build.MOVQ(at(c.pitches).Idx(step, 8), start)
	build.IMULQ(c.row, start)
	build.ADDQ(at(c.values).Idx(step, 8), start)
	vectors := address(at(start).Idx(c.offset, 1))
	near, far := newLabel("near"), newLabel("far")
	build.CMPB(at(link).Offset(2), imm(0))
	build.JNE(far)
	place(near)
	build.ADDQ(imm(3), link)
	column := func(i int) operand.Mem { return at(vectors).Offset(i * vectorBytes) }
	store := func() {
		for i, a := range columns {
			a.store(column(i), held[i])
		}
	}
	names := verbNames()
	choose(code, 0, len(names), func(v int) {
		name, isUniform := strings.CutSuffix(names[v], "Uniform")
		switch {
		case name == "Finish":
			store()
			build.JMP(done)
			return
		case name == "Store":
			store()
		case isUniform:
			element := c.broadcast(at(start))
			for i := range held {
				c.apply(name, held[i], func() vec { return element })
			}
		default:
			for i, a := range columns {
				c.apply(name, held[i], func() vec { return a.operand(column(i)) })
			}
		}
		build.JMP(next)
	})
	place(far)
	for offset := 0; offset < len(columns)*vectorBytes; offset += 64 {
		build.PREFETCHT0(at(vectors).Offset(chainLead + offset))
	}
	build.JMP(near)
	place(done)
	build.ADDQ(imm(len(columns)*vectorBytes), c.offset)
}

// apply changes the register held.
func (c chain) apply(verb string, held vec, other func() vec) {
	switch verb {
	case "Load":
		assign(held, other())
	case "Add", "Sub", "Mul", "Div":
		emitTo(held, "V"+strings.ToUpper(verb)+c.packed(), other(), held)
	case "SubFrom":
		emitTo(held, "VSUB"+c.packed(), held, inRegister(other()))
	case "Square":
		emitTo(held, "VMUL"+c.packed(), held, held)
	case "Maximum", "Minimum":
		assign(held, c.extremeOrNaN(verb == "Maximum", held, other()))
	default:
		assign(held, map[string]func(vec) vec{"Neg": c.flipSign, "Abs": c.abs, "ReLU": c.relu}[verb](held))
	}
}

// choose searches [from, to) for the value of code. Go's assembler has no tables of labels. body ends with a jump.
func choose(code reg.Register, from, to int, body func(value int)) {
	if to-from == 1 {
		body(from)
		return
	}
	// The low values are the common ones.
	middle, upper := from+max((to-from)*2/5, 1), newLabel("upper")
	build.CMPQ(code, imm(middle))
	build.JGE(upper)
	choose(code, from, middle, body)
	place(upper)
	choose(code, middle, to, body)
}
