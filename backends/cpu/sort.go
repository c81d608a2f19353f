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
		for row := from; row < to; row++ {
			for i, e := range smallest(keys[row*op.Len:][:op.Len], op.Keep, both[:room], both[room:]) {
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

// smallest collects candidates until they fill the room it has, then sorts them
// and keeps the best, whose last key turns most later ones away.
func smallest[K, P sortKey](keys []K, keep int, candidates, spare []entry[K, P]) []entry[K, P] {
	if keep <= 32 {
		return fewSmallest(keys, candidates[:keep])
	}
	for i := range candidates {
		candidates[i] = entry[K, P]{keys[i], P(i)}
	}
	sortStable(candidates, spare)
	count, bar := keep, candidates[keep-1].key
	for i := len(candidates); i < len(keys); i++ {
		if keys[i] >= bar {
			continue
		}
		candidates[count] = entry[K, P]{keys[i], P(i)}
		if count++; count == len(candidates) {
			sortStable(candidates, spare)
			count, bar = keep, candidates[keep-1].key
		}
	}
	if count > keep {
		sortStable(candidates[:count], spare)
	}
	return candidates[:keep]
}

// fewSmallest keeps best in order throughout.
func fewSmallest[K, P sortKey](keys []K, best []entry[K, P]) []entry[K, P] {
	for i := range best {
		insert(best[:i+1], entry[K, P]{keys[i], P(i)})
	}
	for i := len(best); ; i++ {
		if i += firstBelow(keys[i:], best[len(best)-1].key); i == len(keys) {
			return best
		}
		insert(best, entry[K, P]{keys[i], P(i)})
	}
}

// firstBelow returns len(keys) if there is none.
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

// sortStable is a radix sort from the lowest byte, which skips bytes that all keys share.
func sortStable[K, P sortKey](entries, spare []entry[K, P]) {
	keyBytes := int(unsafe.Sizeof(entries[0].key))
	if len(entries) <= 16*keyBytes {
		for i, e := range entries {
			insert(entries[:i+1], e)
		}
		return
	}
	from, to := entries, spare[:len(entries)]
	for shift := uint(0); shift < uint(8*keyBytes); shift += 8 {
		var starts [256]P
		for _, e := range from {
			starts[uint8(e.key>>(shift&63))]++
		}
		if int(starts[uint8(from[0].key>>shift)]) == len(from) {
			continue
		}
		var total P
		for digit, count := range starts {
			starts[digit], total = total, total+count
		}
		for _, e := range from {
			digit := uint8(e.key >> (shift & 63))
			to[starts[digit]] = e
			starts[digit]++
		}
		from, to = to, from
	}
	copy(entries, from)
}
