package kernels

import (
	"regexp"
	"testing"
)

// TestEveryKernelAwaitsEarlierOnes guards against a race that only a GPU would show, and only sometimes.
func TestEveryKernelAwaitsEarlierOnes(t *testing.T) {
	entry := regexp.MustCompile(`KERNEL \w+\([^{]*\{\s*(\w+)`)
	for _, kernel := range All() {
		text, err := files.ReadFile(string(kernel) + ".cl")
		entries := entry.FindAllSubmatch(text, -1)
		if err != nil || len(entries) == 0 {
			t.Errorf("%s has no entry point (%v)", kernel, err)
		}
		for _, match := range entries {
			if string(match[1]) != "AWAIT_EARLIER_KERNELS" {
				t.Errorf("%s starts with %s", kernel, match[1])
			}
		}
	}
}
