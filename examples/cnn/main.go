// Cnn trains a small convolutional network on Fashion-MNIST.
package main

import (
	"flag"
	"fmt"
	"log"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/orthant-go/orthant/backends"
	"github.com/orthant-go/orthant/buffer"
	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/examples/internal/fashion"
	"github.com/orthant-go/orthant/matrix"
)

type floats = matrix.Matrix[float32]

const (
	batch    = 100
	peakRate = 4e-3
)

func main() {
	name := flag.String("device", "auto", "cpu, cuda[:N], opencl[:N] or auto")
	dir := flag.String("data", fashion.DefaultDir, "the folder with Fashion-MNIST's four .gz files")
	epochs := flag.Int("epochs", 3, "passes over the training set")
	flag.Parse()
	log.SetFlags(0)
	if err := run(*name, *dir, *epochs); err != nil {
		log.Fatal(err)
	}
}

func run(name, dir string, epochs int) error {
	dev, err := backends.Open(name)
	if err != nil {
		return err
	}
	trainSet, testSet, err := fashion.Load(dir)
	if err != nil {
		return err
	}
	train, test, net := upload(dev, trainSet), upload(dev, testSet), newNetwork(dev)
	optimiser, steps := newAdam(net), len(trainSet.Labels)/batch
	for epoch := range epochs {
		start, bar := time.Now(), progressbar.Default(int64(steps), fmt.Sprint("epoch ", epoch+1))
		shuffled := matrix.Uniform[float32](dev, uint64(epoch), len(trainSet.Labels)).ArgSort(0)
		for step := range steps {
			rate := peakRate * (1 - float64(epoch*steps+step)/float64(epochs*steps))
			if err := learn(net, optimiser, rate, train, shuffled.Slice(0, step*batch, (step+1)*batch)); err != nil {
				return err
			}
			_ = bar.Add(1)
		}
		if err := dev.Sync(); err != nil {
			return err
		}
		seconds := time.Since(start).Seconds()
		right, err := score(net, test)
		if err != nil {
			return err
		}
		fmt.Printf("epoch %d: %.2f s on %s, test accuracy %.2f%%\n", epoch+1, seconds, dev.Info().ID, 100*right)
	}
	return nil
}

type dataset struct {
	images *floats
	labels *matrix.Matrix[int64]
}

func upload(dev device.Device, s fashion.Set) dataset {
	pixels := matrix.FromSlice(dev, s.Images, len(s.Labels), 1, fashion.Side, fashion.Side)
	defer pixels.Free()
	return dataset{pixels.Lazy().Cast[float32]().Scale(1.0 / 128).SubScalar(0.5).Eval(), matrix.FromSlice(dev, s.Labels).Cast[int64]()}
}

// learn takes one step. Everything that it allocates goes with its scope.
func learn(net network, optimiser *adam, rate float64, data dataset, chosen *matrix.Matrix[int64]) error {
	scope := buffer.NewScope()
	defer scope.Close()
	_, gradients := net.forward(data.images.In(scope).Take(0, chosen))
	return optimiser.update(gradients(data.labels.In(scope).Take(0, chosen)), rate)
}

func score(net network, data dataset) (share float64, err error) {
	var right int64
	for first, total := 0, data.labels.Size(); first < total && err == nil; first += batch {
		end, scope := min(first+batch, total), buffer.NewScope()
		logits, _ := net.forward(data.images.Slice(0, first, end).In(scope))
		var count int64
		count, err = logits.ArgMax(1).Equal(data.labels.Slice(0, first, end)).CountNonzero().Item()
		right += count
		scope.Close()
	}
	return float64(right) / float64(data.labels.Size()), err
}
