// Running sums along the middle axis of [outer, length, inner], in chunks. With
// `totals_only` a launch stores each chunk's total. Otherwise, `carried` holds the
// running sums of those totals if there are several chunks.

typedef struct { Divisor inner, chunks, chunk; i64 items, length, totals_only; } Params;

#if ROWS
// inner is 1, and a work-group takes as many chunks as fit its cells. A chunk is a multiple of DEPTH.
// A gap after each work-item's cells avoids bank conflicts.
#define CELL(i) cells[(i) + (i) / DEPTH]

KERNEL scan(const Params p, GLOBAL element_t *out, GLOBAL const element_t *in, GLOBAL const element_t *carried) {
  AWAIT_EARLIER_KERNELS();
  SHARED element_t cells[GROUP * (DEPTH + 1)], sums[2][GROUP];
  index_t chunk = p.chunk.size, held = divide(GROUP * DEPTH, p.chunk), first = (index_t)GROUP_ID * held, at[DEPTH];
  index_t outer = first, before_chunk = peel(&outer, p.chunks) * chunk, start = outer * (index_t)p.length + before_chunk;
  held = lesser(held, p.items - first);
  element_t running[DEPTH];
  EACH(d, DEPTH) {
    index_t row = LOCAL_ID + d * GROUP, i = peel(&row, p.chunk);
    at[d] = row < held && before_chunk + i < (index_t)p.length ? start + row * (index_t)p.length + i : -1;
    running[d] = at[d] >= 0 ? in[at[d]] : 0;
  }
  EACH(d, DEPTH) CELL(LOCAL_ID + d * GROUP) = running[d];
  BARRIER();
  index_t own_row = LOCAL_ID * DEPTH;
  int lane = peel(&own_row, p.chunk) / DEPTH, side = 0;
  element_t sum = 0;
  EACH(d, DEPTH) running[d] = sum += CELL(LOCAL_ID * DEPTH + d);
  sums[0][LOCAL_ID] = sum;
  BARRIER();
  for (int distance = 1; distance * DEPTH < chunk; distance *= 2) {
    if (lane >= distance) sum += sums[side][LOCAL_ID - distance];
    side ^= 1;
    sums[side][LOCAL_ID] = sum;
    BARRIER();
  }
  element_t before = lane > 0 ? sums[side][LOCAL_ID - 1] : 0;
  element_t carry = before_chunk > 0 && !p.totals_only ? carried[first - 1] : 0;
  EACH(d, DEPTH) CELL(LOCAL_ID * DEPTH + d) = carry + (before + running[d]);
  BARRIER();
  if (p.totals_only && LOCAL_ID == GROUP - 1) out[first] = sum;
  EACH(d, DEPTH) if (at[d] >= 0 && !p.totals_only) out[at[d]] = CELL(LOCAL_ID + d * GROUP);
}
#else
// A work-item takes a chunk of one lane.
KERNEL scan(const Params p, GLOBAL element_t *out, GLOBAL const element_t *in, GLOBAL const element_t *carried) {
  AWAIT_EARLIER_KERNELS();
  index_t item = (index_t)GROUP_ID * GROUP + LOCAL_ID, outer = item, inner = p.inner.size;
  if (item >= p.items) return;
  index_t lane = peel(&outer, p.inner), before = peel(&outer, p.chunks) * (index_t)p.chunk.size;
  index_t start = (outer * (index_t)p.length + before) * inner + lane, count = lesser(p.chunk.size, p.length - before);
  element_t total = before > 0 && !p.totals_only ? carried[item - inner] : 0, lost = 0;
  for (index_t first = 0; first < count; first += DEPTH) {
    element_t terms[DEPTH], recent = 0;
    EACH(d, DEPTH) terms[d] = first + d < count ? in[start + (first + d) * inner] : 0;
    EACH(d, DEPTH) {
      recent += terms[d];
      if (first + d < count && !p.totals_only) out[start + (first + d) * inner] = total + (lost + recent);
    }
    ADD_COMPENSATED(element_t, total, lost, recent)
  }
  if (p.totals_only) out[item] = total + lost;
}
#endif
