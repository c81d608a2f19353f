// Copies elements chosen by index. The operands are out, source and indices.

typedef struct { Space space; i64 count, length, stride; } Params;

KERNEL gather(const Params p, GLOBAL element_t *out, GLOBAL const element_t *source, GLOBAL const i64 *indices) {
  AWAIT_EARLIER_KERNELS();
  index_t item = (index_t)GROUP_ID * GROUP + LOCAL_ID, at[OPERANDS];
  if (item >= p.count) return;
  start_at_origin(&p.space, at);
  move_by(&p.space, 0, RANK, item, at);
  i64 index = indices[at[2]];
  if (index < 0) index += p.length;
  if ((u64)index >= (u64)p.length) index = 0;
  element_t values[VEC];
  LOAD_VECTOR(element_t, VEC, GLOBAL, values, source + (at[1] + (index_t)index * (index_t)p.stride))
  STORE_VECTOR(element_t, VEC, GLOBAL, out + at[0], values)
}
