// The core for OpenCL on a CPU, where barriers are dear and local memory is just cache.
// One work-item has the whole block. It copies TILE_K terms of each operand, and then
// multiplies them in patches of WORK_M rows by two vectors, which fit the registers.
#if CORE == SERIAL_CORE

#define PRODUCT_KERNEL KERNEL
#define LOCAL_SIZE (BLOCK_M * BLOCK_N + TILE_K * (BLOCK_M + BLOCK_N))

#define OPENCL_float float
#define OPENCL_double double
#define OPENCL_u32 uint
#define OPENCL_u64 ulong
typedef JOIN(JOIN(OPENCL_, sum_t), LANES) Vector;

#define PLACE_a(i, k) ((i) * TILE_K + (k))
#define PLACE_b(j, k) (((j) / WORK_N * TILE_K + (k)) * WORK_N + (j) % WORK_N)

// Copies depth terms of count lines, in the order that they have in memory.
#define COPY_TILE(X, count)                                                             \
  {                                                                                     \
    Term_##X terms[TILE_K];                                                             \
    for (int k = 0; k < depth; k++) terms[k] = term_##X(p, first + k);                  \
    for (u32 slow = 0; slow < (ALONG_K_##X ? count : depth); slow++) {                  \
      for (u32 fast = 0; fast < (ALONG_K_##X ? depth : count); fast += VEC_##X) {       \
        u32 i = ALONG_K_##X ? slow : fast, k = ALONG_K_##X ? fast : slow;               \
        input_t values[VEC_##X];                                                        \
        fetch_##X(p, X, lines_##X[i], terms[k], values);                                \
        sum_t wide[VEC_##X];                                                            \
        EACH(l, VEC_##X) wide[l] = input_to_sum(values[l]);                             \
        if (ALONG_K_##X) EACH(l, VEC_##X) tile_##X[PLACE_##X(i, k + l)] = wide[l];      \
        else EACH(l, VEC_##X) tile_##X[PLACE_##X(i, k) + PLACE_##X(l, 0)] = wide[l];    \
      }                                                                                 \
    }                                                                                   \
  }

DEVICE void multiply_patch(LOCAL const sum_t *rows, LOCAL const Vector *cols, int depth, LOCAL Vector *totals, bool is_first) {
  Vector sum[WORK_M][2];
  EACH(i, WORK_M) EACH(j, 2) sum[i][j] = 0;
  for (int k = 0; k < depth; k++) {
    EACH(i, WORK_M) EACH(j, 2) sum[i][j] = MUL_ADD((Vector)rows[PLACE_a(i, k)], cols[2 * k + j], sum[i][j]);
  }
  EACH(i, WORK_M) EACH(j, 2) {
    LOCAL Vector *total = totals + i * (BLOCK_N / LANES) + j;
    *total = is_first ? sum[i][j] : *total + sum[i][j];
  }
}

DEVICE void product(PRODUCT_OPERANDS, LOCAL sum_t *totals) {
  LOCAL sum_t *tile_b = totals + BLOCK_M * BLOCK_N, *tile_a = tile_b + TILE_K * BLOCK_N;
  Block block = locate_block(&p->grid, GROUP_ID);
  int rows = lesser(BLOCK_M, (index_t)p->grid.m - block.top), cols = lesser(BLOCK_N, (index_t)p->grid.n - block.left);
  int whole_rows = (rows + WORK_M - 1) / WORK_M * WORK_M, whole_cols = (cols + WORK_N - 1) / WORK_N * WORK_N;
  Line_a lines_a[BLOCK_M];
  Line_b lines_b[BLOCK_N];
  for (int i = 0; i < whole_rows; i += ALONG_K_a ? 1 : VEC_a) lines_a[i] = line_a(p, block.batch, block.top + i);
  for (int j = 0; j < whole_cols; j += ALONG_K_b ? 1 : VEC_b) lines_b[j] = line_b(p, block.batch, block.left + j);

  for (index_t first = block.k_start; first < block.k_end; first += TILE_K) {
    int depth = lesser(TILE_K, block.k_end - first);
    COPY_TILE(a, whole_rows)
    COPY_TILE(b, whole_cols)
    for (int j = 0; j < cols; j += WORK_N) {
      for (int i = 0; i < rows; i += WORK_M) {
        multiply_patch(tile_a + PLACE_a(i, 0), (LOCAL const Vector *)(tile_b + PLACE_b(j, 0)), depth,
                       (LOCAL Vector *)(totals + i * BLOCK_N + j), first == block.k_start);
      }
    }
  }

  Column columns[BLOCK_N / VEC_c];
  for (int j = 0; j < cols; j += VEC_c) columns[j / VEC_c] = column_c(p, block, block.left + j);
  for (int i = 0; i < rows; i++) {
    for (int j = 0; j < cols; j += VEC_c) {
      sum_t sums[VEC_c];
      EACH(l, VEC_c) sums[l] = totals[i * BLOCK_N + j + l];
      store_c(p, c, bias, columns[j / VEC_c], block.top + i, sums);
    }
  }
}

#endif
