package gpu

import (
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/lower"
)

// product is a batch of m by n by k matrix products.
type product struct {
	batch, m, n, k int
	input          device.DType
	a, b           access
	// vecC is the longest vector that the result allows.
	vecC int
}

// access is how an operand is read: in vectors of vec neighbours, along k or across it.
type access struct {
	alongK bool
	vec    int
	// gathered is whether each element takes arithmetic to find.
	gathered bool
}

func (p product) sums() int { return p.batch * p.m * p.n }

func (p product) multiplications() float64 { return float64(p.sums()) * float64(p.k) }

// leastParts keeps a very long sum from drifting, where there are few sums.
func (p product) leastParts() int {
	const maxPartK = 4096
	return max(min(p.k/maxPartK, 1<<22/p.sums()), 1)
}

// core is a CORE of blocks.cl.
type core int

const (
	tiledCore core = iota
	splitCore
	serialCore
	thinCore
)

// tiles is a configuration of product.cl.
type tiles struct {
	threadsM, threadsN, workM, workN, depth int
	// speed is relative, when the device is full and no tile is partly empty.
	speed float64
}

func (t tiles) rows() int { return t.threadsM * t.workM }
func (t tiles) cols() int { return t.threadsN * t.workN }

var tileChoices = []tiles{
	{16, 16, 8, 8, 8, 1},
	{8, 32, 8, 8, 8, 0.95},
	{8, 32, 4, 4, 16, 0.6},
	{16, 16, 8, 4, 16, 0.85},
	{16, 16, 4, 8, 16, 0.85},
	{16, 16, 4, 4, 16, 0.65},
	{16, 16, 1, 4, 16, 0.25},
	{16, 16, 4, 1, 16, 0.25},
	{16, 16, 1, 1, 16, 0.1},
	// For devices with small work-groups.
	{4, 4, 4, 4, 8, 0.02},
	{1, 1, 4, 4, 4, 0.001},
}

// productPlan covers a product with blocks. If they would leave the device idle, k is cut into parts too.
type productPlan struct {
	product
	core core
	tiles
	blockM, blockN, parts, partK int
	// holdsB is which operand the split core keeps in registers, and fine its FINE.
	holdsB, fine bool
	// packs is whether the other is worth splitting beforehand, into packed. packing marks the launch that does.
	packs, packing bool
	packed         *device.Memory
}

func (p *productPlan) down() int   { return ceilDiv(p.m, p.blockM) }
func (p *productPlan) across() int { return ceilDiv(p.n, p.blockN) }
func (p *productPlan) blocks() int { return p.batch * p.parts * p.down() * p.across() }

// cut makes at most the given number of parts, each a multiple of grain terms.
func (p *productPlan) cut(parts, grain int) {
	p.partK = ceilDiv(ceilDiv(p.k, max(parts, p.leastParts())), grain) * grain
	p.parts = ceilDiv(p.k, p.partK)
}

func (e *Engine) planProduct(p product, split bool) productPlan {
	switch {
	case split:
		return e.planSplit(p)
	case e.limits.Lanes > 0:
		return e.planSerial(p)
	}
	return e.planTiled(p)
}

func (e *Engine) planTiled(of product) (best productPlan) {
	const minPartK = 256
	var leastTime float64
	size := of.input.Accumulator().Size()
	for _, t := range tileChoices {
		localBytes := 2 * t.depth * (t.rows() + t.cols() + 8) * size
		if t.threadsM*t.threadsN > e.group || localBytes > e.limits.LocalBytes || t.workM*t.workN*size > 256 {
			continue
		}
		p, parts := productPlan{product: of, tiles: t, blockM: t.rows(), blockN: t.cols(), parts: 1}, 1
		if 2*p.blocks() <= e.limits.Units {
			parts = min(4*e.limits.Units/p.blocks(), p.k/minPartK)
		}
		p.cut(parts, 16)
		rounds := ceilDiv(p.blocks(), e.limits.Units)
		if time := float64(rounds) * float64(t.rows()*t.cols()) * float64(p.partK+32) / t.speed; best.parts == 0 || time < leastTime {
			best, leastTime = p, time
		}
	}
	return best
}

// runProduct adds the Grid of blocks.cl, which ends a product's Params, and launches.
func (l *launch) runProduct(p *productPlan, output device.DType) error {
	const band = 8
	sum, groups, a, b, vecC := p.input.Accumulator(), p.blocks(), p.a, p.b, p.vecC
	l.group = p.threadsM * p.threadsN
	l.Define("CORE", int(p.core))
	switch p.core {
	case splitCore:
		groups = l.split(p, &a, &b, &vecC)
	case serialCore:
		l.Define("LANES", p.workN/2)
	}
	l.Flag("ALONG_K_a", a.alongK)
	l.Flag("ALONG_K_b", b.alongK)
	l.Define("VEC_a", a.vec)
	l.Define("VEC_b", b.vec)
	l.Define("VEC_c", min(vecC, p.workN))
	l.Flag("FEW_TERMS", p.core == tiledCore && p.k <= 32 && vecC < min(p.workN, 4))
	l.Define("BLOCK_M", p.blockM)
	l.Define("BLOCK_N", p.blockN)
	l.Define("BAND", band)
	l.Define("THREADS_M", p.threadsM)
	l.Define("THREADS_N", p.threadsN)
	l.Define("WORK_M", p.workM)
	l.Define("WORK_N", p.workN)
	l.Define("TILE_K", p.depth)
	l.Flag("FLOATING", sum.Is(device.Floating))
	l.Type("sum", wrapping(sum))
	l.Type("input", p.input)
	l.Type("output", output)
	l.divisors(p.down()*p.across(), band*p.across(), p.parts)
	l.ints(p.down(), p.blocks(), p.m, p.n, p.k, p.partK, p.sums())
	l.reaches(p.m, p.n, p.k, p.blocks(), band*p.across())
	l.memory(1, p.packed)
	return l.run(groups)
}

// sumInParts has launch store each part's sums after the last's, and adds them up in sums.
func (e *Engine) sumInParts(p *productPlan, sums *device.Memory, launch func(partial *device.Memory) error) error {
	dtype := p.input.Accumulator()
	partial, err := e.Alloc(p.parts * p.sums() * dtype.Size())
	if err != nil {
		return err
	}
	defer e.Free(partial)
	if err := launch(partial); err != nil {
		return err
	}
	return lower.SumParts(e, sums, partial, dtype, 1, p.parts, p.sums())
}

// epilogue adds the program and the Scalars that take sums of input to dst.
func (l *launch) epilogue(e *device.Epilogue, input device.DType, dst device.Operand) {
	l.Flag("HAS_BIAS", e.Bias.Mem != nil)
	m := &l.finish
	m.Restart(nil, dst)
	m.Epilogue(e, m.Sums(device.Operand{DType: input.Accumulator()}), e.Bias)
	l.program(&m.Finish().Space, &m.Program, 0, 1)
	clear(m.Operands)
}

// vectorDividing is the longest vector, of up to 4 elements, that divides a number.
func vectorDividing(n int) int {
	n |= 4
	return n & -n
}

// isDense reports whether an operand covers the start of its memory, with its axes in any order.
func isDense(shape []int, o device.Operand) bool {
	s := device.Space{Operands: []device.Operand{o}}
	s.Rank = copy(s.Shape[:], shape)
	s.Simplify()
	return o.Offset == 0 && s.Rank == 1 && s.Operands[0].Strides[0] == 1
}
