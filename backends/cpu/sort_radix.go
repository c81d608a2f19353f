package cpu

import "math/bits"

const (
	// leadingDigits tell nearly all keys apart, so the rest are left to the short runs that tie in them.
	leadingDigits = 4
	// sharedEntries is the fewest entries in one thread's part of a pass.
	sharedEntries = 1 << 15
)

// sortStable is a radix sort by bytes, which skips those that all keys share.
func sortStable[K, P sortKey](d *Device, entries, spare []entry[K, P]) {
	if len(entries) <= 64 {
		for i, e := range entries {
			insert(entries[:i+1], e)
		}
		return
	}
	var varying uint64
	for _, e := range entries {
		varying |= uint64(e.key ^ entries[0].key)
	}
	shifts := make([]uint, 0, leadingDigits)
	for varying != 0 && len(shifts) < leadingDigits {
		shift := uint(max(bits.Len64(varying)-8, 0))
		shifts, varying = append(shifts, shift), varying&(1<<shift-1)
	}
	from, to := entries, spare[:len(entries)]
	for i := range shifts {
		sortByDigit(d, to, from, shifts[len(shifts)-1-i])
		from, to = to, from
	}
	if len(shifts)%2 == 1 {
		copy(entries, from)
	}
	if varying != 0 {
		sortTies(d, entries, spare, shifts[leadingDigits-1])
	}
}

// sortTies sorts each run of keys that agree from a bit upwards.
func sortTies[K, P sortKey](d *Device, entries, spare []entry[K, P], shift uint) {
	for first, end := 0, 1; end <= len(entries); end++ {
		if end == len(entries) || (entries[end].key^entries[first].key)>>(shift&63) != 0 {
			if end > first+1 {
				sortStable(d, entries[first:end], spare)
			}
			first = end
		}
	}
}

func sortByDigit[K, P sortKey](d *Device, dst, src []entry[K, P], shift uint) {
	if len(src) < 2*sharedEntries {
		var places [256]P
		countDigits(&places, src, shift)
		var total P
		for digit, count := range &places {
			places[digit], total = total, total+count
		}
		placeByDigit(&places, dst, src, shift)
		return
	}
	places := make([][256]P, min(d.team.Threads(), len(src)/sharedEntries))
	size := ceilDiv(len(src), len(places))
	eachPart := func(do func(places *[256]P, part []entry[K, P])) {
		d.split(len(places), longTaskBytes, func(from, to int) {
			for i := from; i < to; i++ {
				do(&places[i], src[i*size:min((i+1)*size, len(src))])
			}
		})
	}
	eachPart(func(places *[256]P, part []entry[K, P]) { countDigits(places, part, shift) })
	countsToPlaces(places)
	eachPart(func(places *[256]P, part []entry[K, P]) { placeByDigit(places, dst, part, shift) })
}

func countDigits[K, P sortKey](counts *[256]P, entries []entry[K, P], shift uint) {
	shift &= 63 // spares a check in the loop
	for _, e := range entries {
		counts[uint8(uint64(e.key)>>shift)]++
	}
}

// countsToPlaces turns each part's count of a digit into the place of its first entry with that digit.
func countsToPlaces[P sortKey](parts [][256]P) {
	var total P
	for digit := range 256 {
		for i := range parts {
			parts[i][digit], total = total, total+parts[i][digit]
		}
	}
}

func placeByDigit[K, P sortKey](places *[256]P, dst, src []entry[K, P], shift uint) {
	shift &= 63
	for _, e := range src {
		digit := uint8(uint64(e.key) >> shift)
		place := places[digit]
		dst[place], places[digit] = e, place+1
	}
}
