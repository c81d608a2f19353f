package device

// DType names an element type.
type DType uint8

// The element types. A Bool is one byte that holds 0 or 1.
const (
	Bool DType = iota
	Int8
	Int16
	Int32
	Int64
	Uint8
	Uint16
	Uint32
	Uint64
	Float16
	BFloat16
	Float32
	Float64
	NumDTypes
)

// Class is a set of families of element types.
type Class uint8

// The families, and their usual unions.
const (
	Logical Class = 1 << iota
	Signed
	Unsigned
	Floating

	Integer = Signed | Unsigned
	Numeric = Integer | Floating
)

var dtypes = [NumDTypes]struct {
	name  string
	size  uint8
	class Class
}{
	Bool:     {"bool", 1, Logical},
	Int8:     {"int8", 1, Signed},
	Int16:    {"int16", 2, Signed},
	Int32:    {"int32", 4, Signed},
	Int64:    {"int64", 8, Signed},
	Uint8:    {"uint8", 1, Unsigned},
	Uint16:   {"uint16", 2, Unsigned},
	Uint32:   {"uint32", 4, Unsigned},
	Uint64:   {"uint64", 8, Unsigned},
	Float16:  {"float16", 2, Floating},
	BFloat16: {"bfloat16", 2, Floating},
	Float32:  {"float32", 4, Floating},
	Float64:  {"float64", 8, Floating},
}

func (t DType) String() string {
	if t >= NumDTypes {
		return "invalid"
	}
	return dtypes[t].name
}

// Size is the width of one element in bytes.
func (t DType) Size() int { return int(dtypes[t].size) }

// Is reports whether t belongs to one of the families in c.
func (t DType) Is(c Class) bool { return dtypes[t].class&c != 0 }

// IsHalf reports whether t is a 16-bit float.
func (t DType) IsHalf() bool { return t == Float16 || t == BFloat16 }

// Compute is the type that element-wise arithmetic on t is done in.
func (t DType) Compute() DType {
	if t.IsHalf() {
		return Float32
	}
	return t
}

// Accumulator is the type that sums of t are kept in: never under 32 bits.
// Integers wrap alike at any width, so narrowing a wide sum gives the narrow one.
func (t DType) Accumulator() DType {
	if t.Size() < 4 && !t.IsHalf() {
		return Int32
	}
	return t.Compute()
}

// Bits is the unsigned integer type as wide as t.
func (t DType) Bits() DType {
	return [...]DType{1: Uint8, 2: Uint16, 4: Uint32, 8: Uint64}[t.Size()]
}
