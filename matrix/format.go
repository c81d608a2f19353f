package matrix

import (
	"fmt"
	"io"
	"slices"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/pretty"
)

// String is what %v prints.
func (x *Matrix[T]) String() string { return x.text('v', pretty.DefaultPrecision) }

// Format prints x as NumPy does, eliding the middle of each axis above 1000
// elements, and then its shape, type and device. %f and %e choose the notation, and a
// precision, as in %.3f, limits the decimal places. A matrix that failed prints its error.
func (x *Matrix[T]) Format(f fmt.State, verb rune) {
	precision, ok := f.Precision()
	if !ok {
		precision = pretty.DefaultPrecision
	}
	_, _ = io.WriteString(f, x.text(verb, precision)) // fmt's buffer does not fail
}

func (x *Matrix[T]) text(verb rune, precision int) string {
	edge := pretty.Edge(x.Shape())
	values, err := x.appendShown(nil, edge)
	if err != nil {
		return err.Error()
	}
	cells, floats := make([]string, len(values)), make([]float64, len(values))
	for i, v := range values {
		cells[i], floats[i] = fmt.Sprint(v), shortest(v)
	}
	if x.DType().Is(device.Floating) {
		cells = pretty.Floats(floats, verb, precision)
	}
	return fmt.Sprintf("%s\nshape=%v dtype=%v device=%s", pretty.Nest(cells, x.Shape(), edge), x.Shape(), x.DType(), x.Device().Info().ID)
}

// appendShown fetches only the elements within edge of the ends of every axis.
func (x *Matrix[T]) appendShown(values []T, edge int) ([]T, error) {
	if x.Size() == 0 || !slices.ContainsFunc(x.Shape(), func(size int) bool { return pretty.Elided(size, edge) }) {
		all, err := x.Read()
		return append(values, all...), err
	}
	var parts []*Matrix[T]
	if pretty.Elided(x.Dim(0), edge) {
		parts = append(parts, x.Slice(0, 0, edge), x.Slice(0, -edge, End))
	} else {
		for i := range x.Dim(0) {
			parts = append(parts, x.Index(0, i))
		}
	}
	var err error
	for i := 0; i < len(parts) && err == nil; i++ {
		values, err = parts[i].appendShown(values, edge)
	}
	return values, err
}
