package cuda

import (
	"fmt"
	"slices"
	"time"

	"github.com/orthant-go/orthant/device"
)

// problem is everything that a cuDNN plan depends on.
type problem struct {
	device.ConvShape
	pass         device.ConvPass
	dtype        device.DType
	channelsLast bool
}

func (p problem) format() string {
	if p.channelsLast {
		return "channels-last"
	}
	return "channels-first"
}

func (p problem) String() string {
	return fmt.Sprintf("%v %v %s %+v", p.pass, p.dtype, p.format(), p.ConvShape)
}

// order lists an operand's axes from the outermost, or is nil for row-major.
func (a *Algorithm) order(isFilter bool) []int {
	switch {
	case !a.channelsLast:
		return nil
	case isFilter:
		return []int{0, 1, 3, 4, 5, 2}
	}
	return []int{0, 3, 4, 5, 1, 2}
}

// The unique IDs of the tensors, in the order that their pointers are passed.
var tensorIDs = []int64{'x', 'w', 'y'}

// tensorAlignment is promised to cuDNN, in bytes.
const tensorAlignment = 16

// graph describes the problem, with two spatial axes where that is enough.
func (p problem) graph(d *descriptors, handle uintptr) uintptr {
	first := 0
	if p.In[0] == 1 && p.Window[0] == 1 && p.Out[0] == 1 && p.Pad[0] == 0 {
		first = 1
	}
	tensor := func(id int64, count, channels int, spatial [device.Spatial]int) uintptr {
		shape := slices.Concat([]int{count, channels}, spatial[first:])
		strides := make([]int, len(shape))
		for axis := range shape {
			strides[axis] = device.Count(shape[axis+1:])
			if p.channelsLast && axis > 1 {
				strides[axis] *= channels
			}
		}
		if p.channelsLast {
			strides[1] = 1
		}
		return d.build(tensorDescriptor, attr(attrTensorDataType, typeDataType, cudnnDataTypes[p.dtype]), attr(attrTensorUniqueID, typeInt64, id),
			integers(attrTensorDimensions, shape...), integers(attrTensorStrides, strides...), integers(attrTensorByteAlignment, tensorAlignment))
	}
	// Even padding has more engines, and gives the same windows if it only adds inputs that none reaches.
	var after [device.Spatial]int
	for axis, before := range p.Pad {
		if after[axis] = max(p.PadAfter(axis), 0); before >= p.PadAfter(axis) && before < p.PadAfter(axis)+p.Stride[axis] {
			after[axis] = before
		}
	}
	names := operationAttributes[p.pass]
	alpha, beta := attr[float32](names.alpha, typeFloat, 1), attr[float32](names.beta, typeFloat, 0)
	if p.dtype == device.Float64 {
		alpha, beta = attr[float64](names.alpha, typeDouble, 1), attr[float64](names.beta, typeDouble, 0)
	}
	convolution := d.build(convolutionDescriptor,
		attr(attrConvolutionCompType, typeDataType, cudnnDataTypes[p.dtype.Compute()]), attr[int32](attrConvolutionMode, typeConvolutionMode, crossCorrelation),
		integers(attrConvolutionSpatialDims, device.Spatial-first), integers(attrConvolutionFilterStrides, p.Stride[first:]...),
		integers(attrConvolutionDilations, p.Dilation[first:]...),
		integers(attrConvolutionPrePaddings, p.Pad[first:]...), integers(attrConvolutionPostPaddings, after[first:]...))
	operation := d.build(names.kind, alpha, beta, attr(names.convolution, typeDescriptor, convolution),
		attr(names.x, typeDescriptor, tensor(tensorIDs[0], p.Batch, p.Groups*p.Channels, p.In)),
		attr(names.w, typeDescriptor, tensor(tensorIDs[1], p.Groups*p.Filters, p.Channels, p.Window)),
		attr(names.y, typeDescriptor, tensor(tensorIDs[2], p.Batch, p.Groups*p.Filters, p.Out)))
	return d.build(graphDescriptor, attr(attrGraphHandle, typeHandle, handle), attr(attrGraphOps, typeDescriptor, operation))
}

// Algorithm is one way to run a convolution.
type Algorithm struct {
	// Name is "direct" or "winograd" for this library's kernels, "cublas" for a matrix
	// product, or names a cuDNN engine and configuration.
	Name string
	// Workspace is the scratch memory that cuDNN asks for, in bytes.
	Workspace int
	// Time is that of one run, or 0 if it was not timed.
	Time time.Duration
	// Unguarded marks cuDNN's Winograd and FFT algorithms, which spread Inf, NaN and large
	// rounding errors to neighbouring outputs. They run only if pinned. Some are
	// found out only when they are about to be chosen.
	Unguarded bool

	plan         uintptr
	channelsLast bool
}

const (
	directName, winogradName, productName = "direct", "winograd", "cublas"
	// maxConfigs bounds what is taken from each of cuDNN's heuristics.
	maxConfigs   = 64
	maxWorkspace = 1 << 30
)

// algorithms builds up to limit plans that are deterministic and keep the
// problem's precision, in the order that cuDNN expects to be fastest. It returns
// none if cuDNN declines the problem.
func (p problem) algorithms(d *descriptors, handle uintptr, tf32 bool, limit int) (found []Algorithm) {
	refused := []int32{noteNondeterministic, noteReducedPrecisionReduction}
	if !tf32 || p.dtype != device.Float32 {
		refused = append(refused, noteDownConvertInputs)
	}
	if !tf32 && p.dtype == device.Float32 {
		refused = append(refused, noteTensorCore)
	}
	graph, configsOf := p.graph(d, handle), make(map[int64]int)
	if d.err != nil {
		return nil
	}
	for _, mode := range []int32{heuristicsModeA, heuristicsFallback} {
		d.err = nil
		heuristics := d.build(heuristicsDescriptor, attr(attrHeuristicsGraph, typeDescriptor, graph), attr(attrHeuristicsMode, typeHeuristicsMode, mode))
		configs := make([]uintptr, maxConfigs)
		for i := range configs {
			configs[i] = d.blank(engineConfigDescriptor)
		}
		for _, config := range get(d, heuristics, attrHeuristicsResults, typeDescriptor, configs...) {
			d.err = nil // an engine that declines is passed over
			engine, index, workspace := []uintptr{d.blank(engineDescriptor)}, []int64{0}, []int64{0}
			get(d, config, attrEngineConfigEngine, typeDescriptor, engine...)
			get(d, engine[0], attrEngineGlobalIndex, typeInt64, index...)
			notes := get(d, engine[0], attrEngineNumericalNote, typeNumericalNote, make([]int32, 16)...)
			configsOf[index[0]]++
			a := Algorithm{Name: fmt.Sprintf("cudnn-%s-%d.%d", p.format(), index[0], configsOf[index[0]]), channelsLast: p.channelsLast}
			a.Unguarded = slices.ContainsFunc(notes, func(note int32) bool { return note == noteFFT || note >= noteWinograd && note <= noteWinogradTile13x13 })
			if slices.ContainsFunc(notes, func(note int32) bool { return slices.Contains(refused, note) }) || a.Unguarded && limit < maxAlgorithms {
				continue
			}
			a.plan = d.build(executionPlanDescriptor, attr(attrPlanHandle, typeHandle, handle), attr(attrPlanEngineConfig, typeDescriptor, config))
			get(d, a.plan, attrPlanWorkspaceSize, typeInt64, workspace...)
			if a.Workspace = int(workspace[0]); d.err == nil && a.Workspace <= maxWorkspace {
				found = append(found, a)
			}
			if len(found) == limit {
				return found
			}
		}
	}
	return found
}

// execute takes the addresses of x, w and y.
func (a *Algorithm) execute(handle uintptr, tensors []uintptr, workspace uintptr) error {
	var d descriptors
	defer d.destroy()
	pack := d.build(variantPackDescriptor, attr(attrVariantPackUniqueIDs, typeInt64, tensorIDs...),
		attr(attrVariantPackDataPointers, typeVoidPointer, tensors...), attr(attrVariantPackWorkspace, typeVoidPointer, workspace))
	if d.err != nil {
		return d.err
	}
	return callCUDNN(cudnn.BackendExecute, handle, a.plan, pack)
}
