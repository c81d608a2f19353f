package array

import "github.com/orthant-go/orthant/device"

// Epilogue is what follows sums of products, as in device.Epilogue. Bias may be nil.
type Epilogue struct {
	Divisor    int
	Bias       *Array
	Activation device.Op
}

// check refuses an epilogue that cannot finish results of dtype on a's device.
func (e Epilogue) check(a *Array, dtype device.DType) error {
	switch {
	case e.Activation >= device.NumOps:
		return device.Errorf(device.ErrArgument, "unknown activation")
	case e.Activation != device.OpInput && !e.Activation.Accepts(dtype):
		return undefinedOn(dtype)
	case e.Bias != nil:
		return usable(a, e.Bias)
	}
	return nil
}

// after is the epilogue as an expression, for sums that no kernel made. bias is e's, broadcast.
func (e Epilogue) after(sums Expr, bias *Array, dtype device.DType) Expr {
	if bias != nil {
		sums = sums.Add(Of(bias).Wide())
	}
	if e.Activation != device.OpInput {
		sums = sums.Cast(dtype.Compute()).Op(e.Activation)
	}
	return sums.Cast(dtype)
}

// ActivationOp is the op of a matrix.Activation, or an invalid one.
func ActivationOp(activation uint8) device.Op {
	ops := [...]device.Op{device.OpInput, device.OpReLU, device.OpSigmoid, device.OpTanh, device.OpGELU, device.NumOps}
	return ops[min(int(activation), len(ops)-1)]
}
