// Softmax, or with LOGARITHM its logarithm, of lines too long for registers. A slot
// takes one part of a line. It reads that once to MEASURE its maximum and sum, and again to
// STORE the results. With several parts those are two launches, and `measures` is [lines, parts, 2].

typedef struct { Lines lines; Divisor parts; i64 offset, part_length; } Params;

// What to subtract before exp. It leaves -Inf, not NaN, where there is only -Inf.
DEVICE sum_t shift_for(sum_t top) { return top == LOWEST ? 0 : top; }

DEVICE void read_any_batch(const Slot *s, GLOBAL const element_t *in, index_t left, sum_t *x) {
  if (left > (DEPTH - 1) * LANES) read_batch(s, in, DEPTH, left, x);
  else read_batch(s, in, 1, left, x);
}

KERNEL softmax_long(const Params p, GLOBAL element_t *out, GLOBAL const element_t *in, GLOBAL sum_t *measures) {
  AWAIT_EARLIER_KERNELS();
  SHARED sum_t tops[GROUP], sums[GROUP];
  // Storing starts with what was measured last, which may still be in the cache.
  index_t block = MEASURE ? (index_t)GROUP_ID : (index_t)(GROUP_COUNT - 1 - GROUP_ID), part = peel(&block, p.parts), parts = p.parts.size;
  Slot s = find_slot(&p.lines, block);
  index_t first = part * (index_t)p.part_length + s.lane, end = lesser(p.lines.length, (part + 1) * (index_t)p.part_length);
  in += p.offset;
  // sum is of exp(x - base).
  sum_t x[DEPTH], top = LOWEST, base = LOWEST, sum = 0, lost = 0;
#if MEASURE
  for (index_t i = first; i < end; i += DEPTH * LANES) {
    read_any_batch(&s, in + (s.start + i * s.inner), end - i, x);
    EACH(d, DEPTH) top = fmax(top, x[d]);
    // Rescaling for every small rise would pile up rounding errors.
    if (top - base > 1) sum = (sum + lost) * exp(base - top), lost = 0, base = top;
    sum_t recent = 0;
    EACH(d, DEPTH) recent += exp(x[d] - shift_for(base));
    ADD_COMPENSATED(sum_t, sum, lost, recent)
  }
  top = over_slot(tops, &s, top, true);
  sum = (sum + lost) * exp(base - shift_for(top));
#else
  GLOBAL const sum_t *own = measures + 2 * s.line * parts;
  for (index_t i = s.lane; i < parts; i += LANES) top = fmax(top, own[2 * i]);
  top = over_slot(tops, &s, top, true);
  for (index_t i = s.lane; i < parts; i += LANES) sum += own[2 * i + 1] * exp(own[2 * i] - shift_for(top));
#endif
  sum = over_slot(sums, &s, sum, false);
  if (s.spare) return;
#if STORE
  sum = LOGARITHM ? log(sum) : 1 / sum;
  for (index_t i = first; i < end; i += DEPTH * LANES) {
    index_t at = s.start + i * s.inner;
    read_any_batch(&s, in + at, end - i, x);
    EACH(d, DEPTH) x[d] = LOGARITHM ? x[d] - top - sum : exp(x[d] - top) * sum;
    store_batch(&s, out + at, 1, end - i, x);
  }
#else
  if (s.lane == 0) measures[2 * (s.line * parts + part)] = top, measures[2 * (s.line * parts + part) + 1] = sum;
#endif
}
