package cuda

import (
	"errors"
	"math"
	"sync"
	"unsafe"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/dl"
	"github.com/orthant-go/orthant/internal/gpu"
	"github.com/orthant-go/orthant/internal/lower"
	"github.com/orthant-go/orthant/internal/number"
)

// Constants of cublas_api.h and library_types.h.
const (
	cublasOpN, cublasOpT = 0, 1

	cublasCompute32F         = 68
	cublasCompute64F         = 70
	cublasCompute32FFastTF32 = 77
	cublasGemmDefault        = math.MaxUint32 // -1

	cublasMathDisallowReducedPrecisionReduction = 16

	cublasStatusAllocFailed  = 3
	cublasStatusNotSupported = 15
)

var cudaDataTypes = [device.NumDTypes]uintptr{device.Float32: 0, device.Float64: 1, device.Float16: 2, device.BFloat16: 14}

var cublas struct {
	SetMathMode, GetStatusString, GemmEx, GemmStridedBatchedEx dl.Func

	Create, Destroy, SetStream, SetWorkspace, GetVersion dl.Func `suffix:"_v2"`
}

var loadCUBLAS = sync.OnceValue(func() error {
	return dl.Load(dl.Library{
		Title: "cuBLAS", Remedy: toolkitRemedy,
		Unix: []string{"libcublas.so.13", "libcublas.so.12"}, Windows: []string{"cublas64_13.dll", "cublas64_12.dll"},
	}, "cublas", &cublas)
})

//go:uintptrescapes
func callCUBLAS(f dl.Func, args ...uintptr) error {
	if status := int32(f.Call(args...)); status != 0 {
		return vendorError(f, status, statusText(cublas.GetStatusString, status), status == cublasStatusAllocFailed)
	}
	return nil
}

// blasWorkspace is the size that cuBLAS's manual advises for Hopper. A workspace of ours makes each call cheaper.
const blasWorkspace = 32 << 20

// blas is a cuBLAS handle, made on first use.
type blas struct {
	mu                sync.Mutex
	handle, workspace uintptr
	alpha, beta       uint64
}

func (b *blas) open(stream uintptr) error {
	if b.handle != 0 {
		return nil
	}
	if err := loadCUBLAS(); err != nil {
		return err
	}
	if err := callCUBLAS(cublas.Create, uintptr(unsafe.Pointer(&b.handle))); err != nil {
		b.handle = 0
		return err
	}
	err := errors.Join(
		callCUBLAS(cublas.SetStream, b.handle, stream),
		callCUBLAS(cublas.SetMathMode, b.handle, cublasMathDisallowReducedPrecisionReduction))
	if err != nil || call(cu.MemAlloc, uintptr(unsafe.Pointer(&b.workspace)), blasWorkspace) != nil {
		return err // with no room for ours, cuBLAS keeps its own
	}
	return callCUBLAS(cublas.SetWorkspace, b.handle, b.workspace, blasWorkspace)
}

func (b *blas) close() error {
	if b.handle == 0 {
		return nil
	}
	err := callCUBLAS(cublas.Destroy, b.handle)
	if b.workspace != 0 {
		err = errors.Join(err, call(cu.MemFree, b.workspace))
	}
	return err
}

// withBLAS runs work with the handle ready and to itself.
func (d *Device) withBLAS(work func(b *blas) error) error {
	b := &d.driver.blas
	b.mu.Lock()
	defer b.mu.Unlock()
	return d.inContext(func() error {
		if err := b.open(d.driver.stream); err != nil {
			return err
		}
		return work(b)
	})
}

// columnMajor is how cuBLAS is told to read a matrix.
type columnMajor struct{ op, leading uintptr }

// asColumnMajor ignores the stride of an axis of size 1.
func asColumnMajor(s device.MatrixStrides, rows, cols int) (m columnMajor, ok bool) {
	for _, op := range [...]uintptr{cublasOpN, cublasOpT} {
		if cols == 1 {
			s.Col = max(s.Col, rows)
		}
		if (s.Row == 1 || rows == 1) && s.Col >= rows {
			return columnMajor{op, uintptr(s.Col)}, s.Col <= math.MaxInt32
		}
		s, rows, cols = s.T(), cols, rows
	}
	return m, false
}

// WithoutSplit keeps float32 products and convolutions off the tensor cores of a Hopper GPU,
// so that large products have the bits of cuBLAS's SGEMM, and its speed.
func WithoutSplit() Option { return func(c *config) { c.withoutSplit = true } }

// smallProduct is the most multiplications for which cuBLAS takes longer to
// choose a kernel than ours takes to finish.
const smallProduct = 1 << 23

// Gemm implements device.Device. Floats go to cuBLAS. The shared kernel takes integers, small
// products, strides that cuBLAS cannot describe, and the float32 products that it is faster at.
func (d *Device) Gemm(op *device.GemmOp) error {
	if d.engine() == gpu.Missing {
		return d.Sync()
	}
	if !d.tf32 && gpu.BeatsSGEMM(d.Engine, op) {
		if err := d.Engine.Gemm(op); !errors.Is(err, device.ErrOutOfMemory) {
			return err
		}
	}
	c, ok := asColumnMajor(op.C, op.M, op.N)
	if c.op == cublasOpT {
		op.Transpose()
	}
	a, okA := asColumnMajor(op.A, op.M, op.K)
	b, okB := asColumnMajor(op.B, op.K, op.N)
	if !ok || !okA || !okB || !suitsCUBLAS(op) {
		return d.Engine.Gemm(op)
	}
	err := d.withBLAS(func(blas *blas) error { return blas.gemm(op, a, b, c, d.tf32) })
	if failure, ok := errors.AsType[*device.Error](err); ok && failure.Code == cublasStatusNotSupported {
		return d.Engine.Gemm(op)
	}
	if err != nil || !op.HasEpilogue() {
		return err
	}
	shape, sums, bias := lower.GemmResult(op)
	m := lower.NewMap(shape, sums)
	m.Epilogue(&op.Epilogue, m.Sums(sums), bias)
	return d.Map(m.Finish())
}

func suitsCUBLAS(op *device.GemmOp) bool {
	batch, dtype := &op.Batch, op.Batch.Operands[1].DType
	count := batch.Count(0, batch.Rank)
	// With alpha 0, cuBLAS does not read a and b, and would miss their NaNs.
	if !dtype.Is(device.Floating) || number.Factor(dtype.Accumulator(), math.Abs(op.Alpha)) == 0 || max(op.M, op.N, op.K, count) > math.MaxInt32 {
		return false
	}
	work := float64(op.M) * float64(op.N) * float64(op.K)
	if batch.Rank == 0 {
		return work > smallProduct || op.K > 256
	}
	last := batch.Rank - 1
	for i := range batch.Operands {
		if batch.Operands[i].Strides[last] < 0 {
			return false
		}
	}
	// Each outer batch is a call of its own, and must be worth one.
	return work*float64(batch.Shape[last]) > smallProduct || last == 0 && op.K > 256
}

func (b *blas) gemm(op *device.GemmOp, lhs, rhs, out columnMajor, tf32 bool) error {
	operands, outer := op.Batch.Operands, max(op.Batch.Rank-1, 0)
	input, output := cudaDataTypes[operands[1].DType], cudaDataTypes[operands[0].DType]
	sum, compute := operands[1].DType.Accumulator(), uintptr(cublasCompute32F)
	if sum == device.Float64 {
		compute = cublasCompute64F
	} else if tf32 && operands[1].DType == device.Float32 {
		compute = cublasCompute32FFastTF32
	}
	b.alpha, b.beta = number.Factor(sum, op.Alpha), number.Factor(sum, op.Beta)
	for i := range op.Batch.Count(0, outer) {
		address := func(o int) uintptr {
			return operands[o].Mem.Handle + uintptr(op.Batch.Position(o, outer, i)*operands[o].DType.Size())
		}
		if op.Batch.Rank == 0 {
			return callCUBLAS(cublas.GemmEx, b.handle, lhs.op, rhs.op, uintptr(op.M), uintptr(op.N), uintptr(op.K),
				uintptr(unsafe.Pointer(&b.alpha)), address(1), input, lhs.leading, address(2), input, rhs.leading,
				uintptr(unsafe.Pointer(&b.beta)), address(0), output, out.leading, compute, cublasGemmDefault)
		}
		stride := func(o int) uintptr { return uintptr(operands[o].Strides[outer]) }
		err := callCUBLAS(cublas.GemmStridedBatchedEx, b.handle, lhs.op, rhs.op, uintptr(op.M), uintptr(op.N), uintptr(op.K),
			uintptr(unsafe.Pointer(&b.alpha)), address(1), input, lhs.leading, stride(1), address(2), input, rhs.leading, stride(2),
			uintptr(unsafe.Pointer(&b.beta)), address(0), output, out.leading, stride(0), uintptr(op.Batch.Shape[outer]), compute, cublasGemmDefault)
		if err != nil {
			return err
		}
	}
	return nil
}
