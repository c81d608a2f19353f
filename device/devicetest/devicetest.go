// Package devicetest is the conformance suite that every backend runs.
//
// Expected values come from naive loops in float64 or wrapping 64-bit integers,
// and from cases with known answers; never from another backend. Operands are
// tried in every kind of layout, with poison in the memory that they do not
// cover. Random cases are seeded by the name of their test.
package devicetest

import (
	"errors"
	"hash/fnv"
	"math/rand/v2"
	"testing"

	"github.com/orthant-go/orthant/device"
)

// Run tests dev, which must stay open until t's cleanup. With -short it leaves
// out the largest inputs and most random cases.
func Run(t *testing.T, dev device.Device) {
	t.Helper()
	for _, group := range []struct {
		name string
		test func(*suite)
	}{
		{"Founding", testFounding},
		{"Known", testKnown},
		{"Ops", testOps},
		{"Casts", testCasts},
		{"Layouts", testLayouts},
		{"Fusion", testFusion},
		{"Reductions", testReductions},
		{"Statistics", testStatistics},
		{"CumSum", testCumSum},
		{"Gemm", testGemm},
		{"Conv", testConv},
		{"Pooling", testPooling},
		{"Layers", testLayers},
		{"Indexing", testIndexing},
		{"Sorting", testSorting},
		{"Joining", testJoining},
		{"Making", testMaking},
		{"Ownership", testOwnership},
		{"Size", testSize},
		{"Paths", testPaths},
		{"Transfers", testTransfers},
		{"Recording", testRecording},
	} {
		(&suite{T: t, dev: dev}).run(group.name, group.test)
	}
}

// Convolutions is the part of Run that tests convolution, for backends with several ways to do it.
func Convolutions(t *testing.T, dev device.Device) {
	t.Helper()
	(&suite{T: t, dev: dev}).run("Conv", testConv)
}

// Layers is the part of Run that tests package nn.
func Layers(t *testing.T, dev device.Device) {
	t.Helper()
	(&suite{T: t, dev: dev}).run("Layers", testLayers)
}

type suite struct {
	*testing.T
	dev  device.Device
	rand *rand.Rand
}

// run starts a parallel subtest, so that the device always has several callers.
func (s *suite) run(name string, test func(*suite)) {
	s.Run(name, func(t *testing.T) {
		t.Parallel()
		seed := fnv.New64a()
		_, _ = seed.Write([]byte(t.Name()))
		test(&suite{t, s.dev, rand.New(rand.NewPCG(seed.Sum64(), 0))})
	})
}

const anyClass = device.Logical | device.Numeric

// types lists the device's element types in class.
func (s *suite) types(class device.Class) (types []device.DType) {
	for dtype := range device.NumDTypes {
		if dtype.Is(class) && (dtype != device.Float64 || s.dev.Info().Float64) {
			types = append(types, dtype)
		}
	}
	return types
}

func (s *suite) eachType(class device.Class, test func(*suite, device.DType)) {
	for _, dtype := range s.types(class) {
		s.run(dtype.String(), func(s *suite) { test(s, dtype) })
	}
}

// cases scales a number of random cases. Each may compile a kernel, which is
// slow on devices that are neither the host nor a GPU.
func (s *suite) cases(count int) int {
	switch info := s.dev.Info(); {
	case testing.Short():
		return 1
	case info.SharesHostMemory:
		return 8 * count
	case info.GPU:
		return count
	}
	return (count + 2) / 3
}

func choose[T any](s *suite, options ...T) T { return options[s.rand.IntN(len(options))] }

func (s *suite) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *suite) wantError(err, sentinel error) {
	s.Helper()
	if !errors.Is(err, sentinel) {
		s.Errorf("got error %v, want %v", err, sentinel)
	}
}
