package main

import (
	"fmt"
	"log"
	"math/bits"
	"strings"
)

// Go's assembler lacks most vector arithmetic, so all of it is written as words,
// each with the text that a disassembler gives for it.

// opcodes have zero in their register, size and immediate fields.
var opcodes = map[string]uint32{
	"and": 0x4e201c00, "bic": 0x4e601c00, "orr": 0x4ea01c00, "eor": 0x6e201c00, "not": 0x6e205800,
	"bsl": 0x6e601c00, "bit": 0x6ea01c00,

	"add": 0x4e208400, "sub": 0x6e208400, "mul": 0x4e209c00, "mla": 0x4e209400, "abs": 0x4e20b800, "neg": 0x6e20b800,
	"smax": 0x4e206400, "smin": 0x4e206c00, "umax": 0x6e206400, "umin": 0x6e206c00, "sshl": 0x4e204400, "ushl": 0x6e204400,
	"cmeq": 0x6e208c00, "cmgt": 0x4e203400, "cmge": 0x4e203c00, "cmhi": 0x6e203400, "cmhs": 0x6e203c00, "cmtst": 0x4e208c00,
	"uzp1": 0x4e001800, "uzp2": 0x4e005800, "zip1": 0x4e003800, "zip2": 0x4e007800,

	"fadd": 0x4e20d400, "fsub": 0x4ea0d400, "fmul": 0x6e20dc00, "fdiv": 0x6e20fc00, "fmla": 0x4e20cc00, "fmls": 0x4ea0cc00,
	"fmax": 0x4e20f400, "fmin": 0x4ea0f400, "fcmeq": 0x4e20e400, "fcmgt": 0x6ea0e400, "fcmge": 0x6e20e400,
	"fabs": 0x4ea0f800, "fneg": 0x6ea0f800, "fsqrt": 0x6ea1f800, "frintn": 0x4e218800, "frintm": 0x4e219800, "frintp": 0x4ea18800,
	"fcvtzs": 0x4ea1b800, "fcvtzu": 0x6ea1b800, "scvtf": 0x4e21d800, "ucvtf": 0x6e21d800,

	"shl": 0x4f005400, "sshr": 0x4f000400, "ushr": 0x6f000400,
	"sshll": 0x0f00a400, "ushll": 0x2f00a400, "fcvtl": 0x0e217800,
	"sqxtn": 0x0e214800, "uqxtn": 0x2e214800, "fcvtn": 0x0e216800, "fcvtxn": 0x2e216800,
	"fmla[]": 0x4f801000, "mla[]": 0x6f800000, "dup": 0x4e000400, "ext": 0x6e000000, "movi": 0x6f00e400,
}

func log2(n int) int { return bits.TrailingZeros(uint(n)) }

// word emits an instruction on a destination and up to two sources. In operands,
// %d stands for each one's number.
func word(name string, fields int, operands string, regs ...*reg) {
	opcode, known := opcodes[name]
	if !known {
		log.Fatalf("no opcode for %s", name)
	}
	// Those that work on half a register have a second form for its upper half.
	if name = strings.TrimSuffix(name, "[]"); fields&upperHalf != 0 {
		name += "2"
	}
	addLine(func() string {
		encoded, numbers := opcode|uint32(fields), []any{}
		for i, r := range regs {
			encoded |= uint32(r.number) << [...]int{0, 5, 16}[i]
			numbers = append(numbers, r.number)
		}
		if name == "orr" && regs[0].number == regs[1].number && regs[1] == regs[2] {
			return "" // a copy to where the value already is
		}
		return fmt.Sprintf("\tWORD $0x%08x // %s %s", encoded, name, fmt.Sprintf(operands, numbers...))
	}, regs...)
}

const upperHalf = 1 << 30

func sizeLetter(size int) string { return string("bhsd"[log2(size)]) }

// arranged is the text of an operand that has the given bytes of lanes.
func arranged(bytes, size int) string { return fmt.Sprintf("v%%d.%d%s", bytes/size, sizeLetter(size)) }

func element(size, index int) string { return fmt.Sprintf("v%%d.%s[%d]", sizeLetter(size), index) }

// sizeField is one bit for floats, whose opcodes use the other.
func sizeField(name string, size int) int {
	if name[0] == 'f' || strings.HasSuffix(name, "cvtf") {
		return size / 8 << 22
	}
	return log2(size) << 22
}

// encodeLanewise is for the instructions whose operands are all arranged alike.
func encodeLanewise(name string, size int, regs ...*reg) {
	word(name, sizeField(name, size), strings.Repeat(", "+arranged(16, size), len(regs))[2:], regs...)
}

func encodeShift(name string, size, count int, d, n *reg) {
	field := 16*size - count
	if name == "shl" {
		field = 8*size + count
	}
	word(name, field<<16, fmt.Sprintf("%s, %[1]s, #%d", arranged(16, size), count), d, n)
}

// encodeWiden doubles the size of the lanes in half 0 or 1 of n.
func encodeWiden(name string, size, half int, d, n *reg) {
	fields, operands := sizeField(name, 2*size), arranged(16, 2*size)+", "+arranged(8<<half, size)
	if name != "fcvtl" {
		fields, operands = 8*size<<16, operands+", #0"
	}
	word(name, fields|half*upperHalf, operands, d, n)
}

// encodeNarrow halves the size of n's lanes, into half 0 or 1 of d.
func encodeNarrow(name string, size, half int, d, n *reg) {
	fields := sizeField(name, size/2)
	if name[0] == 'f' {
		fields = sizeField(name, size)
	}
	word(name, fields|half*upperHalf, arranged(8<<half, size/2)+", "+arranged(16, size), d, n)
}

// encodeByElement multiplies n by one lane of m, of 4 or 8 bytes, and adds to d.
func encodeByElement(name string, size, index int, d, n, m *reg) {
	position := index * size / 4
	word(name+"[]", size/8<<22|position/2<<11|position%2<<21, fmt.Sprintf("%s, %[1]s, %s", arranged(16, size), element(size, index)), d, n, m)
}

func encodeDuplicate(size, index int, d, n *reg) {
	word("dup", (2*index+1)*size<<16, arranged(16, size)+", "+element(size, index), d, n)
}

func encodeRotate(bytes int, d, n *reg) {
	word("ext", bytes<<11, fmt.Sprintf("%s, %[1]s, %[1]s, #%d", arranged(16, 1), bytes), d, n, n)
}

func encodeZero(d *reg) { word("movi", 0, arranged(16, 8)+", #0x0", d) }
