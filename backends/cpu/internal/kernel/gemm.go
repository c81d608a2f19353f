package kernel

import (
	"unsafe"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/number"
)

const portableCols = 4

func (t *Table) addPortableGemm() {
	t.Gemm[device.Int32], t.Gemm[device.Uint32] = portableGemm[uint32](), portableGemm[uint32]()
	t.Gemm[device.Int64], t.Gemm[device.Uint64] = portableGemm[uint64](), portableGemm[uint64]()
	t.Gemm[device.Float32], t.Gemm[device.Float64] = portableGemm[float32](), portableGemm[float64]()
}

func portableGemm[T Real]() Gemm {
	g := Gemm{Rows: 2, Cols: portableCols, Dots: dots[T]}
	for rows := 1; rows <= g.Rows; rows++ {
		g.Strips[rows] = func(s *Strip) { strip[T](s, rows, nil) }
		g.IndirectStrips[rows] = func(s *Strip) { strip[T](s, rows, unsafe.Slice(s.BOffsets, s.K)) }
	}
	return g
}

func fromBits[T Real](bits uint64) (v T) {
	number.StoreBits(int(unsafe.Sizeof(v)), unsafe.Pointer(&v), bits)
	return v
}

func strip[T Real](s *Strip, rows int, offsets []int) {
	alpha, beta := fromBits[T](s.Alpha), fromBits[T](s.Beta)
	top, bottom := Slice[T](s.A, s.K), Slice[T](unsafe.Add(s.A, (rows-1)*s.APitch), s.K)
	for col := 0; col < s.N; col += portableCols {
		width := min(portableCols, s.N-col)
		sums := tile(top, bottom, unsafe.Add(s.B, col/portableCols*s.BPanel), offsets, s.BPitch, width)
		for r := range rows {
			c := Slice[T](unsafe.Add(s.C, r*s.CPitch), s.N)[col : col+width]
			for j := range c {
				v := alpha * sums[r][j]
				if s.Beta != 0 {
					v += beta * c[j]
				}
				c[j] = v
			}
		}
	}
}

// tile names its sums so that they stay in registers.
func tile[T Real](top, bottom []T, panel unsafe.Pointer, offsets []int, pitch, width int) [2][portableCols]T {
	var t0, t1, t2, t3, u0, u1, u2, u3 T
	var edge [portableCols]T
	bottom = bottom[:len(top)]
	for k, t := range top {
		b, offset := &edge, k*pitch
		if offsets != nil {
			offset = offsets[k]
		}
		if row := unsafe.Add(panel, offset); width == portableCols {
			b = (*[portableCols]T)(row)
		} else {
			copy(edge[:], Slice[T](row, width))
		}
		u := bottom[k]
		t0, t1, t2, t3 = t0+t*b[0], t1+t*b[1], t2+t*b[2], t3+t*b[3]
		u0, u1, u2, u3 = u0+u*b[0], u1+u*b[1], u2+u*b[2], u3+u*b[3]
	}
	return [2][portableCols]T{{t0, t1, t2, t3}, {u0, u1, u2, u3}}
}

func dots[T Real](dst, rows, vector unsafe.Pointer, pitch, k int) {
	row := func(r int) []T { return Slice[T](unsafe.Add(rows, r*pitch), k) }
	r0, r1, r2, r3 := row(0), row(1), row(2), row(3)
	var s0, s1, s2, s3 T
	for i, v := range Slice[T](vector, k) {
		s0, s1, s2, s3 = s0+v*r0[i], s1+v*r1[i], s2+v*r2[i], s3+v*r3[i]
	}
	*(*[DotRows]T)(dst) = [DotRows]T{s0, s1, s2, s3}
}
