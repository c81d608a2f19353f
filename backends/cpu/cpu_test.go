package cpu_test

import (
	"testing"

	"github.com/orthant-go/orthant/backends/cpu"
	"github.com/orthant-go/orthant/device/devicetest"
)

func TestConformance(t *testing.T) { devicetest.Run(t, cpu.New()) }

func TestPoolSettles(t *testing.T) {
	dev := cpu.New()
	devicetest.PoolSettles(t, dev, dev.Stats)
}
