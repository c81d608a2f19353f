package main

import (
	"fmt"
	"log"
	"slices"
	"strings"
)

// reg is a value that needs a register from the first line that names it to the last.
type reg struct {
	// bank is 'R' for a general register and 'F' for a vector.
	bank        byte
	first, last int
	number      int
	// constant, if not nil, marks a vector that is still in the pool.
	constant *uint64
}

func (r *reg) String() string { return fmt.Sprintf("%c%d", r.bank, r.number) }

// reserved are the platform's register, the assembler's temporary, g, the frame
// pointer, the link register and the stack pointer.
var reserved = []int{18, 27, 28, 29, 30, 31}

// line is rendered once its registers have numbers. An empty one is left out.
type line struct {
	regs   []*reg
	render func() string
}

// current is the kernel being written.
var current struct {
	params []string
	lines  []line
	regs   []*reg
	labels int
	// pool holds the address of the constants, and is nil until one is needed.
	pool *reg
}

func newReg(bank byte) *reg {
	r := &reg{bank: bank, first: -1}
	current.regs = append(current.regs, r)
	return r
}

func addLine(render func() string, regs ...*reg) {
	for _, r := range regs {
		if r.last = len(current.lines); r.first < 0 {
			r.first = r.last
		}
	}
	current.lines = append(current.lines, line{regs, render})
}

// emit adds an instruction that Go's assembler knows.
func emit(format string, args ...any) {
	var regs []*reg
	for _, arg := range args {
		switch arg := arg.(type) {
		case *reg:
			regs = append(regs, arg)
		case memory:
			regs = append(regs, arg.base)
		}
	}
	addLine(func() string { return "\t" + fmt.Sprintf(format, args...) }, regs...)
}

// named maps the code of each kernel to its name, so that types can share one.
var named = map[string]string{}

// function writes a kernel and returns its Go name. Each parameter is one word.
func function(name, signature string, body func()) string {
	current.params, current.lines, current.regs, current.labels, current.pool = nil, nil, nil, 0, nil
	for param := range strings.SplitSeq(signature, ",") {
		current.params = append(current.params, strings.Fields(param)[0])
	}
	addLine(func() string {
		if current.pool == nil {
			return ""
		}
		return fmt.Sprint("\tMOVD $constants<>(SB), ", current.pool)
	})
	body()
	emit("RET")
	allocate(name)

	var code strings.Builder
	for _, l := range current.lines {
		if text := l.render(); text != "" {
			fmt.Fprintln(&code, text)
		}
	}
	key := signature + code.String()
	if named[key] == "" {
		named[key] = name + "NEON"
		fmt.Fprintf(&assembly, "\nTEXT ·%s(SB), NOSPLIT, $0-%d\n%s", named[key], 8*len(current.params), &code)
		fmt.Fprintf(&stubs, "\n//go:noescape\nfunc %s(%s)\n", named[key], signature)
	}
	return named[key]
}

// allocate numbers the registers in one pass. A result takes the place of an
// operand that ends on its line, if there is one, which makes most copies vanish.
func allocate(name string) {
	holders := map[byte]*[32]*reg{'R': {}, 'F': {}}
	assign := func(r *reg, at int, neighbours []*reg) {
		var candidates []int
		for _, other := range neighbours {
			if other.bank == r.bank && other.first < at {
				candidates = append(candidates, other.number)
			}
		}
		for number := range 32 {
			candidates = append(candidates, number)
		}
		for _, number := range candidates {
			holder := holders[r.bank][number]
			if (holder == nil || holder.last <= at && holder.first < at) && (r.bank == 'F' || !slices.Contains(reserved, number)) {
				r.number, holders[r.bank][number] = number, r
				return
			}
		}
		log.Fatalf("%s runs out of %c registers", name, r.bank)
	}
	if current.pool != nil {
		assign(current.pool, 0, nil)
	}
	for at, l := range current.lines {
		for _, r := range l.regs {
			if r.first == at {
				assign(r, at, l.regs)
			}
		}
	}
}

func param(name string) *reg {
	r := newReg('R')
	emit("MOVD %s+%d(FP), %v", name, 8*slices.Index(current.params, name), r)
	return r
}

// scalar puts a register, a word of memory or a "$constant" in a new general register.
func scalar(source any) *reg {
	r := newReg('R')
	emit("MOVD %v, %v", source, r)
	return r
}

// next reads the word at p and moves p past it.
func next(p *reg) *reg {
	r := newReg('R')
	emit("MOVD.P 8(%v), %v", p, r)
	return r
}

func amount[T int | *reg](by T) (format string) {
	if _, isNumber := any(by).(int); isNumber {
		return "$%v"
	}
	return "%v"
}

func plus[T int | *reg](p *reg, by T) *reg {
	r := newReg('R')
	emit("ADD "+amount(by)+", %v, %v", by, p, r)
	return r
}

func advance[T int | *reg](by T, pointers ...*reg) {
	for _, p := range pointers {
		emit("ADD "+amount(by)+", %v", by, p)
	}
}

func newLabel(purpose string) string {
	current.labels++
	return fmt.Sprint(purpose, current.labels)
}

func place(label string) { addLine(func() string { return label + ":" }) }

// skipIf emits a branch, given without its target, round body.
func skipIf(body func(), branch string, args ...any) {
	past := newLabel("past")
	emit(branch+" "+past, args...)
	body()
	place(past)
}

// repeat runs body, then takes step from left and goes round again on the branch.
func repeat(left *reg, step int, branch string, body func()) {
	top, start := newLabel("loop"), len(current.lines)
	place(top)
	body()
	emit("SUBS $%d, %v", step, left)
	emit("%s %s", branch, top)
	// What the loop takes from outside must last for its next turn.
	for _, r := range current.regs {
		if r.first < start && r.last >= start {
			r.last = len(current.lines) - 1
		}
	}
}

// countDown runs body for each step of count, which is positive, and uses count up.
func countDown(count *reg, step int, body func()) { repeat(count, step, "BGT", body) }

// whileLeft runs body as long as it can take step from left.
func whileLeft(left *reg, step int, body func()) {
	emit("SUBS $%d, %v", step, left)
	skipIf(func() { repeat(left, step, "BGE", body) }, "BLT")
	advance(step, left)
}
