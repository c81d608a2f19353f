package gpu

import (
	"math"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/lower"
	"github.com/orthant-go/orthant/internal/number"
	"github.com/orthant-go/orthant/kernels"
)

const (
	// groupsPerUnit is how many work-groups keep a multiprocessor busy.
	groupsPerUnit = 8
	warp          = 32
	// maxMeetings bounds the blocks of results whose parts meet in one launch.
	maxMeetings = 1024
)

// fullLoad is how many work-items keep the device busy.
func (e *Engine) fullLoad() int { return groupsPerUnit * e.limits.Units * e.group }

// reducePlan is the shape of a launch of reduce.cl. results and terms count vectors.
type reducePlan struct {
	along                     bool
	vectorAxis, vec, depth    int
	results, terms            int
	lanes, parts, termsInPart int
	// blocks counts the work-groups of each part, and meet says that the last of the parts folds them all.
	blocks int
	meet   bool
	// long has a loop of its own for whole batches.
	long bool
}

// Reduce implements device.Device.
func (e *Engine) Reduce(op *device.ReduceOp) error { return e.reduce(op, nil) }

// reduce takes the indices found by an earlier pass, if op folds that one's parts.
func (e *Engine) reduce(op *device.ReduceOp, earlier *device.Memory) error {
	p := e.planReduce(op, earlier != nil)
	if p.parts == 1 {
		return e.launchReduce(op, p, op.Operands[0].Mem, op.Indices, earlier)
	}
	outputs, dtype := op.Count(0, op.Kept), op.Result()
	scratch := lower.Scratch{Device: e}
	defer scratch.Free()
	values := scratch.Take(p.parts * outputs * dtype.Size())
	var indices *device.Memory
	if op.Indices != nil {
		indices = scratch.Take(p.parts * outputs * 8)
	}
	if scratch.Err != nil {
		return scratch.Err
	}
	if err := e.launchReduce(op, p, values, indices, earlier); err != nil || p.meet {
		return err
	}
	return e.reduce(op.OverParts(values, p.parts), indices)
}

func (e *Engine) planReduce(op *device.ReduceOp, isSecondPass bool) reducePlan {
	last, main := op.Rank-1, &op.Operands[op.LargestInput()]
	p := reducePlan{results: op.Count(0, op.Kept), terms: op.Count(op.Kept, op.Rank), vectorAxis: op.Kept - 1, depth: 4}
	keptStride, foldedStride := abs(main.Strides[op.Kept-1]), abs(main.Strides[last])
	if p.along = p.results == 1 || keptStride != 1 && (foldedStride < keptStride || keptStride == 0); p.along {
		p.vectorAxis = last
	}
	p.vec = vectorLength(op.Operands[1:], 8)
	if !p.along {
		p.vec = min(p.vec, 4)
	}
	total := p.results * p.terms
	for p.vec > 1 && (total < vectorFrom || op.Shape[p.vectorAxis]%p.vec != 0 || !inVectors(&op.Space, main, p.vectorAxis, p.vec)) {
		p.vec /= 2
	}
	loadBytes := p.vec * main.DType.Size()
	if p.along {
		p.terms /= p.vec
	} else {
		p.results /= p.vec
	}
	if (p.vec < 4 || p.along) && p.terms > 4 {
		p.depth = 8
	}

	// Enough work-items to fill the device, each with a few batches of loads.
	wanted := e.fullLoad()
	p.lanes = ceilPowerOfTwo(min(ceilDiv(2*wanted, p.results), ceilDiv(p.terms, p.depth), e.group))
	if p.along {
		// Few lanes spend less on merging their totals, and many make better use of each sector.
		termsEach := 16
		if loadBytes >= 8 {
			termsEach = 8
		}
		p.lanes = max(p.lanes, min(floorPowerOfTwo(p.terms/2), max(4, floorPowerOfTwo(p.terms/termsEach)), warp, e.group))
	} else if total >= wanted {
		p.lanes = min(p.lanes, max(e.group/min(ceilPowerOfTwo(p.results), warp), 1))
	}
	perLane := ceilDiv(p.terms, p.lanes)
	if p.depth == 8 && 5*roundUp(perLane, 4) < 4*roundUp(perLane, 8) {
		p.depth = 4
	}
	if !isSecondPass && perLane > 4*p.depth {
		// Across the results, every part is a whole row of partial results to write and read again.
		if !p.along && loadBytes >= 8 {
			wanted /= 4
		}
		p.parts = min(2*wanted/(p.results*p.lanes), perLane/(2*p.depth))
	}
	batch := p.lanes * p.depth
	p.termsInPart = ceilDiv(ceilDiv(p.terms, max(p.parts, 1)), batch) * batch
	p.parts, p.blocks = ceilDiv(p.terms, p.termsInPart), ceilDiv(p.results, e.group/p.lanes)
	p.long = loadBytes <= 4 && p.termsInPart >= 3*batch
	p.meet = e.limits.GroupsMeet && p.parts > 1 && p.parts <= 16*p.lanes && p.blocks <= maxMeetings && total <= 64*e.fullLoad()
	return p
}

func (e *Engine) launchReduce(op *device.ReduceOp, p reducePlan, values, indices, earlier *device.Memory) error {
	dtype, meetings := op.Result(), 0
	if p.meet {
		meetings = maxMeetings
	}
	l := e.begin(kernels.Reduce)
	l.Define("FOLD", int(op.Fold))
	l.Define("KEPT", op.Kept)
	l.Define("DEPTH", p.depth)
	l.Define("GROUP_LOG2", log2(l.group))
	l.Flag("ALONG", p.along)
	l.Flag("COOPERATE", p.lanes > 1)
	l.Flag("COMPENSATE", op.Fold == device.Sum && dtype.Is(device.Floating))
	l.Flag("LOCATE", indices != nil)
	l.Flag("FORWARDED", earlier != nil)
	l.Flag("LONG", p.long)
	l.Define("MEETINGS", meetings)
	l.Type("wrapping", wrapping(dtype))
	l.space(&op.Space, p.vectorAxis, p.vec)
	l.program(&op.Space, &op.Program, p.vectorAxis, p.vec)
	l.divisors(p.blocks)
	l.ints(p.results, p.terms, p.termsInPart, p.parts, op.Count(0, op.Kept), log2(p.lanes))
	l.bits(identity(op.Fold, dtype))
	l.reaches(p.parts*p.termsInPart*p.vec, p.results)
	l.memory(dtype.Size(), values)
	l.memory(8, indices, earlier)
	l.memory(dtype.Size(), op.Operands[0].Mem)
	l.memory(8, op.Indices)
	var posted uintptr
	if dst := &op.Operands[0]; e.post.box != nil && op.Count(0, op.Kept) == 1 && dst.Offset == 0 && op.Indices == nil && (p.parts == 1 || p.meet) {
		posted = dst.Mem.Handle
	}
	l.posting(posted, dtype.Size())
	l.operands(op.Operands[1:])
	return l.run(p.blocks * p.parts)
}

// wrapping is the type that adds and multiplies like dtype, with overflow defined in C.
func wrapping(dtype device.DType) device.DType {
	if dtype.Is(device.Integer) {
		return dtype.Bits()
	}
	return dtype
}

func identity(fold device.Fold, dtype device.DType) uint64 {
	value := [...]float64{device.Sum: 0, device.Prod: 1, device.Max: math.Inf(-1), device.Min: math.Inf(1)}[fold]
	return number.Bits(dtype, value)
}
