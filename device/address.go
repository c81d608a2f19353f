package device

// Addressable is a Device whose memory other code can reach through pointers.
type Addressable interface {
	// Address is the pointer to the start of m.
	Address(m *Memory) (uintptr, error)
	// MemoryAt finds the allocation that holds an address, and the bytes before it
	// there. While the Memory is in use, every address in it gives the same one.
	MemoryAt(address uintptr) (m *Memory, offset int, err error)
}
