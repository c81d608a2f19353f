//go:build nvrtc

package cuda

import (
	"errors"
	"testing"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/gpu"
	"github.com/orthant-go/orthant/kernels"
	"github.com/orthant-go/orthant/matrix"
)

type postingCompiler struct{ *compiler }

func (postingCompiler) Mailbox() *gpu.Mailbox { return new(gpu.Mailbox) }

// TestMeetingsAndPostsCompile reaches the parts of kernels that only CUDA has.
func TestMeetingsAndPostsCompile(t *testing.T) {
	if err := loadNVRTC(); err != nil {
		t.Fatal(err)
	}
	driver := postingCompiler{&compiler{compiled: make(map[kernels.Kernel]int)}}
	limits := gpu.Limits{GroupSize: 1024, LocalBytes: 48 << 10, Units: 132, GroupsMeet: true}
	dev := gpu.New(driver, device.Info{GPU: true, Memory: 1 << 30}, limits, 0)
	x, i := matrix.Ones[float32](dev, 1<<20), matrix.Zeros[int64](dev, 1<<20)
	err := errors.Join(x.Sum().Err(), x.ArgMax().Err(), x.Take(0, i).Err(), x.Scatter(0, i, x).Err(), x.IndexAdd(0, i, x).Err(), i.IndexAdd(0, i, i).Err())
	if err != nil {
		t.Error(err)
	}
}
