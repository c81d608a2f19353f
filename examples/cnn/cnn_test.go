package main

import (
	"testing"

	"github.com/orthant-go/orthant/backends"
	"github.com/orthant-go/orthant/buffer"
	"github.com/orthant-go/orthant/device/devicetest"
	"github.com/orthant-go/orthant/examples/internal/fashion"
	"github.com/orthant-go/orthant/matrix"
)

// devices grows with the build tags cuda and opencl.
var devices = []string{"cpu"}

// TestLearnsInFlatMemory trains on images whose label is the place of a bright row.
func TestLearnsInFlatMemory(t *testing.T) {
	set := fashion.Set{Images: make([]uint8, batch*fashion.Pixels), Labels: make([]uint8, batch)}
	for i := range set.Labels {
		set.Labels[i] = uint8(i % 10)
		for x := range fashion.Side {
			set.Images[i*fashion.Pixels+(4+2*(i%10))*fashion.Side+x] = 255
		}
	}
	for _, name := range devices {
		dev, err := backends.Open(name)
		if err != nil {
			t.Fatal(err)
		}
		pool, _ := dev.(devicetest.Pooled)
		data, net, all := upload(dev, set), newNetwork(dev), matrix.Arange[int64](dev, 0, batch, 1)
		optimiser := newAdam(net)
		var second buffer.Stats
		for step := range 12 {
			if err := learn(net, optimiser, peakRate, data, all); err != nil {
				t.Fatal(err)
			}
			if now := pool.Stats(); step == 1 {
				second = now
			} else if step > 1 && (now.Live > second.Live || now.Cached > second.Cached+second.Cached/10) {
				t.Errorf("%s: memory went from %+v to %+v", name, second, now)
			}
		}
		if right, err := score(net, data); right != 1 || err != nil {
			t.Errorf("%s: %v right, %v", name, right, err)
		}
	}
}
