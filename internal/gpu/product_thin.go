package gpu

// isThin reports a product of a large matrix with up to four vectors, on a device with large work-groups.
func (e *Engine) isThin(p product) bool {
	return min(p.m, p.n) <= 4 && max(p.m, p.n) >= 32 && p.k >= 512 && e.group >= 256 && e.limits.Lanes == 0
}

// planThin configures product_thin.cl for an a that holds the vectors.
func (e *Engine) planThin(of product) productPlan {
	const lines, loads = 8, 8
	size := of.input.Accumulator().Size()
	p := productPlan{product: of, core: thinCore, blockM: of.m, blockN: lines, parts: 1}
	p.tiles = tiles{threadsM: floorPowerOfTwo(min(e.limits.GroupSize, 512)) / lines, threadsN: lines, workN: 1}
	// Each load in flight takes registers for the terms of a too.
	terms, registers := of.b.vec, ceilPowerOfTwo(of.m)*size/4
	if !of.b.alongK {
		p.blockN, terms, registers = lines*of.b.vec, 1, max(registers/2, size/4)
	}
	if p.a.vec = min(p.a.vec, terms); !p.a.alongK {
		p.a.vec = 1
	}
	for p.blockM*p.blockN*(p.threadsM+1)*size > e.limits.LocalBytes {
		p.threadsM /= 2
	}
	p.depth = loads / registers
	p.cut(e.limits.Units*4/of.b.vec/p.blocks(), p.threadsM*p.depth*terms)
	return p
}
