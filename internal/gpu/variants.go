package gpu

import (
	"sync"

	"github.com/orthant-go/orthant/device"
)

// variants holds the kernels compiled so far, by their Spec's key.
type variants struct {
	mu    sync.Mutex
	byKey map[string]*variant
}

type variant struct {
	// mu lets one goroutine compile while others use other variants.
	mu     sync.Mutex
	kernel uintptr
}

// variant compiles on first use. A failure is not remembered, as it may pass.
func (e *Engine) variant(l *launch) (uintptr, error) {
	l.key = l.AppendKey(l.key[:0])
	e.variants.mu.Lock()
	v := e.variants.byKey[string(l.key)]
	if v == nil {
		if e.variants.byKey == nil {
			e.variants.byKey = make(map[string]*variant)
		}
		v = new(variant)
		e.variants.byKey[string(l.key)] = v
	}
	e.variants.mu.Unlock()

	v.mu.Lock()
	defer v.mu.Unlock()
	if v.kernel != 0 {
		return v.kernel, nil
	}
	if l.UsesFloat64() && !e.info.Float64 {
		return 0, device.Errorf(device.ErrDType, "%s has no float64", e.info.ID)
	}
	kernel, err := e.driver.Compile(&l.Spec)
	if err == nil {
		v.kernel = kernel
	}
	return kernel, err
}
