//go:build !noasm

package parallel

// relaxCost is the time that relax takes, in plain spins.
const relaxCost = 32

// relax leaves the core to its other hardware thread for a moment.
func relax()
