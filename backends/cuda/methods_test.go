package cuda

import (
	"testing"

	"github.com/orthant-go/orthant/device/devicetest"
)

func TestFailedOpen(t *testing.T) {
	dev, err := Open(-1)
	if err == nil {
		t.Fatal("there is a device -1")
	}
	devicetest.Nil(t, dev)
}
