package gpu

import (
	"errors"
	"math"

	"github.com/orthant-go/orthant/device"
)

// The sizes of product_split.cl.
const (
	heldLines, warpgroup = 128, 128
	maxPacked            = 512 << 20
)

// splitChunk is 128 bytes of terms.
func splitChunk(input device.DType) int { return 128 / input.Size() }

// splitShapes are the split core's blocks, by their lines of the staged operand.
var splitShapes = [...]struct {
	staged int
	// cycles is the time that a chunk takes.
	cycles float64
	// plain covers half a block for the plain sum, if a is held and if b is.
	plainA, plainB tiles
}{
	{128, 1650, tiles{8, 16, 8, 8, 8, 0}, tiles{16, 8, 8, 8, 8, 0}},
	{64, 950, tiles{8, 16, 8, 4, 8, 0}, tiles{8, 16, 8, 4, 8, 0}},
	{32, 650, tiles{16, 8, 4, 4, 16, 0}, tiles{8, 16, 4, 4, 16, 0}},
}

// splits reports a product for the tensor cores. With fewer terms, the plain sum can be the more accurate.
func (e *Engine) splits(p product) bool {
	return e.limits.Warpgroups && (p.input == device.Float32 || p.input.IsHalf()) &&
		p.k >= 128 && max(p.m, p.n) >= 80 && p.multiplications() >= 1<<25
}

// readCycles is what reading 128 lines of a chunk takes, beyond the best case.
func (a access) readCycles() float64 {
	switch {
	case a.gathered:
		return 900
	case a.vec == 1:
		return 450
	case a.vec == 2:
		return 200
	}
	return 0
}

// staged is the size of the staged operand and of its blocks, in lines.
func (p *productPlan) staged() (lines, inBlock int) {
	if p.holdsB {
		return p.m, p.blockM
	}
	return p.n, p.blockN
}

func (p *productPlan) pieces() int {
	if p.input.IsHalf() {
		return 1
	}
	return 3
}

// stages counts the stages that the staged operand fills, and gives the size of each.
func (p *productPlan) stages() (count, bytes int) {
	lines, inBlock := p.staged()
	chunk := splitChunk(p.input)
	return p.batch * p.parts * ceilDiv(lines, inBlock) * ceilDiv(p.partK, chunk*heldLines/inBlock), heldLines * chunk * p.pieces() * 2
}

// splitCycles estimates the time of a plan, from measurements on an H100.
func (e *Engine) splitCycles(p *productPlan, chunkCycles float64) float64 {
	const launchCycles, bytesPerCycle, stagingCycles = 6000, 1600, 450
	_, inBlock := p.staged()
	width, blockCycles := float64(inBlock)/heldLines, 2500.0
	if p.vecC == 1 && !p.holdsB {
		blockCycles += 5000 * width // its stores fill half a sector
	}
	held, staged := p.a, p.b
	if p.holdsB {
		held, staged = staged, held
	}
	if !held.alongK {
		held.vec = min(held.vec, 2)
	}
	var cycles float64
	if chunkCycles += held.readCycles(); p.packs {
		stages, bytes := p.stages()
		cycles += launchCycles + float64(stages)*max(float64(bytes+heldLines*128)/bytesPerCycle, 2*staged.readCycles()/float64(e.limits.Units))
	} else {
		chunkCycles += (stagingCycles + 1.5*staged.readCycles()) * width
	}
	if p.parts > 1 {
		cycles += launchCycles + float64(4*p.parts*p.sums())/bytesPerCycle
	}
	return cycles + float64(ceilDiv(p.blocks(), e.limits.Units))*(float64(p.partK/splitChunk(p.input))*chunkCycles+blockCycles)
}

func (e *Engine) planSplit(of product) (best productPlan) {
	leastTime := math.Inf(1)
	consider := func(p productPlan, packs bool, chunkCycles float64) {
		p.packs = packs
		if time := e.splitCycles(&p, chunkCycles); time < leastTime {
			best, leastTime = p, time
		}
	}
	chunk, shapes := splitChunk(of.input), splitShapes[:]
	// SGEMM cuts so few sums into parts, and if those are short its error is very
	// small. Convolutions have no such rival.
	fine := of.input == device.Float32 && !of.b.gathered && of.sums() <= e.limits.Units*heldLines*64 && of.k < 3072
	// The other blocks would not fit the registers.
	if fine {
		shapes = shapes[1:]
	} else if of.input.IsHalf() {
		shapes = shapes[:2]
	}
	for _, shape := range shapes {
		for _, holdsB := range [...]bool{false, true} {
			p := productPlan{product: of, core: splitCore, tiles: shape.plainA, blockM: heldLines, blockN: shape.staged, parts: 1, holdsB: holdsB, fine: fine}
			if holdsB {
				p.tiles, p.blockM, p.blockN = shape.plainB, p.blockN, p.blockM
			}
			whole := p.blocks()
			// Parts that just fill some rounds of work-groups bound the workspace too.
			for rounds := range 4 {
				last := p.partK
				if p.cut(rounds*e.limits.Units/whole, chunk); p.partK == last {
					continue
				}
				consider(p, false, shape.cycles)
				if stages, bytes := p.stages(); stages <= maxPacked/bytes && p.pieces() > 1 {
					consider(p, true, shape.cycles)
				}
			}
		}
	}
	return best
}

// afterPacking calls launch, and first once more to pack if the plan does. Packing
// changes no bit of the result, so it is left out when memory is short.
func (e *Engine) afterPacking(p *productPlan, launch func() error) (err error) {
	if !p.packs {
		return launch()
	}
	stages, bytes := p.stages()
	if p.packed, err = e.Alloc(stages * bytes); errors.Is(err, device.ErrOutOfMemory) {
		return launch()
	} else if err != nil {
		return err
	}
	defer e.Free(p.packed)
	p.packing = true
	if err := launch(); err != nil {
		return err
	}
	p.packing = false
	return launch()
}

// split configures product_split.cl, whose threads hold two lines, and returns the number of work-groups.
func (l *launch) split(p *productPlan, a, b *access, vecC *int) (groups int) {
	held := a
	if p.holdsB {
		held, *vecC = b, min(*vecC, 2)
	}
	if !held.alongK {
		held.vec = min(held.vec, 2)
	}
	l.Flag("HOLD_b", p.holdsB)
	l.Flag("FINE", p.fine)
	l.Flag("PACKING", p.packing)
	l.Flag("PACKED", p.packed != nil)
	l.Flag("FLOAT16", p.input == device.Float16)
	l.Define("PIECES", p.pieces())
	l.Define("CHUNK", splitChunk(p.input))
	if p.packing {
		l.group = warpgroup
		groups, _ = p.stages()
		return groups
	}
	l.group = 3 * warpgroup
	return min(p.blocks(), l.engine.limits.Units)
}
