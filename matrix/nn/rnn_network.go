package nn

import (
	"slices"
	"unsafe"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
)

// network is one run of an RNN through its layers. Its temporaries are the tape.
type network struct {
	*call
	cell
	lanes                []*lane
	directions           int
	steps, batch, hidden int
	dropout              float64
	dtype                device.DType
	onGPU, onHost        bool
	// rowsInside lays each step's values out with the rows innermost, and not the batch.
	rowsInside bool
	// live is a [steps, 1, batch] mask of the steps within each sequence, or nil for all.
	live *array.Array
	// seeds has the dropout seed of each layer's input.
	seeds []uint64
	// backwardErr is why the latest backward pass left the gradients unfinished.
	backwardErr error
}

// state is H and C.
type state = [2]*array.Array

func (n *network) free() {
	n.end()
	n.check(device.Errorf(device.ErrFreed, "the RNN's tape was freed"))
}

// scratch has unspecified contents, and lasts as long as the tape.
func (n *network) scratch(shape ...int) *array.Array {
	return n.hold(n.first.NewResult(n.dtype, shape))
}

// widened is a in the type that the network computes in, and in its scope.
func (n *network) widened(a *array.Array) *array.Array {
	if a = a.In(n.first.Scope()); array.Of(a).DType().IsHalf() {
		return n.hold(wide(a).Eval())
	}
	return a
}

func (n *network) checkArguments(kind Cell, lengths []int) {
	n.check(checkProbability(n.dropout))
	for _, l := range n.lanes {
		n.check(l.weights[1].Err())
	}
	switch {
	case int(kind) >= len(cells):
		n.check(device.Errorf(device.ErrArgument, "unknown cell %d", kind))
	case n.first.Rank() != 3:
		n.check(device.Errorf(device.ErrShape, "the input is not [steps, batch, features]"))
	case len(n.lanes) == 0 || len(n.lanes)%n.directions != 0 || n.lanes[0].weights[1].Rank() != 2:
		n.check(device.Errorf(device.ErrShape, "%d sets of weights do not make layers of %d directions with a matrix HH", len(n.lanes), n.directions))
	}
	if n.err != nil {
		return
	}
	features := n.first.Shape()[2]
	n.cell, n.dtype, n.steps, n.batch, n.hidden = cells[kind], wide(n.first).DType(), n.first.Shape()[0], n.first.Shape()[1], n.lanes[0].weights[1].Shape()[1]
	for i, l := range n.lanes {
		if i == n.directions {
			features = n.directions * n.hidden
		}
		rows := n.gates * n.hidden
		n.check(array.CheckShapeIs("IH", l.weights[0], []int{rows, features}))
		n.check(array.CheckShapeIs("HH", l.weights[1], []int{rows, n.hidden}))
		n.optional("BiasIH", l.weights[2], []int{rows})
		n.optional("BiasHH", l.weights[3], []int{rows})
	}
	if lengths != nil && (len(lengths) != n.batch || slices.ContainsFunc(lengths, func(length int) bool { return length < 0 || length > n.steps })) {
		n.check(device.Errorf(device.ErrShape, "the lengths %v are not %d numbers from 0 to %d", lengths, n.batch, n.steps))
	}
}

func (n *network) stateShape() []int { return []int{len(n.lanes), n.batch, n.hidden} }

// loadState stores lane i's share of s in dst, [parts, hidden, batch].
func (n *network) loadState(dst *array.Array, s state, i int) {
	for part := range n.states {
		value := array.Number(n.dtype, 0)
		if n.optional("the state", s[part], n.stateShape()); s[part] != nil {
			value = wide(s[part].Index(0, i).T())
		}
		n.check(dst.Index(0, part).Assign(value))
	}
}

// results returns a new [steps, batch, features] result with the lanes' states joined, or frees it.
func (n *network) results(sequence *array.Array, stateOf func(*lane) *array.Array) (_ *array.Array, s state) {
	for part := 0; part < n.states && n.err == nil; part++ {
		var rows []*array.Array
		for _, l := range n.lanes {
			rows = append(rows, stateOf(l).Index(0, part).T())
		}
		s[part] = array.Stack(0, rows).Narrow(array.Of(n.first).DType())
	}
	if n.err != nil {
		sequence.Free()
		return n.failure(), state{n.failure(), n.failure()}
	}
	return sequence, s
}

// masked zeroes the steps past each sequence's end, in [steps, batch, features].
func (n *network) masked(x array.Expr) array.Expr {
	if n.live == nil {
		return x
	}
	return x.Where(array.Of(n.live.T()), zero(x))
}

// layerOutput is scratch, or for the last layer the result itself.
func (n *network) layerOutput(last bool, features int) *array.Array {
	if last {
		return n.first.NewResult(array.Of(n.first).DType(), []int{n.steps, n.batch, features})
	}
	return n.scratch(n.steps, n.batch, features)
}

func (n *network) forward(kind Cell, initial state, lengths []int, seed uint64) (*array.Array, state) {
	if n.checkArguments(kind, lengths); n.err != nil {
		return n.results(nil, nil)
	}
	x := n.widened(n.first)
	info := n.first.Device().Info()
	n.onGPU, n.onHost = info.GPU, info.SharesHostMemory
	// With the batch innermost, products read the weights in place, but only a batch of whole vectors keeps a CPU busy.
	n.rowsInside = n.onHost && n.batch%32 != 0
	if lengths != nil {
		ends := make([]int64, n.batch)
		for i, length := range lengths {
			ends[i] = int64(length)
		}
		limits := n.temp(array.FromBytes(n.first.Device(), device.Int64, unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(ends))), 8*len(ends)), nil))
		step := array.Counter(n.first.Device(), device.Layout{Shape: []int{n.steps, 1, 1}, Strides: []int{1, 0, 0}})
		n.live = n.hold(step.Op(device.OpLess, limits).Eval().Own(n.first.Scope()))
		// Whatever the padding holds must not reach the gradients for the weights.
		x = n.hold(n.masked(array.Of(x)).Eval())
	}
	for first := 0; first < len(n.lanes); first += n.directions {
		if seed = nextSeed(seed); first > 0 && n.dropout > 0 {
			x = n.hold(dropout(x, n.dropout, seed))
		}
		n.seeds = append(n.seeds, seed)
		y := n.layerOutput(first+n.directions == len(n.lanes), n.directions*n.hidden)
		for direction, l := range n.lanes[first:][:n.directions] {
			l.index, l.reverse, l.x = first+direction, direction == 1, x
			n.check(l.share(y).Assign(n.masked(array.Of(l.forward(initial)))))
		}
		x = y
	}
	return n.results(x, func(l *lane) *array.Array { return l.history.Index(0, -1) })
}

func (n *network) backwardData(dy *array.Array, dFinal state) (*array.Array, state) {
	if n.err != nil {
		return n.results(nil, nil)
	}
	// A mistake in these arguments does not spoil the tape.
	defer func() { n.err = nil }()
	shape := []int{n.steps, n.batch, n.directions * n.hidden}
	if n.optional("dy", dy, shape); dy == nil {
		dy = n.hold(n.first.Filled(nil, array.Number(n.dtype, 0))).BroadcastTo(shape)
	}
	for layer := len(n.seeds) - 1; layer >= 0 && n.err == nil; layer-- {
		lanes := n.lanes[layer*n.directions:][:n.directions]
		dx := n.scratch(n.steps, n.batch, lanes[0].features())
		for direction, l := range lanes {
			l.backward(n.masked(wide(l.share(dy))), dFinal)
			n.check(array.Gemm(1, l.dInput.T(), l.ih, float64(direction), dx.Reshape(n.steps*n.batch, l.features())))
		}
		if dy = dx; layer > 0 && n.dropout > 0 {
			dy = n.hold(dropout(dx, n.dropout, n.seeds[layer]))
		}
		n.backwardErr = n.err
	}
	return n.results(n.result(dy.Shape(), array.Of(dy)), func(l *lane) *array.Array { return l.dInitial })
}
