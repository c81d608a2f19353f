// Package bench declares the speed cases once, for `go test -bench` and for the
// side-by-side run in bench/compare.
//
// A case takes random inputs, allocates its result in the call and frees it, and
// waits for the device at the end of each timed batch.
package bench

import (
	"errors"
	"time"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/matrix"
)

// Peer names another implementation of a case.
type Peer string

// The peers. CUDA is this library's own backend, as a yardstick for OpenCL.
const (
	PyTorch  Peer = "pytorch"
	OpenBLAS Peer = "openblas"
	Gonum    Peer = "gonum"
	CLBlast  Peer = "clblast"
	CUDA     Peer = "cuda"
)

// Case is one timed operation.
type Case struct {
	Name   string
	DType  device.DType
	Shapes [][]int
	// Torch is the same operation in Python, on inputs a, b, c and so on. Statements
	// before a "; " prepare the inputs, and are not timed.
	Torch string
	// Flops, or else Bytes, is the work of one run.
	Flops, Bytes float64
	// Targets lists the peers to run beside, with the ratio of their time to ours
	// that is aimed for, or 0.
	Targets map[Peer]float64

	prepare func(dev device.Device) (*Runner, error)
}

// Result is what a case's operation returns.
type Result interface {
	Err() error
	Free()
}

type pair struct{ first, second Result }

func both[A, B Result](first A, second B) Result { return pair{first, second} }

func (p pair) Err() error { return errors.Join(p.first.Err(), p.second.Err()) }

func (p pair) Free() {
	p.first.Free()
	p.second.Free()
}

// Runner is a case with its inputs on a device.
type Runner struct {
	dev    device.Device
	inputs []Result
	run    func() Result
}

// Prepare makes the inputs and runs the case once.
func (c Case) Prepare(dev device.Device) (*Runner, error) {
	r, err := c.prepare(dev)
	if err == nil {
		_, err = r.Time(1)
	}
	return r, err
}

// Time runs the case n times.
func (r *Runner) Time(n int) (time.Duration, error) {
	start := time.Now()
	for range n {
		result := r.run()
		if err := result.Err(); err != nil {
			return 0, err
		}
		result.Free()
	}
	err := r.dev.Sync()
	return time.Since(start), err
}

// Close frees the inputs.
func (r *Runner) Close() {
	for _, input := range r.inputs {
		input.Free()
	}
}

// define makes a case on inputs of the given shapes: normal floats, or integers in [1, 100).
func define[T matrix.Element](name, torch string, run func(x []*matrix.Matrix[T]) Result, shapes ...[]int) Case {
	return defineWith(name, torch, func(x []*matrix.Matrix[T]) func() Result {
		return func() Result { return run(x) }
	}, shapes...)
}

// defineWith is define for a case that prepares its inputs first.
func defineWith[T matrix.Element](name, torch string, setup func(x []*matrix.Matrix[T]) func() Result, shapes ...[]int) Case {
	c := Case{Name: name, DType: matrix.DTypeOf[T](), Shapes: shapes, Torch: torch}
	for _, shape := range shapes {
		c.Bytes += float64(device.Count(shape) * c.DType.Size())
	}
	c.prepare = func(dev device.Device) (*Runner, error) {
		r, x := &Runner{dev: dev}, make([]*matrix.Matrix[T], len(shapes))
		for i, shape := range shapes {
			x[i] = random[T](dev, uint64(i), shape)
			r.inputs = append(r.inputs, x[i])
		}
		r.run = setup(x)
		return r, x[0].Err()
	}
	return c
}

func random[T matrix.Element](dev device.Device, seed uint64, shape []int) *matrix.Matrix[T] {
	if matrix.DTypeOf[T]().Is(device.Floating) {
		return matrix.Normal[T](dev, seed, shape...)
	}
	whole := matrix.RandInt[int32](dev, seed, 1, 100, shape...)
	defer whole.Free()
	return matrix.Cast[T](whole)
}

// writing counts a result as large as the first input.
func (c Case) writing() Case {
	c.Bytes += float64(device.Count(c.Shapes[0]) * c.DType.Size())
	return c
}

func dims(sizes ...int) []int { return sizes }

// Rate is the speed of a run that takes the given time.
func (c Case) Rate(seconds float64) (rate float64, unit string) {
	if c.Flops > 0 {
		return c.Flops / seconds / 1e9, "GFLOP/s"
	}
	return c.Bytes / seconds / 1e9, "GB/s"
}
