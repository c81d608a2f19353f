package device

// Bounds on a Program. Larger expressions are split before they reach a backend.
const (
	MaxInputs = 12
	MaxSteps  = 200
)

// Op is what one step of a Program does.
type Op uint8

// The structural ops. The arithmetic ones follow them, in ops_gen.go.
const (
	// OpInput reads Operands[Args[0]].
	OpInput Op = iota
	// OpScalar is Scalars[Args[0]].
	OpScalar
	// OpCast converts its argument to the step's type. Floats round to nearest.
	// Float to integer truncates and saturates, and NaN becomes 0. Halves come
	// only from Float32 and Float64, and go only to Float32.
	OpCast
	// OpBitcast reads its argument's bits as another type of the same size.
	OpBitcast
	// OpWhere picks its second argument where its first is true, else its third.
	OpWhere
	firstArithmeticOp
)

type opInfo struct {
	name      string
	arity     int
	accepts   Class
	predicate bool
	costly    bool
}

func (op Op) String() string { return ops[op].name }

// Arity is the number of earlier steps that op reads.
func (op Op) Arity() int { return ops[op].arity }

// Accepts reports whether an arithmetic op is defined on t.
func (op Op) Accepts(t DType) bool { return t.Is(ops[op].accepts) }

// IsCostly reports whether op takes many times as long as an addition.
func (op Op) IsCostly() bool { return ops[op].costly }

// Result is the type that an arithmetic op yields on arguments of type t.
func (op Op) Result(t DType) DType {
	if ops[op].predicate {
		return Bool
	}
	return t
}

// Step computes one value of type DType from the steps that Args name.
// Arithmetic never takes a half type, and its arguments share one type.
type Step struct {
	Op    Op
	DType DType
	Args  [3]uint8
}

// Program is an element-wise expression. Its last step is its result.
type Program struct {
	Steps []Step
	// Scalars holds run-time constants, as the bits of their step's type.
	Scalars []uint64
}

// Result is the type of the program's value.
func (p *Program) Result() DType { return p.Steps[len(p.Steps)-1].DType }

// Identity is the program that reads Operands[1] unchanged.
func Identity(t DType) Program {
	return Program{Steps: []Step{{Op: OpInput, DType: t, Args: [3]uint8{1}}}}
}
