package gpu

import (
	"encoding/binary"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/lower"
)

// indexing is work on Int64 indices into an axis, whose kernels are safe with bad ones.
type indexing struct {
	shape   []int
	indices device.Operand
	length  int
	// items is how many work-items read an index.
	items int
}

// checked queues the work, and waits to learn that the indices are in range. Either
// queue is given a verdict for its kernel to report to, or a reduction goes ahead of it.
func (e *Engine) checked(work indexing, queue func(verdict *device.Memory) error) error {
	verdict, err := e.Alloc(8)
	if err != nil {
		return err
	}
	defer e.Free(verdict)
	count := 1
	for axis, size := range work.shape {
		if work.indices.Strides[axis] != 0 {
			count *= size
		}
	}
	var (
		ahead     = func() error { return e.Reduce(work.highestInto(verdict)) }
		reset     = func() error { return lower.Fill(e, nil, device.Operand{Mem: verdict, DType: device.Uint64}, 0) }
		reporting = func() error { return queue(verdict) }
		silent    = func() error { return queue(nil) }
		wait      = func() error { return e.awaitVerdict(verdict, work.length) }
	)
	// A kernel's report comes near its end, which is late unless the indices are most of its work.
	late := work.items > 8*e.fullLoad() && work.items > 4*count || count > maxClaims
	switch posts := e.post.box != nil; {
	case posts && late:
		return inTurn(ahead, silent, wait)
	case posts:
		return inTurn(reporting, wait)
	case late || count < 16*e.fullLoad():
		return inTurn(ahead, wait, silent) // without a mailbox, a later read would wait for the work too
	}
	return inTurn(reset, reporting, wait)
}

// reporting adds the arguments of report() in indices.cl. The verdict may be nil.
func (l *launch) reporting(verdict *device.Memory) {
	var posted uintptr
	if l.memory(8, verdict); verdict != nil && l.engine.post.box != nil {
		posted = verdict.Handle
	}
	l.posting(posted, 8)
}

// shifted is index + length as a Uint64, which is below 2*length just when the index is in range.
var shifted = []device.Step{
	{Op: device.OpInput, DType: device.Int64, Args: [3]uint8{1}},
	{Op: device.OpScalar, DType: device.Int64},
	{Op: device.OpAdd, DType: device.Int64, Args: [3]uint8{0, 1}},
	{Op: device.OpBitcast, DType: device.Uint64, Args: [3]uint8{2}},
}

// highestInto finds the highest shifted index.
func (work *indexing) highestInto(verdict *device.Memory) *device.ReduceOp {
	op := &device.ReduceOp{Fold: device.Max, Kept: 1, Steps: shifted, Scalars: []uint64{uint64(work.length)}}
	op.Operands = []device.Operand{{Mem: verdict, DType: device.Uint64}, work.indices}
	op.Rank = copy(op.Shape[:], work.shape)
	for axis := range work.shape {
		if work.indices.Strides[axis] == 0 {
			op.Shape[axis] = 1
		}
	}
	op.SortAxes(0, op.Rank, 1)
	if op.MergeAxes(0, op.Rank) == 0 {
		op.InsertAxis(0)
	}
	op.InsertAxis(0)
	return op
}

func (e *Engine) awaitVerdict(verdict *device.Memory, length int) error {
	var highest [8]byte
	if err := e.Read(highest[:], verdict, 0); err != nil || binary.LittleEndian.Uint64(highest[:]) < 2*uint64(length) {
		return err
	}
	return device.Errorf(device.ErrIndex, "an index is outside an axis of size %d", length)
}

// inTurn stops at the first step that fails.
func inTurn(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
