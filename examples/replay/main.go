// Replay fits a line by gradient descent, whose step it records once and then replays on each new batch.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"

	"github.com/orthant-go/orthant/backends"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/matrix"
)

const batch = 32

func main() {
	name := flag.String("device", "auto", "cpu, cuda[:N], opencl[:N] or auto")
	flag.Parse()
	dev, err := backends.Open(*name)
	if err != nil {
		log.Fatal(err)
	}
	// A row of examples is x, 1 and y, and line is the slope and the intercept.
	examples, line := matrix.Zeros[float32](dev, batch, 3), matrix.Zeros[float32](dev, 2)
	step, err := matrix.Record(dev, func(r device.Device) error { return descend(line.On(r), examples.On(r)) })
	if err != nil {
		log.Fatal(err)
	}
	for range 1000 {
		if err := errors.Join(examples.Write(draw()), step.Replay()); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Printf("%.2f\n", line)
}

func descend(line, examples *matrix.Matrix[float32]) error {
	inputs, y := examples.Slice(1, 0, 2), examples.Index(1, 2)
	gradient := inputs.MatMul(line).Sub(y).MatMul(inputs)
	return line.Assign(line.Lazy().Sub(gradient.Lazy().MulScalar(0.1 / batch)))
}

// draw returns a batch of points on y = 3x - 2.
func draw() (rows []float32) {
	for range batch {
		x := float32(rand.NormFloat64())
		rows = append(rows, x, 1, 3*x-2)
	}
	return rows
}
