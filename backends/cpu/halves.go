package cpu

import (
	"math"

	"github.com/orthant-go/orthant/backends/cpu/internal/kernel"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/number"
)

// dropCasts rewrites p, which worksInHalves, into dst.
func dropCasts(dst, p *device.Program) {
	var moved [device.MaxSteps]uint8
	half := p.Result()
	dst.Steps, dst.Scalars = dst.Steps[:0], append(dst.Scalars[:0], p.Scalars...)
	for i, step := range p.Steps {
		switch step.Op {
		case device.OpCast:
			moved[i] = moved[step.Args[0]]
			continue
		case device.OpScalar:
			dst.Scalars[step.Args[0]], _ = narrowed(p.Scalars[step.Args[0]], half)
		}
		for j, arg := range step.Args[:step.Op.Arity()] {
			step.Args[j] = moved[arg]
		}
		step.DType, moved[i] = half, uint8(len(dst.Steps))
		dst.Steps = append(dst.Steps, step)
	}
}

// worksInHalves reports a program on one half type whose ops all have kernels
// for it, and that rounding after each op does not change.
func worksInHalves(p *device.Program) bool {
	half, last := p.Result(), len(p.Steps)-1
	if !half.IsHalf() || last == 0 {
		return false
	}
	for i, step := range p.Steps[:last] {
		fits := step.DType == device.Float32
		switch step.Op {
		case device.OpInput:
			fits = step.DType == half
		case device.OpCast:
			fits = fits && p.Steps[step.Args[0]].Op == device.OpInput
		case device.OpScalar:
			_, exact := narrowed(p.Scalars[step.Args[0]], half)
			fits = fits && exact
		case device.OpMaximum, device.OpMinimum, device.OpReLU, device.OpAbs, device.OpNeg:
			fits = fits && kernel.Active.Ops[step.Op][half].Run != nil
		default:
			fits = fits && kernel.Active.Ops[step.Op][half].Run != nil && i == last-1
		}
		if !fits {
			return false
		}
	}
	return p.Steps[last].Op == device.OpCast && int(p.Steps[last].Args[0]) == last-1 && p.Steps[last-1].Op != device.OpCast
}

// narrowed converts the bits of a float32 to those of a half.
func narrowed(bits uint64, half device.DType) (_ uint64, exact bool) {
	v := float64(math.Float32frombits(uint32(bits)))
	bits = number.Bits(half, v)
	return bits, number.Value(half, bits) == v
}
