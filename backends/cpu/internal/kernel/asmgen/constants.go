package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
)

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
	return repeated(pattern & all * (math.MaxUint64 / all))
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

// repeated broadcasts for AVX-512. Go aligns data to 32 bytes at most, so a
// whole vector could straddle two cache lines, which halves the rate of loads.
func repeated(word uint64) vec {
	switch {
	case !*avx512:
		return constant(slices.Repeat([]uint64{word}, u64.count())...)
	case hoisted[word] != nil:
		return hoisted[word]
	}
	wanted = append(wanted, word)
	return emit("VPBROADCASTQ", constant(word))
}

var (
	// hoisted holds the words that the current kernel keeps in registers.
	hoisted = map[uint64]vec{}
	wanted  []uint64
)

// hoistConstants loads the first that a loop's body uses, ahead of the loop. The body has no branches.
func hoistConstants(most int, body func()) {
	wanted, instruction = nil, func(*ir.Instruction) {}
	body()
	instruction = build.Instruction
	for _, word := range wanted {
		if len(hoisted) < most {
			hoisted[word] = repeated(word)
		}
	}
}
