package main

import (
	"fmt"
	"slices"
	"strings"
)

// memory is an address. The assembler knows a symbol's value from go_asm.h.
type memory struct {
	base   *reg
	offset int
	symbol string
}

func at(base *reg, offset int) memory { return memory{base: base, offset: offset} }

func (m memory) String() string {
	if m.symbol != "" {
		return fmt.Sprintf("%s(%v)", m.symbol, m.base)
	}
	return fmt.Sprintf("%d(%v)", m.offset, m.base)
}

var moves = map[int]string{4: "FMOVS", 8: "FMOVD", 16: "FMOVQ"}

func registersFor(bytes int) int { return max(bytes/vectorBytes, 1) }

// load reads a power of two of bytes, from 4 up. It clears the rest of a register.
func load(m memory, bytes int) vec {
	v := newVec(registersFor(bytes))
	if len(v) == 1 {
		emit("%s %v, %v", moves[bytes], m, v[0])
	}
	for i := 0; i+1 < len(v); i += 2 {
		emit("FLDPQ %v, (%v, %v)", at(m.base, m.offset+i*vectorBytes), v[i], v[i+1])
	}
	return v
}

// loadNext reads at most one register from p, and moves p past it.
func loadNext(p *reg, bytes int) vec {
	v := newVec(1)
	emit("%s.P %v, %v", moves[bytes], at(p, bytes), v[0])
	return v
}

func store(m memory, bytes int, v vec) {
	if bytes <= vectorBytes {
		emit("%s %v, %v", moves[bytes], v[0], m)
	}
	for i := 0; i+1 < bytes/vectorBytes; i += 2 {
		emit("FSTPQ (%v, %v), %v", v[i%len(v)], v[(i+1)%len(v)], at(m.base, m.offset+i*vectorBytes))
	}
}

// splat repeats the first lane of v.
func (t lanes) splat(v vec) vec {
	all := newVec(1)
	encodeDuplicate(t.size, 0, all[0], v[0])
	return all
}

func (t lanes) broadcast(m memory) vec { return t.splat(load(m, t.size)) }

func broadcastWord(r *reg) vec {
	v := newVec(1)
	emit("FMOVD %v, %v", r, v[0])
	return u64.splat(v)
}

// eachWidth covers left elements in pieces of the widest number of bytes, then in
// at most one piece of each smaller power of two, as NEON has no masked loads.
// It moves the pointers past each piece.
func (t lanes) eachWidth(left *reg, widest int, pointers []*reg, body func(bytes int)) {
	whileLeft(left, widest/t.size, func() { body(widest); advance(widest, pointers...) })
	for bytes := widest / 2; bytes >= t.size; bytes /= 2 {
		skipIf(func() { body(bytes); advance(bytes, pointers...) }, "TBZ $%d, %v,", log2(bytes/t.size), left)
	}
}

// pool holds the constants, each of which is stored twice to fill a register.
var pool []uint64

func loadConstant(r *reg, pattern uint64) {
	if pattern == 0 {
		encodeZero(r)
		return
	}
	if !slices.Contains(pool, pattern) {
		pool = append(pool, pattern)
	}
	if current.pool == nil {
		current.pool = newReg('R')
		current.pool.first = 0
	}
	emit("FMOVQ %v, %v", at(current.pool, vectorBytes*slices.Index(pool, pattern)), r)
}

func poolData() string {
	var data strings.Builder
	for i := range 2 * len(pool) {
		fmt.Fprintf(&data, "DATA constants<>+%d(SB)/8, $0x%016x\n", 8*i, pool[i/2])
	}
	return fmt.Sprintf("%sGLOBL constants<>(SB), RODATA|NOPTR, $%d\n", &data, vectorBytes*len(pool))
}
