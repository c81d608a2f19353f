// c = alpha*a*b + beta*c. When k is cut into parts, c has one matrix for each,
// which a reduction adds up.

LARGE_KERNEL gemm(const Params p, GLOBAL output_t *c, GLOBAL const input_t *a, GLOBAL const input_t *b, GLOBAL const output_t *bias) {
  AWAIT_EARLIER_KERNELS();
  SHARED ALIGNED(16) sum_t tiles[LOCAL_SIZE];
  index_t batch = GROUP_ID, left = peel(&batch, p.across) * TILE_N, top = peel(&batch, p.down) * TILE_M;
  index_t part = peel(&batch, p.parts), m = p.m, n = p.n, k_start = part * (index_t)p.part_k;
  sum_t sum[WORK_M][WORK_N];
  multiply(&p, a, b, tiles, batch, top, left, k_start, lesser(k_start + p.part_k, p.k), sum);

  sum_t alpha = sum_from_bits(p.alpha), beta = sum_from_bits(p.beta);
  index_t start = start_of(&p, 0, batch) + part * m * n;
  EACH(i, WORK_M) EACH(j, WORK_N / VEC_c) {
    index_t row = top + ROW_OF(i), col = left + COL_OF(j * VEC_c);
    if (row >= m || col >= n) continue;
    GLOBAL output_t *cell = c + (start + row * (index_t)p.c_row + col * (index_t)p.c_col);
    output_t values[VEC_c];
    if (p.beta != 0) LOAD_VECTOR(output_t, VEC_c, GLOBAL, values, cell)
    EACH(l, VEC_c) {
      sum_t scaled = alpha * sum[i][j * VEC_c + l];
      if (p.beta != 0) scaled += beta * output_to_sum(values[l]);
      values[l] = FINISH(p, scaled, (index_t)p.bias + row * (index_t)p.bias_row + (col + l) * (index_t)p.bias_col);
    }
    STORE_VECTOR(output_t, VEC_c, GLOBAL, cell, values)
  }
}
