package gpu

import (
	"errors"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/lower"
	"github.com/orthant-go/orthant/kernels"
)

// The operands of windows.cl.
const (
	operandY = iota
	operandX
	operandW
	operandBias
	firstCounter
)

// IsDepthwise reports a forward or backward-data pass whose sums each read one channel.
func IsDepthwise(op *device.ConvOp) bool {
	return op.Pass == device.Forward && op.Channels == 1 && op.Filters <= 4 || op.Pass == device.BackwardData && op.Filters == 1 && op.Channels <= 4
}

// Conv implements device.Device.
func (e *Engine) Conv(op *device.ConvOp) error {
	if SuitsWinograd(e, op) {
		if err := Winograd(e, op); !errors.Is(err, device.ErrOutOfMemory) {
			return err
		}
	}
	return Direct(e, op)
}

// Direct is Conv by the plain sum.
func Direct(e *Engine, op *device.ConvOp) error {
	switch {
	case op.Pass == device.BackwardData:
		return lower.DataGradient(e, op, func(phase *device.ConvOp) error { return Direct(e, phase) })
	case op.Pass == device.BackwardFilter && e.suitsTapSums(op):
		return e.sumTaps(op)
	case op.Pass == device.BackwardFilter:
		op = lower.FilterGradientAsForward(op)
	case IsDepthwise(op):
		return e.launchWindow(op, false, nil)
	case e.suitsChannelsAsDepth(op):
		return e.launchWindow(channelsAsDepth(op), false, nil)
	}
	if product, ok := lower.AsGemm(op); ok && min(product.M, product.N) >= 32 && product.N%4 == 0 {
		return e.Gemm(product)
	}
	if suitsReducing(op) {
		return e.convByReducing(op)
	}
	return e.implicitGemm(op, nil)
}

// convProduct is a forward pass as a product, with a guess at its access that launchConv settles.
func convProduct(op *device.ConvOp) product {
	return product{
		batch: op.Groups, m: op.Filters, n: op.Batch * device.Count(op.Out[:]), k: op.Channels * op.Taps(), input: op.X.DType,
		a: access{alongK: true, vec: 4, gathered: op.W.Strides[device.ConvRank-1] != 1}, b: access{gathered: true}, vecC: 4,
	}
}

// BeatsCUDNN reports a float32 pass that Direct is expected to run faster on a Hopper
// GPU than cuDNN's plain sums do: one for the tensor cores, or one with few filters.
func BeatsCUDNN(e *Engine, op *device.ConvOp) bool {
	if !e.limits.Warpgroups || op.X.DType != device.Float32 {
		return false
	}
	p := convProduct(op)
	switch op.Pass {
	case device.BackwardData:
		phases := device.Count(op.Stride[:])
		p.m, p.n, p.k = op.Channels, op.Batch*device.Count(op.In[:])/phases, op.Filters*max(op.Taps()/phases, 1)
	case device.BackwardFilter:
		if e.suitsTapSums(op) {
			return true
		}
		p.n, p.k = p.k, p.n
	}
	return e.splits(p)
}

// implicitGemm takes a flag that says whether to change Y at all, or nil.
func (e *Engine) implicitGemm(op *device.ConvOp, wanted *device.Memory) error {
	of := convProduct(op)
	// What seldom runs is not worth the time that the split core takes to compile.
	p := e.planProduct(of, wanted == nil && e.splits(of))
	if p.parts == 1 {
		return e.afterPacking(&p, func() error { return e.launchConv(op, &p, wanted) })
	}
	scratch, shape := lower.Scratch{Device: e}, op.YShape()
	defer scratch.Free()
	sums, sum := op.Y, op.X.DType.Accumulator()
	if wanted != nil || op.HasEpilogue() || sums.DType != sum || !isDense(shape[:], sums) {
		if sums = scratch.Packed(sum, shape[:], 1, 2, 0, 3, 4, 5); scratch.Err != nil {
			return scratch.Err
		}
	}
	err := e.sumInParts(&p, sums.Mem, func(partial *device.Memory) error {
		inParts := device.ConvOp{ConvShape: op.ConvShape, X: op.X, W: op.W, Y: sums}
		inParts.Y.Mem = partial
		return e.afterPacking(&p, func() error { return e.launchConv(&inParts, &p, wanted) })
	})
	if err != nil || sums.Mem == op.Y.Mem {
		return err
	}
	if wanted == nil {
		return lower.FinishConv(e, op, sums)
	}
	m := lower.NewMap(shape[:], op.Y)
	m.Apply(device.OpWhere, m.Input(device.Operand{Mem: wanted, DType: device.Int32}, device.Bool), m.Input(sums, sum), m.Input(op.Y, sum))
	return e.Map(m.Finish())
}

// outputSpace has the axes of Y, and a counter for the position of the first tap along each of axes.
func outputSpace(op *device.ConvOp, axes []int) device.Space {
	s, shape := device.Space{Rank: device.ConvRank, Operands: make([]device.Operand, firstCounter+len(axes), firstCounter+4)}, op.YShape()
	copy(s.Shape[:], shape[:])
	s.Operands[operandY], s.Operands[operandX], s.Operands[operandBias] = op.Y, op.X, op.Bias
	s.Operands[operandW] = device.Operand{Mem: op.W.Mem, DType: op.W.DType, Offset: op.W.Offset, Strides: [device.MaxAxes]int{0, op.W.Strides[0], op.W.Strides[1]}}
	x := &s.Operands[operandX]
	x.Strides[2] = 0
	for axis := range device.Spatial {
		x.Offset -= op.Pad[axis] * x.Strides[device.FirstSpatial+axis]
		x.Strides[device.FirstSpatial+axis] *= op.Stride[axis]
	}
	for i, axis := range axes {
		s.Operands[firstCounter+i].Offset, s.Operands[firstCounter+i].Strides[device.FirstSpatial+axis] = -op.Pad[axis], op.Stride[axis]
	}
	return s
}

// windowed adds the Space and the epilogue's Scalars, and the buffers, the last of which holds Int32.
func (l *launch) windowed(op *device.ConvOp, s *device.Space, last *device.Memory) {
	l.space(s, 0, 1)
	l.epilogue(&op.Epilogue, op.X.DType, op.Y)
	l.operands(s.Operands[:firstCounter])
	l.memory(4, last)
	l.reachesPadding(op)
}

// reachesPadding notes the positions in the padding, which are formed though never read.
func (l *launch) reachesPadding(op *device.ConvOp) {
	for axis := range device.Spatial {
		l.reaches(4 * (abs(op.Pad[axis]) + abs(op.PadAfter(axis)) + op.In[axis]) * max(abs(op.X.Strides[device.FirstSpatial+axis]), 1))
	}
}

// convSpace is the Space of conv_operands.cl, with the first of its term axes.
func convSpace(op *device.ConvOp, checked []int) (s device.Space, terms int) {
	const pixels = 2
	s = outputSpace(op, checked)
	s.MoveAxis(0, pixels)
	for axis, size := range [...]int{op.Channels, op.Window[0], op.Window[1], op.Window[2]} {
		s.InsertAxis(s.Rank)
		s.Shape[s.Rank-1] = size
		s.Operands[operandX].Strides[s.Rank-1], s.Operands[operandW].Strides[s.Rank-1] = op.X.Strides[2+axis], op.W.Strides[2+axis]
		if axis > 0 {
			s.Operands[operandX].Strides[s.Rank-1] *= op.Dilation[axis-1]
		}
	}
	for i, axis := range checked {
		s.Operands[firstCounter+i].Strides[device.ConvRank+1+axis] = op.Dilation[axis]
	}
	s.SortAxes(device.ConvRank, s.Rank, operandX)
	if s.MergeAxes(device.ConvRank, s.Rank) == device.ConvRank {
		s.InsertAxis(s.Rank)
	}
	s.SortAxes(pixels, device.ConvRank, operandX)
	if terms = s.MergeAxes(pixels, device.ConvRank); terms == pixels {
		s.InsertAxis(pixels)
		terms++
	}
	return s, terms
}

// steps reports whether an operand's elements follow each other over axes [from, to), and
// whether every other axis then keeps fours of them aligned.
func steps(s *device.Space, operand, from, to int) (flat, inFours bool) {
	o, count := &s.Operands[operand], 1
	for axis := to - 1; axis >= from; axis-- {
		if s.Shape[axis] > 1 && o.Strides[axis] != count {
			return false, false
		}
		count *= s.Shape[axis]
	}
	misaligned := o.Offset | count
	for axis, stride := range o.Strides[:from] {
		misaligned |= stride * min(s.Shape[axis]-1, 1)
	}
	return true, misaligned%4 == 0
}

func (e *Engine) launchConv(op *device.ConvOp, p *productPlan, wanted *device.Memory) error {
	var checked []int
	var sizes [device.Spatial]int
	for axis := range device.Spatial {
		if op.Overhangs(axis) {
			sizes[len(checked)], checked = op.In[axis], append(checked, axis)
		}
	}
	s, terms := convSpace(op, checked)
	x, w := &s.Operands[operandX], &s.Operands[operandW]
	flat, filtersInFours := steps(&s, operandW, terms, s.Rank)
	_, outputsInFours := steps(&s, operandY, max(terms-2, 2), terms)
	if !outputsInFours {
		_, outputsInFours = steps(&s, operandY, terms-1, terms)
	}
	// Patches are read along whichever innermost axis makes the longer run of x.
	run := func(axis int) int { return min(s.Shape[axis], 16) * 16 / min(max(abs(x.Strides[axis]), 1), 256) }
	alongTerms := run(s.Rank-1) > run(terms-1)

	l := e.begin(kernels.Conv)
	l.windowed(op, &s, wanted)
	l.Flag("OPTIONAL", wanted != nil)
	l.Define("TERMS", terms)
	l.Define("CHECKS", len(checked))
	l.Flag("FLAT", flat)
	l.ints(sizes[:]...)
	p.a, p.b = access{alongK: flat || abs(w.Strides[1]) != 1, vec: fourIf(filtersInFours)}, access{alongK: alongTerms, vec: fourIf(!alongTerms)}
	p.vecC = fourIf(outputsInFours)
	return l.runProduct(p, op.Y.DType)
}

func fourIf(aligned bool) int {
	if aligned {
		return 4
	}
	return 1
}
