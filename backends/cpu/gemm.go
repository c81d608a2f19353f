package cpu

import (
	"math"

	"github.com/orthant-go/orthant/backends/cpu/internal/kernel"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/number"
)

// A few rows of a stay in L1 while a packed block of b streams from L2. Each
// thread packs its own blocks, so threads never wait for each other.
const (
	blockBytes = 256 << 10
	blockDepth = 256
	// streamedDepth is how many rows of b are read at once when a is too short to repay packing.
	streamedDepth = 8
	// stagedRows of a are copied at once, if they cannot be read in place.
	stagedRows = 96
	// taskFlops is the least work worth handing to another thread.
	taskFlops = 128 << 10
)

// gemmPlan is a product cut into blocks of c. The depth, and so the order of
// every sum, depends on the shape alone.
type gemmPlan struct {
	*device.GemmOp
	*kernel.Gemm
	wide        device.DType
	alpha, beta uint64
	one         uint64

	rows, cols, depth int
	// blocks counts those of the whole batch.
	blocks int
	// packsB is false if b is read in place. With dots, b is read by columns.
	packsB, dots bool
}

// Gemm implements device.Device.
func (d *Device) Gemm(op *device.GemmOp) error {
	if err := d.Sync(); err != nil || d.pairedGemm(op) {
		return err
	}
	return d.gemmInPlace(op)
}

// gemmInPlace copies no more than a block of a large operand at a time.
func (d *Device) gemmInPlace(op *device.GemmOp) error {
	batch := op.Batch.Count(0, op.Batch.Rank)
	switch {
	case isDeep(op):
		return d.deepGemm(op)
	case isTall(op), !isSmall(op):
	case inRows(op):
		d.smallGemm(op, batch)
		return nil
	case batch >= 8 && max(op.M, op.N, op.K) <= 24 && batch <= 1<<12:
		return d.repackedGemm(op, batch)
	}
	d.runPlan(newGemmPlan(op))
	return nil
}

func (d *Device) runPlan(p gemmPlan) {
	op, batch := p.GemmOp, p.Batch.Count(0, p.Batch.Rank)
	// A short a leaves the product bound by memory, and slower for each flop.
	work := float64(max(op.M, 4)) * float64(op.N) * float64(op.K) * float64(p.wide.Size()) / 2
	threads := 1
	if total := work * float64(batch); total >= 2*taskFlops {
		threads = int(min(float64(d.team.Threads()), total/taskFlops))
	}
	if threads == 1 {
		p.runAlone()
		return
	}
	blocks := p.chooseBlocks(batch, threads)
	tasks, threads := d.tasks(batch*blocks, int(min(work/float64(blocks)/taskFlops, 1e3)*taskBytes)+1)
	shared := &sharedGemm{p, make([]*gemmWorker, threads)}
	d.team.Run(shared, batch*blocks, tasks, threads)
	for _, w := range shared.workers {
		if w != nil {
			w.release()
		}
	}
}

// sharedGemm keeps each thread's worker, and so its packed b, from one task to the next.
type sharedGemm struct {
	gemmPlan
	workers []*gemmWorker
}

func (g *sharedGemm) Run(thread, from, to int) {
	if g.workers[thread] == nil {
		g.workers[thread] = newGemmWorker(&g.gemmPlan)
	}
	g.workers[thread].run(from, to)
}

func (p *gemmPlan) runAlone() {
	batch := p.Batch.Count(0, p.Batch.Rank)
	blocks := batch * p.chooseBlocks(batch, 1)
	w := newGemmWorker(p)
	w.run(0, blocks)
	w.release()
}

// isTall reports a result with so few columns that vectors are better run down them, as for points times a rotation.
func isTall(op *device.GemmOp) bool {
	return op.M >= 1024 && op.N <= 4 && (op.K >= 64 || op.Batch.Operands[1].DType.Size() <= 4)
}

func newGemmPlan(op *device.GemmOp) gemmPlan {
	if op.N == 1 && op.M > 1 || op.C.Col != 1 && op.C.Row == 1 && op.N > 1 || isTall(op) {
		op.Transpose()
	}
	dtype := op.Batch.Operands[1].DType
	wide := dtype.Accumulator()
	p := gemmPlan{GemmOp: op, Gemm: &kernel.Active.Gemm[wide], wide: wide, one: number.Factor(wide, 1), alpha: number.Factor(wide, op.Alpha)}
	if op.Beta != 0 {
		p.beta = number.Factor(wide, op.Beta)
	}
	size := wide.Size()
	readable := dtype == wide && (op.B.Col == 1 || op.N == 1)
	p.cols, p.packsB = op.N, true
	switch {
	case op.M <= kernel.DotRows && op.B.Row == 1 && op.K >= 32:
		p.dots, p.depth = true, evenPiece(op.K, runBytes, 32)
		p.cols = 1024
	case readable && op.K <= 8*runBytes/size/op.N:
		p.packsB, p.depth = false, op.K
	case readable && op.M <= p.Rows && op.N < 4*p.Cols && abs(op.B.Row) < 8*p.Cols:
		// One strip reads each element of b once, in the order of memory.
		p.packsB, p.depth = false, evenPiece(op.K, blockDepth, 8)
	case op.M <= 2*p.Rows && op.N >= 4*p.Cols && abs(op.B.Col) < abs(op.B.Row):
		p.packsB, p.depth = !readable, min(op.K, streamedDepth)
		p.cols = 2 * runBytes / size
	default:
		// Processors with longer vectors have larger caches.
		scale := kernel.Active.VectorBytes / 32
		// A narrow b leaves room for long rows of a, which stream better.
		p.depth = evenPiece(op.K, min(scale*max(blockDepth, blockBytes/size/roundUp(op.N, p.Cols)), 4096), 8)
		p.cols = scale * blockBytes / size / max(p.depth, 64)
		if op.M <= 128 && op.N*size >= runBytes/2 && op.N*op.K > 16*blockBytes/size {
			// Fetching b takes much of the time. L2 must hold the next block too, whose long rows stream best.
			if op.B.Col == 1 {
				p.depth = evenPiece(op.K, 64, 8)
			}
			p.cols = scale * blockBytes / 2 / size / max(p.depth, 64)
		}
	}
	return p
}

// chooseBlocks finds the cut that should finish first, counting the copies of b
// that more rows of blocks make and the reads of a that more columns do. It
// returns the number of blocks in each product.
func (p *gemmPlan) chooseBlocks(batch, threads int) int {
	const packCost, readCost = 16, 8
	leastAcross, leastDown := ceilDiv(p.N, p.cols), 1
	if !p.writesInPlace() {
		leastDown = ceilDiv(p.M, 4*stagedRows)
	}
	best := math.Inf(1)
	for across := leastAcross; across < leastAcross+threads; across++ {
		for down := leastDown; down < leastDown+threads; down++ {
			rows, cols := roundUp(ceilDiv(p.M, down), p.Rows), roundUp(ceilDiv(p.N, across), p.Cols)
			rounds := ceilDiv(batch*ceilDiv(p.M, rows)*ceilDiv(p.N, cols), threads)
			if cost := float64(rounds) * float64(rows+packCost) * float64(cols+readCost); cost < best {
				best, p.rows, p.cols = cost, rows, cols
			}
		}
	}
	if p.keepsB() {
		p.rows = evenPiece(p.rows, max(stagedRows, 8*runBytes/p.wide.Size()/p.cols), p.Rows)
	}
	p.blocks = batch * ceilDiv(p.M, p.rows) * ceilDiv(p.N, p.cols)
	return p.blocks / batch
}

// keepsB reports that one packing serves a whole column of blocks. Those can then be
// low, so that threads finish together and an epilogue finds its sums in the cache.
func (p *gemmPlan) keepsB() bool { return p.packsB && !p.dots && p.K <= p.depth }

func (p *gemmPlan) writesInPlace() bool {
	return p.Batch.Operands[0].DType == p.wide && (p.C.Col == 1 || p.N == 1)
}

func (p *gemmPlan) matrix(operand, batch int, strides device.MatrixStrides) typedBlock {
	o := &p.Batch.Operands[operand]
	size := o.DType.Size()
	return typedBlock{kernel.Block{Ptr: element(o, p.Batch.Position(operand, p.Batch.Rank, batch)), Row: strides.Row * size, Col: strides.Col * size}, o.DType}
}
