package cuda

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/dl"
)

// Constants of cudnn_graph.h, without their prefixes.
const (
	convolutionDescriptor    = 1
	engineDescriptor         = 2
	engineConfigDescriptor   = 3
	heuristicsDescriptor     = 4
	executionPlanDescriptor  = 5
	forwardDescriptor        = 10
	backwardFilterDescriptor = 11
	backwardDataDescriptor   = 12
	graphDescriptor          = 15
	variantPackDescriptor    = 16
	tensorDescriptor         = 17

	typeHandle          = 0
	typeDataType        = 1
	typeInt64           = 3
	typeFloat           = 4
	typeDouble          = 5
	typeVoidPointer     = 6
	typeConvolutionMode = 7
	typeHeuristicsMode  = 8
	typeNumericalNote   = 11
	typeDescriptor      = 15

	attrConvolutionCompType      = 100
	attrConvolutionMode          = 101
	attrConvolutionDilations     = 102
	attrConvolutionFilterStrides = 103
	attrConvolutionPostPaddings  = 104
	attrConvolutionPrePaddings   = 105
	attrConvolutionSpatialDims   = 106
	attrHeuristicsMode           = 200
	attrHeuristicsGraph          = 201
	attrHeuristicsResults        = 202
	attrEngineConfigEngine       = 300
	attrPlanHandle               = 400
	attrPlanEngineConfig         = 401
	attrPlanWorkspaceSize        = 402
	attrGraphHandle              = 800
	attrGraphOps                 = 801
	attrTensorByteAlignment      = 900
	attrTensorDataType           = 901
	attrTensorDimensions         = 902
	attrTensorStrides            = 903
	attrTensorUniqueID           = 906
	attrVariantPackUniqueIDs     = 1000
	attrVariantPackDataPointers  = 1001
	attrVariantPackWorkspace     = 1003
	attrEngineGlobalIndex        = 1301
	attrEngineNumericalNote      = 1303

	crossCorrelation   = 1
	heuristicsModeA    = 3
	heuristicsFallback = 2

	noteTensorCore                = 0
	noteDownConvertInputs         = 1
	noteReducedPrecisionReduction = 2
	noteFFT                       = 3
	noteNondeterministic          = 4
	// noteWinograd is followed by a note for each of its tile sizes.
	noteWinograd          = 5
	noteWinogradTile13x13 = 8

	cudnnStatusDeviceAllocationFailed = 4004
)

var cudnnDataTypes = [device.NumDTypes]int32{device.Float32: 0, device.Float64: 1, device.Float16: 2, device.BFloat16: 9}

// operationAttributes holds each pass's descriptor type and its CUDNN_ATTR_OPERATION_CONVOLUTION_ names.
var operationAttributes = [...]struct{ kind, alpha, beta, convolution, w, x, y uintptr }{
	device.Forward:        {forwardDescriptor, 700, 701, 702, 703, 704, 705},
	device.BackwardData:   {backwardDataDescriptor, 706, 707, 708, 709, 710, 711},
	device.BackwardFilter: {backwardFilterDescriptor, 712, 713, 714, 715, 716, 717},
}

var cudnn struct {
	Create, Destroy, SetStream, GetVersion, GetErrorString             dl.Func
	BackendCreateDescriptor, BackendDestroyDescriptor, BackendFinalize dl.Func
	BackendSetAttribute, BackendGetAttribute, BackendExecute           dl.Func
}

var loadCUDNN = sync.OnceValue(func() error {
	return dl.Load(dl.Library{
		Title: "cuDNN", Remedy: "install cuDNN 9 and put it on the library path",
		Unix: []string{"libcudnn.so.9"}, Windows: []string{"cudnn64_9.dll"},
	}, "cudnn", &cudnn)
})

//go:uintptrescapes
func callCUDNN(f dl.Func, args ...uintptr) error {
	if status := int32(f.Call(args...)); status != 0 {
		return vendorError(f, status, statusText(cudnn.GetErrorString, status), status == cudnnStatusDeviceAllocationFailed)
	}
	return nil
}

// descriptors makes cuDNN's descriptors and destroys them together. The first failure sticks.
type descriptors struct {
	all []uintptr
	err error
}

// attribute is an array of values of a cuDNN type.
type attribute struct {
	name, kind uintptr
	count      int
	values     unsafe.Pointer
}

func attr[T int32 | int64 | uintptr | float32 | float64](name, kind uintptr, values ...T) attribute {
	return attribute{name, kind, len(values), unsafe.Pointer(&values[0])}
}

func integers(name uintptr, values ...int) attribute {
	wide := make([]int64, len(values))
	for i, v := range values {
		wide[i] = int64(v)
	}
	return attr(name, typeInt64, wide...)
}

// blank makes a descriptor for cuDNN to fill in.
func (d *descriptors) blank(kind uintptr) (handle uintptr) {
	if d.err == nil {
		if d.err = callCUDNN(cudnn.BackendCreateDescriptor, kind, uintptr(unsafe.Pointer(&handle))); d.err == nil {
			d.all = append(d.all, handle)
		}
	}
	return handle
}

func (d *descriptors) build(kind uintptr, attributes ...attribute) uintptr {
	handle := d.blank(kind)
	for _, a := range attributes {
		if d.err == nil {
			d.err = callCUDNN(cudnn.BackendSetAttribute, handle, a.name, a.kind, uintptr(a.count), uintptr(a.values))
		}
	}
	if d.err == nil {
		d.err = callCUDNN(cudnn.BackendFinalize, handle)
	}
	return handle
}

// get fills as much of values as the attribute has, and returns that part.
func get[T int32 | int64 | uintptr](d *descriptors, handle, name, kind uintptr, values ...T) []T {
	var count int64
	if d.err == nil {
		d.err = callCUDNN(cudnn.BackendGetAttribute, handle, name, kind, uintptr(len(values)), uintptr(unsafe.Pointer(&count)), uintptr(unsafe.Pointer(&values[0])))
	}
	return values[:min(int(count), len(values))]
}

func (d *descriptors) destroy() {
	for _, handle := range slices.Backward(d.all) {
		cudnn.BackendDestroyDescriptor.Call(handle)
	}
	d.all = nil
}
