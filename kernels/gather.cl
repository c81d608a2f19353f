// Copies elements chosen by index. The operands are out, source and indices. A
// work-item reads DEPTH vectors before it writes any, so that many loads are in flight.

typedef struct { Space space; i64 count, length, stride, tag; } Params;

KERNEL gather(const Params p, GLOBAL element_t *out, GLOBAL const element_t *source, GLOBAL const i64 *indices, VERDICT_PARAMETERS) {
  AWAIT_EARLIER_KERNELS();
  index_t first = (index_t)GROUP_ID * (GROUP * DEPTH) + LOCAL_ID, count = p.count, from[DEPTH], to[DEPTH];
  bool bad = false;
  EACH(d, DEPTH) {
    index_t at[OPERANDS];
    start_at_origin(&p.space, at);
    move_by(&p.space, 0, RANK, lesser(first + d * GROUP, count - 1), at);
    i64 position = position_of(indices[at[2]], p.length);
    if (position == p.length) position = 0, bad = true;
    to[d] = at[0], from[d] = at[1] + (index_t)position * (index_t)p.stride;
  }
  report(bad, p.tag, verdict, mailbox);
  element_t values[DEPTH][VEC];
  EACH(d, DEPTH) LOAD_VECTOR(element_t, VEC, GLOBAL, values[d], source + from[d])
  EACH(d, DEPTH) if (first + d * GROUP < count) STORE_VECTOR(element_t, VEC, GLOBAL, out + to[d], values[d])
}
