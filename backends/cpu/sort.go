package cpu

import (
	"unsafe"

	"github.com/orthant-go/orthant/backends/cpu/internal/kernel"
	"github.com/orthant-go/orthant/device"
)

// Sort implements device.Device.
func (d *Device) Sort(op *device.SortOp) error {
	if err := d.Sync(); err != nil {
		return err
	}
	if op.DType == device.Uint32 {
		return sortRows[uint32](d, op)
	}
	return sortRows[uint64](d, op)
}

type sortKey interface{ uint32 | uint64 }

// entry is a key with its position, which is as wide so that it packs.
type entry[K, P sortKey] struct {
	key      K
	position P
}

// Up to longestRanked keys, comparing every pair is quicker than mispredicting which to compare.
const longestRanked = 64

func sortRows[K sortKey](d *Device, op *device.SortOp) error {
	if op.Len <= longestRanked && op.Len <= 4*op.Keep {
		keys, indices := kernel.Slice[K](op.Keys.Host, op.Rows*op.Len), kernel.Slice[int64](op.Indices.Host, op.Rows*op.Keep)
		d.split(op.Rows, 8*op.Len*op.Len, func(from, to int) { rankRows(indices[from*op.Keep:to*op.Keep], keys[from*op.Len:], op.Len, op.Keep) })
		return nil
	}
	if uint64(op.Len) < 1<<32 {
		return sortEntries[K, uint32](d, op)
	}
	return sortEntries[K, uint64](d, op)
}

func sortEntries[K, P sortKey](d *Device, op *device.SortOp) error {
	keys, indices := kernel.Slice[K](op.Keys.Host, op.Rows*op.Len), kernel.Slice[int64](op.Indices.Host, op.Rows*op.Keep)
	room := min(op.Len, max(4*op.Keep, 64))
	return d.splitWithScratch(op.Rows, 32*op.Len, 2*room*int(unsafe.Sizeof(entry[K, P]{})), func(scratch unsafe.Pointer, from, to int) {
		both := unsafe.Slice((*entry[K, P])(scratch), 2*room)
		s := selection[K, P]{d, both[:room], both[room:], newArena(), op.DType}
		defer arenas.put(s.scratch)
		for row := from; row < to; row++ {
			for i, e := range s.smallest(keys[row*op.Len:][:op.Len], op.Keep) {
				indices[row*op.Keep+i] = int64(e.position)
			}
		}
	})
}

// rankRows places each key by counting the smaller ones, and the equal ones that were placed before it.
func rankRows[K sortKey](indices []int64, keys []K, length, keep int) {
	var ranks [longestRanked + 3]uint8
	var order [longestRanked]uint8
	for ; len(indices) > 0; indices, keys = indices[keep:], keys[length:] {
		row, last := keys[:length], length-1
		for i := 0; i < length; i += 4 {
			ranks[i], ranks[i+1], ranks[i+2], ranks[i+3] = countSmaller(row, row[i], row[min(i+1, last)], row[min(i+2, last)], row[min(i+3, last)])
		}
		var equals [longestRanked]uint8
		for i, rank := range ranks[:length] {
			order[rank+equals[rank]] = uint8(i)
			equals[rank]++
		}
		for i, position := range order[:keep] {
			indices[i] = int64(position)
		}
	}
}

func countSmaller[K sortKey](keys []K, a, b, c, d K) (underA, underB, underC, underD uint8) {
	below := func(key, bar K) uint8 {
		if key < bar {
			return 1
		}
		return 0
	}
	for _, key := range keys {
		underA, underB, underC, underD = underA+below(key, a), underB+below(key, b), underC+below(key, c), underD+below(key, d)
	}
	return underA, underB, underC, underD
}

// selection is one thread's means to find the smallest keys of a row.
type selection[K, P sortKey] struct {
	*Device
	candidates, spare []entry[K, P]
	scratch           *arena
	dtype             device.DType
}

// smallest collects candidates until they fill the room it has, then sorts them
// and keeps the best, whose last key turns most later ones away.
func (s *selection[K, P]) smallest(keys []K, keep int) []entry[K, P] {
	candidates := s.candidates
	if keep <= 32 {
		return s.fewSmallest(keys, candidates[:keep])
	}
	for i := range candidates {
		candidates[i] = entry[K, P]{keys[i], P(i)}
	}
	sortStable(s.Device, candidates, s.spare)
	count, bar := keep, candidates[keep-1].key
	for i := len(candidates); ; i++ {
		if i += s.firstBelow(keys[i:], bar); i == len(keys) {
			break
		}
		candidates[count] = entry[K, P]{keys[i], P(i)}
		if count++; count == len(candidates) {
			sortStable(s.Device, candidates, s.spare)
			count, bar = keep, candidates[keep-1].key
		}
	}
	if count > keep {
		sortStable(s.Device, candidates[:count], s.spare)
	}
	return candidates[:keep]
}

// fewSmallest keeps best in order throughout.
func (s *selection[K, P]) fewSmallest(keys []K, best []entry[K, P]) []entry[K, P] {
	for i := range best {
		insert(best[:i+1], entry[K, P]{keys[i], P(i)})
	}
	for i := len(best); ; i++ {
		if i += s.firstBelow(keys[i:], best[len(best)-1].key); i == len(keys) {
			return best
		}
		insert(best, entry[K, P]{keys[i], P(i)})
	}
}

// firstBelow returns len(keys) if there is none. Once a few keys have failed, it looks at the least of each block.
func (s *selection[K, P]) firstBelow(keys []K, bar K) int {
	const block, atOnce = 64, 8
	i := firstBelow(keys[:min(block, len(keys))], bar)
	if i < block {
		return i
	}
	s.scratch.reset()
	size := s.dtype.Size()
	least, passed := kernel.Slice[K](s.scratch.take(atOnce*size), atOnce), atOnce
	for ; passed == atOnce && i+atOnce*block <= len(keys); i += passed * block {
		kernel.Active.Folds[device.Min][s.dtype].Rows(unsafe.Pointer(&least[0]), nil, unsafe.Pointer(&keys[i]), atOnce, block, block*size, 0)
		passed = firstBelow(least, bar)
	}
	return i + firstBelow(keys[i:], bar)
}

func firstBelow[K sortKey](keys []K, bar K) (i int) {
	for ; i+4 <= len(keys); i += 4 {
		if four := keys[i : i+4 : i+4]; four[0] < bar || four[1] < bar || four[2] < bar || four[3] < bar {
			break
		}
	}
	for i < len(keys) && keys[i] >= bar {
		i++
	}
	return i
}

// insert puts e among the sorted entries, over the last of them.
func insert[K, P sortKey](entries []entry[K, P], e entry[K, P]) {
	i := len(entries) - 1
	for ; i > 0 && entries[i-1].key > e.key; i-- {
		entries[i] = entries[i-1]
	}
	entries[i] = e
}
