package cpu

import (
	"slices"
	"unsafe"

	"github.com/orthant-go/orthant/backends/cpu/internal/kernel"
	"github.com/orthant-go/orthant/device"
)

// evaluator computes a program one panel at a time, with one kernel call for
// each step and run. Each thread has its own.
type evaluator struct {
	cursor
	arena
	// values says where each step's current run is.
	values     []unsafe.Pointer
	calls      []call
	inputs     []input
	result     unsafe.Pointer
	resultSize int
	// staged holds a run of a result that streams.
	staged unsafe.Pointer
	spare  []unsafe.Pointer
	tails  tails
	// moving lists the steps whose runs go on through memory, the result's first.
	moving []movingValue
	// sharesPrefetching has the cheap kernels load the next runs, where no other kernel does.
	sharesPrefetching bool
	ahead             kernel.Prefetch
	// links holds the chains, and pitches the distance between the rows of each step's value.
	links   []kernel.Link
	pitches []int
	// held is the step that the chain being built has in its registers, or -1.
	held int
}

// input is an operand, with the copy made of it when it cannot be read in place.
type input struct {
	operand *device.Operand
	step    int
	// rows is where the current panel's rows of adjacent elements are.
	rows   kernel.Block
	copy   unsafe.Pointer
	copied panelID
	// uniform marks one element for each row, which is read where it is.
	uniform bool
}

type movingValue struct{ step, size int }

type panelID struct{ position, rows, cols int }

var evaluators recycler[evaluator]

func newEvaluator(s *device.Space, p *device.Program, t tiling) *evaluator {
	e := evaluators.get()
	e.reset()
	e.space, e.tiling, e.result, e.resultSize = s, t, nil, p.Result().Size()
	e.calls, e.inputs, e.spare = e.calls[:0], e.inputs[:0], e.spare[:0]
	e.values = slices.Grow(e.values[:0], len(p.Steps))[:len(p.Steps)]
	e.pitches = slices.Grow(e.pitches[:0], len(p.Steps))[:len(p.Steps)]
	e.links, e.held = e.links[:0], -1
	clear(e.pitches)
	clear(e.index[:s.Rank])
	if e.run == 0 {
		if e.run = t.cols; t.flat {
			e.run *= t.rows
		}
	}
	runSize := e.run * widestType(p)
	if e.moving = e.moving[:0]; t.streams {
		e.staged = e.take(runSize)
	} else {
		e.moving = append(e.moving, movingValue{len(p.Steps) - 1, e.resultSize})
	}
	uniform := e.addLeaves(p)
	e.addCalls(p, &uniform, runSize)
	prefetched := t.streams
	for i := range e.calls {
		prefetched = prefetched || e.calls[i].prefetches
	}
	if e.sharesPrefetching = !prefetched && len(e.calls) > 1 && runSize >= 2*shortRowBytes; !prefetched && len(e.links) > 0 {
		e.prefetchInChains()
	}
	return e
}

// addLeaves sets up the inputs and scalars, and returns those that are read as one element.
func (e *evaluator) addLeaves(p *device.Program) (uniform stepSet) {
	needed := needsRuns(p)
	for i := range p.Steps {
		step, isUniform := &p.Steps[i], !needed.has(uint8(i))
		switch step.Op {
		case device.OpInput:
			o := &e.space.Operands[step.Args[0]]
			isUniform = isUniform && o.Mem != nil && !e.flat && o.Strides[e.colAxis] == 0
			e.inputs = append(e.inputs, input{operand: o, step: i, uniform: isUniform})
			if o.Mem != nil && o.Strides[e.colAxis] == 1 && (o.Strides[e.rowAxis] != 0 || e.space.Shape[e.rowAxis] == 1) {
				e.moving = append(e.moving, movingValue{i, step.DType.Size()})
			}
		case device.OpScalar:
			count := e.run
			if isUniform {
				count = 1
			}
			e.values[i] = e.take(count * step.DType.Size())
			fill(e.values[i], p.Scalars[step.Args[0]], count, step.DType.Size())
		default:
			continue
		}
		if isUniform {
			uniform.add(uint8(i))
		}
	}
	return uniform
}

// addCalls gives each op its kernel, and a place for its run that is reused after the last op that reads it.
func (e *evaluator) addCalls(p *device.Program, uniform *stepSet, runSize int) {
	var lastUse [device.MaxSteps]uint8
	for i := range p.Steps {
		step := &p.Steps[i]
		for _, arg := range step.Args[:step.Op.Arity()] {
			lastUse[arg] = uint8(i)
		}
	}
	for i := range p.Steps {
		step := &p.Steps[i]
		if step.Op == device.OpInput || step.Op == device.OpScalar {
			continue
		}
		if e.held >= 0 || chainsOn(p, i) || e.chainsAlone(p, i) {
			e.addLinks(p, i, int(lastUse[i]), uniform)
		} else {
			e.addCall(p, i, uniform)
		}
		if i < len(p.Steps)-1 {
			e.values[i] = e.register(runSize)
		}
		for j, arg := range step.Args[:step.Op.Arity()] {
			if int(lastUse[arg]) == i && p.Steps[arg].Op.Arity() > 0 && !slices.Contains(step.Args[:j], arg) {
				e.spare = append(e.spare, e.values[arg])
			}
		}
	}
}

func (e *evaluator) addCall(p *device.Program, i int, uniform *stepSet) {
	e.calls = append(e.calls, call{padded: i < len(p.Steps)-1})
	c, step := &e.calls[len(e.calls)-1], &p.Steps[i]
	if c.prepare(p, i); step.Op.Arity() == 2 && uniform.has(step.Args[1]) {
		c.makeUniform(step)
	}
	for _, arg := range step.Args[:step.Op.Arity()] {
		c.padded = c.padded && (p.Steps[arg].Op != device.OpInput || uniform.has(arg))
	}
}

func (e *evaluator) register(bytes int) (p unsafe.Pointer) {
	if len(e.spare) == 0 {
		return e.take(bytes)
	}
	p, e.spare = e.spare[len(e.spare)-1], e.spare[:len(e.spare)-1]
	return p
}

func (e *evaluator) release() {
	clear(e.values)
	clear(e.inputs)
	e.space = nil
	evaluators.put(e)
}

// stepCost weighs a program against copying one byte an element.
func stepCost(p *device.Program) int {
	cost := 0
	for i := range p.Steps {
		step := &p.Steps[i]
		cost += step.DType.Size()
		if step.Op.IsCostly() {
			cost += 8 * step.DType.Size()
		}
	}
	return cost
}
