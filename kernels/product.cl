// The register-tiled core of every matrix product. A work-group of
// THREADS_M by THREADS_N computes a TILE_M by TILE_N block, TILE_K terms at a time.
//
// The file before this one defines the operands, for X in a and b:
//   Line_X and line_X(p, batch, i), what row i of a or column i of b needs, and
//   fetch_X(p, memory, line, k, out), which reads VEC_X elements as sum_t.
// With ALONG_K_X those are neighbours in k, and otherwise in i. A line past the
// edge may read any valid one, as its sums are never stored.

#define TILE_M (THREADS_M * WORK_M)
#define TILE_N (THREADS_N * WORK_N)
// A work-item's rows and columns come in chunks that one local load fetches.
#define CHUNK_M (WORK_M < 4 ? WORK_M : 4)
#define CHUNK_N (WORK_N < 4 ? WORK_N : 4)
#define PAD 4
#define PITCH_a (TILE_M + PAD)
#define PITCH_b (TILE_N + PAD)
#define TILE_a TILE_M
#define TILE_b TILE_N
#define LOCAL_SIZE (2 * TILE_K * (PITCH_a + PITCH_b))

// Warps cover 4 by 8 work-items where they can, so that local loads broadcast.
#if THREADS_N % 8 == 0 && THREADS_M % 4 == 0
#define THREAD_M (LOCAL_ID / (4 * THREADS_N) * 4 + LOCAL_ID % 32 / 8)
#define THREAD_N (LOCAL_ID / 32 % (THREADS_N / 8) * 8 + LOCAL_ID % 8)
#else
#define THREAD_M (LOCAL_ID / THREADS_N)
#define THREAD_N (LOCAL_ID % THREADS_N)
#endif
// Where a work-item's sum[i][j] lies in the block.
#define ROW_OF(i) (((i) / CHUNK_M * THREADS_M + THREAD_M) * CHUNK_M + (i) % CHUNK_M)
#define COL_OF(j) (((j) / CHUNK_N * THREADS_N + THREAD_N) * CHUNK_N + (j) % CHUNK_N)

// How the work-items share the loading of an operand's tile.
#define VECTORS(X) (TILE_##X * TILE_K / VEC_##X)
#define LOADS(X) ((VECTORS(X) + GROUP - 1) / GROUP)
#define HAS_LOAD(X, n) (VECTORS(X) % GROUP == 0 || LOCAL_ID + (n) * GROUP < VECTORS(X))
#define SPAN(X) (ALONG_K_##X ? TILE_K / VEC_##X : TILE_##X / VEC_##X)
#define FAST(X, n) ((u32)(LOCAL_ID + (GROUP % SPAN(X) ? (n) * GROUP : 0)) % SPAN(X) * VEC_##X)
#define SLOW(X, n) (GROUP % SPAN(X) ? (u32)(LOCAL_ID + (n) * GROUP) / SPAN(X) : (u32)LOCAL_ID / SPAN(X) + (n) * (GROUP / SPAN(X)))
#define LOAD_I(X, n) (int)(ALONG_K_##X ? SLOW(X, n) : FAST(X, n))
#define LOAD_K(X, n) (int)(ALONG_K_##X ? FAST(X, n) : SLOW(X, n))

#define OPEN(X, first)      \
  Line_##X lines_##X[LOADS(X)];   \
  sum_t next_##X[LOADS(X)][VEC_##X]; \
  EACH(n, LOADS(X)) lines_##X[n] = line_##X(p, batch, first + LOAD_I(X, n));

#define FETCH(X, k) EACH(n, LOADS(X)) {                                     \
    if (HAS_LOAD(X, n) && (k) + LOAD_K(X, n) < k_end) fetch_##X(p, X, lines_##X[n], (k) + LOAD_K(X, n), next_##X[n]); \
    else EACH(l, VEC_##X) next_##X[n][l] = 0;                                        \
  }

#define STASH(X, tile) EACH(n, LOADS(X)) if (HAS_LOAD(X, n)) {                       \
    LOCAL sum_t *cell = tile + LOAD_K(X, n) * PITCH_##X + LOAD_I(X, n);              \
    if (ALONG_K_##X) EACH(l, VEC_##X) cell[l * PITCH_##X] = next_##X[n][l];          \
    else STORE_VECTOR(sum_t, VEC_##X, LOCAL, cell, next_##X[n])                      \
  }

DEVICE void multiply_tiles(LOCAL const sum_t *tile_a, LOCAL const sum_t *tile_b, sum_t sum[WORK_M][WORK_N]) {
  EACH(k, TILE_K) {
    sum_t column[WORK_M], row[WORK_N];
    EACH(c, WORK_M / CHUNK_M) LOAD_VECTOR(sum_t, CHUNK_M, LOCAL, column + c * CHUNK_M, tile_a + k * PITCH_a + ROW_OF(c * CHUNK_M))
    EACH(c, WORK_N / CHUNK_N) LOAD_VECTOR(sum_t, CHUNK_N, LOCAL, row + c * CHUNK_N, tile_b + k * PITCH_b + COL_OF(c * CHUNK_N))
    EACH(i, WORK_M) EACH(j, WORK_N) sum[i][j] = MUL_ADD(column[i], row[j], sum[i][j]);
  }
}

// Sums terms [k_start, k_end) of the block at (top, left).
// The next tiles travel from global memory while the current ones are multiplied.
DEVICE void multiply(const Params *p, GLOBAL const input_t *a, GLOBAL const input_t *b, LOCAL sum_t *tiles, index_t batch,
                     index_t top, index_t left, index_t k_start, index_t k_end, sum_t sum[WORK_M][WORK_N]) {
  OPEN(a, top)
  OPEN(b, left)
  EACH(i, WORK_M) EACH(j, WORK_N) sum[i][j] = 0;
  FETCH(a, k_start)
  FETCH(b, k_start)
  int side = 0;
  for (index_t k = k_start + TILE_K; k < k_end + TILE_K; k += TILE_K, side ^= 1) {
    LOCAL sum_t *tile_a = tiles + side * (LOCAL_SIZE / 2), *tile_b = tile_a + TILE_K * PITCH_a;
    STASH(a, tile_a)
    STASH(b, tile_b)
    BARRIER();
    FETCH(a, k)
    FETCH(b, k)
    multiply_tiles(tile_a, tile_b, sum);
  }
}
