package gpu

import (
	"math"
	"math/bits"
	"sync"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/lower"
	"github.com/orthant-go/orthant/kernels"
)

// narrowLimit leaves 32-bit indices room to step past the end of their range.
const narrowLimit = math.MaxInt32 - 1<<24

// launch gathers a kernel's variant and arguments, in the order of its Params struct.
type launch struct {
	kernels.Spec
	engine  *Engine
	group   int
	params  []int64
	buffers []uintptr
	key     []byte
	finish  lower.Map
	// reach is the largest index that the kernel will form.
	reach int
	// post describes the value that the kernel sends to the host, if any. Its tag goes in params[tagAt].
	post  post
	tagAt int
}

var launches = sync.Pool{New: func() any { return new(launch) }}

func (e *Engine) begin(kernel kernels.Kernel) *launch {
	l := launches.Get().(*launch) //nolint:errcheck // the pool holds nothing else
	l.Reset(kernel)
	l.engine, l.group, l.params, l.buffers, l.reach = e, e.group, l.params[:0], l.buffers[:0], 0
	l.post.from = 0
	return l
}

func (l *launch) ints(values ...int) {
	for _, v := range values {
		l.params = append(l.params, int64(v))
	}
}

func (l *launch) bits(values ...uint64) {
	for _, v := range values {
		l.params = append(l.params, int64(v))
	}
}

func (l *launch) flagParam(on bool) {
	l.ints(0)
	if on {
		l.params[len(l.params)-1] = 1
	}
}

// divisors adds a Divisor of common.cl for each size.
func (l *launch) divisors(sizes ...int) {
	for _, size := range sizes {
		var reciprocal uint64
		if size <= narrowLimit {
			shift := bits.Len(uint(size - 1))
			reciprocal = uint64(shift)<<32 | ((1<<shift-uint64(size))<<32/uint64(size) + 1)
		}
		l.ints(size)
		l.bits(reciprocal)
	}
}

// reaches notes indices that the kernel must be able to hold.
func (l *launch) reaches(indices ...int) {
	for _, index := range indices {
		l.reach = max(l.reach, index)
	}
}

// space adds a Space of space.cl, in which an axis counts vectors of vec elements.
func (l *launch) space(s *device.Space, vectorAxis, vec int) {
	l.Define("RANK", s.Rank)
	l.Define("OPERANDS", len(s.Operands))
	l.Define("VEC", vec)
	for axis, size := range s.Shape[:s.Rank] {
		if axis == vectorAxis {
			size /= vec
		}
		l.divisors(size)
	}
	for i := range s.Operands {
		o := &s.Operands[i]
		l.ints(o.Offset, o.Strides[vectorAxis])
		l.ints(o.Strides[:s.Rank]...)
		l.params[len(l.params)-s.Rank+vectorAxis] *= int64(vec)
		reach := abs(o.Offset)
		for axis, size := range s.Shape[:s.Rank] {
			reach += (size - 1) * abs(o.Strides[axis])
		}
		l.reaches(reach)
	}
}

// memory adds buffer arguments, whose elements are size bytes wide.
func (l *launch) memory(size int, blocks ...*device.Memory) {
	for _, m := range blocks {
		if m == nil {
			l.buffers = append(l.buffers, 0)
		} else {
			l.buffers = append(l.buffers, m.Handle)
			l.reaches(m.Size / size)
		}
	}
}

func (l *launch) operands(operands []device.Operand) {
	for i := range operands {
		l.memory(operands[i].DType.Size(), operands[i].Mem)
	}
}

// program adds the Scalars, and says how to read each input.
func (l *launch) program(s *device.Space, p *device.Program, vectorAxis, vec int) {
	l.Program = *p
	l.Type("result", p.Result())
	if l.bits(p.Scalars...); len(p.Scalars) == 0 {
		l.bits(0)
	}
	for i := 1; i < len(s.Operands); i++ {
		access := kernels.Strided
		if o := &s.Operands[i]; o.Mem == nil {
			access = kernels.Counter
		} else if vec > 1 && inVectors(s, o, vectorAxis, vec) {
			access = kernels.Packed
		}
		l.Access = append(l.Access, access)
	}
}

// inVectors reports whether every vec elements along an axis are adjacent and aligned.
func inVectors(s *device.Space, o *device.Operand, vectorAxis, vec int) bool {
	misaligned := o.Offset
	for axis, stride := range o.Strides[:s.Rank] {
		if axis != vectorAxis {
			misaligned |= stride
		}
	}
	return o.Strides[vectorAxis] == 1 && misaligned&(vec-1) == 0
}

// vectorLength fills 16 bytes with the widest operand, up to most elements.
func vectorLength(operands []device.Operand, most int) int {
	for i := range operands {
		if operands[i].Mem != nil {
			most = min(most, 16/operands[i].DType.Size())
		}
	}
	return most
}

// runItems launches a work-item for each item.
func (l *launch) runItems(items int) error {
	l.reaches(items)
	return l.run(ceilDiv(items, l.group))
}

// run launches the kernel and recycles l.
func (l *launch) run(groups int) error {
	e := l.engine
	defer func() {
		l.engine, l.Program = nil, device.Program{}
		launches.Put(l)
	}()
	if groups > math.MaxInt32 {
		return device.Errorf(device.ErrShape, "%d work-groups are more than one launch can hold", groups)
	}
	l.Define("GROUP", l.group)
	if l.reach > narrowLimit {
		l.Type("index", device.Int64)
	} else {
		l.Type("index", device.Int32)
	}
	if !e.info.Float64 && l.UsesFloat64() {
		return device.Errorf(device.ErrDType, "%s has no float64", e.info.ID)
	}
	l.key = l.AppendKey(l.key[:0])
	return e.whileOpen(func() error {
		return e.variants.use(l.key, &l.Spec, func(kernel uintptr) error { return e.launch(l, kernel, groups) })
	})
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func roundUp(a, multiple int) int { return ceilDiv(a, multiple) * multiple }

func abs(a int) int { return max(a, -a) }

func log2(powerOfTwo int) int { return bits.Len(uint(powerOfTwo)) - 1 }

func floorPowerOfTwo(n int) int { return 1 << log2(max(n, 1)) }

func ceilPowerOfTwo(n int) int { return floorPowerOfTwo(2*n - 1) }
