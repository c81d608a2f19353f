//go:build nvrtc

package cuda

import (
	"sync"
	"testing"

	"github.com/orthant-go/orthant/bench"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/gpu"
	"github.com/orthant-go/orthant/kernels"
)

// compiler is a driver with no GPU: it compiles for an H100 and runs nothing.
type compiler struct {
	gpu.Driver
	mu       sync.Mutex
	compiled map[kernels.Kernel]int
}

func (*compiler) Reserve(size int) (device.Memory, error) {
	return device.Memory{Handle: 1, Size: size}, nil
}
func (*compiler) Release(device.Memory)            {}
func (*compiler) Write(uintptr, int, []byte) error { return nil }
func (*compiler) Read([]byte, uintptr, int) error  { return nil }
func (*compiler) Unload(uintptr)                   {}
func (*compiler) Sync() error                      { return nil }

func (*compiler) Launch(uintptr, int, int, []int64, []uintptr) error { return nil }

func (c *compiler) Compile(spec *kernels.Spec) (uintptr, error) {
	_, err := compile(spec.Source(kernels.CUDA), 90)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.compiled[spec.Kernel]++
	return 1, err
}

// TestKernelsCompile needs NVRTC but no GPU, so CI can run it.
func TestKernelsCompile(t *testing.T) {
	if err := loadNVRTC(); err != nil {
		t.Fatal(err)
	}
	driver := &compiler{compiled: make(map[kernels.Kernel]int)}
	info := device.Info{ID: "cuda:0", GPU: true, Float64: true, Memory: 80 << 30}
	run := func(cases []bench.Case, warpgroups bool) {
		dev := gpu.New(driver, info, gpu.Limits{GroupSize: 1024, LocalBytes: 48 << 10, Units: 132, Warpgroups: warpgroups}, 0)
		for _, c := range cases {
			runner, err := c.Prepare(dev)
			if err != nil {
				t.Fatalf("%s: %v", c.Name, err)
			}
			runner.Close()
		}
	}
	run(bench.Cases(info), hasWarpgroups(hopper))
	run(bench.Sweep(info, 1), false)
	for _, kernel := range kernels.All() {
		if driver.compiled[kernel] == 0 {
			t.Errorf("no case compiles %s", kernel)
		}
	}
}
