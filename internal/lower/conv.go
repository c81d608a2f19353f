package lower

import "github.com/orthant-go/orthant/device"

// FinishConv stores the epilogue of sums in op's destination, which they may be.
func FinishConv(dev device.Device, op *device.ConvOp, sums device.Operand) error {
	dst, shape := op.Destination()
	m := NewMap(shape[:], *dst)
	m.Epilogue(&op.Epilogue, m.Sums(sums), op.Bias)
	return dev.Map(m.Finish())
}

// AsGemm restates a forward pass with one tap as a product, if the pixels of X
// and Y each lie at one stride. It fails for a bias that differs between groups.
func AsGemm(op *device.ConvOp) (*device.GemmOp, bool) {
	pixels := device.Space{Rank: device.Spatial, Operands: make([]device.Operand, 2)}
	for axis := range device.Spatial {
		if op.Window[axis] != 1 || op.Pad[axis] != 0 || op.Overhangs(axis) {
			return nil, false
		}
		pixels.Shape[axis] = op.Out[axis]
		pixels.Operands[0].Strides[axis] = op.Y.Strides[device.FirstSpatial+axis]
		pixels.Operands[1].Strides[axis] = op.X.Strides[device.FirstSpatial+axis] * op.Stride[axis]
	}
	if pixels.Simplify(); pixels.Rank > 1 || op.Channels == 1 || op.Bias.Mem != nil && op.Groups > 1 {
		return nil, false
	}
	w := op.W
	w.Strides[0], w.Strides[1] = 0, op.W.Strides[0]
	g := &device.GemmOp{
		Batch: device.Space{Rank: 2, Shape: [device.MaxAxes]int{op.Batch, op.Groups}, Operands: []device.Operand{op.Y, w, op.X}},
		M:     op.Filters, N: pixels.Shape[0], K: op.Channels, Alpha: 1,
		A: device.MatrixStrides{Row: op.W.Strides[1], Col: op.W.Strides[2]},
		B: device.MatrixStrides{Row: op.X.Strides[2], Col: pixels.Operands[1].Strides[0]},
		C: device.MatrixStrides{Row: op.Y.Strides[2], Col: pixels.Operands[0].Strides[0]},
	}
	g.Epilogue = op.Epilogue
	g.Bias.Strides = [device.MaxAxes]int{op.Bias.Strides[2]}
	g.Batch.MergeAxes(0, 2)
	if g.C.Row == 1 {
		g.Transpose()
		g.StackBatchOnRows()
	}
	return g, true
}

// FilterGradientAsForward treats the batch as channels, and Y as the filter that slides over X.
func FilterGradientAsForward(op *device.ConvOp) *device.ConvOp {
	f := *op
	f.Pass, f.Batch, f.Channels = device.Forward, op.Channels, op.Batch
	f.Out, f.Window, f.Stride, f.Dilation = op.Window, op.Out, op.Dilation, op.Stride
	f.X, f.W, f.Y = leading(op.X, 2, 1, 0), leading(op.Y, 1, 2, 0), leading(op.W, 2, 0, 1)
	return &f
}

// leading permutes the three axes before the spatial ones.
func leading(o device.Operand, a, b, c int) device.Operand {
	o.Strides[0], o.Strides[1], o.Strides[2] = o.Strides[a], o.Strides[b], o.Strides[c]
	return o
}

// DataGradient runs the backward-data pass as forward ones. The inputs that are
// alike modulo the stride are reached by the same taps, and so form a
// convolution of Y at stride 1 with those taps reversed.
func DataGradient(dev device.Device, op *device.ConvOp, forward func(*device.ConvOp) error) error {
	f := *op
	f.Pass, f.Channels, f.Filters, f.In = device.Forward, op.Filters, op.Channels, op.Out
	f.X, f.W, f.Y = op.Y, leading(op.W, 0, 2, 1), op.X
	var phases []device.ConvOp
	covered := 0
	eachPhase(op, f, 0, func(phase device.ConvOp) {
		phases = append(phases, phase)
		covered += device.Count(phase.Out[:])
	})
	var err error
	if shape := op.XShape(); covered < device.Count(op.In[:]) {
		err = Fill(dev, shape[:], op.X, 0)
	}
	for i := 0; i < len(phases) && err == nil; i++ {
		err = forward(&phases[i])
	}
	return err
}

func eachPhase(op *device.ConvOp, f device.ConvOp, axis int, visit func(device.ConvOp)) {
	if axis == device.Spatial {
		visit(f)
		return
	}
	stride, dilation, s := op.Stride[axis], op.Dilation[axis], device.FirstSpatial+axis
	common := gcd(stride, dilation)
	period := stride / common
	for firstTap := range min(period, op.Window[axis]) {
		reach := firstTap*dilation - op.Pad[axis]
		first := (reach%stride + stride) % stride
		if first >= op.In[axis] {
			continue
		}
		p, taps := f, (op.Window[axis]-1-firstTap)/period+1
		p.Out[axis], p.Window[axis], p.Stride[axis], p.Dilation[axis] = (op.In[axis]-1-first)/stride+1, taps, 1, dilation/common
		p.Pad[axis] = (taps-1)*p.Dilation[axis] - (first-reach)/stride
		p.Y.Offset += first * f.Y.Strides[s]
		p.Y.Strides[s] *= stride
		p.W.Offset += (firstTap + (taps-1)*period) * f.W.Strides[s]
		p.W.Strides[s] *= -period
		eachPhase(op, p, axis+1, visit)
	}
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
