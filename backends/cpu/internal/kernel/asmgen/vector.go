package main

import (
	"fmt"
	"math"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// vec is a vector register or a vector in memory. A mask is a vec whose lanes
// are all ones or all zeros.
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
	floats   = []lanes{f32, f64}
)

func (t lanes) count() int    { return vectorBytes / t.size }
func (t lanes) isFloat() bool { return t.family == floating }

func width(size int) string { return map[int]string{1: "B", 2: "W", 4: "D", 8: "Q"}[size] }

func (t lanes) packed() string { return map[int]string{4: "PS", 8: "PD"}[t.size] }

// opcode picks the float or the integer form of an instruction.
func (t lanes) opcode(float, integer string) string {
	if t.isFloat() {
		return "V" + float + t.packed()
	}
	return "VP" + integer + width(t.size)
}

// byPrecision picks the float32 or the float64 form of a value.
func byPrecision[T int | float64](t lanes, single, double T) T {
	if t.size == 4 {
		return single
	}
	return double
}

// emitTo takes sources in the order that Go's assembler does. Opcodes are built
// from parts, which avo's one function per instruction does not allow.
func emitTo(dst operand.Op, opcode string, sources ...operand.Op) {
	build.Instruction(&ir.Instruction{Opcode: opcode, Operands: append(sources[:len(sources):len(sources)], dst), Inputs: sources, Outputs: []operand.Op{dst}})
}

func emit(opcode string, sources ...operand.Op) vec {
	dst := build.YMM()
	emitTo(dst, opcode, sources...)
	return dst
}

// emitHalf is emit with a 128-bit result.
func emitHalf(opcode string, sources ...operand.Op) vec {
	dst := build.XMM()
	emitTo(dst, opcode, sources...)
	return dst
}

func lowHalf(v vec) vec { return inRegister(v).(reg.VecVirtual).AsX() } //nolint:errcheck // inRegister makes no other kind

func highHalf(v vec) vec { return emitHalf("VEXTRACTI128", imm(1), v) }

func fresh(v vec) vec { return emit("VMOVDQU", v) }

func inRegister(v vec) vec {
	if operand.IsMem(v) {
		return fresh(v)
	}
	return v
}

func assign(dst, v vec) { emitTo(dst, "VMOVDQU", v) }

// binary is a op b.
func binary(opcode string, a, b vec) vec { return emit(opcode, b, inRegister(a)) }

func zero() vec {
	z := build.YMM()
	build.VPXOR(z, z, z)
	return z
}

var constants = map[string]operand.Mem{}

func constant(words ...uint64) operand.Mem {
	key := fmt.Sprint(words)
	if _, ok := constants[key]; !ok {
		constants[key] = build.GLOBL(fmt.Sprint("constant", len(constants)), build.RODATA|build.NOPTR)
		for i, word := range words {
			build.DATA(8*i, operand.U64(word))
		}
	}
	return constants[key]
}

// bits is the constant with the same bit pattern in every lane.
func (t lanes) bits(pattern uint64) vec {
	all := uint64(math.MaxUint64) >> (64 - 8*t.size)
	word := pattern & all * (math.MaxUint64 / all)
	return constant(word, word, word, word)
}

// of is the constant with v in every lane.
func (t lanes) of(v float64) vec {
	switch t {
	case f32:
		return t.bits(uint64(math.Float32bits(float32(v))))
	case f64:
		return t.bits(math.Float64bits(v))
	}
	return t.bits(uint64(int64(v)))
}

func (t lanes) signBit() vec { return t.bits(1 << (8*t.size - 1)) }

func and(a, b vec) vec { return binary("VPAND", a, b) }
func or(a, b vec) vec  { return binary("VPOR", a, b) }
func xor(a, b vec) vec { return binary("VPXOR", a, b) }
func not(a vec) vec    { return xor(a, i64.of(-1)) }

// unless is a with the bits of mask cleared.
func unless(mask, a vec) vec { return binary("VPANDN", mask, a) }

func (t lanes) pick(mask, a, b vec) vec {
	if t.size < 4 {
		return emit("VPBLENDVB", mask, a, inRegister(b))
	}
	return emit("VBLENDV"+t.packed(), inRegister(mask), a, inRegister(b))
}

func (t lanes) add(a, b vec) vec { return binary(t.opcode("ADD", "ADD"), a, b) }
func (t lanes) sub(a, b vec) vec { return binary(t.opcode("SUB", "SUB"), a, b) }
func (t lanes) div(a, b vec) vec { return binary("VDIV"+t.packed(), a, b) }

func (t lanes) mul(a, b vec) vec {
	switch {
	case t.size == 1:
		odd := u16.mul(u16.shiftRight(a, 8), u16.shiftRight(b, 8))
		return or(u16.shiftLeft(odd, 8), and(u16.mul(a, b), u16.bits(0xff)))
	case t.size == 8 && !t.isFloat():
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
	build.Instruction(&ir.Instruction{Opcode: opcode, Operands: operands, Inputs: operands, Outputs: []operand.Op{sum}})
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
	case t.size == 8:
		return t.pick(a, t.sub(zero(), a), a)
	}
	return emit("VPABS"+width(t.size), a)
}

// Predicates of VCMPPS. Those that start with "not" are true of NaN.
const (
	equal       = 0x00
	unordered   = 0x03
	notEqual    = 0x04
	notLess     = 0x15
	lessEqual   = 0x12
	less        = 0x11
	notLessOrEq = 0x16
)

func (t lanes) compare(predicate int, a, b vec) vec {
	return emit("VCMP"+t.packed(), imm(predicate), b, inRegister(a))
}

func (t lanes) equal(a, b vec) vec {
	if t.isFloat() {
		return t.compare(equal, a, b)
	}
	return binary("VPCMPEQ"+width(t.size), a, b)
}

func (t lanes) less(a, b vec) vec {
	switch t.family {
	case floating:
		return t.compare(less, a, b)
	case unsigned:
		a, b = xor(a, t.signBit()), xor(b, t.signBit())
	}
	return binary("VPCMPGT"+width(t.size), b, a)
}

func (t lanes) lessEqual(a, b vec) vec {
	if t.isFloat() {
		return t.compare(lessEqual, a, b)
	}
	return not(t.less(b, a))
}

func (t lanes) isNaN(a vec) vec { return t.compare(unordered, a, a) }

// extreme is the larger or the smaller operand, and b if either is NaN.
func (t lanes) extreme(largest bool, a, b vec) vec {
	name := map[bool]string{true: "MAX", false: "MIN"}[largest]
	switch {
	case t.size == 8 && !t.isFloat() && largest:
		return t.pick(t.less(b, a), a, b)
	case t.size == 8 && !t.isFloat():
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

// atMost and atLeast bound x and keep NaN.
func (t lanes) atMost(x vec, bound float64) vec  { return t.extreme(false, t.of(bound), x) }
func (t lanes) atLeast(x vec, bound float64) vec { return t.extreme(true, t.of(bound), x) }
