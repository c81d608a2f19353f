package arrayfile

import (
	"bytes"
	"io"
	"slices"
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
	"github.com/orthant-go/orthant/internal/number"
	"github.com/orthant-go/orthant/matrix"
)

// Stored describes elements as a file holds them.
type Stored struct {
	DType                  device.DType
	Shape                  []int
	BigEndian, ColumnMajor bool
}

// maxTrust is how many bytes are allocated for each that a stream of unknown length has delivered.
const maxTrust = 16

// Read makes a packed matrix of the elements in r. Unless convert is set, they must be of type T.
func Read[T matrix.Element](dev device.Device, r io.Reader, s Stored, convert bool) (*matrix.Matrix[T], error) {
	out, err := s.read(dev, r, matrix.DTypeOf[T](), convert)
	return (*matrix.Matrix[T])(out), err
}

func (s Stored) read(dev device.Device, r io.Reader, dtype device.DType, convert bool) (*array.Array, error) {
	size, err := Bytes(s.DType, s.Shape)
	if err != nil {
		return nil, err
	}
	if s.DType != dtype && !convert {
		return nil, device.Errorf(device.ErrDType, "it holds %v, not %v; read it as %[1]v, or pass Convert", s.DType, dtype)
	}
	if err := array.CheckDevice(dev); err != nil {
		return nil, err
	}
	section, isSection := r.(*Section)
	if isSection && section.End-section.Offset < size {
		return nil, Invalid("truncated: %v %v takes %d bytes, and only %d are there", s.DType, s.Shape, size, section.End-section.Offset)
	}
	if info := dev.Info(); int64(device.Count(s.Shape)) > info.Memory/int64(dtype.Size()) {
		return nil, device.Errorf(device.ErrOutOfMemory, "%v %v is larger than the %d bytes of %s", dtype, s.Shape, info.Memory, info.ID)
	}
	if !isSection {
		if r, err = readAhead(r, size/maxTrust); err != nil {
			return nil, err
		}
	}
	out := array.New(dev, dtype, s.Shape)
	if err := s.fill(out, r); err != nil {
		out.Free()
		return nil, err
	}
	return out, nil
}

// readAhead returns r's stream once size bytes of it have arrived.
func readAhead(r io.Reader, size int64) (io.Reader, error) {
	var parts []io.Reader
	for size > 0 {
		part := make([]byte, min(size, 1<<20))
		if err := ReadFull(r, part, "data"); err != nil {
			return nil, err
		}
		parts, size = append(parts, bytes.NewReader(part)), size-int64(len(part))
	}
	return io.MultiReader(append(parts, r)...), nil
}

func (s Stored) fill(out *array.Array, r io.Reader) error {
	if err := out.Err(); err != nil {
		return err
	}
	if s.ColumnMajor {
		order, _ := device.AxesOrAll(nil, out.Rank())
		slices.Reverse(order)
		out = out.Permute(order...)
	}
	if s.DType == device.Float64 && !out.Device().Info().Float64 {
		dtype := array.Of(out).DType()
		return out.Receive(dtype, func(data []byte) error { return s.nextNarrowed(r, dtype, data) })
	}
	return out.Receive(s.DType, func(data []byte) error { return s.next(r, data) })
}

// next reads elements in the form that devices hold them.
func (s Stored) next(r io.Reader, data []byte) error {
	if err := ReadFull(r, data, "data"); err != nil {
		return err
	}
	if s.BigEndian != cpu.IsBigEndian {
		swapBytes(data, s.DType.Size())
	}
	if s.DType == device.Bool {
		for i, b := range data {
			data[i] = min(b, 1)
		}
	}
	return nil
}

// nextNarrowed converts on the host, for devices without float64.
func (s Stored) nextNarrowed(r io.Reader, dtype device.DType, data []byte) error {
	const block = 8192
	values := make([]float64, block)
	for part := range slices.Chunk(data, block*dtype.Size()) {
		count := len(part) / dtype.Size()
		if err := s.next(r, unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), 8*count)); err != nil {
			return err
		}
		for i, v := range values[:count] {
			number.Store(dtype, unsafe.Pointer(&part[i*dtype.Size()]), v)
		}
	}
	return nil
}

// Result returns a matrix that carries the error too, as every failed operation's does.
func Result[T matrix.Element](place string, m *matrix.Matrix[T], err error) (*matrix.Matrix[T], error) {
	if err != nil {
		m.Free()
		err = At(place, err)
		return matrix.Fail[T](err), err
	}
	return m, nil
}
