package array

import "github.com/orthant-go/orthant/device"

// Integer divisors are checked by a reduction before the kernel that uses them writes
// to an existing array. So every backend reports zero alike, and no destination is half written.

func (n *node) mayDivideByZero() bool {
	switch n.op {
	case device.OpDiv, device.OpMod:
		return n.dtype.Is(device.Integer) && !n.args[1].constant
	case device.OpPow:
		power := n.args[1]
		return n.dtype.Is(device.Signed) && (!power.constant || power.bits>>(8*n.dtype.Size()-1)&1 == 1)
	}
	return false
}

// noteDivision refuses a constant zero divisor and marks any other for checking.
func (n *node) noteDivision() error {
	if (n.op == device.OpDiv || n.op == device.OpMod) && n.args[1] == Number(n.dtype, 0) {
		return device.Errorf(device.ErrDivideByZero, "the divisor is 0")
	}
	n.divides = n.divides || n.mayDivideByZero()
	return nil
}

func (n *node) checkDivision() check {
	fault, detail := n.args[1].With(device.OpEqual, 0), "the divisor contains a 0"
	if n.op == device.OpPow {
		fault = n.args[0].With(device.OpEqual, 0).Op(device.OpAnd, n.args[1].With(device.OpLess, 0))
		detail = "0 is raised to a negative power"
	}
	return fault.startRefusing(func() error { return device.Errorf(device.ErrDivideByZero, "%s", detail) })
}
