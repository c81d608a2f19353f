package dl

import (
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

var signals sync.Mutex

// GuardSignals returns a function that puts the signal handlers back as they are
// now. As they start, PoCL and NVRTC replace Go's, which breaks os/signal and panics.
func GuardSignals() (restore func()) {
	const setBytes = 8
	signals.Lock()
	var saved [32][8]uintptr // room for any architecture's struct sigaction
	for signal := 1; signal < len(saved); signal++ {
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal), 0, uintptr(unsafe.Pointer(&saved[signal])), setBytes, 0, 0)
	}
	return func() {
		defer signals.Unlock()
		for signal := 1; signal < len(saved); signal++ {
			// SIGKILL and SIGSTOP refuse, and have not changed.
			_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(&saved[signal])), 0, setBytes, 0, 0)
		}
	}
}
