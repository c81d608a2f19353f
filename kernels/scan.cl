// Running sums along the middle axis of [outer, length, inner], in chunks. With
// `totals_only` a launch stores each chunk's total. Otherwise, `carried` holds the
// running sums of those totals if there are several chunks.

typedef struct { Divisor inner, chunks; i64 items, length, totals_only; } Params;

#if ROWS
// inner is 1, and a work-group takes a chunk.
#define DEPTH (CHUNK / GROUP)
// A gap after each work-item's cells avoids bank conflicts.
#define CELL(i) cells[(i) + (i) / DEPTH]

KERNEL scan(const Params p, GLOBAL element_t *out, GLOBAL const element_t *in, GLOBAL const element_t *carried) {
  AWAIT_EARLIER_KERNELS();
  SHARED element_t cells[CHUNK + GROUP], sums[2][GROUP];
  index_t group = GROUP_ID, outer = group, chunk = peel(&outer, p.chunks), start = outer * p.length + chunk * CHUNK;
  int count = lesser(CHUNK, p.length - chunk * CHUNK), side = 0;
  EACH(d, DEPTH) {
    int i = LOCAL_ID + d * GROUP;
    CELL(i) = i < count ? in[start + i] : 0;
  }
  BARRIER();
  element_t sum = 0, running[DEPTH];
  EACH(d, DEPTH) running[d] = sum += CELL(LOCAL_ID * DEPTH + d);
  sums[0][LOCAL_ID] = sum;
  BARRIER();
  for (int distance = 1; distance < GROUP; distance *= 2) {
    if (LOCAL_ID >= distance) sum += sums[side][LOCAL_ID - distance];
    side ^= 1;
    sums[side][LOCAL_ID] = sum;
    BARRIER();
  }
  element_t before = LOCAL_ID > 0 ? sums[side][LOCAL_ID - 1] : 0;
  element_t carry = chunk > 0 && !p.totals_only ? carried[group - 1] : 0;
  EACH(d, DEPTH) CELL(LOCAL_ID * DEPTH + d) = carry + (before + running[d]);
  BARRIER();
  if (p.totals_only && LOCAL_ID == GROUP - 1) out[group] = sum;
  EACH(d, DEPTH) {
    int i = LOCAL_ID + d * GROUP;
    if (i < count && !p.totals_only) out[start + i] = CELL(i);
  }
}
#else
// A work-item takes a chunk of one lane.
#define DEPTH 8

KERNEL scan(const Params p, GLOBAL element_t *out, GLOBAL const element_t *in, GLOBAL const element_t *carried) {
  AWAIT_EARLIER_KERNELS();
  index_t item = (index_t)GROUP_ID * GROUP + LOCAL_ID, outer = item, inner = p.inner.size;
  if (item >= p.items) return;
  index_t lane = peel(&outer, p.inner), chunk = peel(&outer, p.chunks), start = (outer * p.length + chunk * CHUNK) * inner + lane;
  int count = lesser(CHUNK, p.length - chunk * CHUNK);
  element_t sum = 0, carry = chunk > 0 && !p.totals_only ? carried[item - inner] : 0;
  for (int first = 0; first < count; first += DEPTH) {
    element_t terms[DEPTH];
    EACH(d, DEPTH) terms[d] = first + d < count ? in[start + (first + d) * inner] : 0;
    EACH(d, DEPTH) {
      sum += terms[d];
      if (first + d < count && !p.totals_only) out[start + (first + d) * inner] = carry + sum;
    }
  }
  if (p.totals_only) out[item] = sum;
}
#endif
