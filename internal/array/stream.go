package array

import (
	"github.com/orthant-go/orthant/device"
)

// pieceBytes bounds the host and device memory that a stream takes besides its array.
const pieceBytes = 8 << 20

// Receive fills a, in row-major order, with elements of type stored. Each call
// of next must fill data with those that follow.
func (a *Array) Receive(stored device.DType, next func(data []byte) error) error {
	if err := a.checkWritable(); err != nil || a.Count() == 0 {
		return err
	}
	if stored == a.dtype && a.isHostBytes() {
		return a.withHostBytes(next)
	}
	return a.stage(stored, func(piece *Array, data []byte) error {
		if err := next(data); err != nil {
			return err
		}
		if stored == a.dtype {
			return piece.Write(data)
		}
		raw := FromBytes(a.Device(), stored, data, piece.Shape())
		defer raw.Free()
		return piece.Assign(Of(raw.Reshape(piece.Shape()...)).Cast(a.dtype))
	})
}

// Send passes a's elements to emit in row-major order. Emit must not change or keep data.
func (a *Array) Send(emit func(data []byte) error) error {
	if err := a.Err(); err != nil || a.Count() == 0 {
		return err
	}
	if a.isHostBytes() {
		return a.withHostBytes(emit)
	}
	return a.stage(a.dtype, func(piece *Array, data []byte) error {
		if err := piece.Read(data); err != nil {
			return err
		}
		return emit(data)
	})
}

func (a *Array) isHostBytes() bool { return a.Device().Info().SharesHostMemory && a.layout.IsPacked() }

func (a *Array) withHostBytes(use func(data []byte) error) error {
	l := newLaunch()
	defer l.release()
	mem := l.pin(a)
	if l.err == nil {
		l.err = a.Device().Sync()
	}
	if l.err != nil {
		return Describe(l.err, Of(a))
	}
	return use(mem.Bytes()[a.layout.Offset*a.dtype.Size():][:a.Count()*a.dtype.Size()])
}

// stage visits a in pieces, each with host memory for as many elements of dtype.
func (a *Array) stage(dtype device.DType, visit func(piece *Array, data []byte) error) error {
	limit := min(pieceBytes/dtype.Size(), a.Count())
	staging := make([]byte, limit*dtype.Size())
	return a.eachPiece(limit, func(piece *Array) error { return visit(piece, staging[:piece.Count()*dtype.Size()]) })
}

// eachPiece cuts a into consecutive views of at most limit elements.
func (a *Array) eachPiece(limit int, visit func(piece *Array) error) (err error) {
	if a.Count() <= limit {
		return visit(a)
	}
	rows := a.Shape()[0]
	step := limit / (a.Count() / rows)
	for i := 0; i < rows && err == nil; i += max(step, 1) {
		if step == 0 {
			err = a.Index(0, i).eachPiece(limit, visit)
		} else {
			err = visit(a.Slice(0, i, i+min(step, rows-i)))
		}
	}
	return err
}
