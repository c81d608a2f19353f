//go:build nvrtc

package cuda

import (
	"fmt"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

func TestSignalHandlersSurviveCompiling(t *testing.T) {
	if err := loadNVRTC(); err != nil {
		t.Fatal(err)
	}
	// The comment keeps it out of the disk cache.
	if _, err := compile(fmt.Sprint("__global__ void f() {} // ", time.Now()), hopper); err != nil {
		t.Fatal(err)
	}
	const setBytes, onStack = 8, 0x08000000 // SA_ONSTACK, without which Go's handlers crash
	for _, signal := range []unix.Signal{unix.SIGINT, unix.SIGTERM} {
		var action struct{ _, flags, _, _ uint64 }
		_, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal), 0, uintptr(unsafe.Pointer(&action)), setBytes, 0, 0)
		if errno != 0 || action.flags&onStack == 0 {
			t.Errorf("%v has flags %#x (errno %d)", signal, action.flags, errno)
		}
	}
}
