// Package pretty lays out numbers the way NumPy prints an array.
package pretty

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/orthant-go/orthant/device"
)

// DefaultPrecision is the most decimal places shown unless asked otherwise.
const DefaultPrecision = 8

const (
	elideAbove = 1000
	usualEdge  = 3
	lineWidth  = 75
	// mostShown narrows the edges of arrays with very many axes.
	mostShown = 1 << 16
)

// Edge is how many elements are shown at each end of an axis; 0 means all.
func Edge(shape []int) int {
	shown := 1
	for _, size := range shape {
		shown *= min(size, 2*usualEdge)
	}
	switch {
	case device.Count(shape) <= elideAbove:
		return 0
	case shown > mostShown:
		return 1
	}
	return usualEdge
}

// Elided reports whether an axis loses its middle.
func Elided(size, edge int) bool { return edge > 0 && size > 2*edge }

// Floats formats values in one notation, with their points aligned. The verbs e and
// f name the notation; for any other it suits the values.
func Floats(values []float64, verb rune, precision int) []string {
	notation := notationFor(values)
	if verb == 'e' || verb == 'f' {
		notation = byte(verb)
	}
	heads, fractions, exponents := make([]string, len(values)), make([]string, len(values)), make([]string, len(values))
	places := 0
	for i, v := range values {
		text := strconv.FormatFloat(v, notation, -1, 64)
		if mantissa, _, _ := strings.Cut(text, "e"); strings.Contains(mantissa, ".") && len(mantissa)-strings.IndexByte(mantissa, '.')-1 > precision {
			text = strconv.FormatFloat(v, notation, precision, 64)
		}
		text, exponents[i], _ = strings.Cut(text, "e")
		heads[i], fractions[i], _ = strings.Cut(text, ".")
		fractions[i] = strings.TrimRight(fractions[i], "0")
		places = max(places, len(fractions[i]))
	}
	for i, v := range values {
		switch missing := places - len(fractions[i]); {
		case math.IsNaN(v) || math.IsInf(v, 0):
			heads[i] = strings.ToLower(strings.TrimPrefix(heads[i], "+"))
		case notation == 'e':
			heads[i] += "." + fractions[i] + strings.Repeat("0", missing) + "e" + exponents[i]
		default:
			heads[i] += "." + fractions[i] + strings.Repeat(" ", missing)
		}
	}
	return heads
}

func notationFor(values []float64) byte {
	smallest, largest := math.Inf(1), 0.0
	for _, v := range values {
		if v = math.Abs(v); v > 0 && !math.IsInf(v, 0) {
			smallest, largest = min(smallest, v), max(largest, v)
		}
	}
	if largest >= 1e8 || smallest < 1e-4 || largest/smallest > 1e3 {
		return 'e'
	}
	return 'f'
}

// Nest brackets the cells shown of an array, which are in row-major order.
func Nest(cells []string, shape []int, edge int) string {
	switch {
	case len(cells) == 0:
		return "[]"
	case len(shape) == 0:
		return cells[0]
	}
	n := nester{cells: cells, shape: shape, edge: edge}
	for _, cell := range cells {
		n.width = max(n.width, len(cell))
	}
	n.axis(0)
	return n.String()
}

type nester struct {
	strings.Builder
	cells       []string
	shape       []int
	edge, width int
}

func (n *nester) axis(axis int) {
	size, gap := n.shape[axis], -1
	if Elided(size, n.edge) {
		size, gap = 2*n.edge+1, n.edge
	}
	inner, indent := len(n.shape)-1-axis, strings.Repeat(" ", axis+1)
	column := len(indent)
	n.WriteByte('[')
	for i := range size {
		word := "..."
		if i != gap && inner == 0 {
			word, n.cells = fmt.Sprintf("%*s", n.width, n.cells[0]), n.cells[1:]
		}
		switch {
		case i == 0:
		case inner > 0 || column+len(word) > lineWidth-len(n.shape):
			n.WriteString(strings.Repeat("\n", max(inner, 1)) + indent)
			column = len(indent)
		default:
			n.WriteByte(' ')
		}
		if i != gap && inner > 0 {
			n.axis(axis + 1)
		} else {
			n.WriteString(word)
			column += len(word) + 1
		}
	}
	n.WriteByte(']')
}
