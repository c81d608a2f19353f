package nn

import (
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
)

// Cell is the step of a recurrent network.
type Cell uint8

// The gates are stacked in PyTorch's order: input, forget, cell and output for
// LSTM; reset, update and new for GRU.
const (
	TanhCell Cell = iota
	ReLUCell
	LSTM
	GRU
)

// exprs is a short list of values, one for each gate or each part of the state.
type exprs = []array.Expr

// cell holds a Cell's formulas. x is the gates' share from the input. h is their
// share from the state if they are kept apart, and is otherwise already in x.
// The state's first part is the output.
type cell struct {
	gates, states int
	apart         bool
	forward       func(x, h, state exprs) (next exprs)
	// backward takes the gradient for next. Its dState leaves out what flows through h.
	backward func(x, h, state, next, dNext exprs) (dx, dh, dState exprs)
}

var cells = [...]cell{
	TanhCell: simpleCell(device.OpTanh, func(y, dy array.Expr) array.Expr { return dy.Mul(tanhSlope(y)) }),
	ReLUCell: simpleCell(device.OpReLU, throughReLU),
	LSTM:     {gates: 4, states: 2, forward: lstmForward, backward: lstmBackward},
	GRU:      {gates: 3, states: 1, apart: true, forward: gruForward, backward: gruBackward},
}

func simpleCell(activation device.Op, through func(y, dy array.Expr) array.Expr) cell {
	return cell{
		gates: 1, states: 1,
		forward: func(x, _, _ exprs) exprs { return exprs{x[0].Op(activation)} },
		backward: func(_, _, _, next, dNext exprs) (dx, dh, dState exprs) {
			return exprs{through(next[0], dNext[0])}, nil, exprs{zero(next[0])}
		},
	}
}

func lstmGates(x exprs) (input, forget, candidate, output array.Expr) {
	return x[0].Op(device.OpSigmoid), x[1].Op(device.OpSigmoid), x[2].Op(device.OpTanh), x[3].Op(device.OpSigmoid)
}

func lstmForward(x, _, state exprs) exprs {
	input, forget, candidate, output := lstmGates(x)
	memory := forget.Mul(state[1]).Add(input.Mul(candidate))
	return exprs{output.Mul(memory.Op(device.OpTanh)), memory}
}

func lstmBackward(x, _, state, next, dNext exprs) (dx, dh, dState exprs) {
	input, forget, candidate, output := lstmGates(x)
	shown := next[1].Op(device.OpTanh)
	dMemory := dNext[1].Add(dNext[0].Mul(output).Mul(tanhSlope(shown)))
	return exprs{
		dMemory.Mul(candidate).Mul(sigmoidSlope(input)),
		dMemory.Mul(state[1]).Mul(sigmoidSlope(forget)),
		dMemory.Mul(input).Mul(tanhSlope(candidate)),
		dNext[0].Mul(shown).Mul(sigmoidSlope(output)),
	}, nil, exprs{zero(shown), dMemory.Mul(forget)}
}

func gruGates(x, h exprs) (reset, update, candidate array.Expr) {
	reset, update = x[0].Add(h[0]).Op(device.OpSigmoid), x[1].Add(h[1]).Op(device.OpSigmoid)
	return reset, update, x[2].Add(reset.Mul(h[2])).Op(device.OpTanh)
}

func gruForward(x, h, state exprs) exprs {
	_, update, candidate := gruGates(x, h)
	return exprs{candidate.Add(update.Mul(state[0].Sub(candidate)))}
}

func gruBackward(x, h, state, _, dNext exprs) (dx, dh, dState exprs) {
	reset, update, candidate := gruGates(x, h)
	dCandidate := dNext[0].Mul(oneMinus(update)).Mul(tanhSlope(candidate))
	dReset := dCandidate.Mul(h[2]).Mul(sigmoidSlope(reset))
	dUpdate := dNext[0].Mul(state[0].Sub(candidate)).Mul(sigmoidSlope(update))
	return exprs{dReset, dUpdate, dCandidate}, exprs{dReset, dUpdate, dCandidate.Mul(reset)}, exprs{dNext[0].Mul(update)}
}
