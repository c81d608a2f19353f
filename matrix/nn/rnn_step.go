package nn

import (
	"cmp"
	"slices"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
)

// step is a lane's work at one time. It is built once, and its views are moved from each time to the next.
type step struct {
	*lane
	views *array.Slider
	work  []func() error
}

func (l *lane) newStep(sequences ...*array.Array) *step {
	if l.live != nil {
		sequences = append(sequences, l.ordered(l.live))
	}
	return &step{lane: l, views: array.NewSlider(append(sequences, l.fromInput, l.fromState, l.history)...)}
}

// repeat does the work for every time, going in a direction of 1 or -1.
func (s *step) repeat(direction int) {
	for i := 0; i < s.steps && s.err == nil; i++ {
		for _, do := range s.work {
			s.check(do())
		}
		s.views.Move(direction)
	}
}

func (s *step) assign(dst *array.Array, value array.Expr) {
	s.views.Add(array.Of(dst))
	s.views.Add(value)
	s.work = append(s.work, func() error { return dst.Assign(value) })
}

// launchBound is the most elements for which a GPU takes longer to start a kernel than to run it.
const launchBound = 1 << 17

// store puts values in the rows of dst, as rows splits it. Where launches are
// the cost, one kernel computes every value at each point and picks one.
func (s *step) store(dst *array.Array, values exprs) {
	if dst.Count() > launchBound || !s.onGPU {
		// An LSTM's output, which is first, is then read off its stored memory.
		for i, value := range slices.Backward(values) {
			row := dst.Slice(0, i*s.hidden, (i+1)*s.hidden)
			if s.assign(row, value); i == 1 && len(values) == 2 {
				values[0] = values[0].Replace(value, array.Of(row))
			}
		}
		return
	}
	row, picked := array.Counter(dst.Device(), device.Layout{Shape: []int{len(values), 1, 1}, Strides: []int{1, 0, 0}}), values[0]
	for i, value := range values[1:] {
		picked = value.Where(row.Op(device.OpEqual, array.Int(i+1)), picked)
	}
	s.assign(dst.Reshape(len(values), s.hidden, s.batch), picked)
}

// addProduct adds weights times columns to sums. On the host, the weights are
// first laid out as its products read them, which each would otherwise do for itself.
func (s *step) addProduct(sums, weights, columns *array.Array) {
	s.check(cmp.Or(sums.Err(), weights.Err()))
	a, b, packs := weights, columns, s.onHost && s.steps >= 4 && s.err == nil
	switch {
	case s.rowsInside:
		if a, b, sums = columns.T(), weights.T(), sums.T(); packs {
			b, sums = s.inPanels(b, sums)
		}
	case packs && weights != s.hh:
		a = s.hold(weights.Clone())
	case packs && s.hidden%unitsTogether == 0:
		a, sums = s.byUnits(weights), s.byUnits(sums)
	}
	for _, operand := range [...]*array.Array{a, b, sums} {
		s.views.Add(array.Of(operand))
	}
	s.work = append(s.work, func() error { return array.Gemm(1, a, b, 1, sums) })
}

const unitsTogether = 64

// byUnits regroups [gates*hidden, n] so that a thread gets all the gates of some units, which it then combines.
func (s *step) byUnits(a *array.Array) *array.Array {
	return a.Reshape(s.gates, s.hidden/unitsTogether, unitsTogether, a.Shape()[1]).Permute(1, 0, 2, 3)
}

// inPanels cuts the columns of b and sums into a batch of panels, and packs b's.
func (s *step) inPanels(b, sums *array.Array) (_, _ *array.Array) {
	depth, cols := b.Shape()[0], b.Shape()[1]
	width := panelWidth(cols)
	if width == 0 {
		return b, sums
	}
	panels := s.scratch(cols/width, depth, (width+15)&^15).Slice(2, 0, width)
	s.check(panels.Assign(array.Of(b.Reshape(depth, cols/width, width).Permute(1, 0, 2))))
	return panels, sums.Reshape(s.batch, cols/width, width).Permute(1, 0, 2)
}

// panelWidth is the divisor of cols that best fills the widest register tile, or 0.
func panelWidth(cols int) (best int) {
	const tile = 64
	for width, leastWaste := 2*tile, 0.4; width >= tile/2; width-- {
		if waste := float64(-width&(tile-1)) / float64(width); cols%width == 0 && waste <= leastWaste {
			best, leastWaste = width, waste
		}
	}
	return best
}
