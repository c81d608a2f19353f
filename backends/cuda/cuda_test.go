//go:build cuda

package cuda

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"testing"
	"unsafe"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/device/devicetest"
	"github.com/orthant-go/orthant/internal/gpu"
	"github.com/orthant-go/orthant/internal/lower"
	"github.com/orthant-go/orthant/matrix"
)

func open(t *testing.T, options ...Option) *Device {
	t.Helper()
	dev, err := Open(0, options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := dev.Close(); err != nil {
			t.Error(err)
		}
	})
	return dev
}

func TestConformance(t *testing.T) { devicetest.Run(t, open(t)) }

func TestPoolSettles(t *testing.T) { devicetest.PoolSettles(t, open(t)) }

func TestCallersStream(t *testing.T) {
	owner := open(t).driver
	var stream uintptr
	if err := owner.call(cu.StreamCreate, uintptr(unsafe.Pointer(&stream)), cuStreamNonBlocking); err != nil {
		t.Fatal(err)
	}
	dev := open(t, WithStream(stream))
	devicetest.LargeProduct(t, dev)
	// The stream must outlive the device.
	if err := errors.Join(dev.Close(), owner.call(cu.StreamSynchronize, stream), owner.call(cu.StreamDestroy, stream)); err != nil {
		t.Error(err)
	}
}

// TestRecordingAmidContextWaits captures while other goroutines make the calls that wait for the whole GPU.
func TestRecordingAmidContextWaits(t *testing.T) {
	dev := open(t, WithStream(0))
	x := matrix.Ones[float32](dev, 400, 400)
	var wg sync.WaitGroup
	for g := range 4 {
		wg.Go(func() {
			for i := range 4 {
				recording, err := matrix.Record(dev, func(r device.Device) error {
					y := x.On(r).MatMul(x.On(r))
					for range 200 {
						y = y.Neg()
					}
					return y.Err()
				})
				matrix.Ones[int8](dev, (4*g+i+1)<<20).Free()
				dev.EmptyCache()
				if err = errors.Join(err, recording.Replay(), recording.Close()); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
}

func TestRecordingAutotuned(t *testing.T) { devicetest.Recordings(t, open(t, WithAutotune())) }

func TestRecordingWithSyncSwitch(t *testing.T) {
	t.Setenv("ORTHANT_SYNC", "1")
	devicetest.RecordingsComeBack(t, open(t))
}

func TestTF32OnRequest(t *testing.T) {
	dev := open(t, WithTF32())
	got, err := matrix.Full[float32](dev, 1024.25, 1024, 1024).MatMul(matrix.Eye[float32](dev, 1024)).Max().Item()
	if got != 1024 || err != nil {
		t.Errorf("got %v, %v; TF32 rounds 1024.25 to 1024", got, err)
	}
}

func TestDroppedMatricesComeBack(t *testing.T) {
	dev := open(t, WithMemoryLimit(6<<30))
	for range 500 {
		if err := matrix.Zeros[uint8](dev, 1<<30).Err(); err != nil {
			t.Fatal(err)
		}
	}
}

func TestConvWithoutCUDNN(t *testing.T) { devicetest.Convolutions(t, open(t, WithoutCUDNN())) }

func TestConvAutotuned(t *testing.T) { devicetest.Convolutions(t, open(t, WithAutotune())) }

func TestVersions(t *testing.T) {
	v := open(t).Versions()
	t.Logf("%+v", v)
	if !regexp.MustCompile(`^\{1[23]\.\d+ 1[23]\.\d+ 1[23]\.\d+\.\d+ 9\.\d+\.\d+\}$`).MatchString(fmt.Sprint(v)) {
		t.Errorf("got %+v", v)
	}
}

func TestListAndPinAlgorithms(t *testing.T) {
	dev := open(t, WithAutotune())
	x, w, o := matrix.Ones[float32](dev, 8, 32, 20, 20), matrix.Ones[float32](dev, 16, 32, 3, 3), matrix.ConvOptions{}
	y := x.Conv(w, o)
	if err := errors.Join(matrix.ConvBackwardData(y, w, x.Shape(), o).Err(), matrix.ConvBackwardFilter(x, y, w.Shape(), o).Err()); err != nil {
		t.Fatal(err)
	}
	passes := dev.Convolutions()
	if len(passes) != 3 {
		t.Fatalf("got %+v", passes)
	}
	for _, pass := range passes {
		if len(pass.Algorithms) < 2 || pass.Algorithms[0].Time <= 0 || pass.Algorithms[0].Time > pass.Algorithms[1].Time {
			t.Errorf("not timed in order: %+v", pass)
		}
	}
	for _, a := range passes[0].Algorithms {
		if a.Time == 0 {
			continue
		}
		err := dev.Pin(passes[0].Problem, a.Name)
		near, closeErr := matrix.AllClose(x.Conv(w, o), matrix.Full[float32](dev, 288), 1e-5, 0)
		if chosen := dev.Convolutions()[2].Chosen; !near || chosen != a.Name || errors.Join(err, closeErr) != nil {
			t.Errorf("pinned %s, ran %s: right is %v, %v, %v", a.Name, chosen, near, err, closeErr)
		}
	}
}

func TestRecordingsComeBack(t *testing.T) { devicetest.RecordingsComeBack(t, open(t)) }

func TestFreshReads(t *testing.T) { devicetest.FreshReads(t, open(t)) }

func TestStress(t *testing.T) { devicetest.Stress(t, open(t)) }

// TestDeadContext runs in a process of its own, as the fault kills the primary context for good.
func TestDeadContext(t *testing.T) {
	if os.Getenv("ORTHANT_SYNC") != "1" {
		child := exec.Command(os.Args[0], "-test.run=^TestDeadContext$")
		child.Env = append(os.Environ(), "ORTHANT_SYNC=1")
		if output, err := child.CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, output)
		}
		return
	}
	dev, err := Open(0)
	if err != nil {
		t.Fatal(err)
	}
	x, nowhere := matrix.Ones[float32](dev, 1, 4, 512, 512), &device.Memory{Handle: 256, Size: 4}
	w := matrix.Ones[float32](dev, 8, 4, 3, 3)
	if err := lower.Fill(dev, nil, device.Operand{Mem: nowhere, DType: device.Float32}, 1); !errors.Is(err, device.ErrDriver) {
		t.Errorf("the faulting call: got %v", err)
	}
	_, readErr := x.Read()
	for i, err := range []error{x.Neg().Err(), x.MatMul(x).Err(), x.Conv(w, matrix.ConvOptions{}).Err(), matrix.Ones[int8](dev, 1<<28).Err(), readErr, dev.Sync(), dev.Close()} {
		if err == nil {
			t.Errorf("call %d after the fault succeeded", i)
		}
	}
}

// openSmall is for compute-sanitizer, which is too slow for the whole suite. It uses the default
// stream, and claims two multiprocessors so that small inputs take the paths of large ones.
func openSmall(t *testing.T) *Device {
	t.Helper()
	dev := open(t, WithStream(0), WithoutCUDNN())
	dev.driver.limits.Units = 2
	dev.Engine = gpu.New(dev.driver, dev.driver.info, dev.driver.limits, 0)
	return dev
}

func TestSample(t *testing.T) { devicetest.Sample(t, openSmall(t)) }

func TestSampleFast(t *testing.T) { devicetest.FastSample(t, openSmall(t)) }
