package main

import (
	"math/rand/v2"
	"strings"
	"sync"
	"time"
	"unsafe"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"

	"github.com/orthant-go/orthant/bench"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/dl"
)

// peers starts each peer when it is first needed.
type peers struct {
	info   device.Info
	script *script
	cuda   func() (device.Device, error)
}

func newPeers(info device.Info) *peers {
	return &peers{info, new(script), sync.OnceValues(func() (device.Device, error) { return open("cuda") })}
}

func (p *peers) close() { p.script.stop() }

func (p *peers) prepare(peer bench.Peer, c bench.Case) (runner, error) {
	switch {
	case peer == bench.CUDA:
		dev, err := p.cuda()
		if err != nil {
			return nil, err
		}
		return c.Prepare(dev)
	case peer == bench.Gonum && c.DType == device.Float32:
		return gonumGemm(c, gonum.Implementation{}.Sgemm), nil
	case peer == bench.Gonum:
		return gonumGemm(c, gonum.Implementation{}.Dgemm), nil
	case peer == bench.OpenBLAS && c.DType == device.Float32:
		return openBLASGemm[float32](c, &openBLAS.Sgemm)
	case peer == bench.OpenBLAS:
		return openBLASGemm[float64](c, &openBLAS.Dgemm)
	}
	return p.script.prepare(request{
		Peer: peer, Device: strings.Replace(p.info.ID, "opencl", "cuda", 1), DeviceName: p.info.Name,
		DType: c.DType.String(), Shapes: c.Shapes, Code: c.Torch,
	})
}

// loop times a Go function.
type loop func()

func (l loop) Close() {}

func (l loop) Time(n int) (time.Duration, error) {
	start := time.Now()
	for range n {
		l()
	}
	return time.Since(start), nil
}

// gemmOperands also makes the result, since a BLAS leaves that to its caller.
func gemmOperands[T float32 | float64](c bench.Case) (m, n, k int, x, y, z []T) {
	m, k, n = c.Shapes[0][0], c.Shapes[0][1], c.Shapes[1][1]
	normal := func(count int) []T {
		data := make([]T, count)
		for i := range data {
			data[i] = T(rand.NormFloat64())
		}
		return data
	}
	return m, n, k, normal(m * k), normal(k * n), make([]T, m*n)
}

func gonumGemm[T float32 | float64](c bench.Case, gemm func(tA, tB blas.Transpose, m, n, k int, alpha T, a []T, lda int, b []T, ldb int, beta T, c []T, ldc int)) loop {
	m, n, k, x, y, z := gemmOperands[T](c)
	return func() { gemm(blas.NoTrans, blas.NoTrans, m, n, k, 1, x, k, y, n, 0, z, n) }
}

// The Fortran interface takes every argument by pointer, which is the quickest to call.
var openBLAS struct {
	Sgemm dl.Func `symbol:"sgemm_"`
	Dgemm dl.Func `symbol:"dgemm_"`
}

func openBLASGemm[T float32 | float64](c bench.Case, gemm *dl.Func) (runner, error) {
	library := dl.Library{Title: "OpenBLAS", Remedy: "install it", Unix: []string{"libopenblas.so.0"}, Darwin: []string{"libopenblas.dylib"}}
	if err := dl.Load(library, "", &openBLAS); err != nil {
		return nil, err
	}
	m, n, k, x, y, z := gemmOperands[T](c)
	rows, cols, depth, one, zero, plain := new(int32(m)), new(int32(n)), new(int32(k)), new(T(1)), new(T(0)), dl.CString("N")
	return loop(func() {
		gemm.Call(uintptr(unsafe.Pointer(plain)), uintptr(unsafe.Pointer(plain)),
			uintptr(unsafe.Pointer(cols)), uintptr(unsafe.Pointer(rows)), uintptr(unsafe.Pointer(depth)), uintptr(unsafe.Pointer(one)),
			uintptr(unsafe.Pointer(&y[0])), uintptr(unsafe.Pointer(cols)), uintptr(unsafe.Pointer(&x[0])), uintptr(unsafe.Pointer(depth)),
			uintptr(unsafe.Pointer(zero)), uintptr(unsafe.Pointer(&z[0])), uintptr(unsafe.Pointer(cols)))
	}), nil
}
