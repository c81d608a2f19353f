package cpu

import (
	"unsafe"

	"github.com/orthant-go/orthant/backends/cpu/internal/kernel"
	"github.com/orthant-go/orthant/device"
)

// verbs holds the forms of an op in a chain: with the value held as its first argument,
// the same with a uniform second, and with it as the second. Load, the zero value, marks a missing one.
var verbs = [device.NumOps]struct{ first, uniform, second kernel.Verb }{
	device.OpAdd:     {kernel.Add, kernel.AddUniform, kernel.Add},
	device.OpSub:     {kernel.Sub, kernel.SubUniform, kernel.SubFrom},
	device.OpMul:     {kernel.Mul, kernel.MulUniform, kernel.Mul},
	device.OpDiv:     {first: kernel.Div, uniform: kernel.DivUniform},
	device.OpMaximum: {first: kernel.Maximum, uniform: kernel.MaximumUniform},
	device.OpMinimum: {first: kernel.Minimum, uniform: kernel.MinimumUniform},
	device.OpSquare:  {first: kernel.Square},
	device.OpNeg:     {first: kernel.Neg},
	device.OpAbs:     {first: kernel.Abs},
	device.OpReLU:    {first: kernel.ReLU},
}

func isChainable(step *device.Step) bool {
	return verbs[step.Op].first != kernel.Load && kernel.Active.Chains[step.DType] != nil
}

// nextOp is the first step after i that is not a leaf, or nil.
func nextOp(p *device.Program, i int) *device.Step {
	for i++; i < len(p.Steps); i++ {
		if p.Steps[i].Op.Arity() > 0 {
			return &p.Steps[i]
		}
	}
	return nil
}

// chainsOn reports whether the op after step i can join it in a chain.
func chainsOn(p *device.Program, i int) bool {
	next := nextOp(p, i)
	return next != nil && next.DType == p.Steps[i].DType && isChainable(next) && isChainable(&p.Steps[i])
}

// chainsAlone reports a program's only op, on rows so short that a chain's loop over them pays.
func (e *evaluator) chainsAlone(p *device.Program, i int) bool {
	return i == len(p.Steps)-1 && len(e.calls) == 0 && e.rows > 1 && !e.flat && !e.streams &&
		e.cols*e.resultSize <= 2*shortRowBytes && isChainable(&p.Steps[i])
}

// takesHeld reports whether step reads value, and needs it nowhere but in the registers.
func takesHeld(step *device.Step, value uint8) bool {
	if step.Op.Arity() == 1 {
		return step.Args[0] == value
	}
	return step.Args[0] != step.Args[1] && (step.Args[0] == value || step.Args[1] == value && verbs[step.Op].second != kernel.Load)
}

// addLinks adds step i to the chain that is open, or opens one. lastUse is the last step that reads it.
func (e *evaluator) addLinks(p *device.Program, i, lastUse int, uniform *stepSet) {
	step, forms := &p.Steps[i], &verbs[p.Steps[i].Op]
	link := func(verb kernel.Verb, value uint8) { e.links = append(e.links, kernel.Link{Verb: verb, Value: value}) }
	if e.held < 0 {
		e.calls = append(e.calls, call{chain: kernel.Active.Chains[step.DType], firstLink: len(e.links), sizes: [4]uint8{uint8(step.DType.Size())}})
	}
	a, b := step.Args[0], step.Args[step.Op.Arity()-1]
	if int(b) == e.held && forms.second != kernel.Load && a != b {
		link(forms.second, a)
	} else {
		if int(a) != e.held {
			link(kernel.Load, a)
		}
		if uniform.has(b) {
			link(forms.uniform, b)
		} else {
			link(forms.first, b)
		}
	}
	switch e.held = i; {
	case !chainsOn(p, i):
		link(kernel.Finish, uint8(i))
		e.held = -1
	case nextOp(p, i) != &p.Steps[lastUse] || !takesHeld(&p.Steps[lastUse], uint8(i)):
		link(kernel.Store, uint8(i))
	}
}

// prefetchInChains marks the values that go on through more memory than L2 holds.
func (e *evaluator) prefetchInChains() {
	for _, m := range e.moving {
		if e.space.Count(0, e.space.Rank) < 4*blockBytes/m.size {
			continue
		}
		for i := range e.links {
			if int(e.links[i].Value) == m.step {
				e.links[i].Prefetches = true
			}
		}
	}
}

func (e *evaluator) runChain(c *call, rows, cols int) {
	c.chain(unsafe.Pointer(&e.links[c.firstLink]), unsafe.Pointer(&e.values[0]), unsafe.Pointer(&e.pitches[0]), rows, cols*int(c.sizes[0]))
}

// runChainOnPanel computes all the rows in one call, if the program is a single chain.
func (e *evaluator) runChainOnPanel(dst kernel.Block, rows, cols int) bool {
	if len(e.calls) != 1 || e.calls[0].chain == nil || e.streams || cols > e.run {
		return false
	}
	for i := range e.inputs {
		in := &e.inputs[i]
		e.values[in.step], e.pitches[in.step] = in.rows.Ptr, in.rows.Row
	}
	last := len(e.values) - 1
	e.values[last], e.pitches[last] = dst.Ptr, dst.Row
	e.runChain(&e.calls[0], rows, cols)
	return true
}
