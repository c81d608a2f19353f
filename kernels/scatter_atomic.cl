// Adds [outer, count, inner] integers at positions along the middle axis of out. Their
// sums do not depend on the order, so the indices need no sorting.

typedef struct { Divisor inner, count; i64 items, length, tag; } Params;

KERNEL scatter_atomic(const Params p, GLOBAL element_t *out, GLOBAL const element_t *source, GLOBAL const i64 *indices, VERDICT_PARAMETERS) {
  AWAIT_EARLIER_KERNELS();
  index_t first = (index_t)GROUP_ID * (GROUP * DEPTH) + LOCAL_ID, to[DEPTH];
  element_t values[DEPTH];
  bool bad = false;
  EACH(d, DEPTH) {
    index_t item = lesser(first + d * GROUP, p.items - 1), outer = item, lane = peel(&outer, p.inner);
    index_t position = position_of(indices[peel(&outer, p.count)], p.length);
    if (position == (index_t)p.length) position = 0, bad = true;
    values[d] = source[item], to[d] = (outer * (index_t)p.length + position) * (index_t)p.inner.size + lane;
  }
  report(bad, p.tag, verdict, mailbox);
  EACH(d, DEPTH) if (first + d * GROUP < (index_t)p.items) JOIN(ATOMIC_ADD, BITS)(out + to[d], values[d]);
}
