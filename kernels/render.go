package kernels

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/orthant-go/orthant/device"
)

// cTypes holds halves as their bits.
var cTypes = [device.NumDTypes]string{
	device.Bool: "u8", device.Float16: "u16", device.BFloat16: "u16", device.Float32: "float", device.Float64: "double",
	device.Int8: "i8", device.Int16: "i16", device.Int32: "i32", device.Int64: "i64",
	device.Uint8: "u8", device.Uint16: "u16", device.Uint32: "u32", device.Uint64: "u64",
}

var accessNames = [...]string{Strided: "STRIDED", Packed: "PACKED", Counter: "COUNTER", Tiled: "TILED"}

func (s *Spec) renderConversions(b *strings.Builder) {
	sum := slices.IndexFunc(s.types, func(t namedType) bool { return t.name == "sum" })
	for i, t := range s.types {
		fmt.Fprintf(b, "#define %s_from_bits(x) %s\n", t.name, fromBits(t.dtype, "(x)"))
		if sum >= 0 && i != sum && t.name != "index" {
			wide := s.types[sum].dtype
			fmt.Fprintf(b, "#define %s_to_sum(x) %s\n", t.name, cast(t.dtype, wide, "(x)"))
			fmt.Fprintf(b, "#define sum_to_%s(x) %s\n", t.name, cast(wide, t.dtype, "(x)"))
		}
	}
}

// renderProgram writes a function for each op, then evaluate() with a line for each step.
func (s *Spec) renderProgram(b *strings.Builder) {
	p := &s.Program
	var inputs, parameters, body strings.Builder
	declared := make(map[string]bool)
	for i, step := range p.Steps {
		var args []string
		for _, arg := range step.Args[:step.Op.Arity()] {
			args = append(args, fmt.Sprint("v", arg))
		}
		var value string
		switch step.Op {
		case device.OpInput:
			value = fmt.Sprint("in", step.Args[0])
			fmt.Fprintf(&inputs, " X(%d, %s, %s)", step.Args[0], cTypes[step.DType], accessNames[s.Access[step.Args[0]-1]])
			fmt.Fprintf(&parameters, ", %s %s", cTypes[step.DType], value)
		case device.OpScalar:
			value = fromBits(step.DType, fmt.Sprintf("scalars->bits[%d]", step.Args[0]))
		case device.OpCast:
			value = cast(p.Steps[step.Args[0]].DType, step.DType, args[0])
		case device.OpBitcast:
			value = fromBits(step.DType, toBits(p.Steps[step.Args[0]].DType, args[0]))
		case device.OpWhere:
			value = fmt.Sprintf("%s ? %s : %s", args[0], args[1], args[2])
		default:
			dtype := p.Steps[step.Args[0]].DType
			name := fmt.Sprintf("%v_%v", step.Op, dtype)
			if !declared[name] {
				declared[name] = true
				renderOp(b, name, step.Op, dtype)
			}
			value = fmt.Sprintf("%s(%s)", name, strings.Join(args, ", "))
		}
		fmt.Fprintf(&body, "  %s v%d = %s;\n", cTypes[step.DType], i, value)
	}
	fmt.Fprintf(b, `#define INPUTS(X)%s
typedef struct { u64 bits[%d]; } Scalars;
DEVICE result_t evaluate(const Scalars *scalars%s) {
%s  return v%d;
}
`, &inputs, max(len(p.Scalars), 1), &parameters, &body, len(p.Steps)-1)
}

func renderOp(b *strings.Builder, name string, op device.Op, dtype device.DType) {
	parameters := []string{cTypes[dtype] + " a", cTypes[dtype] + " b"}[:op.Arity()]
	literal := "x##f"
	if dtype == device.Float64 {
		literal = "x"
	}
	for class, body := range opBodies[op] {
		if dtype.Is(class) {
			fmt.Fprintf(b, "#undef REAL\n#define REAL(x) %s\nDEVICE %s %s(%s) {\n  typedef %s T;\n  typedef %s U;\n  enum { BITS = %d };\n  %s\n}\n",
				literal, cTypes[op.Result(dtype)], name, strings.Join(parameters, ", "),
				cTypes[dtype], cTypes[dtype.Accumulator().Bits()], 8*dtype.Size(), body)
		}
	}
}

func fromBits(dtype device.DType, bits string) string {
	switch dtype {
	case device.Float32:
		return "as_float((u32)" + bits + ")"
	case device.Float64:
		return "as_double(" + bits + ")"
	}
	return "(" + cTypes[dtype] + ")" + bits
}

func toBits(dtype device.DType, value string) string {
	switch dtype {
	case device.Float32:
		return "as_uint(" + value + ")"
	case device.Float64:
		return "as_ulong(" + value + ")"
	}
	return value
}

// cast follows device.OpCast.
func cast(from, to device.DType, value string) string {
	switch {
	case from.IsHalf():
		return fmt.Sprintf("%v_to_float32(%s)", from, value)
	case to.IsHalf() && from == device.Float64:
		return fmt.Sprintf("float32_to_%v(round_to_odd(%s))", to, value)
	case to.IsHalf():
		return fmt.Sprintf("float32_to_%v(%s)", to, value)
	case to == device.Bool:
		return value + " != 0"
	case from.Is(device.Floating) && to.Is(device.Integer):
		highest, lowest := uint64(math.MaxUint64)>>(64-8*to.Size()), 0.0
		if to.Is(device.Signed) {
			highest, lowest = highest>>1, -math.Ldexp(1, 8*to.Size()-1)
		}
		// Both bounds are powers of two, and so exact as floats.
		return fmt.Sprintf("%[1]s != %[1]s ? (%[2]s)0 : %[1]s >= %.1[3]ff ? (%[2]s)%#[4]x : (%[2]s)(%[1]s < %.1[5]ff ? %.1[5]ff : %[1]s)",
			value, cTypes[to], float64(highest)+1, highest, lowest)
	}
	return "(" + cTypes[to] + ")" + value
}
