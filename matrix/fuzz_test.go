package matrix_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/orthant-go/orthant/backends/cpu"
	"github.com/orthant-go/orthant/buffer"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/matrix"
	"github.com/orthant-go/orthant/matrix/nn"
)

// monkey calls the API with arbitrary arguments, among them its own earlier results.
type monkey struct {
	*rand.Rand
	dev  device.Device
	seen map[reflect.Type][]reflect.Value
}

// scarce is a CPU that refuses a share of allocations, so that operations fail halfway.
type scarce struct {
	*cpu.Device
	random  *rand.Rand
	refusal float64
}

func (d *scarce) Alloc(size int) (*device.Memory, error) {
	if d.random.Float64() < d.refusal {
		return nil, device.Errorf(device.ErrOutOfMemory, "injected")
	}
	return d.Device.Alloc(size)
}

func functionsOf[T matrix.Element]() []reflect.Value {
	v := reflect.ValueOf
	return []reflect.Value{
		v(matrix.Ones[T]), v(matrix.Uniform[T]), v(matrix.Eye[T]), v(matrix.Arange[T]), v(matrix.Linspace[T]), v(matrix.FromSlice[T]), v(matrix.Wrap[T]),
		v(matrix.Cast[int64, T]), v(matrix.Cast[T, int64]), v(matrix.Where[T]), v(matrix.Concat[T]), v(matrix.Stack[T]), v(matrix.Gemm[T]), v(matrix.ZerosLike[T]),
		v(matrix.ConvBackwardData[T]), v(matrix.ConvBackwardFilter[T]), v(matrix.ConvBackwardBias[T]), v(matrix.ConvOptions.OutputShape),
		v(nn.MaxPoolTrain[T]), v(nn.MaxPoolBackward[T]), v(nn.AvgPool[T]), v(nn.AvgPoolBackward[T]), v(nn.Softmax[T]), v(nn.SoftmaxBackward[T]), v(nn.Dropout[T]),
		v(nn.CrossEntropy[T]), v(nn.CrossEntropyBackward[T]), v(nn.MSE[T]), v(nn.Linear[T]), v(nn.LinearBackward[T]), v(nn.LayerNorm[T]), v(nn.LayerNormBackward[T]),
		v(nn.BatchNorm[T]), v(nn.BatchNormBackward[T]), v(nn.LRNBackward[T]), v(nn.NewRNN[T]), v(nn.RNN[T].Train), v(nn.RNNTape[T].BackwardData), v(nn.RNNTape[T].BackwardWeights),
	}
}

func pick[T any](m *monkey, options ...T) T { return options[m.IntN(len(options))] }

func (m *monkey) value(t reflect.Type) reflect.Value {
	v := reflect.New(t).Elem()
	if seen := m.seen[t]; len(seen) > 0 && m.IntN(20) > 0 {
		return pick(m, seen[max(len(seen)-12, 0):]...)
	}
	switch t.Kind() {
	case reflect.Int, reflect.Int64:
		v.SetInt(pick[int64](m, 0, 1, 1, 2, 2, 3, -1, pick[int64](m, -2, 4, 9, 1<<40, math.MaxInt, math.MinInt)))
	case reflect.Uint8, reflect.Uint64:
		v.SetUint(uint64(m.IntN(6)))
	case reflect.Bool:
		v.SetBool(m.IntN(2) == 0)
	case reflect.Float32, reflect.Float64:
		v.SetFloat(pick(m, 0, 1, 0.5, -3, 7, math.NaN(), math.Inf(1), 1e30))
	case reflect.Slice:
		for range pick(m, 0, 0, 1, 1, 2, 3, 3, 4) {
			v = reflect.Append(v, m.value(t.Elem()))
		}
	case reflect.Array:
		for i := range v.Len() {
			v.Index(i).Set(m.value(t.Elem()))
		}
	case reflect.Struct:
		for field, part := range v.Fields() {
			if field.IsExported() && m.IntN(2) == 0 {
				part.Set(m.value(field.Type))
			}
		}
	case reflect.Interface:
		for _, candidate := range []reflect.Type{reflect.TypeFor[*floats](), reflect.TypeFor[*matrix.Matrix[int64]](), reflect.TypeFor[*scarce]()} {
			if candidate.Implements(t) && m.IntN(20) > 0 {
				v.Set(m.value(candidate))
			}
		}
	}
	return v
}

func (m *monkey) remember(t *testing.T, result reflect.Value) {
	if r, ok := result.Interface().(interface{ Err() error }); ok && !result.IsZero() && r.Err() != nil {
		if _, ok := errors.AsType[*device.Error](r.Err()); !ok {
			t.Errorf("%v is not a device.Error", r.Err())
		}
		if m.IntN(50) > 0 {
			return
		}
	}
	// Huge broadcast views are valid, but would take too long to go through.
	if r, ok := result.Interface().(interface{ Shape() []int }); ok {
		for _, size := range append(r.Shape(), device.Count(r.Shape())) {
			if size > 5000 {
				return
			}
		}
	}
	if kind := result.Kind(); kind == reflect.Pointer || kind == reflect.Struct {
		m.seen[result.Type()] = append(m.seen[result.Type()], result)
	}
}

func FuzzAPI(f *testing.F) {
	for seed := range uint64(40) {
		f.Add(seed)
	}
	functions := append(functionsOf[float32](), functionsOf[int64]()...)
	functions = append(functions, reflect.ValueOf(buffer.NewScope), reflect.ValueOf((*buffer.Scope).Close))
	f.Fuzz(func(t *testing.T, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 0))
		m := &monkey{random, &scarce{cpu.New(cpu.WithMemoryLimit(1 << 22)), random, float64(seed%3) / 16}, make(map[reflect.Type][]reflect.Value)}
		m.remember(t, reflect.ValueOf(m.dev))
		m.remember(t, reflect.ValueOf(buffer.NewScope()))
		for step := range 3000 {
			if step == 2700 {
				_ = m.dev.Close() // the CPU's never fails
			}
			function, name := pick(m, functions...), ""
			if receiver := m.value(pick(m, reflect.TypeFor[*floats](), reflect.TypeFor[*floats](), reflect.TypeFor[*matrix.Matrix[int64]](), reflect.TypeFor[matrix.Expr[float32]]())); m.IntN(2) == 0 {
				i := m.IntN(receiver.NumMethod())
				function, name = receiver.Method(i), receiver.Type().Method(i).Name
			}
			if name != "Format" {
				m.call(t, function, name)
			}
		}
	})
}

func (m *monkey) call(t *testing.T, function reflect.Value, name string) {
	var args []reflect.Value
	for in := range function.Type().Ins() {
		args = append(args, m.value(in))
	}
	defer func() {
		if p := recover(); p != nil {
			panic(fmt.Sprintln(name, function.Type(), args, p))
		}
	}()
	call := function.Call
	if function.Type().IsVariadic() {
		call = function.CallSlice
	}
	for _, result := range call(args) {
		m.remember(t, result)
	}
}
