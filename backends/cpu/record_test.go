package cpu_test

import (
	"testing"

	"github.com/orthant-go/orthant/backends/cpu"
	"github.com/orthant-go/orthant/device/devicetest"
)

func TestRecordingsComeBack(t *testing.T) { devicetest.RecordingsComeBack(t, cpu.New()) }
