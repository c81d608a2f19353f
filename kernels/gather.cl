// Copies elements chosen by index. The operands are out, source and indices. A
// work-item reads DEPTH vectors before it writes any, so that many loads are in flight.
// Like the scatters, it is safe with a bad index, and then sets *fault if there is one.

typedef struct { Space space; i64 count, length, stride; } Params;

KERNEL gather(const Params p, GLOBAL element_t *out, GLOBAL const element_t *source, GLOBAL const i64 *indices, GLOBAL u64 *fault) {
  AWAIT_EARLIER_KERNELS();
  index_t first = (index_t)GROUP_ID * (GROUP * DEPTH) + LOCAL_ID, count = p.count, to[DEPTH];
  if (first >= count) return;
  element_t values[DEPTH][VEC];
  bool bad = false;
  EACH(d, DEPTH) {
    index_t at[OPERANDS], item = first + d * GROUP;
    start_at_origin(&p.space, at);
    move_by(&p.space, 0, RANK, item < count ? item : first, at);
    i64 index = position_of(indices[at[2]], p.length);
    if (index == p.length) index = 0, bad = true;
    LOAD_VECTOR(element_t, VEC, GLOBAL, values[d], source + (at[1] + (index_t)index * (index_t)p.stride))
    to[d] = at[0];
  }
  EACH(d, DEPTH) if (first + d * GROUP < count) STORE_VECTOR(element_t, VEC, GLOBAL, out + to[d], values[d])
  if (bad && fault) *fault = -1;
}
