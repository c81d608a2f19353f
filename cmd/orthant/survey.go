// Orthant lists the devices, and runs a short, checked and timed computation on each.
package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"time"

	"github.com/orthant-go/orthant/backends"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/matrix"
)

func main() {
	if len(os.Args) > 1 {
		fmt.Fprintln(os.Stderr, "usage: orthant\n\nLists the devices, and checks and times a matrix product on each.")
		os.Exit(2)
	}
	if !survey(os.Stdout) {
		os.Exit(1)
	}
}

// survey reports whether every device that was found works.
func survey(out io.Writer) (ok bool) {
	ok = true
	for _, backend := range backends.List() {
		if cause, found := errors.AsType[*device.Error](backend.Err); found {
			fmt.Fprintf(out, "%-9s unavailable: %s\n", backend.Name, cause.Detail)
		}
		for _, info := range backend.Devices {
			fmt.Fprintf(out, "%-9s %s, %.1f GiB\n", info.ID, info.Name, float64(info.Memory)/(1<<30))
			report, err := try(info.ID)
			if err != nil {
				report, ok = "FAILED: "+err.Error(), false
			}
			fmt.Fprintf(out, "%-9s %s\n", "", report)
		}
	}
	return ok
}

const side = 1024

func try(name string) (report string, err error) {
	dev, err := backends.Open(name)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, dev.Close()) }()
	a, b := matrix.Uniform[float32](dev, 1, side, side), matrix.Uniform[float32](dev, 2, side, side)
	c := a.MatMul(b)
	if err := check(a, b, c); err != nil {
		return "", err
	}
	start, runs := time.Now(), 0
	for batch := 1; err == nil && time.Since(start) < 200*time.Millisecond; batch *= 2 {
		for range batch {
			err = errors.Join(err, matrix.Gemm(1, a, b, 0, c))
		}
		err, runs = errors.Join(err, dev.Sync()), runs+batch
	}
	seconds := time.Since(start).Seconds() / float64(runs)
	return fmt.Sprintf("%dx%[1]d float32 product: correct, %.3g ms, %.0f GFLOP/s", side, seconds*1e3, 2*side*side*side/seconds/1e9), err
}

// check compares the row sums of c with a times the row sums of b, in plain Go.
func check(a, b, c *matrix.Matrix[float32]) error {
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
