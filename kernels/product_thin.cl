// The core for an a of very few rows, where reading b is all that counts. THREADS_M
// work-items share the terms of each sum, and each keeps TILE_K loads of b in flight.
#if CORE == THIN_CORE

#define PRODUCT_KERNEL LARGE_KERNEL
#define SUMS (BLOCK_M * BLOCK_N)
#define LOCAL_SIZE (SUMS * (THREADS_M + 1))

// A load of b holds ALONG terms of ACROSS columns, and neighbouring work-items continue it.
#define ALONG (ALONG_K_b ? VEC_b : 1)
#define ACROSS (VEC_b / ALONG)
#define THREAD_K (ALONG_K_b ? LOCAL_ID % THREADS_M : LOCAL_ID / THREADS_N)
#define THREAD_N (ALONG_K_b ? LOCAL_ID / THREADS_M : LOCAL_ID % THREADS_N)

DEVICE void product(PRODUCT_OPERANDS, LOCAL sum_t *shares) {
  Block block = locate_block(&p->grid, GROUP_ID);
  Line_a rows[BLOCK_M];
  Line_b cols = line_b(p, block.batch, block.left + THREAD_N * ACROSS);
  sum_t sum[BLOCK_M][ACROSS];
  EACH(i, BLOCK_M) {
    rows[i] = line_a(p, block.batch, i);
    EACH(j, ACROSS) sum[i][j] = 0;
  }
  for (index_t first = block.k_start + THREAD_K * ALONG; first < block.k_end; first += TILE_K * THREADS_M * ALONG) {
    input_t left[TILE_K][BLOCK_M][ALONG], right[TILE_K][VEC_b];
    EACH(d, TILE_K) {
      index_t k = first + d * THREADS_M * ALONG;
      EACH(l, VEC_b) right[d][l] = 0;
      EACH(i, BLOCK_M) EACH(l, ALONG) left[d][i][l] = 0;
      if (k < block.k_end) {
        fetch_b(p, b, cols, term_b(p, k), right[d]);
        EACH(i, BLOCK_M) EACH(l, ALONG / VEC_a) fetch_a(p, a, rows[i], term_a(p, k + l * VEC_a), left[d][i] + l * VEC_a);
      }
    }
    EACH(d, TILE_K) EACH(i, BLOCK_M) EACH(l, VEC_b)
      sum[i][l / ALONG] = MUL_ADD(input_to_sum(left[d][i][l % ALONG]), input_to_sum(right[d][l]), sum[i][l / ALONG]);
  }

  EACH(i, BLOCK_M) EACH(j, ACROSS) shares[(i * BLOCK_N + THREAD_N * ACROSS + j) * (THREADS_M + 1) + THREAD_K] = sum[i][j];
  BARRIER();
  index_t row = LOCAL_ID / BLOCK_N, col = block.left + LOCAL_ID % BLOCK_N;
  if (row >= (index_t)p->grid.m || col >= (index_t)p->grid.n) return;
  sum_t total = 0;
  EACH(t, THREADS_M) total += shares[LOCAL_ID * (THREADS_M + 1) + t];
  store_c(p, c, bias, column_c(p, block, col), row, &total);
}

#endif
