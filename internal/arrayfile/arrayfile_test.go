package arrayfile_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/orthant-go/orthant/backends"
	"github.com/orthant-go/orthant/backends/cpu"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/arrayfile"
	"github.com/orthant-go/orthant/matrix"
)

// devices grows with the build tags cuda and opencl.
var devices = []string{"cpu"}

func eachDevice(t *testing.T, test func(*testing.T, device.Device)) {
	for _, name := range devices {
		t.Run(name, func(t *testing.T) {
			dev, err := backends.Open(name)
			must(t, err)
			test(t, dev)
			must(t, dev.Close())
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func section(data []byte) io.Reader {
	return &arrayfile.Section{Source: bytes.NewReader(data), End: int64(len(data))}
}

func written(t *testing.T, m matrix.Any) []byte {
	t.Helper()
	var out bytes.Buffer
	must(t, arrayfile.Write(&out, m))
	return out.Bytes()
}

// checkOrders stores random bits, which include every kind of NaN, in each order.
func checkOrders[T matrix.Element](t *testing.T, dev device.Device, shape ...int) {
	t.Helper()
	dtype, count := matrix.DTypeOf[T](), device.Count(shape)
	size := dtype.Size()
	want, scrambled := make([]byte, count*size), make([]byte, count*size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(want)
	for i := range count {
		column, rest := 0, i
		for _, side := range slices.Backward(shape) {
			column, rest = column*side+rest%side, rest/side
		}
		for b := range size {
			scrambled[column*size+b] = want[(i+1)*size-1-b]
		}
	}
	for _, odd := range []bool{false, true} {
		data := map[bool][]byte{false: want, true: scrambled}[odd]
		for _, r := range []io.Reader{section(data), bytes.NewReader(data)} {
			m, err := arrayfile.Read[T](dev, r, arrayfile.Stored{DType: dtype, Shape: shape, BigEndian: odd, ColumnMajor: odd}, false)
			must(t, err)
			if !slices.Equal(m.Shape(), shape) || !bytes.Equal(written(t, m), want) {
				t.Errorf("%v %v from a %T, big-endian and column-major %v: other bits or shape %v", dtype, shape, r, odd, m.Shape())
			}
			m.Free()
		}
	}
}

func TestOrdersKeepEveryBit(t *testing.T) {
	eachDevice(t, func(t *testing.T, dev device.Device) {
		for _, shape := range [][]int{{}, {0}, {3, 0, 2}, {37, 5, 61}} {
			checkOrders[int8](t, dev, shape...)
			checkOrders[matrix.Float16](t, dev, shape...)
			checkOrders[matrix.BFloat16](t, dev, shape...)
			checkOrders[float32](t, dev, shape...)
			checkOrders[uint64](t, dev, shape...)
		}
		// Several pieces, cut along the first axis in one order and inside a row in the other.
		checkOrders[int64](t, dev, 1<<20+3, 2)
	})
}

func TestViewsWriteTheirLogicalValues(t *testing.T) {
	eachDevice(t, func(t *testing.T, dev device.Device) {
		m := matrix.FromSlice(dev, []uint8{1, 2, 3, 4, 5, 6}, 2, 3)
		for want, view := range map[string]*matrix.Matrix[uint8]{
			"\x01\x04\x02\x05\x03\x06": m.T(),
			"\x04\x05\x06":             m.Index(0, 1),
			"\x06\x04\x03\x01":         m.Flip().Step(1, 2),
			"\x02\x05\x02\x05":         m.Index(1, 1).BroadcastTo(2, 2),
		} {
			if got := written(t, view); string(got) != want {
				t.Errorf("got %v, want %v", got, []byte(want))
			}
		}
		const repeats = 3_000_001
		if !bytes.Equal(written(t, m.Index(0, 1).BroadcastTo(repeats, 3)), bytes.Repeat([]byte{4, 5, 6}, repeats)) {
			t.Error("a view of several pieces has other values")
		}
	})
}

// withoutFloat64 is a device that claims to lack it.
type withoutFloat64 struct{ device.Device }

func (d withoutFloat64) Info() device.Info {
	info := d.Device.Info()
	info.Float64 = false
	return info
}

func TestConversion(t *testing.T) {
	data, _ := binary.Append(nil, binary.BigEndian, []float64{-1.9, 300, math.NaN(), 7.5})
	stored := arrayfile.Stored{DType: device.Float64, Shape: []int{2, 2}, BigEndian: true, ColumnMajor: true}
	eachDevice(t, func(t *testing.T, dev device.Device) {
		for _, dev := range []device.Device{dev, withoutFloat64{dev}} {
			m, err := arrayfile.Read[int8](dev, section(data), stored, true)
			must(t, err)
			if got, _ := m.Read(); !slices.Equal(got, []int8{-1, 0, 127, 7}) {
				t.Errorf("got %v", got)
			}
		}
		scalar, err := arrayfile.Read[float32](dev, section([]byte{200}), arrayfile.Stored{DType: device.Uint8}, true)
		if v, _ := scalar.Item(); v != 200 || scalar.Rank() != 0 {
			t.Errorf("rank 0 gave %v, %v", scalar, err)
		}
		truths, err := arrayfile.Read[bool](dev, section([]byte{0, 1, 2, 255}), arrayfile.Stored{DType: device.Bool, Shape: []int{4}}, false)
		if got := written(t, truths); !bytes.Equal(got, []byte{0, 1, 1, 1}) {
			t.Errorf("bools are %v, %v", got, err)
		}
	})
}

func allocatedBy(work func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

func TestNoSecondCopy(t *testing.T) {
	const size = 128 << 20
	data := make([]byte, size)
	for _, columnMajor := range []bool{false, true} {
		used := allocatedBy(func() {
			stored := arrayfile.Stored{DType: device.Int64, Shape: []int{size >> 13, 1 << 10}, ColumnMajor: columnMajor}
			m, err := arrayfile.Read[int64](cpu.New(), bytes.NewReader(data), stored, false)
			must(t, err)
			must(t, arrayfile.Write(io.Discard, m.T()))
		})
		if used > size*3/2 {
			t.Errorf("reading and writing %d bytes allocated %d", size, used)
		}
	}
}

func TestLiesAllocateLittle(t *testing.T) {
	data := make([]byte, 1000)
	for count, wants := range map[int][2]error{
		1 << 28:         {arrayfile.ErrFormat, arrayfile.ErrFormat},
		math.MaxInt / 4: {arrayfile.ErrFormat, device.ErrOutOfMemory},
	} {
		for i, r := range []io.Reader{section(data), bytes.NewReader(data)} {
			var err error
			used := allocatedBy(func() {
				_, err = arrayfile.Read[int16](cpu.New(cpu.WithMemoryLimit(1<<29)), r, arrayfile.Stored{DType: device.Int16, Shape: []int{count}}, false)
			})
			if !errors.Is(err, wants[i]) || used > 2<<20 {
				t.Errorf("%d elements from a %T: %v, after allocating %d bytes", count, r, err, used)
			}
		}
	}
}

func TestFailedReadFreesItsMemory(t *testing.T) {
	dev := cpu.New()
	_, err := arrayfile.Read[uint8](dev, bytes.NewReader(make([]byte, 1<<19)), arrayfile.Stored{DType: device.Uint8, Shape: []int{1 << 20}}, false)
	if stats := dev.Stats(); !errors.Is(err, arrayfile.ErrFormat) || stats.Live != 0 || stats.Peak == 0 {
		t.Errorf("%v, with %+v", err, stats)
	}
}
