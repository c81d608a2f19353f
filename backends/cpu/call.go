package cpu

import (
	"unsafe"

	"github.com/orthant-go/orthant/backends/cpu/internal/kernel"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/number"
)

// call is a step with its kernel. Element 0 of steps and sizes is the result.
type call struct {
	kernel.Elementwise
	steps, sizes [4]uint8
	// ragged masks the part of a length that is under a vector.
	ragged int
	// A kernel that prefetches takes a whole Prefetch, and one that isTernary none of it.
	prefetches, isTernary bool
	// padded says that every operand has room up to a whole vector.
	padded bool
	// chain, if not nil, does several steps in the kernel's place, from the evaluator's link firstLink.
	chain     kernel.Chain
	firstLink int
}

func fill(dst unsafe.Pointer, bits uint64, count, size int) {
	number.StoreBits(size, dst, bits)
	kernel.Active.Copy(kernel.Block{Ptr: dst, Col: size}, kernel.Block{Ptr: dst}, 1, count, size)
}

func (c *call) prepare(p *device.Program, index int) {
	step, last := &p.Steps[index], device.Bool
	c.steps[0], c.sizes[0] = uint8(index), uint8(step.DType.Size())
	for i := range step.Op.Arity() {
		last = p.Steps[step.Args[i]].DType
		c.steps[1+i], c.sizes[1+i] = step.Args[i], uint8(last.Size())
	}
	c.Elementwise, c.prefetches = *kernel.Active.Step(step, last), step.Op.IsCostly() && step.Op.Arity() == 1
	c.isTernary = step.Op.Arity() == 3
	c.ragged = max(c.Lanes-1, 0)
}

// makeUniform switches to the kernel whose second argument is one element.
func (c *call) makeUniform(step *device.Step) {
	c.Elementwise, c.sizes[2] = kernel.Active.Uniform[step.Op][step.DType], 0
	c.ragged = max(c.Lanes-1, 0)
}

// stepSet has a bit for each step of a program.
type stepSet [(device.MaxSteps + 63) / 64]uint64

func (s *stepSet) add(i uint8) { s[i/64] |= 1 << (i % 64) }

func (s *stepSet) has(i uint8) bool { return s[i/64]>>(i%64)&1 != 0 }

// needsRuns finds the steps whose value some kernel wants in every element of a run.
func needsRuns(p *device.Program) (needed stepSet) {
	for i := range p.Steps {
		step := &p.Steps[i]
		for j, arg := range step.Args[:step.Op.Arity()] {
			if j != 1 || kernel.Active.Uniform[step.Op][step.DType].Run == nil {
				needed.add(arg)
			}
		}
	}
	needed.add(uint8(len(p.Steps) - 1))
	return needed
}

// callOf is an op whose arguments and result have one type.
func callOf(op device.Op, dtype device.DType) call {
	c := call{Elementwise: kernel.Active.Ops[op][dtype]}
	for i := range 1 + op.Arity() {
		c.sizes[i] = uint8(dtype.Size())
	}
	return c
}

// tails pads the last few elements of a run to a whole vector, so that they get
// the same arithmetic as the rest.
type tails [4][kernel.MaxVectorBytes / 8]uint64

func (t *tails) run(c *call, dst, a, b, third unsafe.Pointer, n int) {
	whole := n & -c.Lanes
	switch {
	case c.Lanes == 0 || whole == n:
		c.Run(dst, a, b, third, n)
		return
	case c.padded:
		c.Run(dst, a, b, third, whole+c.Lanes)
		return
	case whole == 0:
	case dst != a && (dst != b || c.sizes[2] == 0) && (dst != third || c.sizes[3] == 0):
		// The last vector may overlap the others, since the arguments are unchanged.
		last := n - c.Lanes
		c.Run(dst, a, b, third, whole)
		c.Run(unsafe.Add(dst, last*int(c.sizes[0])), unsafe.Add(a, last*int(c.sizes[1])), unsafe.Add(b, last*int(c.sizes[2])), unsafe.Add(third, last*int(c.sizes[3])), c.Lanes)
		return
	default:
		c.Run(dst, a, b, third, whole)
	}
	t.runPadded(c, [4]unsafe.Pointer{dst, a, b, third}, whole, n)
}

func (t *tails) runPadded(c *call, args [4]unsafe.Pointer, whole, n int) {
	rest := func(i int) []byte {
		return kernel.Slice[uint8](unsafe.Add(args[i], whole*int(c.sizes[i])), (n-whole)*int(c.sizes[i]))
	}
	padded := func(i int) unsafe.Pointer { return unsafe.Pointer(&t[i]) }
	for i := 1; i < len(args) && c.sizes[i] > 0; i++ {
		copy(kernel.Slice[uint8](padded(i), kernel.MaxVectorBytes), rest(i))
	}
	if c.sizes[2] > 0 {
		args[2] = padded(2)
	}
	if c.sizes[3] > 0 {
		args[3] = padded(3)
	}
	c.Run(padded(0), padded(1), args[2], args[3], c.Lanes)
	copy(rest(0), kernel.Slice[uint8](padded(0), kernel.MaxVectorBytes))
}
