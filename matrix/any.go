package matrix

import (
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
)

// Any is a *[Matrix] of any element type, for collections that mix them, such
// as the contents of a file.
type Any interface {
	Err() error
	DType() device.DType
	Shape() []int
	Free()

	array() *array.Array
}
