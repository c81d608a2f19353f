// Package nn holds neural-network primitives as functions with explicit
// gradients. Semantics and weight layouts follow PyTorch's.
//
// In a gradient function, dy is the gradient of the loss for the forward result.
package nn

import (
	"github.com/orthant-go/orthant/internal/array"
	"github.com/orthant-go/orthant/matrix"
)

func in[T matrix.Element](m *matrix.Matrix[T]) *array.Array { return (*array.Array)(m) }

func out[T matrix.Element](a *array.Array) *matrix.Matrix[T] { return (*matrix.Matrix[T])(a) }
