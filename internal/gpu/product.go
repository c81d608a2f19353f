package gpu

import (
	"github.com/orthant-go/orthant/device"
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

// productPlan covers a batch of m by n by k products with work-groups. If they
// would leave the device idle, k is cut into parts too.
type productPlan struct {
	tiles
	down, across, parts, partK int
}

func (e *Engine) planProduct(batch, m, n, k int, sum device.DType) productPlan {
	const minPartK, maxPartK = 256, 4096
	var best productPlan
	var leastTime float64
	for _, t := range tileChoices {
		localBytes := 2 * t.depth * (t.rows() + t.cols() + 8) * sum.Size()
		if t.threadsM*t.threadsN > e.group || localBytes > e.limits.LocalBytes || t.workM*t.workN*sum.Size() > 256 {
			continue
		}
		p := productPlan{tiles: t, down: ceilDiv(m, t.rows()), across: ceilDiv(n, t.cols()), parts: 1}
		groups := batch * p.down * p.across
		if 2*groups <= e.limits.Units {
			p.parts = min(4*e.limits.Units/groups, k/minPartK)
		}
		// Parts also keep a very long sum from drifting, where there are few sums.
		p.parts = max(p.parts, min(k/maxPartK, 1<<22/(batch*m*n)), 1)
		p.partK = ceilDiv(ceilDiv(k, p.parts), 16) * 16
		p.parts = ceilDiv(k, p.partK)
		rounds := ceilDiv(groups*p.parts, e.limits.Units)
		if time := float64(rounds) * float64(t.rows()*t.cols()) * float64(p.partK+32) / t.speed; best.parts == 0 || time < leastTime {
			best, leastTime = p, time
		}
	}
	return best
}

func (l *launch) product(p productPlan, input, output device.DType) {
	sum := input.Accumulator()
	l.group = p.threadsM * p.threadsN
	l.Define("THREADS_M", p.threadsM)
	l.Define("THREADS_N", p.threadsN)
	l.Define("WORK_M", p.workM)
	l.Define("WORK_N", p.workN)
	l.Define("TILE_K", p.depth)
	l.Flag("FLOATING", sum.Is(device.Floating))
	l.Type("sum", wrapping(sum))
	l.Type("input", input)
	l.Type("output", output)
	l.divisors(p.down, p.across, p.parts)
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
