package main

import (
	"slices"
	"strings"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// vec is a vector register, a vector in memory, or flags. A mask is a vec whose
// lanes are all ones or all zeros.
type vec = operand.Op

type family int

const (
	logical family = iota
	signed
	unsigned
	floating
)

// lanes is an element type. Its methods emit operations on vectors of it, each
// into a new register.
type lanes struct {
	name   string
	size   int
	family family
}

var (
	boolean = lanes{"Bool", 1, logical}
	i8      = lanes{"Int8", 1, signed}
	i16     = lanes{"Int16", 2, signed}
	i32     = lanes{"Int32", 4, signed}
	i64     = lanes{"Int64", 8, signed}
	u8      = lanes{"Uint8", 1, unsigned}
	u16     = lanes{"Uint16", 2, unsigned}
	u32     = lanes{"Uint32", 4, unsigned}
	u64     = lanes{"Uint64", 8, unsigned}
	f32     = lanes{"Float32", 4, floating}
	f64     = lanes{"Float64", 8, floating}

	integers = []lanes{i8, i16, i32, i64, u8, u16, u32, u64}
	wholes   = append([]lanes{boolean}, integers...)
	floats   = []lanes{f32, f64}
)

// accumulators are the types that folds work in.
func accumulators() []lanes {
	return slices.DeleteFunc(slices.Concat(integers, floats), func(t lanes) bool { return t.size < 4 })
}

func (t lanes) count() int    { return vectorBytes / t.size }
func (t lanes) isFloat() bool { return t.family == floating }

// lacksWideForms reports 64-bit integers under AVX2, for which many instructions are missing.
func (t lanes) lacksWideForms() bool { return t.size == 8 && !t.isFloat() && !*avx512 }

func width(size int) string { return map[int]string{1: "B", 2: "W", 4: "D", 8: "Q"}[size] }

func (t lanes) packed() string { return map[int]string{4: "PS", 8: "PD"}[t.size] }

// opcode picks the float or the integer form of an instruction.
func (t lanes) opcode(float, integer string) string {
	if t.isFloat() {
		return "V" + float + t.packed()
	}
	return "VP" + integer + width(t.size)
}

func byISA[T int | string](withAVX2, withAVX512 T) T {
	if *avx512 {
		return withAVX512
	}
	return withAVX2
}

// byPrecision picks the float32 or the float64 form of a value.
func byPrecision[T int | float64](t lanes, single, double T) T {
	if t.size == 4 {
		return single
	}
	return double
}

// instruction is where vector instructions go.
var instruction = build.Instruction

// interleaved alternates the instructions of two like chains without branches,
// so that the processor has one to work on while the other waits.
func interleaved(chain func(i int)) {
	var chains [2][]*ir.Instruction
	for i := range chains {
		instruction = func(in *ir.Instruction) { chains[i] = append(chains[i], in) }
		chain(i)
	}
	instruction = build.Instruction
	for step := range chains[0] {
		instruction(chains[0][step])
		instruction(chains[1][step])
	}
}

// emitTo takes sources in the order that Go's assembler does. Opcodes are built
// from parts, which avo's one function per instruction does not allow.
func emitTo(dst operand.Op, opcode string, sources ...operand.Op) {
	sources = slices.Clone(sources)
	for i, source := range sources {
		sources[i] = spread(source)
	}
	if *avx512 {
		opcode = evexForms.Replace(opcode + " ")
	}
	instruction(&ir.Instruction{Opcode: strings.TrimSpace(opcode), Operands: append(slices.Clone(sources), dst), Inputs: sources, Outputs: []operand.Op{dst}})
}

var evexForms = strings.NewReplacer("VMOVDQU ", "VMOVDQU64", "VPAND ", "VPANDQ", "VPANDN ", "VPANDNQ", "VPOR ", "VPORQ", "VPXOR ", "VPXORQ", "VROUND", "VRNDSCALE")

func newVector(bytes int) reg.VecVirtual {
	return map[int]func() reg.VecVirtual{16: build.XMM, 32: build.YMM, 64: build.ZMM}[bytes]()
}

func emitSized(bytes int, opcode string, sources ...operand.Op) vec {
	dst := newVector(bytes)
	emitTo(dst, opcode, sources...)
	return dst
}

func emit(opcode string, sources ...operand.Op) vec {
	return emitSized(vectorBytes, opcode, sources...)
}

// emitHalf is emit with a result of half the width.
func emitHalf(opcode string, sources ...operand.Op) vec {
	return emitSized(vectorBytes/2, opcode, sources...)
}

// lowBytes is the start of v, as a narrower register.
func lowBytes(v vec, bytes int) vec {
	r := inRegister(v).(reg.VecVirtual) //nolint:errcheck // inRegister makes no other kind
	if bytes == 16 {
		return r.AsX()
	}
	return r.AsY()
}

func lowHalf(v vec) vec { return lowBytes(v, vectorBytes/2) }

func highHalf(v vec) vec { return emitHalf(byISA("VEXTRACTI128", "VEXTRACTI64X4"), imm(1), v) }

func fresh(v vec) vec { return emit("VMOVDQU", v) }

func inRegister(v vec) vec {
	if operand.IsMem(v) {
		return fresh(v)
	}
	return spread(v)
}

func assign(dst, v vec) { emitTo(dst, "VMOVDQU", v) }

// binary is a op b.
func binary(opcode string, a, b vec) vec { return emit(opcode, b, inRegister(a)) }

func zero() vec {
	z := newVector(vectorBytes)
	instruction(&ir.Instruction{Opcode: "VXORPS", Operands: []operand.Op{z, z, z}, Outputs: []operand.Op{z}})
	return z
}

func and(a, b vec) vec { return binary("VPAND", a, b) }
func xor(a, b vec) vec { return binary("VPXOR", a, b) }
func not(a vec) vec    { return xor(a, i64.of(-1)) }

func or(a, b vec) vec {
	x, _ := a.(flags)
	if y, ok := b.(flags); ok && x.size == y.size {
		k := build.K()
		emitTo(k, "KORQ", x.OpmaskVirtual, y.OpmaskVirtual)
		return flags{k, x.size}
	}
	return binary("VPOR", a, b)
}

// unless is a with the bits of mask cleared.
func unless(mask, a vec) vec { return binary("VPANDN", mask, a) }

func (t lanes) add(a, b vec) vec { return binary(t.opcode("ADD", "ADD"), a, b) }
func (t lanes) sub(a, b vec) vec { return binary(t.opcode("SUB", "SUB"), a, b) }
func (t lanes) div(a, b vec) vec { return binary("VDIV"+t.packed(), a, b) }

func (t lanes) mul(a, b vec) vec {
	switch {
	case t.size == 1:
		odd := u16.mul(u16.shiftRight(a, 8), u16.shiftRight(b, 8))
		return or(u16.shiftLeft(odd, 8), and(u16.mul(a, b), u16.bits(0xff)))
	case t.lacksWideForms():
		cross := t.add(binary("VPMULUDQ", t.shiftRight(a, 32), b), binary("VPMULUDQ", t.shiftRight(b, 32), a))
		return t.add(binary("VPMULUDQ", a, b), t.shiftLeft(cross, 32))
	}
	return binary(t.opcode("MUL", "MULL"), a, b)
}

// accumulate adds a*b to the register sum in place, with one rounding.
func (t lanes) accumulate(sum, a, b vec) {
	if t.isFloat() {
		fused("VFMADD231"+t.packed(), sum, a, b)
	} else {
		emitTo(sum, t.opcode("ADD", "ADD"), t.mul(a, b), sum)
	}
}

func fused(opcode string, sum, a, b vec) vec {
	operands := []operand.Op{b, inRegister(a), sum}
	instruction(&ir.Instruction{Opcode: opcode, Operands: operands, Inputs: operands, Outputs: []operand.Op{sum}})
	return sum
}

// mulAdd is a*b + c, mulSub is a*b - c, and subMul is c - a*b.
func (t lanes) mulAdd(a, b, c vec) vec { return fused("VFMADD231"+t.packed(), fresh(c), a, b) }
func (t lanes) mulSub(a, b, c vec) vec { return fused("VFMSUB231"+t.packed(), fresh(c), a, b) }
func (t lanes) subMul(c, a, b vec) vec { return fused("VFNMADD231"+t.packed(), fresh(c), a, b) }

func (t lanes) shiftLeft(a vec, count int) vec {
	return emit("VPSLL"+width(t.size), imm(count), inRegister(a))
}

// shiftRight shifts zeros in.
func (t lanes) shiftRight(a vec, count int) vec {
	return emit("VPSRL"+width(t.size), imm(count), inRegister(a))
}

// Rounding modes, with the inexact exception suppressed.
const (
	toNearest = 8 + iota
	down
	up
	towardZero
)

func (t lanes) round(a vec, mode int) vec { return emit("VROUND"+t.packed(), imm(mode), a) }

func (t lanes) abs(a vec) vec {
	switch {
	case t.isFloat():
		return unless(t.signBit(), a)
	case t.family != signed:
		return a
	case t.lacksWideForms():
		return t.pick(a, t.sub(zero(), a), a)
	}
	return emit("VPABS"+width(t.size), a)
}

// extreme is the larger or the smaller operand, and b if either is NaN.
func (t lanes) extreme(largest bool, a, b vec) vec {
	name := map[bool]string{true: "MAX", false: "MIN"}[largest]
	switch {
	case t.lacksWideForms() && largest:
		return t.pick(t.less(b, a), a, b)
	case t.lacksWideForms():
		return t.pick(t.less(a, b), a, b)
	case t.family == signed:
		return binary(t.opcode(name, name+"S"), a, b)
	}
	return binary(t.opcode(name, name+"U"), a, b)
}

// extremeOrNaN is extreme, and NaN if either operand is.
func (t lanes) extremeOrNaN(largest bool, a, b vec) vec {
	if !t.isFloat() {
		return t.extreme(largest, a, b)
	}
	return t.pick(t.isNaN(a), a, t.extreme(largest, a, b))
}

func (t lanes) maximum(a, b vec) vec { return t.extremeOrNaN(true, a, b) }
func (t lanes) minimum(a, b vec) vec { return t.extremeOrNaN(false, a, b) }
func (t lanes) relu(a vec) vec       { return unless(t.lessEqual(a, zero()), a) }
func (t lanes) sqrt(a vec) vec       { return emit("VSQRT"+t.packed(), a) }
func (t lanes) flipSign(a vec) vec   { return xor(a, t.signBit()) }

// atMost and atLeast bound x and keep NaN.
func (t lanes) atMost(x vec, bound float64) vec  { return t.extreme(false, t.of(bound), x) }
func (t lanes) atLeast(x vec, bound float64) vec { return t.extreme(true, t.of(bound), x) }
