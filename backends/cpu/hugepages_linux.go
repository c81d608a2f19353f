package cpu

import "golang.org/x/sys/unix"

// adviseHugePages spares large arrays most page faults and TLB misses.
func adviseHugePages(block []byte) {
	if len(block) >= 4<<20 {
		_ = unix.Madvise(block, unix.MADV_HUGEPAGE) // only a hint
	}
}
