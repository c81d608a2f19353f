package nn

import (
	"cmp"
	"slices"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
)

// lane is one direction of one layer.
type lane struct {
	*network
	// weights is IH, HH, BiasIH and BiasHH as given.
	weights [4]*array.Array
	index   int
	reverse bool
	x       *array.Array
	ih, hh  *array.Array

	// In the order that the steps are taken: the gates' two shares, [steps,
	// gates*hidden, batch], and the states, [steps+1, parts, hidden, batch].
	fromInput, fromState, history *array.Array
	// The gradients for the two shares, [gates*hidden, steps*batch], and for the first state.
	dInput, dState, dInitial *array.Array
}

// ordered turns the steps of a sequence into the order taken, and back.
func (l *lane) ordered(a *array.Array) *array.Array {
	if l.reverse {
		return a.Step(0, -1)
	}
	return a
}

// share is the lane's part of a layer's output.
func (l *lane) share(y *array.Array) *array.Array {
	first := l.index % l.directions * l.hidden
	return y.Slice(2, first, first+l.hidden)
}

// rows splits a [count*hidden, batch] matrix.
func (l *lane) rows(a *array.Array, count int) exprs {
	parts := make(exprs, count)
	for i := range parts {
		parts[i] = array.Of(a.Slice(0, i*l.hidden, (i+1)*l.hidden))
	}
	return parts
}

// stateAt is the state before a step, as [parts*hidden, batch].
func (l *lane) stateAt(step int) *array.Array {
	return l.history.Index(0, step).Reshape(l.states*l.hidden, l.batch)
}

// whileLive is each value within a sequence, and its counterpart in otherwise, or 0, after.
func (l *lane) whileLive(step int, values, otherwise exprs) exprs {
	for i := 0; l.live != nil && i < len(values); i++ {
		fallback := zero(values[i])
		if otherwise != nil {
			fallback = otherwise[i]
		}
		values[i] = values[i].Where(array.Of(l.ordered(l.live).Index(0, step)), fallback)
	}
	return values
}

// bias is the sum of the biases that are there, as a column, or nil.
func (l *lane) bias(biases ...*array.Array) *array.Array {
	biases = slices.DeleteFunc(slices.Clone(biases), func(b *array.Array) bool { return b == nil })
	switch len(biases) {
	case 0:
		return nil
	case 1:
		return l.widened(biases[0]).Unsqueeze(1)
	}
	return l.hold(array.Of(l.widened(biases[0])).Add(wide(biases[1])).Eval()).Unsqueeze(1)
}

// perStep is scratch for [steps, rows, batch].
func (l *lane) perStep(steps, rows int) *array.Array {
	if l.rowsInside {
		return l.scratch(steps, l.batch, rows).T()
	}
	return l.scratch(steps, rows, l.batch)
}

// inputShare is laid out as by perStep. bias is a column, or nil.
func (l *lane) inputShare(bias *array.Array) *array.Array {
	if !l.rowsInside {
		return l.hold(array.MatMulThen(l.ih, l.ordered(l.x).T(), l.dtype, array.Epilogue{Bias: bias}))
	}
	if bias != nil {
		bias = bias.T()
	}
	share := l.hold(array.MatMulThen(l.flatInput(), l.ih.T(), l.dtype, array.Epilogue{Bias: bias}))
	return l.ordered(share.Reshape(l.steps, l.batch, l.gates*l.hidden)).T()
}

// features is not read off x, which has no shape if it could not be made.
func (l *lane) features() int { return l.weights[0].Shape()[1] }

func (l *lane) flatInput() *array.Array { return l.hold(l.x.Reshape(l.steps*l.batch, l.features())) }

// forward returns the outputs, as a [steps, batch, hidden] view.
func (l *lane) forward(initial state) *array.Array {
	l.ih, l.hh = l.widened(l.weights[0]), l.widened(l.weights[1])
	biases := l.weights[2:]
	if l.apart {
		start := array.Number(l.dtype, 0)
		if biases = biases[:1]; l.weights[3] != nil {
			start = array.Of(l.bias(l.weights[3]))
		}
		l.fromState = l.perStep(l.steps, l.gates*l.hidden)
		l.check(l.fromState.Assign(start))
	}
	l.fromInput = l.inputShare(l.bias(biases...))
	if !l.apart {
		l.fromState = l.fromInput
	}
	l.history = l.perStep(l.steps+1, l.states*l.hidden).Reshape(l.steps+1, l.states, l.hidden, l.batch)
	l.loadState(l.history.Index(0, 0), initial, l.index)
	if l.steps > 0 {
		x, h := l.gatesAt(0)
		before := l.stateAt(0)
		parts, step := l.rows(before, l.states), l.newStep()
		step.addProduct(l.fromState.Index(0, 0), l.hh, before.Slice(0, 0, l.hidden))
		step.store(l.stateAt(1), l.whileLive(0, l.cell.forward(x, h, parts), parts))
		step.repeat(1)
	}
	return l.ordered(l.history.Slice(0, 1, device.End).Index(1, 0)).T()
}

func (l *lane) gatesAt(step int) (x, h exprs) {
	if l.apart {
		h = l.rows(l.fromState.Index(0, step), l.gates)
	}
	return l.rows(l.fromInput.Index(0, step), l.gates), h
}

// backward takes the gradient for the outputs as [steps, batch, hidden].
func (l *lane) backward(dy array.Expr, dFinal state) {
	outputs := l.perStep(l.steps, l.hidden)
	l.check(l.ordered(outputs).T().Assign(dy))
	// A step's gradients are for the state before it, the input's share, and the state's if that is apart.
	stateRows, gateRows, shares := l.states*l.hidden, l.gates*l.hidden, 1
	if l.apart {
		shares = 2
	}
	all := l.perStep(l.steps+1, stateRows+shares*gateRows)
	stateOf := func(step int) *array.Array {
		return all.Index(0, step).Slice(0, 0, stateRows).Reshape(l.states, l.hidden, l.batch)
	}
	l.loadState(stateOf(l.steps), dFinal, l.index)
	if last := l.steps - 1; last >= 0 {
		dNext, here, step := l.rows(all.Index(0, last+1), l.states), all.Index(0, last), l.newStep(all, outputs)
		dNext[0] = dNext[0].Add(array.Of(outputs.Index(0, last)))
		x, h := l.gatesAt(last)
		dx, dh, dState := l.cell.backward(x, h, l.rows(l.stateAt(last), l.states), l.rows(l.stateAt(last+1), l.states), dNext)
		step.store(here, append(l.whileLive(last, dState, dNext), l.whileLive(last, append(dx, dh...), nil)...))
		step.addProduct(here.Slice(0, 0, l.hidden), l.hh.T(), here.Slice(0, stateRows+(shares-1)*gateRows, device.End))
		step.repeat(-1)
	}
	gates := l.byRows(all.Slice(0, 0, l.steps).Slice(1, stateRows, device.End))
	l.dInput, l.dState, l.dInitial = gates.Slice(0, 0, gateRows), gates.Slice(0, (shares-1)*gateRows, device.End), stateOf(0)
}

// byRows turns [steps, rows, batch], in the order taken, into [rows, steps*batch].
func (l *lane) byRows(a *array.Array) *array.Array {
	if a.Err() != nil {
		return a
	}
	rows := a.Shape()[1]
	if l.rowsInside {
		return l.hold(l.ordered(a).T().Clone()).Reshape(l.steps*l.batch, rows).T()
	}
	return l.hold(l.ordered(a).Permute(1, 0, 2).Clone()).Reshape(rows, l.steps*l.batch)
}

func (l *lane) weightGradients() (gradients [4]*array.Array) {
	err := cmp.Or(l.err, l.backwardErr)
	if err == nil && l.dInput == nil {
		err = device.Errorf(device.ErrArgument, "BackwardData must come first")
	}
	if err != nil {
		failure := array.Fail(err, array.Of(l.first))
		return [...]*array.Array{failure, failure, failure, failure}
	}
	dtype := array.Of(l.first).DType()
	inputs := l.flatInput()
	for i, d := range [...]*array.Array{l.dInput, l.dState} {
		if i == 1 {
			inputs = l.byRows(l.history.Slice(0, 0, l.steps).Index(1, 0)).T()
		}
		if gradients[i] = array.MatMul(d, inputs, l.dtype).Narrow(dtype); l.weights[2+i] != nil {
			gradients[2+i] = array.Of(d).Reduce(device.Sum, array.Over{Axes: []int{1}}).Narrow(dtype)
		}
	}
	return gradients
}
