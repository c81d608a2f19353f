package kernel

import "unsafe"

// Chain runs several cheap ops in one pass, holding the latest value in registers. Each op rounds
// as its own kernel does. It follows the Links at links for each element of rows that are bytes long.
// Row r of a link's operand is at values[Value] + r*pitches[Value], in arrays of pointers and of ints.
type Chain func(links, values, pitches unsafe.Pointer, rows, bytes int)

// Link is one instruction of a Chain.
type Link struct {
	Verb  Verb
	Value uint8
	// Prefetches asks for the memory that follows the operand. It costs time if that is in the cache.
	Prefetches bool
}

// Verb is what a Link does to the value held. The operand is the second argument of an op.
type Verb uint8

// The verbs, with the commonest first. The operand of a Uniform one is an element for each row.
const (
	Load Verb = iota
	// Finish is the Store that ends a chain.
	Finish
	Mul
	MulUniform
	SubUniform
	Add
	Sub
	Store
	AddUniform
	// SubFrom subtracts the value held from the operand.
	SubFrom
	Square
	Div
	DivUniform
	Maximum
	MaximumUniform
	Minimum
	MinimumUniform
	Neg
	Abs
	ReLU
)
