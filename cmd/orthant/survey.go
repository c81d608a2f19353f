package main

import (
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/matrix"
)

// survey is devices, with a checked and timed product on each.
func survey(out io.Writer) error { return list(out, versions, product) }

const side = 1024

func product(dev device.Device) (string, error) {
	a, b := matrix.Uniform[float32](dev, 1, side, side), matrix.Uniform[float32](dev, 2, side, side)
	c := a.MatMul(b)
	if err := checkProduct(a, b, c); err != nil {
		return "", err
	}
	seconds, err := measure(func(n int) (err error) {
		for i := 0; i < n && err == nil; i++ {
			err = matrix.Gemm(1, a, b, 0, c)
		}
		return errors.Join(err, dev.Sync())
	})
	return fmt.Sprintf("%dx%[1]d float32 product: correct, %.3g ms, %.0f GFLOP/s", side, seconds*1e3, 2*side*side*side/seconds/1e9), err
}

// checkProduct compares the row sums of c with a times the row sums of b, in plain Go.
func checkProduct(a, b, c *matrix.Matrix[float32]) error {
	left, leftErr := a.Read()
	right, rightErr := b.Read()
	got, err := c.Sum(1).Read()
	if err = errors.Join(leftErr, rightErr, err); err != nil {
		return err
	}
	var sums [side]float64
	for i, v := range right {
		sums[i/side] += float64(v)
	}
	for row := range side {
		var want float64
		for k, sum := range sums {
			want += float64(left[row*side+k]) * sum
		}
		if !(math.Abs(float64(got[row])-want) < 1e-5*want) {
			return fmt.Errorf("row %d of the product sums to %v, not %v", row, got[row], want)
		}
	}
	return nil
}
