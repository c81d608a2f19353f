// Package kernel holds the CPU's inner loops: a portable Go version of each, and
// assembly that replaces it where the processor allows. A call does bounded work,
// since Go cannot preempt assembly, and touches only the elements it is given.
// Pitches and strides are in bytes.
package kernel

import (
	"unsafe"

	"github.com/orthant-go/orthant/device"
)

// Portable has no assembly, and Active is the best table for this processor.
var (
	Portable = newPortable()
	Active   = Portable.withAssembly()
)

// Table holds one kernel for each job and element type.
type Table struct {
	// ISA names the instruction set.
	ISA string
	// VectorBytes is a multiple of the vector length of every kernel.
	VectorBytes int
	// Ops is indexed by the type of the op's last argument. Those of halves are
	// shortcuts, which may be missing; they compute in float32 and round.
	Ops [device.NumOps][device.NumDTypes]Elementwise
	// Uniform holds shortcuts for Ops whose second argument is one element, used for every result.
	Uniform [device.NumOps][device.NumDTypes]Elementwise
	// Chains holds shortcuts for sequences of Ops, which may be missing.
	Chains [device.NumDTypes]Chain
	// Casts is indexed by source, then destination.
	Casts [device.NumDTypes][device.NumDTypes]Elementwise
	// Folds, Gemm and Windows exist for the Accumulator types. Max and Min of
	// narrower integers are shortcuts, which may be missing.
	Folds   [device.NumFolds][device.NumDTypes]Fold
	Gemm    [device.NumDTypes]Gemm
	Windows [device.NumDTypes]Windows
	// Pairs, for BFloat16 and Int16, is the Accumulator's Gemm with two terms in each element of a
	// and b. It has only Strips, which may be missing. BFloat16's take subnormal numbers for 0.
	Pairs [device.NumDTypes]Gemm
	// HalfDots, where not nil, is Float32's Dots on rows of halves, for a multiple of the vector length.
	HalfDots [device.NumDTypes]func(dst, rows, vector unsafe.Pointer, pitch, k int)
	// Scans, where not nil, add each row of src to sums, and store base + sums as that row of dst.
	Scans [device.NumDTypes]func(dst, src, base, sums unsafe.Pointer, rows, cols, pitch int)
	// RowScans, where not nil, store base + the running sums along packed rows, and the last row's total in sum.
	RowScans [device.NumDTypes]func(dst, src, base, sum unsafe.Pointer, rows, cols int)
	// Winograd exists for the float types, where there is assembly for it.
	Winograd [device.NumDTypes]Winograd

	// Stream, if not nil, copies to memory without passing through the caches. dst
	// and bytes are multiples of MaxVectorBytes. Other threads see it after a call with no bytes.
	// Meanwhile it loads as many bytes from the first three addresses of a Prefetch at ahead.
	Stream func(dst, src, ahead unsafe.Pointer, bytes int)

	// PickRows copies rows of at least MinPickedBytes from their offsets in src, and meanwhile
	// loads those that come lead later. The last lead offsets need not be valid.
	PickRows func(dst, src unsafe.Pointer, offsets *int, rows, bytes, dstPitch, lead int)

	// The data movers behind Copy, where there are any. Each takes rows of at
	// least minMoveBytes, or with masksMoves, all but the reversers any row.
	masksMoves bool
	copyRows   func(dst, src unsafe.Pointer, rows, bytes, dstPitch, srcPitch int)
	// evens, by element size, is copyRows from every second element.
	evens [9]func(dst, src unsafe.Pointer, rows, bytes, dstPitch, srcPitch int)
	// spreaders, by element size, is copyRows to every second element.
	spreaders [9]func(dst, src unsafe.Pointer, rows, bytes, dstPitch, srcPitch int)
	// reversers, by element size, is copyRows from elements that run backwards.
	reversers [9]func(dst, src unsafe.Pointer, rows, bytes, dstPitch, srcPitch int)
	// repeaters, by element size, is copyRows from one element for each row.
	repeaters [9]func(dst, src unsafe.Pointer, rows, bytes, dstPitch, srcPitch int)
	// ramp takes a positive multiple of four elements.
	ramp func(dst unsafe.Pointer, start, step int64, n int)
	// transposers is indexed by element size, and has the largest tiles first.
	transposers [9][]transposer
	// weavers, by element size and number of planes, alternate the elements of planes that are
	// pitch apart and have bytes each, at least minMoveBytes. unweavers part them again.
	weavers, unweavers [5][MaxPlanes + 1]func(woven, planes unsafe.Pointer, bytes, pitch int)
}

func newPortable() *Table {
	t := &Table{ISA: "portable", VectorBytes: 32, PickRows: pickRows}
	t.addPortableOps()
	t.addPortableStructure()
	t.addPortableFolds()
	t.addPortableGemm()
	return t
}

func (t Table) withAssembly() *Table {
	t.addAssembly()
	return &t
}

// Step finds the kernel of a step whose last argument has the given type.
func (t *Table) Step(step *device.Step, last device.DType) *Elementwise {
	if step.Op == device.OpCast {
		return &t.Casts[last][step.DType]
	}
	return &t.Ops[step.Op][last]
}

// Elementwise computes n adjacent results from up to three arguments. dst may be
// an argument of the same width. For a costly op of one argument, b is nil or
// points to a Prefetch. For any other op without a third argument, c is nil or points to one address of a Prefetch.
type Elementwise struct {
	Run func(dst, a, b, c unsafe.Pointer, n int)
	// n is positive. Lanes, if not 0, is a power of two that divides it.
	Lanes int
}

// Prefetch holds addresses whose next n elements to start loading. A kernel that
// computes for long can so hide the memory traffic of the steps round it.
type Prefetch [4]uintptr

// MaxVectorBytes bounds Lanes times the size of any argument.
const MaxVectorBytes = 64

// FoldFunc folds a block of rows. positions are Int64.
type FoldFunc func(values, positions, src unsafe.Pointer, rows, cols, pitch, firstRow int)

// Fold holds the kernels of one reduction. The Locate forms exist for Max and Min.
type Fold struct {
	// Rows folds each row into an element of values. LocateRows also stores the
	// column of the first NaN, else of the first extreme.
	Rows, LocateRows FoldFunc
	// SquareRows, if not nil, is Rows of the squares.
	SquareRows FoldFunc
	// DistanceRows, if not nil, is SquareRows of the differences from a second block, and
	// ProductRows is Rows of the products with it. That block is at positions, and its pitch is firstRow.
	DistanceRows, ProductRows FoldFunc
	// Columns folds every row into values. LocateColumns also stores
	// firstRow + row wherever a row takes the lead.
	Columns, LocateColumns FoldFunc
}

// Strip is the argument of a gemm micro-kernel, which computes a few rows of
// c = Alpha*a*b + Beta*c and does not read c if Beta is 0. Each sum runs in order of k.
type Strip struct {
	// Rows of A and C are adjacent elements.
	A, B, C unsafe.Pointer
	// Column j of row k of b is at B + k*BPitch + j/Cols*BPanel + j%Cols elements.
	APitch, BPitch, BPanel, CPitch int
	// For IndirectStrips, BOffsets[k] replaces k*BPitch, and BPanel is Cols elements.
	BOffsets *int
	N, K     int
	// Alpha and Beta hold the bits of an element.
	Alpha, Beta uint64
	// For Strips that finish, RowBias has an element to add to each row or ColumnBias one for
	// each column, if not nil. Then ReLU is applied, if Rectifies is not 0.
	RowBias, ColumnBias unsafe.Pointer
	Rectifies           int
	// While they compute, strips may start loading two vectors at each of Coming + Soon[i], for i
	// from SoonLeft - 1 down to 0. Those need not be valid memory. SoonLeft is left at what remains.
	Coming   uintptr
	Soon     *int
	SoonLeft int
}

// MaxStripRows bounds Gemm.Rows, and DotRows is the number of rows that Dots takes.
const (
	MaxStripRows = 6
	DotRows      = 4
)

// Gemm holds the micro-kernels of one type.
type Gemm struct {
	// Finishes says that Strips heed the biases and Rectifies.
	Finishes bool
	// Rows and Cols are the size of the register tile.
	Rows, Cols int
	// Strips is indexed by the number of rows.
	Strips, IndirectStrips [MaxStripRows + 1]func(s *Strip)
	// Dots stores the dot products of DotRows rows with a vector of k elements.
	Dots func(dst, rows, vector unsafe.Pointer, pitch, k int)
}

// DepthwiseRows is the number of rows that Depthwise computes.
const DepthwiseRows = 8

// Windows holds the kernels that do not mix channels. Those but Max are shortcuts, which may be nil.
type Windows struct {
	// Max stores the first NaN, else the first maximum, of src + offsets[tap] at each
	// of n positions, a multiple of the vector length, and the Int32 winning tap.
	Max func(values, winners, src unsafe.Pointer, offsets *int, taps, n int)
	// Depthwise sets row r of c to the sum over k of A[k] times the N elements at
	// B + BOffsets[k] + r*BPitch. It may read up to a vector more.
	Depthwise func(s *Strip)
	// Channels, by the number of rows, is Depthwise with a factor for each column: row k of a,
	// whose rows are APitch apart, takes the place of A[k]. It adds Beta times c.
	Channels [DepthwiseRows + 1]func(s *Strip)
	// Dot adds the products of two blocks' elements to total.
	Dot func(total, x, y unsafe.Pointer, rows, cols, xPitch, yPitch int)
}

// Transform maps a small square of values at each of n positions, a multiple of
// the vector length. Value i of the source starts at src + offsets[i], and each
// of the result's starts pitch after the last.
type Transform func(dst, src unsafe.Pointer, offsets *int, pitch, n int)

// Winograd holds the transforms of F(2x2, 3x3).
type Winograd struct {
	// Input maps 4x4 values to 4x4, and Filter 3x3 to 4x4.
	Input, Filter Transform
	// Output maps 4x4 values to two rows, in which the two columns alternate.
	Output Transform
}

type (
	signed   interface{ int8 | int16 | int32 | int64 }
	unsigned interface {
		uint8 | uint16 | uint32 | uint64
	}
	integer interface{ signed | unsigned }
	float   interface{ float32 | float64 }
	// Real is the set of types that kernels compute in.
	Real interface{ integer | float }
)

// Slice views n elements at p.
func Slice[T Real | bool](p unsafe.Pointer, n int) []T { return unsafe.Slice((*T)(p), n) }
