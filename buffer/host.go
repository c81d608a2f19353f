package buffer

import (
	"math"
	"sync"

	"github.com/pbnjay/memory"
)

// HostLimit is the most host memory that the library asks Go for by default:
// seven eighths of the machine's. Go cannot recover from a failed allocation.
func HostLimit() int { return hostLimit() }

var hostLimit = sync.OnceValue(func() int {
	total := memory.TotalMemory()
	if total == 0 {
		total = 4 << 30 // wasm does not say, and cannot address more
	}
	return int(min(total/8*7, math.MaxInt/2))
})
