package gpu

import (
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/kernels"
	"github.com/orthant-go/orthant/matrix"
	"github.com/orthant-go/orthant/matrix/nn"
)

// faulty is a driver that computes nothing, and fails one allocation,
// compilation, launch or copy. Reads give zeros.
type faulty struct {
	// countdown is the number of calls up to and including the one that fails.
	countdown      int
	handles        uintptr
	blocks, loaded map[uintptr]bool
	launched       map[kernels.Kernel]bool
	syncs          int
	misuse         error
}

func (f *faulty) call() error {
	if f.countdown--; f.countdown == 0 {
		return device.Errorf(device.ErrDriver, "injected")
	}
	return nil
}

func (f *faulty) newHandle(in map[uintptr]bool) (uintptr, error) {
	if err := f.call(); err != nil {
		return 0, err
	}
	f.handles++
	in[f.handles] = true
	return f.handles, nil
}

func (f *faulty) Reserve(size int) (device.Memory, error) {
	handle, err := f.newHandle(f.blocks)
	return device.Memory{Handle: handle, Size: size}, err
}

func (f *faulty) Compile(spec *kernels.Spec) (uintptr, error) {
	f.launched[spec.Kernel] = true
	return f.newHandle(f.loaded)
}

func (f *faulty) Launch(kernel uintptr, _, _ int, _ []int64, buffers []uintptr) error {
	if !f.loaded[kernel] || slices.ContainsFunc(buffers, func(b uintptr) bool { return b != 0 && !f.blocks[b] }) {
		f.misuse = errors.New("a launch used a kernel or a block that is gone")
	}
	return f.call()
}

func (f *faulty) Release(m device.Memory)                 { delete(f.blocks, m.Handle) }
func (f *faulty) Unload(kernel uintptr)                   { delete(f.loaded, kernel) }
func (f *faulty) Write(uintptr, int, []byte) error        { return f.call() }
func (f *faulty) Read(dst []byte, _ uintptr, _ int) error { clear(dst); return f.call() }
func (f *faulty) Sync() error                             { f.syncs++; return nil }
func (f *faulty) Close() error                            { return nil }

func newFaulty() (*faulty, *Engine) {
	f := &faulty{blocks: map[uintptr]bool{}, loaded: map[uintptr]bool{}, launched: map[kernels.Kernel]bool{}}
	return f, New(f, device.Info{ID: "faulty", GPU: true, Memory: 1 << 30}, Limits{GroupSize: 256, LocalBytes: 48 << 10, Units: 2}, 0)
}

type floats = matrix.Matrix[float32]

// done frees a result and reports whether there was one.
func done[T matrix.Element](m *matrix.Matrix[T]) error {
	defer m.Free()
	return m.Err()
}

// operations take x [2, 64, 40, 40], filters for it, and indices [40].
var operations = map[string]func(x, w *floats, i *matrix.Matrix[int64]) error{
	"transfers": func(x, _ *floats, _ *matrix.Matrix[int64]) error {
		data, err := x.T().Read()
		if err != nil {
			return err
		}
		return x.T().Write(data)
	},
	"overlap":  func(x, _ *floats, _ *matrix.Matrix[int64]) error { return x.Assign(x.Lazy().Add(x.T())) },
	"division": func(_, _ *floats, i *matrix.Matrix[int64]) error { return done(i.Div(i)) },
	"split expression": func(x, _ *floats, _ *matrix.Matrix[int64]) error {
		e := x.Lazy()
		for range 150 {
			e = e.Tanh()
		}
		return done(e.Var())
	},
	"argmax":    func(x, _ *floats, _ *matrix.Matrix[int64]) error { return done(x.ArgMax()) },
	"cumsum":    func(x, _ *floats, _ *matrix.Matrix[int64]) error { return done(x.Reshape(-1).CumSum(0)) },
	"sort":      func(x, _ *floats, _ *matrix.Matrix[int64]) error { return done(x.Reshape(-1, 40).Sort(0)) },
	"index add": func(x, _ *floats, i *matrix.Matrix[int64]) error { return done(x.IndexAdd(2, i, x)) },
	"scatter": func(x, _ *floats, i *matrix.Matrix[int64]) error {
		return done(x.Scatter(3, i.Reshape(1, 1, 1, 40), x))
	},
	"long scatter": func(x, _ *floats, i *matrix.Matrix[int64]) error {
		return done(x.Reshape(-1).Scatter(0, i, x.Reshape(-1).Slice(0, 0, 40)))
	},
	"integer index add": func(_, _ *floats, i *matrix.Matrix[int64]) error { return done(i.IndexAdd(0, i, i)) },
	"top k": func(x, _ *floats, _ *matrix.Matrix[int64]) error {
		values, indices := x.Reshape(-1).TopK(0, 3)
		return errors.Join(done(values), done(indices))
	},
	"softmax": func(x, _ *floats, _ *matrix.Matrix[int64]) error { return done(nn.Softmax(x, 1)) },
	"pad":     func(x, _ *floats, _ *matrix.Matrix[int64]) error { return done(x.Pad(matrix.PadReflect, [2]int{2, 2})) },
	"deep product": func(x, _ *floats, _ *matrix.Matrix[int64]) error {
		return done(x.Reshape(2, -1).MatMul(x.Reshape(-1, 2)))
	},
	"convolution": func(x, w *floats, _ *matrix.Matrix[int64]) error {
		return done(x.ConvBias(w, nil, matrix.ReLU, matrix.ConvOptions{}))
	},
	"filter gradient": func(x, w *floats, _ *matrix.Matrix[int64]) error {
		return done(matrix.ConvBackwardFilter(x, x, w.Shape(), matrix.ConvOptions{Padding: []int{1}}))
	},
	"pooling": func(x, _ *floats, _ *matrix.Matrix[int64]) error {
		y, winners := nn.MaxPoolTrain(x, nn.PoolOptions{Window: []int{2}})
		defer y.Free()
		defer winners.Free()
		return done(nn.MaxPoolBackward(y, winners))
	},
	"long softmax": func(x, _ *floats, _ *matrix.Matrix[int64]) error { return done(nn.LogSoftmax(x.Reshape(-1), 0)) },
	"loss": func(x, _ *floats, i *matrix.Matrix[int64]) error {
		return done(nn.CrossEntropy(x, i.BroadcastTo(2, 40, 40)))
	},
	"layer norm": func(x, _ *floats, _ *matrix.Matrix[int64]) error {
		return done(nn.LayerNorm(x, nil, nil, nn.NormOptions{}))
	},
	"RNN": func(x, _ *floats, _ *matrix.Matrix[int64]) error {
		square := x.Index(0, 0).Index(0, 0)
		r := nn.RNN[float32]{Weights: []nn.RNNWeights[float32]{{IH: square, HH: square}}}
		y, final := r.Forward(x.Index(0, 0).Slice(0, 0, 2), nn.RNNState[float32]{}, make([]int, 40))
		return errors.Join(done(y), done(final.H))
	},
}

func TestEveryFaultIsReportedAndLeaksNothing(t *testing.T) {
	reached, faults := map[kernels.Kernel]bool{}, 0
	for name, operation := range operations {
		for nth := 1; ; nth++ {
			f, e := newFaulty()
			x, w, i := matrix.Ones[float32](e, 2, 64, 40, 40), matrix.Ones[float32](e, 64, 64, 3, 3), matrix.Zeros[int64](e, 40)
			live := e.Stats().Live
			f.countdown = nth
			err := operation(x, w, i)
			injected := f.countdown <= 0
			if injected != errors.Is(err, device.ErrDriver) {
				t.Errorf("%s with call %d failing: got %v", name, nth, err)
			}
			f.countdown = 0
			if err, stats := operation(x, w, i), e.Stats(); err != nil || stats.Live != live || stats.Reclaimed != 0 {
				t.Errorf("%s after call %d failed: got %v, and %+v from %d bytes live", name, nth, err, stats, live)
			}
			if err := errors.Join(e.Close(), f.misuse); err != nil || len(f.blocks)+len(f.loaded) > 0 {
				t.Errorf("%s with call %d failing: %v; %d blocks and %d kernels are left", name, nth, err, len(f.blocks), len(f.loaded))
			}
			if maps.Copy(reached, f.launched); !injected {
				break
			}
			faults++
		}
	}
	if t.Logf("%d faults", faults); len(reached) != len(kernels.All()) {
		t.Errorf("the operations reach only %v", reached)
	}
}

func TestKernelCacheIsBounded(t *testing.T) {
	f, e := newFaulty()
	e.variants = newVariants(f, 3)
	for name, operation := range operations {
		err := operation(matrix.Ones[float32](e, 2, 64, 40, 40), matrix.Ones[float32](e, 64, 64, 3, 3), matrix.Zeros[int64](e, 40))
		if err = errors.Join(err, f.misuse); err != nil || len(f.loaded) > 3 {
			t.Errorf("%s: %v, with %d kernels loaded", name, err, len(f.loaded))
		}
	}
}

func TestSyncSwitch(t *testing.T) {
	for value, want := range map[string]int{"": 0, "1": 2} {
		t.Setenv("ORTHANT_SYNC", value)
		f, e := newFaulty()
		if err := matrix.Ones[float32](e, 3).Neg().Err(); err != nil || f.syncs != want {
			t.Errorf("with %q: %v, and %d waits", value, err, f.syncs)
		}
	}
}
