// Sends [outer, count, inner] elements to positions along the middle axis of out.
// `order` sorts each row of indices, so that elements bound for one position form
// a run. One work-item owns each run, and no atomics decide the result.
//
// Without ADD the last of a run wins. With ADD, runs are summed as a tree: each
// pass joins up to FAN_IN partial sums that lie `span` apart.

typedef struct { Divisor inner, count; i64 items, length, span; } Params;

KERNEL scatter(const Params p, GLOBAL element_t *out, GLOBAL const element_t *source, GLOBAL const i64 *indices,
               GLOBAL const i64 *order, GLOBAL element_t *partial) {
  AWAIT_EARLIER_KERNELS();
  index_t item = (index_t)GROUP_ID * GROUP + LOCAL_ID, outer = item;
  if (item >= p.items) return;
  index_t inner = p.inner.size, count = p.count.size, lane = peel(&outer, p.inner), place = peel(&outer, p.count);
  index_t row = ADD ? 0 : (outer * inner + lane) * count;
#define TARGET(place) indices[row + order[row + (place)]]
#define SLOT(place) ((outer * count + (place)) * inner + lane)
  i64 target = TARGET(place);
  GLOBAL element_t *cell = out + (outer * p.length + target) * inner + lane;
#if ADD
  i64 reach = p.span * FAN_IN;
  if (place & (reach - 1) && TARGET(place - 1) == target) return;
  i64 end = (place | (reach - 1)) + 1;
  element_t sum = 0;
  for (i64 next = place; next < end && next < count && TARGET(next) == target; next = (next | (p.span - 1)) + 1) {
    sum += p.span == 1 ? source[SLOT(order[next])] : partial[SLOT(next)];
  }
  if (reach >= count) *cell += sum;
  else partial[item] = sum;
#else
  if (place == count - 1 || TARGET(place + 1) != target) *cell = source[SLOT(order[row + place])];
#endif
}
