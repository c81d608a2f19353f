// Implicit-gemm convolution. When the terms are cut into parts, y has room for
// each group's parts one after another, which a reduction adds up. With OPTIONAL,
// nothing is done unless an earlier kernel has raised a flag.

LARGE_KERNEL conv(const Params p, GLOBAL result_t *y, GLOBAL const input_t *x, GLOBAL const input_t *w, GLOBAL const result_t *bias,
                  GLOBAL const int *wanted) {
  AWAIT_EARLIER_KERNELS();
  SHARED ALIGNED(16) sum_t tiles[LOCAL_SIZE];
  if (OPTIONAL && !*wanted) return;
  // Neighbouring work-groups take the same pixels, which they then find in cache.
  index_t group = GROUP_ID, top = peel(&group, p.down) * TILE_M, left = peel(&group, p.across) * TILE_N;
  index_t part = peel(&group, p.parts), m = p.m, n = p.n, k_start = part * (index_t)p.part_k;
  sum_t sum[WORK_M][WORK_N];
  multiply(&p, w, x, tiles, group, top, left, k_start, lesser(k_start + p.part_k, p.k), sum);

  EACH(j, WORK_N / VEC_y) {
    index_t pixel[OPERANDS];
    locate_pixel(&p, group, left + COL_OF(j * VEC_y), pixel);
    EACH(i, WORK_M) if (top + ROW_OF(i) < m && left + COL_OF(j * VEC_y) < n) {
      index_t at[OPERANDS];
      EACH(o, OPERANDS) at[o] = pixel[o];
      move_along(&p.space, FILTER_AXIS, top + ROW_OF(i), at);
      result_t values[VEC_y];
      EACH(l, VEC_y) values[l] = FINISH(p, sum[i][j * VEC_y + l], at[BIAS]);
      STORE_VECTOR(result_t, VEC_y, GLOBAL, y + (at[Y] + part * m * n), values)
    }
  }
}
