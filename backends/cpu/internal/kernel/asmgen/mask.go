package main

import (
	"math"
	"slices"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// flags is a mask in an AVX-512 opmask register, for lanes of the given size.
// It becomes a vector only where it is used as one.
type flags struct {
	reg.OpmaskVirtual
	size int
}

func spread(v vec) vec {
	if f, ok := v.(flags); ok {
		return emit("VPMOVM2"+width(f.size), f.OpmaskVirtual)
	}
	return v
}

// emitMask is emit for an instruction that compares lanes.
func (t lanes) emitMask(opcode string, sources ...operand.Op) vec {
	if !*avx512 {
		return emit(opcode, sources...)
	}
	k := build.K()
	emitTo(k, opcode, sources...)
	return flags{k, t.size}
}

// opmask holds the top bit of each lane.
func (t lanes) opmask(mask vec) flags {
	if f, ok := mask.(flags); ok && f.size == t.size {
		return f
	}
	k := build.K()
	emitTo(k, "VPMOV"+width(t.size)+"2M", inRegister(mask))
	return flags{k, t.size}
}

// pick is a where the top bit of a lane of mask is set, and otherwise b.
func (t lanes) pick(mask, a, b vec) vec {
	switch {
	case *avx512:
		return emit("VPBLENDM"+width(t.size), a, inRegister(b), t.opmask(mask).OpmaskVirtual)
	case t.size < 4:
		return emit("VPBLENDVB", mask, a, inRegister(b))
	}
	return emit("VBLENDV"+t.packed(), inRegister(mask), a, inRegister(b))
}

// testLanes leaves a bit for each lane of mask in bits, and sets the zero flag if there is none.
func (t lanes) testLanes(bits reg.GPVirtual, mask vec) {
	if *avx512 {
		build.KMOVW(t.opmask(mask).OpmaskVirtual, bits.As32())
	} else {
		emitTo(bits.As32(), "VMOVMSK"+t.packed(), mask)
	}
	build.TESTL(bits.As32(), bits.As32())
}

func (t lanes) test(mask vec) { t.testLanes(build.GP64(), mask) }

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
	return t.emitMask("VCMP"+t.packed(), imm(predicate), b, inRegister(a))
}

func (t lanes) equal(a, b vec) vec {
	if t.isFloat() {
		return t.compare(equal, a, b)
	}
	return t.emitMask("VPCMPEQ"+width(t.size), b, inRegister(a))
}

func (t lanes) less(a, b vec) vec {
	switch t.family {
	case floating:
		return t.compare(less, a, b)
	case unsigned:
		if *avx512 {
			return t.emitMask("VPCMPU"+width(t.size), imm(1), b, inRegister(a))
		}
		a, b = xor(a, t.signBit()), xor(b, t.signBit())
	}
	return t.emitMask("VPCMPGT"+width(t.size), a, inRegister(b))
}

func (t lanes) lessEqual(a, b vec) vec {
	if t.isFloat() {
		return t.compare(lessEqual, a, b)
	}
	return not(t.less(b, a))
}

func (t lanes) isNaN(a vec) vec { return t.compare(unordered, a, a) }

// firstLanes is the mask of the first count lanes, where count is in [0, t.count()].
func (t lanes) firstLanes(count reg.Register) operand.Mem {
	on := slices.Repeat([]uint64{math.MaxUint64}, u64.count())
	edge := address(constant(append(on, make([]uint64, len(on))...)...).Offset(vectorBytes))
	back := copyOf(count)
	build.NEGQ(back)
	return at(address(at(edge).Idx(back, uint8(t.size))))
}

// access moves whole vectors, or only the lanes of a mask, leaving the memory
// of the others untouched. Its lanes have 4 or 8 bytes.
type access struct{ mask vec }

func only(mask vec) access {
	if *avx512 && mask != nil {
		return access{u32.opmask(mask)}
	}
	return access{mask}
}

func (a access) load(m operand.Mem) vec {
	switch {
	case a.mask == nil:
		return fresh(m)
	case *avx512:
		v := newVector(vectorBytes)
		build.VMOVUPS_Z(m, u32.opmask(a.mask).OpmaskVirtual, v)
		return v
	}
	return emit("VMASKMOVPS", m, inRegister(a.mask))
}

// operand is load, or m itself if an instruction may read all of it.
func (a access) operand(m operand.Mem) vec {
	if a.mask == nil {
		return m
	}
	return a.load(m)
}

func (a access) store(m operand.Mem, v vec) {
	switch {
	case a.mask == nil:
		assign(m, v)
	case *avx512:
		build.VMOVUPS(inRegister(v), u32.opmask(a.mask).OpmaskVirtual, m)
	default:
		emitTo(m, "VMASKMOVPS", v, inRegister(a.mask))
	}
}
