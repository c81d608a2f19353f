package backends_test

import (
	"errors"
	"runtime"
	"strings"
	"testing"

	"github.com/orthant-go/orthant/backends"
	"github.com/orthant-go/orthant/device"
)

func TestUnknownDevices(t *testing.T) {
	for _, name := range []string{"", "gpu", "cpu:1", "cuda:", "cuda:x", "cuda:-1", "cuda:999", "opencl:999"} {
		if dev, err := backends.Open(name); dev != nil || !errors.Is(err, device.ErrUnavailable) {
			t.Errorf("%q gave %v, %v", name, dev, err)
		}
	}
}

func TestListAgreesWithOpen(t *testing.T) {
	best := "cpu"
	for _, backend := range backends.List() {
		curable := runtime.GOOS != "darwin" || backend.Name != "cuda"
		if len(backend.Devices) == 0 && (!errors.Is(backend.Err, device.ErrUnavailable) || curable && !strings.Contains(backend.Err.Error(), "install")) {
			t.Errorf("%s has no devices, and gives no remedy: %v", backend.Name, backend.Err)
		}
		for _, info := range backend.Devices {
			checkOpens(t, info.ID, info.ID)
			if info.GPU && best == "cpu" {
				best = info.ID
			}
		}
	}
	checkOpens(t, "auto", best)
}

func checkOpens(t *testing.T, name, id string) {
	t.Helper()
	dev, err := backends.Open(name)
	if err != nil {
		t.Fatal(err)
	}
	if dev.Info().ID != id {
		t.Errorf("%s opened %s, not %s", name, dev.Info().ID, id)
	}
	if err := errors.Join(dev.Close(), dev.Close()); err != nil || !errors.Is(dev.Sync(), device.ErrClosed) {
		t.Errorf("closing %s: %v, then %v", id, err, dev.Sync())
	}
}
