//go:build !linux

package dl

// GuardSignals has nothing to do on this system.
func GuardSignals() (restore func()) { return func() {} }
