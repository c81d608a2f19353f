package main

// depthwiseRows matches kernel.DepthwiseRows.
const depthwiseRows = 8

func windowKernels() {
	for _, t := range floats {
		register("t.Windows[device.%s].Depthwise = %s", t.name, function("depthwise"+t.name, "s *Strip", t.depthwise))
		register("t.Windows[device.%s].Dot = %s", t.name,
			function("planeDot"+t.name, "total, x, y unsafe.Pointer, rows, cols, xPitch, yPitch int", t.planeDot))
	}
	for _, t := range accumulators {
		register("t.Windows[device.%s].Max = %s", t.name,
			function("windowMax"+t.name, "values, winners, src unsafe.Pointer, offsets *int, taps, n int", t.windowMax))
	}
}

func (t lanes) depthwise() {
	s := strip{args: param("s")}
	b, c, bPitch, cPitch := s.read("B"), s.read("C"), s.read("BPitch"), s.read("CPitch")
	t.eachWidth(s.read("N"), 2*vectorBytes, []*reg{b, c}, func(bytes int) {
		var sums [depthwiseRows]vec
		for row := range sums {
			sums[row] = copyOf(zero(), registersFor(bytes))
		}
		taps, offsets := s.read("A"), s.read("BOffsets")
		countDown(s.read("K"), 1, func() {
			tap := loadNext(taps, t.size)
			for row, p := range spaced(plus(b, next(offsets)), bPitch, len(sums)) {
				t.accumulateLane(sums[row], load(at(p, 0), bytes), tap, 0)
			}
		})
		for row, p := range spaced(c, cPitch, len(sums)) {
			store(at(p, 0), bytes, sums[row])
		}
	})
}

// planeDot gives each width of piece its own sums, so that short rows form several chains too.
func (t lanes) planeDot() {
	x, y, xPitch, yPitch := param("x"), param("y"), param("xPitch"), param("yPitch")
	wide, narrow := copyOf(zero(), 4), copyOf(zero(), 4)
	sums := map[int]vec{64: wide, 32: narrow[:2], 16: narrow[2:3], 8: narrow[3:], 4: wide[:1]}
	countDown(param("rows"), 1, func() {
		p, q := scalar(x), scalar(y)
		t.eachWidth(param("cols"), blockBytes, []*reg{p, q}, func(bytes int) {
			t.accumulate(sums[bytes], load(at(p, 0), bytes), load(at(q, 0), bytes))
		})
		advance(xPitch, x)
		advance(yPitch, y)
	})
	total := at(param("total"), 0)
	store(total, t.size, t.add(t.across(t.add(wide, narrow), t.add), load(total, t.size)))
}

func (t lanes) windowMax() {
	values, winners, src := param("values"), param("winners"), param("src")
	t.eachWidth(param("n"), blockBytes, []*reg{values, src}, func(bytes int) {
		offsets, count := param("offsets"), bytes/t.size
		nextTap := func() vec { return load(at(plus(src, next(offsets)), 0), bytes) }
		best := nextTap()
		winner := fold{lanes: t, op: "Max"}.contest(best, 0, plus(param("taps"), -1), nextTap)
		store(at(values, 0), bytes, best)
		store(at(winners, 0), 4*count, truncate(winner, t.size, 4))
		advance(4*count, winners)
	})
}
