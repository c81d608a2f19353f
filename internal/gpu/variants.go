package gpu

import (
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/orthant-go/orthant/kernels"
)

const maxVariants = 2048

// variants holds the kernels used most lately, by their Spec's key.
type variants struct {
	driver Driver
	mu     sync.Mutex
	byKey  *simplelru.LRU[string, *variant]
}

type variant struct {
	// users counts the cache and the launches under way. variants.mu guards it.
	users int
	// mu lets one goroutine compile while others use other variants.
	mu     sync.Mutex
	kernel uintptr
}

func newVariants(driver Driver, capacity int) *variants {
	vs := &variants{driver: driver}
	vs.byKey, _ = simplelru.NewLRU(capacity, func(_ string, v *variant) { vs.drop(v) }) // it fails only for no capacity
	return vs
}

func (vs *variants) close() { vs.byKey.Purge() }

func (vs *variants) drop(v *variant) {
	if v.users--; v.users == 0 && v.kernel != 0 {
		_ = vs.driver.Sync() // queued work may use the kernel; the next call reports a failure
		vs.driver.Unload(v.kernel)
	}
}

// use calls launch with the kernel for spec, compiled if need be. A failure is
// not remembered, as it may pass.
func (vs *variants) use(key []byte, spec *kernels.Spec, launch func(kernel uintptr) error) (err error) {
	vs.mu.Lock()
	v, found := vs.byKey.Get(string(key))
	if !found {
		v = &variant{users: 1}
		vs.byKey.Add(string(key), v)
	}
	v.users++
	vs.mu.Unlock()
	defer func() {
		vs.mu.Lock()
		defer vs.mu.Unlock()
		vs.drop(v)
	}()

	v.mu.Lock()
	if v.kernel == 0 {
		v.kernel, err = vs.driver.Compile(spec)
	}
	kernel := v.kernel
	v.mu.Unlock()
	if err != nil {
		return err
	}
	return launch(kernel)
}
