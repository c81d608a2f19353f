package gpu

import (
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/lower"
	"github.com/orthant-go/orthant/internal/number"
	"github.com/orthant-go/orthant/kernels"
)

// Winograd's F(4x4, 3x3) turns a 3x3 convolution into 36 matrix products with a
// quarter of the multiplications. Guards check the inputs on the device, and the
// plain kernel that is queued last does nothing unless one has objected.
const (
	tileOut, tileIn, taps = 4, 6, 3
	maxWinogradScratch    = 1 << 30
	// maxRatio bounds the largest magnitude in a tile over the sum in one window.
	maxRatio = 16
)

// These points, with infinity, give less error than small whole numbers do.
var winogradPoints = [tileIn - 1]float64{0, 0.625, -0.625, 1.5, -1.5}

// Each transform maps the tile of one operand to the 6x6 points.
var inputTransform, filterTransform, outputTransform = winogradTransforms()

// winogradTransforms is the Toom-Cook construction.
func winogradTransforms() (input, filter, output [][]float64) {
	for j := range tileIn {
		roots, powers, scale := []float64{1}, make([]float64, tileOut), 1.0
		for l, point := range winogradPoints {
			if l != j {
				roots = append([]float64{0}, roots...)
				for i := range len(roots) - 1 {
					roots[i] -= point * roots[i+1]
				}
			}
			if l != j && j < len(winogradPoints) {
				scale *= winogradPoints[j] - point
			}
		}
		scaled := make([]float64, taps)
		if j == len(winogradPoints) {
			powers[tileOut-1], scaled[taps-1] = 1, 1
		} else {
			for i, power := 0, 1.0; i < tileOut; i, power = i+1, power*winogradPoints[j] {
				if powers[i] = power; i < taps {
					scaled[i] = power / scale
				}
			}
		}
		input, filter, output = append(input, append(roots, 0)[:tileIn]), append(filter, scaled), append(output, powers)
	}
	return input, filter, output
}

func tileCount(op *device.ConvOp) int {
	return op.Batch * ceilDiv(op.Out[1], tileOut) * ceilDiv(op.Out[2], tileOut)
}

// SuitsWinograd reports a convolution that Winograd is expected to speed up.
func SuitsWinograd(e *Engine, op *device.ConvOp) bool {
	tiles := tileCount(op)
	return op.X.DType == device.Float32 && op.Groups == 1 && min(op.Channels, op.Filters) >= 64 &&
		op.Window == [...]int{1, taps, taps} && op.Stride == [...]int{1, 1, 1} && op.Dilation[1] == 1 && op.Dilation[2] == 1 &&
		op.In[0] == 1 && op.Out[0] == 1 && max(op.Pad[1], op.Pad[2], op.PadAfter(1), op.PadAfter(2)) <= 1 && min(op.Out[1], op.Out[2]) >= 7 &&
		tiles >= 2*e.limits.Units && tiles*op.Channels*op.Filters >= e.limits.Units<<16 &&
		(tiles*(op.Channels+op.Filters)+op.Channels*op.Filters)*tileIn*tileIn*op.X.DType.Size() <= maxWinogradScratch
}

// tiled is one operand of a Winograd convolution as [outer, inner] planes cut
// into tiles, and its transform as a matrix for each point.
type tiled struct {
	planes       device.Operand
	outer, inner int
	// size is a plane's, and outputs the range of the windows or elements that its tiles are for.
	size, outputs, pad [2]int
	transform          [][]float64
	window             int
	// points is [point, inner, outer, tile row, tile column], with rows of pitch elements.
	points device.Operand
	pitch  int
}

func (t *tiled) tiles(axis int) int { return ceilDiv(t.outputs[axis], tileOut) }

// Winograd runs a convolution that suits it.
func Winograd(e *Engine, op *device.ConvOp) error {
	if op.Pass == device.BackwardData {
		return lower.DataGradient(e, op, func(phase *device.ConvOp) error { return Winograd(e, phase) })
	}
	dtype, out, window := op.X.DType, [2]int(op.Out[1:]), [2]int{taps, taps}
	filters := op.W
	filters.Strides[0], filters.Strides[2] = op.W.Strides[2], op.W.Strides[1]
	x := &tiled{planes: op.X, outer: op.Batch, inner: op.Channels, size: [2]int(op.In[1:]), outputs: out, pad: [2]int(op.Pad[1:]), transform: inputTransform, window: taps}
	y := &tiled{planes: op.Y, outer: op.Batch, inner: op.Filters, size: out, outputs: out, transform: outputTransform, window: 1}
	w := &tiled{planes: filters, outer: op.Channels, inner: op.Filters, size: window, outputs: window, transform: filterTransform, window: 1}

	scratch := lower.Scratch{Device: e}
	defer scratch.Free()
	for _, t := range []*tiled{x, w, y} {
		t.pitch = ceilDiv(t.outer*t.tiles(0)*t.tiles(1), 4) * 4
		t.points = scratch.Packed(dtype, []int{tileIn * tileIn, t.inner * t.pitch})
	}
	objection := scratch.Packed(device.Int32, nil)
	if scratch.Err != nil {
		return scratch.Err
	}
	other, result := w, y
	product := device.GemmOp{M: op.Filters, N: tileCount(op), K: op.Channels, B: device.MatrixStrides{Row: x.pitch, Col: 1}, Alpha: 1}
	if op.Pass == device.BackwardFilter {
		other, result = y, w
		product.N, product.K, product.B = product.K, product.N, product.B.T()
	}
	product.A, product.C = device.MatrixStrides{Row: other.pitch, Col: 1}, device.MatrixStrides{Row: result.pitch, Col: 1}
	product.Batch = device.Space{Rank: 1, Shape: [device.MaxAxes]int{tileIn * tileIn}, Operands: []device.Operand{result.points, other.points, x.points}}

	plain := device.ConvOp{ConvShape: op.ConvShape, X: op.X, W: op.W, Y: op.Y}
	if op.Pass == device.BackwardFilter {
		plain = *lower.FilterGradientAsForward(op)
	}
	for _, stage := range [...]func() error{
		func() error { return lower.Fill(e, nil, objection, 0) },
		func() error { return e.guard(&scratch, x, false, objection) },
		func() error { return e.transform(x, false) },
		func() error { return e.guard(&scratch, other, other == w, objection) },
		func() error { return e.transform(other, false) },
		func() error { return e.Gemm(&product) },
		func() error { return e.transform(result, true) },
		func() error { return e.implicitGemm(&plain, objection.Mem) },
	} {
		if err := stage(); err != nil {
			return err
		}
	}
	if !op.HasEpilogue() {
		return nil
	}
	return lower.FinishConv(e, op, op.Y)
}

// tileSpace is the Space of winograd.cl, from t's planes to its points.
func (t *tiled) tileSpace() (s device.Space, points, planes [4]int) {
	row, col := t.planes.Strides[device.FirstSpatial+1], t.planes.Strides[device.FirstSpatial+2]
	type strides = [device.MaxAxes]int
	s = device.Space{Rank: 4, Shape: strides{t.inner, t.outer, t.tiles(0), t.tiles(1)}, Operands: []device.Operand{
		{Mem: t.points.Mem, DType: t.points.DType, Strides: strides{t.pitch, t.tiles(0) * t.tiles(1), t.tiles(1), 1}},
		{Mem: t.planes.Mem, DType: t.planes.DType, Offset: t.planes.Offset - t.pad[0]*row - t.pad[1]*col,
			Strides: strides{t.planes.Strides[2], t.planes.Strides[0], tileOut * row, tileOut * col}},
		{}, {},
		{Offset: -t.pad[0], Strides: strides{2: tileOut}}, {Offset: -t.pad[1], Strides: strides{3: tileOut}},
	}}
	return s, [...]int{tileIn * t.inner * t.pitch, t.inner * t.pitch, tileIn, tileIn}, [...]int{row, col, t.size[0], t.size[1]}
}

func (l *launch) tiles(s *device.Space, to, from [4]int, in int) (count int) {
	l.Define("IN", in)
	l.Type("sum", s.Operands[1].DType)
	l.space(s, 0, 1)
	l.ints(to[:]...)
	l.ints(from[:]...)
	count = s.Count(0, s.Rank)
	l.ints(count)
	l.operands(s.Operands[:2])
	return count
}

// transform fills t's points from its planes, or with back the other way round.
func (e *Engine) transform(t *tiled, back bool) error {
	s, to, from := t.tileSpace()
	in, out := len(t.transform[0]), tileIn
	if o := s.Operands; back {
		o[0], o[1], o[2], o[3], o[4], o[5] = o[1], o[0], o[4], o[5], o[2], o[3]
		to, from, in, out = from, to, out, in
	}
	l := e.begin(kernels.Winograd)
	l.Define("OUT", out)
	count := l.tiles(&s, to, from, in)
	for r := range out {
		for c := range in {
			if back {
				l.bits(number.Factor(t.planes.DType, t.transform[c][r]))
			} else {
				l.bits(number.Factor(t.planes.DType, t.transform[r][c]))
			}
		}
	}
	return l.runItems(count)
}

// guard sums magnitudes over the channels, which are t's inner axis unless it is the filters, and checks them.
func (e *Engine) guard(scratch *lower.Scratch, t *tiled, isFilter bool, objection device.Operand) error {
	summed, kept, folded := *t, 0, 2
	if summed.inner = 1; isFilter {
		summed.outer, kept, folded = t.inner, 2, 0
	}
	dtype, from := t.planes.DType, t.planes.Strides
	summed.planes = scratch.Packed(dtype, []int{summed.outer, 1, 1, 1, t.size[0], t.size[1]})
	if scratch.Err != nil {
		return scratch.Err
	}
	sums, source := summed.planes, t.planes
	sums.Strides = [device.MaxAxes]int{t.size[0] * t.size[1], t.size[1], 1}
	source.Strides = [device.MaxAxes]int{from[kept], from[4], from[5], from[folded]}
	m := lower.NewMap([]int{summed.outer, t.size[0], t.size[1], t.outer * t.inner / summed.outer}, sums)
	m.Apply(device.OpAbs, m.Input(source, dtype))
	if err := e.Reduce(m.Fold(device.Sum)); err != nil {
		return err
	}

	s, _, planes := summed.tileSpace()
	s.Operands[0] = objection
	s.Operands[2].Strides[2], s.Operands[3].Strides[3] = tileOut, tileOut
	l := e.begin(kernels.WinogradGuard)
	l.Define("WINDOW", t.window)
	count := l.tiles(&s, [4]int{2: t.outputs[0], 3: t.outputs[1]}, planes, len(t.transform[0]))
	l.ints(maxRatio)
	return l.runItems(count)
}
