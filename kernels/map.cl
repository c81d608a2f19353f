// Stores an expression. A work-item computes DEPTH vectors, and reads them all
// before it writes any, so that many loads are in flight.

typedef struct { Space space; Scalars scalars; i64 count; } Params;

KERNEL map(const Params p, GLOBAL result_t *out INPUTS(INPUT_PARAMETER)) {
  AWAIT_EARLIER_KERNELS();
  index_t first = (index_t)GROUP_ID * (GROUP * DEPTH) + LOCAL_ID, count = p.count;
  if (first >= count) return;
  result_t result[DEPTH][VEC];
  index_t to[DEPTH];
  EACH(d, DEPTH) {
    index_t at[OPERANDS], item = first + d * GROUP;
    start_at_origin(&p.space, at);
    move_by(&p.space, 0, RANK, item < count ? item : first, at);
    evaluate_at(&p.space, &p.scalars, at, result[d] INPUTS(INPUT_ARGUMENT));
    to[d] = at[0];
  }
  EACH(d, DEPTH) if (first + d * GROUP < count) STORE_VECTOR(result_t, VEC, GLOBAL, out + to[d], result[d])
}
