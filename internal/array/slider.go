package array

import "slices"

// Slider moves views along the first axis of the sequences that they are part of,
// so that a loop can build its expressions once. No one else may have those views.
type Slider struct {
	sequences, views []*Array
	strides          []int
}

// NewSlider takes sequences that may be nil. Any that share memory have one first stride.
func NewSlider(sequences ...*Array) *Slider {
	return &Slider{sequences: slices.DeleteFunc(sequences, func(a *Array) bool { return a.Device() == nil })}
}

// Add takes in the arrays under x that are views of a sequence.
func (s *Slider) Add(x Expr) {
	x.walk(func(x Expr) {
		if x.node != nil && x.node.cut {
			s.Add(x.node.args[0])
		}
		for _, sequence := range s.sequences {
			if x.array != nil && x.array.buf == sequence.buf && !slices.Contains(s.views, x.array) {
				s.views, s.strides = append(s.views, x.array), append(s.strides, sequence.layout.Strides[0])
			}
		}
	})
}

// Move goes on by some steps, or back.
func (s *Slider) Move(steps int) {
	for i, v := range s.views {
		v.layout.Offset += steps * s.strides[i]
	}
}
