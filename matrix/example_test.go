package matrix_test

import (
	"errors"
	"fmt"
	"log"
	"math"

	"github.com/orthant-go/orthant/backends/cpu"
	"github.com/orthant-go/orthant/buffer"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/matrix"
)

func Example() {
	dev := cpu.New()
	a := matrix.FromSlice(dev, []float32{1, 2, 3, 4, 5, 6}, 2, 3)
	fmt.Println(a.MatMul(a.T()).DivScalar(4))
	// Output:
	// [[ 3.5   8.  ]
	//  [ 8.   19.25]]
	// shape=[2 2] dtype=float32 device=cpu
}

func ExampleMatrix_Lazy() {
	dev := cpu.New()
	points := matrix.FromSlice(dev, []int32{0, 0, 3, 4, 6, 8}, 3, 2)
	origin := matrix.FromSlice(dev, []int32{3, 4})
	fmt.Println(points.Lazy().Sub(origin).Square().Sum(1)) // one pass
	// Output:
	// [25  0 25]
	// shape=[3] dtype=int32 device=cpu
}

func ExampleMatrix_In() {
	x := matrix.Linspace[float64](cpu.New(), -1, 1, 5)
	s := buffer.NewScope()
	y := x.In(s).Square().Neg().Exp().Keep()
	s.Close() // frees the two intermediate results
	fmt.Printf("%.3f\n", y)
	// Output:
	// [0.368 0.779 1.    0.779 0.368]
	// shape=[5] dtype=float64 device=cpu
}

func ExampleMatrix_Err() {
	a := matrix.Ones[float32](cpu.New(), 2, 3)
	total := a.MatMul(a).ReLU().Sum() // the product fails, and the rest pass that on
	fmt.Println(errors.Is(total.Err(), device.ErrShape))
	// Output: true
}

func ExampleMatrix_Assign() {
	m := matrix.Arange[int32](cpu.New(), 0, 6, 1).Reshape(2, 3)
	column := m.Index(1, -1) // a view
	if err := column.Assign(column.Lazy().MulScalar(10)); err != nil {
		log.Fatal(err)
	}
	fmt.Println(m.Read())
	// Output: [0 1 20 3 4 50] <nil>
}

func ExampleMatrix_MaxArgMax() {
	values, indices := matrix.FromSlice(cpu.New(), []float32{3, 9, 9, 7, 1, 2}, 2, 3).MaxArgMax(1)
	fmt.Println(values.Read())
	fmt.Println(indices.Read())
	// Output:
	// [9 7] <nil>
	// [1 0] <nil>
}

func ExampleMatrix_Conv() {
	dev := cpu.New()
	picture := matrix.Arange[float32](dev, 1, 10, 1).Reshape(1, 1, 3, 3) // batch, channels, height, width
	filter := matrix.FromSlice(dev, []float32{1, 2, 3, 4}, 1, 1, 2, 2)
	fmt.Println(picture.Conv(filter, matrix.ConvOptions{}).Read())
	// Output: [37 47 67 77] <nil>
}

func ExampleMatrix_Format() {
	dev := cpu.New()
	fmt.Println(matrix.Arange[int16](dev, 0, 2000, 1).Reshape(2, 10, 100).Slice(1, 0, 7))
	fmt.Println(matrix.FromSlice(dev, []float64{1e-5, -2.5, math.NaN(), math.Inf(1)}))
	fmt.Println(matrix.Arange[matrix.Float16](dev, 0, 2, 0.1))
	fmt.Println(matrix.Eye[bool](dev, 2).Index(0, 0))
	fmt.Println(matrix.Zeros[uint8](dev, 0, 3))
	// Output:
	// [[[   0    1    2 ...   97   98   99]
	//   [ 100  101  102 ...  197  198  199]
	//   [ 200  201  202 ...  297  298  299]
	//   ...
	//   [ 400  401  402 ...  497  498  499]
	//   [ 500  501  502 ...  597  598  599]
	//   [ 600  601  602 ...  697  698  699]]
	//
	//  [[1000 1001 1002 ... 1097 1098 1099]
	//   [1100 1101 1102 ... 1197 1198 1199]
	//   [1200 1201 1202 ... 1297 1298 1299]
	//   ...
	//   [1400 1401 1402 ... 1497 1498 1499]
	//   [1500 1501 1502 ... 1597 1598 1599]
	//   [1600 1601 1602 ... 1697 1698 1699]]]
	// shape=[2 7 100] dtype=int16 device=cpu
	// [ 1.0e-05 -2.5e+00      nan      inf]
	// shape=[4] dtype=float64 device=cpu
	// [0.  0.1 0.2 0.3 0.4 0.5 0.6 0.7 0.8 0.9 1.  1.1 1.2 1.3 1.4 1.5 1.6 1.7
	//  1.8 1.9]
	// shape=[20] dtype=float16 device=cpu
	// [ true false]
	// shape=[2] dtype=bool device=cpu
	// []
	// shape=[0 3] dtype=uint8 device=cpu
}

func ExampleMatrix_Cast() {
	pixels := matrix.FromSlice(cpu.New(), []uint8{200, 100, 255})
	fmt.Println(pixels.Cast[int32]().Sum().Item())
	fmt.Println(pixels.Lazy().Cast[float32]().DivScalar(200).Max().Item())
	// Output:
	// 555 <nil>
	// 1.275 <nil>
}
