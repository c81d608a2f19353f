// Package kernels holds the GPU kernels, written once in the common subset of
// CUDA C and OpenCL C 1.2, and specialises them into source for either compiler.
//
// A kernel takes a struct of 64-bit words, then its buffers. Sizes and scalars
// travel in that struct, so a [Spec] depends on neither.
package kernels

import (
	"embed"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/orthant-go/orthant/device"
)

//go:embed *.cl
var files embed.FS

// Dialect names the file that adapts the kernels to a compiler.
type Dialect string

// The dialects.
const (
	CUDA   Dialect = "cuda"
	OpenCL Dialect = "opencl"
)

// Kernel is the name of an entry point and of its file.
type Kernel string

// The kernels.
const (
	Map           Kernel = "map"
	MapTiled      Kernel = "map_tiled"
	Reduce        Kernel = "reduce"
	Gemm          Kernel = "gemm"
	Conv          Kernel = "conv"
	ConvTaps      Kernel = "conv_taps"
	Window        Kernel = "window"
	Unpool        Kernel = "unpool"
	Winograd      Kernel = "winograd"
	WinogradGuard Kernel = "winograd_guard"
	Softmax       Kernel = "softmax"
	SoftmaxLong   Kernel = "softmax_long"
	Scan          Kernel = "scan"
	SortRuns      Kernel = "sort_runs"
	SortMerge     Kernel = "sort_merge"
	SortTiles     Kernel = "sort_tiles"
	Gather        Kernel = "gather"
	Scatter       Kernel = "scatter"
	ScatterAdd    Kernel = "scatter_add"
	ScatterAtomic Kernel = "scatter_atomic"
)

// includes lists the files that come before a kernel's own.
var includes = map[Kernel][]string{
	Map:           {"space", "inputs"},
	MapTiled:      {"space", "inputs"},
	Reduce:        {"space", "inputs"},
	Gemm:          {"space", "epilogue", "blocks", "gemm_operands", "product", "product_split", "product_serial", "product_thin"},
	Conv:          {"space", "epilogue", "windows", "blocks", "conv_operands", "product", "product_split", "product_serial"},
	ConvTaps:      {"space"},
	Window:        {"space", "epilogue", "windows"},
	Unpool:        {"space"},
	Winograd:      {"space", "tiles"},
	WinogradGuard: {"space", "tiles"},
	Gather:        {"space", "indices"},
	Scatter:       {"indices"},
	ScatterAdd:    {"indices"},
	ScatterAtomic: {"indices"},
	Softmax:       {"slots"},
	SoftmaxLong:   {"slots"},
	SortRuns:      {"merge_path", "indices"},
	SortTiles:     {"merge_path"},
	Scan:          nil, SortMerge: nil,
}

// All lists the kernels.
func All() []Kernel { return slices.Sorted(maps.Keys(includes)) }

// Access is how a kernel reads an input of its program.
type Access uint8

// The ways to read; see inputs.cl.
const (
	Strided Access = iota
	Packed
	Counter
	Tiled
)

// Spec is everything that is compiled into one variant of a kernel.
type Spec struct {
	Kernel Kernel
	// Program, if it has steps, is rendered as evaluate(). Access has an entry for each input.
	Program device.Program
	Access  []Access

	constants []constant
	types     []namedType
}

type constant struct {
	name  string
	value int
}

type namedType struct {
	name  string
	dtype device.DType
}

// Reset starts a new spec in s's memory.
func (s *Spec) Reset(kernel Kernel) {
	*s = Spec{Kernel: kernel, Access: s.Access[:0], constants: s.constants[:0], types: s.types[:0]}
}

// Define makes name an integer macro.
func (s *Spec) Define(name string, value int) {
	s.constants = append(s.constants, constant{name, value})
}

// Flag makes name a macro for 1 or 0.
func (s *Spec) Flag(name string, on bool) {
	s.Define(name, 0)
	if on {
		s.constants[len(s.constants)-1].value = 1
	}
}

// Type declares name_t and name_from_bits(). Where a spec has the type "sum",
// it also declares name_to_sum() and sum_to_name().
func (s *Spec) Type(name string, dtype device.DType) {
	s.types = append(s.types, namedType{name, dtype})
}

// AppendKey appends bytes that differ between variants. A kernel's constants
// and types are always given in the same order, so their names are left out.
func (s *Spec) AppendKey(key []byte) []byte {
	key = append(append(key, s.Kernel...), 0, byte(len(s.Access)))
	for _, c := range s.constants {
		key = binary.AppendVarint(key, int64(c.value))
	}
	for _, t := range s.types {
		key = append(key, byte(t.dtype))
	}
	for _, a := range s.Access {
		key = append(key, byte(a))
	}
	for _, step := range s.Program.Steps {
		key = append(key, byte(step.Op), byte(step.DType), step.Args[0], step.Args[1], step.Args[2])
	}
	return key
}

// UsesFloat64 reports whether the variant needs double precision.
func (s *Spec) UsesFloat64() bool {
	return slices.ContainsFunc(s.types, func(t namedType) bool { return t.dtype == device.Float64 }) ||
		slices.ContainsFunc(s.Program.Steps, func(step device.Step) bool { return step.DType == device.Float64 })
}

// Source is the whole translation unit.
func (s *Spec) Source(dialect Dialect) string {
	var b strings.Builder
	include := func(name string) {
		text, _ := files.ReadFile(name + ".cl") // a missing file shows as a missing kernel
		fmt.Fprintf(&b, "#line 1 \"%s.cl\"\n%s", name, text)
	}
	if s.UsesFloat64() {
		b.WriteString("#define USES_FLOAT64 1\n")
	}
	for _, c := range s.constants {
		fmt.Fprintf(&b, "#define %s %d\n", c.name, c.value)
	}
	for _, t := range s.types {
		// A macro, since some compilers' own headers declare names such as key_t.
		fmt.Fprintf(&b, "#define %s_t %s\n", t.name, cTypes[t.dtype])
	}
	include(string(dialect))
	include("common")
	b.WriteString("#line 1 \"generated\"\n")
	s.renderConversions(&b)
	if len(s.Program.Steps) > 0 {
		s.renderProgram(&b)
	}
	for _, name := range includes[s.Kernel] {
		include(name)
	}
	include(string(s.Kernel))
	return b.String()
}
