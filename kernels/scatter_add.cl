// Adds [outer, count, inner] elements at positions along the middle axis of out.
// `order` sorts the indices, so that the elements bound for one position form a
// run. One work-item sums each, for COLUMNS columns, and no atomics decide the result.
//
// The first pass cuts runs at multiples of `block`, and leaves all but a run's first
// piece in partial, [outer, blocks, inner]. The SECOND pass adds those up.

typedef struct { Divisor lanes, slots; i64 items, outer, inner, outer_step, inner_step, length, count, block_log2, blocks; } Params;

#define DEPTH 4
#define TARGET(place) position_of(indices[order[place]], p.length)

KERNEL scatter_add(const Params p, GLOBAL element_t *out, GLOBAL const element_t *source, GLOBAL const i64 *indices,
                   GLOBAL const i64 *order, GLOBAL element_t *partial) {
  AWAIT_EARLIER_KERNELS();
  index_t outer = (index_t)GROUP_ID * GROUP + LOCAL_ID, inner = p.inner, block = (index_t)1 << p.block_log2;
  if (outer >= (index_t)p.items) return;
  int shift = SECOND ? p.block_log2 : 0;
  index_t lane = peel(&outer, p.lanes), slot = peel(&outer, p.slots), place = slot << shift, target = TARGET(place);
  if (target == (index_t)p.length) return;
  bool continues = place > 0 && TARGET(place - 1) == target;
  if (SECOND ? !continues || (place > block && TARGET(place - block - 1) == target) : continues && place & (block - 1)) return;

  // Most runs are short, so the search for the end starts with short steps.
  index_t end = slot + 1, limit = SECOND ? p.blocks : lesser(p.count, (slot | (block - 1)) + 1);
  for (index_t step = 1; end < limit; step = lesser(2 * step, (limit - end + 1) / 2)) {
    index_t probe = end + step - 1;
    if (TARGET(probe << shift) == target) end = probe + 1;
    else limit = probe;
  }

  element_t sum[COLUMNS], lost[COLUMNS];
  EACH(c, COLUMNS) sum[c] = lost[c] = 0;
#define EXISTS(c) (outer + c * (index_t)p.outer_step < (index_t)p.outer && lane + c * (index_t)p.inner_step < inner)
#define AT(c, size, i) (((outer + c * (index_t)p.outer_step) * (index_t)(size) + (i)) * inner + lane + c * (index_t)p.inner_step)
  for (; slot < end; slot += DEPTH) {
    element_t terms[COLUMNS];
    EACH(c, COLUMNS) terms[c] = 0;
    EACH(d, DEPTH) {
      index_t from = SECOND || slot + d >= end ? slot + d : (index_t)order[slot + d];
      EACH(c, COLUMNS) terms[c] += slot + d < end && EXISTS(c) ? SECOND ? partial[AT(c, p.blocks, from)] : source[AT(c, p.count, from)] : 0;
    }
    EACH(c, COLUMNS) ADD_COMPENSATED(element_t, sum[c], lost[c], terms[c])
  }
  if (continues && !SECOND) {
    EACH(c, COLUMNS) if (EXISTS(c)) partial[AT(c, p.blocks, place >> p.block_log2)] = sum[c] + lost[c];
    return;
  }
  element_t before[COLUMNS];
  EACH(c, COLUMNS) if (EXISTS(c)) before[c] = out[AT(c, p.length, target)];
  EACH(c, COLUMNS) if (EXISTS(c)) out[AT(c, p.length, target)] = before[c] + (sum[c] + lost[c]);
}
