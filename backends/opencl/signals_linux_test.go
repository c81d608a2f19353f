//go:build opencl

package opencl

import (
	"os"
	"os/signal"
	"syscall"
	"testing"
	"time"

	"github.com/orthant-go/orthant/matrix"
)

func TestSignalsStillReachGo(t *testing.T) {
	if err := matrix.Ones[float32](open(t), 3).Err(); err != nil {
		t.Fatal(err)
	}
	received := make(chan os.Signal, 1)
	signal.Notify(received, syscall.SIGUSR1)
	defer signal.Stop(received)
	if err := syscall.Kill(os.Getpid(), syscall.SIGUSR1); err != nil {
		t.Fatal(err)
	}
	select {
	case <-received:
	case <-time.After(time.Minute):
		t.Error("the OpenCL driver swallowed the signal")
	}
}
