package gpu

// planSerial sizes product_serial.cl by the device's vectors and its local memory, which stands for its cache.
func (e *Engine) planSerial(of product) productPlan {
	const patchRows, minPartK = 6, 256
	size := of.input.Accumulator().Size()
	lanes := min(max(floorPowerOfTwo(4*e.limits.Lanes/size), 2), 64/size)
	p := productPlan{product: of, core: serialCore, blockM: 16 * patchRows, blockN: 128, parts: 1}
	p.tiles = tiles{threadsM: 1, threadsN: 1, workM: patchRows, workN: 2 * lanes, depth: 128}
	for (p.blockM*p.blockN+p.depth*(p.blockM+p.blockN))*size > e.limits.LocalBytes && p.blockN > 32 {
		p.blockM, p.blockN, p.depth = p.blockM/2, p.blockN/2, p.depth/2
	}
	p.cut(min(e.limits.Units/p.blocks(), p.k/minPartK), 16)
	return p
}
