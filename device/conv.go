package device

// Spatial is the number of spatial axes that a backend sees. Leading ones are
// added, with size 1, to arrays that have fewer.
const Spatial = 3

// The axes of a convolution's operands. X and Y are [batch, group, channel,
// spatial...], and W is [group, filter, channel, spatial...].
const (
	ConvRank     = 3 + Spatial
	FirstSpatial = 3
)

// Windows says how windows slide. Tap t of output o reads input
// o*Stride + t*Dilation - Pad, which may lie outside; Pad may be negative.
type Windows struct {
	In, Out, Window, Stride, Dilation, Pad [Spatial]int
}

// Taps is the number of elements in a window.
func (w *Windows) Taps() int { return Count(w.Window[:]) }

// Overhangs reports whether some window reaches outside the input along an axis.
func (w *Windows) Overhangs(axis int) bool {
	return w.Pad[axis] > 0 || w.PadAfter(axis) > 0
}

// PadAfter is how far the last window reaches past the input's end.
func (w *Windows) PadAfter(axis int) int {
	return (w.Out[axis]-1)*w.Stride[axis] + (w.Window[axis]-1)*w.Dilation[axis] + 1 - w.Pad[axis] - w.In[axis]
}

// ConvShape is the geometry of a convolution. Channels and Filters count one group's.
type ConvShape struct {
	Batch, Groups, Channels, Filters int
	Windows
}

// XShape is the shape of the input.
func (s *ConvShape) XShape() [ConvRank]int { return convShape(s.Batch, s.Groups, s.Channels, s.In) }

// WShape is the shape of the filters.
func (s *ConvShape) WShape() [ConvRank]int {
	return convShape(s.Groups, s.Filters, s.Channels, s.Window)
}

// YShape is the shape of the output.
func (s *ConvShape) YShape() [ConvRank]int { return convShape(s.Batch, s.Groups, s.Filters, s.Out) }

func convShape(a, b, c int, spatial [Spatial]int) [ConvRank]int {
	return [ConvRank]int{a, b, c, spatial[0], spatial[1], spatial[2]}
}

// ConvPass says which operand of a convolution is computed from the other two.
type ConvPass uint8

// The passes compute Y, the gradient for X, and the gradient for W.
const (
	Forward ConvPass = iota
	BackwardData
	BackwardFilter
)

func (p ConvPass) String() string {
	return [...]string{"forward", "backward data", "backward filter"}[p]
}

// ConvOp is one pass of a cross-correlation with zero padding. The two inputs
// share a type, and the destination, which is new memory, has that type or its Accumulator.
type ConvOp struct {
	Pass ConvPass
	ConvShape
	X, W, Y Operand
	// Only the forward pass has a bias, which is broadcast over Y, or an activation.
	Epilogue
}

// Destination is the operand that the pass computes, with its shape.
func (op *ConvOp) Destination() (*Operand, [ConvRank]int) {
	switch op.Pass {
	case BackwardData:
		return &op.X, op.XShape()
	case BackwardFilter:
		return &op.W, op.WShape()
	}
	return &op.Y, op.YShape()
}

// MaxPoolOp takes the first NaN, else the first maximum, of each window. Channels,
// Filters and Dilation are 1, and every window holds some of the input.
type MaxPoolOp struct {
	ConvShape
	X, Y Operand
	// Winners, laid out like a forward pass's Y, takes the Int32 number of each window's winning tap if
	// it has memory. In a window of the lowest value, that may be 0 even if it is padding.
	Winners Operand
	// Backward adds each element of Y where its winner is in X, which is new, packed
	// channels-first or channels-last, and starts at zero. Both are Float32 or Float64.
	Backward bool
}
