package array

import (
	"slices"
	"sync"

	"github.com/orthant-go/orthant/device"
)

// launch builds one descriptor and keeps its operands pinned. Launches are
// pooled because whatever is passed to a Device escapes to the heap.
type launch struct {
	device.MapOp
	reduce  device.ReduceOp
	gemm    device.GemmOp
	gather  device.GatherOp
	folding reduction
	// word receives one element from the device.
	word uint64
	// root is the one node of an eager op.
	root     node
	bound    []*Array
	pinned   []*Array
	compiled []compiledNode
	// err is the first failure to pin.
	err error
}

type compiledNode struct {
	node *node
	step uint8
}

var launches = sync.Pool{New: func() any { return new(launch) }}

func newLaunch() *launch { return launches.Get().(*launch) } //nolint:errcheck // the pool holds nothing else

// release unpins the operands and forgets them, so that they can be found dropped.
func (l *launch) release() {
	for i, a := range l.pinned {
		a.buf.Unpin()
		l.pinned[i] = nil
	}
	for i := range l.bound {
		l.bound[i], l.Operands[i].Mem = nil, nil
	}
	clear(l.compiled)
	l.gemm.Batch.Operands, l.gather.Operands = nil, nil
	l.pinned, l.bound, l.compiled = l.pinned[:0], l.bound[:0], l.compiled[:0]
	l.Operands, l.Steps, l.Scalars = l.Operands[:0], l.Steps[:0], l.Scalars[:0]
	if l.err = nil; l.root.op != device.OpInput {
		l.root = node{}
	}
	launches.Put(l)
}

func (l *launch) pin(a *Array) *device.Memory {
	if l.err != nil {
		return nil
	}
	if a.buf == nil {
		l.err = a.Err()
		return nil
	}
	mem, err := a.buf.Pin()
	if err != nil {
		l.err = Describe(err, Of(a))
		return nil
	}
	l.pinned = append(l.pinned, a)
	return mem
}

func (l *launch) setShape(shape []int) { l.Rank = copy(l.Shape[:], shape) }

// operand adds a as an operand, whose strides the caller sets.
func (l *launch) operand(a *Array) *device.Operand {
	l.bound = append(l.bound, a)
	l.Operands = slices.Grow(l.Operands, 1)[:len(l.bound)]
	o := &l.Operands[len(l.bound)-1]
	o.Mem, o.DType, o.Offset = l.pin(a), a.dtype, a.layout.Offset
	return o
}

// bind adds a as an operand, broadcast to the launch's shape.
func (l *launch) bind(a *Array) { a.layout.StretchStrides(l.operand(a).Strides[:l.Rank]) }

// compile appends the steps that compute x as a value of exactly dtype.
func (l *launch) compile(x Expr, dtype device.DType) { l.convert(l.value(x), dtype) }

// step fills its entry in place: copying bytes just written stalls the processor.
func (l *launch) step(op device.Op, dtype device.DType, a, b, c uint8) uint8 {
	l.Steps = append(l.Steps, device.Step{})
	s := &l.Steps[len(l.Steps)-1]
	s.Op, s.DType, s.Args[0], s.Args[1], s.Args[2] = op, dtype, a, b, c
	return uint8(len(l.Steps) - 1)
}

// sharedStep is step, unless the program already has the same one.
func (l *launch) sharedStep(op device.Op, dtype device.DType, arg uint8) uint8 {
	for i := range l.Steps {
		if s := &l.Steps[i]; s.Op == op && s.DType == dtype && s.Args[0] == arg {
			return uint8(i)
		}
	}
	return l.step(op, dtype, arg, 0, 0)
}

func (l *launch) value(x Expr) uint8 {
	switch {
	case x.constant:
		l.Scalars = append(l.Scalars, x.bits)
		return l.step(device.OpScalar, x.dtype.Compute(), uint8(len(l.Scalars)-1), 0, 0)
	case x.node == nil:
		operand := 1 + slices.Index(l.bound[1:], x.array)
		if operand == 0 {
			operand = len(l.bound)
			l.bind(x.array)
		}
		return l.sharedStep(device.OpInput, x.array.dtype, uint8(operand))
	}
	for _, c := range l.compiled {
		if c.node == x.node {
			return c.step
		}
	}
	step := l.nodeValue(x.node)
	l.compiled = append(l.compiled, compiledNode{x.node, step})
	return step
}

func (l *launch) nodeValue(n *node) uint8 {
	if n.op == device.OpCast {
		return l.convert(l.value(n.args[0]), n.dtype)
	}
	var args [3]uint8
	for i, arg := range n.operands() {
		args[i] = l.value(arg)
		if l.Steps[args[i]].DType.IsHalf() {
			args[i] = l.sharedStep(device.OpCast, device.Float32, args[i])
		}
	}
	return l.step(n.op, n.dtype.Compute(), args[0], args[1], args[2])
}

// convert goes through float32 where OpCast has no direct form.
func (l *launch) convert(step uint8, to device.DType) uint8 {
	from := l.Steps[step].DType
	if from == to {
		return step
	}
	if from.IsHalf() && to != device.Float32 || to.IsHalf() && from != device.Float32 && from != device.Float64 {
		step = l.step(device.OpCast, device.Float32, step, 0, 0)
	}
	return l.step(device.OpCast, to, step, 0, 0)
}
