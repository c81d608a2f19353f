// The register-tiled core of matrix products; see blocks.cl. A team of THREADS_M by
// THREADS_N work-items computes a TILE_M by TILE_N block, TILE_K terms at a time.
#if CORE == TILED_CORE || CORE == SPLIT_CORE

#define THREADS (THREADS_M * THREADS_N)
#if CORE == TILED_CORE
#define THREAD LOCAL_ID
#define TEAM_BARRIER() BARRIER()
#else
// The split core's work-groups have several teams.
#define TEAM (LOCAL_ID / THREADS)
#define THREAD (LOCAL_ID % THREADS)
#define TEAM_BARRIER() asm volatile("bar.sync %0, %1;" ::"r"(TEAM + 1), "n"(THREADS) : "memory")
#endif

#define TILE_M (THREADS_M * WORK_M)
#define TILE_N (THREADS_N * WORK_N)
// A work-item's rows and columns come in chunks that one local load fetches.
#define CHUNK_M (WORK_M < 4 ? WORK_M : 4)
// With FEW_TERMS the stores count for more, and neighbouring work-items' should touch.
#define CHUNK_N (FEW_TERMS ? VEC_c : WORK_N < 4 ? WORK_N : 4)
#define PAD 4
#define PITCH_a (TILE_M + PAD)
#define PITCH_b (TILE_N + PAD)
#define TILE_a TILE_M
#define TILE_b TILE_N
#define TILES_SIZE (2 * TILE_K * (PITCH_a + PITCH_b))

// Warps cover 4 by 8 work-items where they can, so that local loads broadcast.
#if THREADS_N % 8 == 0 && THREADS_M % 4 == 0
#define THREAD_M (THREAD / (4 * THREADS_N) * 4 + THREAD % 32 / 8)
#define THREAD_N (THREAD / 32 % (THREADS_N / 8) * 8 + THREAD % 8)
#else
#define THREAD_M (THREAD / THREADS_N)
#define THREAD_N (THREAD % THREADS_N)
#endif
// Where a work-item's sum[i][j] lies in the block.
#define ROW_OF(i) (((i) / CHUNK_M * THREADS_M + THREAD_M) * CHUNK_M + (i) % CHUNK_M)
#define COL_OF(j) (((j) / CHUNK_N * THREADS_N + THREAD_N) * CHUNK_N + (j) % CHUNK_N)

// How the work-items share the loading of an operand's tile.
#define VECTORS(X) (TILE_##X * TILE_K / VEC_##X)
#define LOADS(X) ((VECTORS(X) + THREADS - 1) / THREADS)
#define HAS_LOAD(X, n) (VECTORS(X) % THREADS == 0 || THREAD + (n) * THREADS < VECTORS(X))
#define SPAN(X) (ALONG_K_##X ? TILE_K / VEC_##X : TILE_##X / VEC_##X)
#define FAST(X, n) ((u32)(THREAD + (THREADS % SPAN(X) ? (n) * THREADS : 0)) % SPAN(X) * VEC_##X)
#define SLOW(X, n) (THREADS % SPAN(X) ? (u32)(THREAD + (n) * THREADS) / SPAN(X) : (u32)THREAD / SPAN(X) + (n) * (THREADS / SPAN(X)))
#define LOAD_I(X, n) (int)(ALONG_K_##X ? SLOW(X, n) : FAST(X, n))
#define LOAD_K(X, n) (int)(ALONG_K_##X ? FAST(X, n) : SLOW(X, n))

#define OPEN(X, first)      \
  Line_##X lines_##X[LOADS(X)];   \
  input_t next_##X[LOADS(X)][VEC_##X]; \
  EACH(n, LOADS(X)) lines_##X[n] = line_##X(p, block.batch, first + LOAD_I(X, n));

#define FETCH(X, k) EACH(n, LOADS(X)) {                                     \
    if (HAS_LOAD(X, n) && (k) + LOAD_K(X, n) < block.k_end) fetch_##X(p, X, lines_##X[n], term_##X(p, (k) + LOAD_K(X, n)), next_##X[n]); \
    else EACH(l, VEC_##X) next_##X[n][l] = 0;                                        \
  }

#define STASH(X, tile) EACH(n, LOADS(X)) if (HAS_LOAD(X, n)) {                       \
    LOCAL sum_t *cell = tile + LOAD_K(X, n) * PITCH_##X + LOAD_I(X, n);              \
    sum_t wide[VEC_##X];                                                             \
    EACH(l, VEC_##X) wide[l] = input_to_sum(next_##X[n][l]);                         \
    if (ALONG_K_##X) EACH(l, VEC_##X) cell[l * PITCH_##X] = wide[l];                 \
    else STORE_VECTOR(sum_t, VEC_##X, LOCAL, cell, wide)                             \
  }

DEVICE void multiply_tiles(LOCAL const sum_t *tile_a, LOCAL const sum_t *tile_b, sum_t sum[WORK_M][WORK_N]) {
  EACH(k, TILE_K) {
    sum_t column[WORK_M], row[WORK_N];
    EACH(c, WORK_M / CHUNK_M) LOAD_VECTOR(sum_t, CHUNK_M, LOCAL, column + c * CHUNK_M, tile_a + k * PITCH_a + ROW_OF(c * CHUNK_M))
    EACH(c, WORK_N / CHUNK_N) LOAD_VECTOR(sum_t, CHUNK_N, LOCAL, row + c * CHUNK_N, tile_b + k * PITCH_b + COL_OF(c * CHUNK_N))
    EACH(i, WORK_M) EACH(j, WORK_N) sum[i][j] = MUL_ADD(column[i], row[j], sum[i][j]);
  }
}

#define SUM_AT(i, j) sum[i][j]

// The next tiles travel from global memory while the current ones are multiplied.
DEVICE void multiply_block(PRODUCT_OPERANDS, LOCAL sum_t *tiles, Block block) {
  OPEN(a, block.top)
  OPEN(b, block.left)
  sum_t sum[WORK_M][WORK_N];
  EACH(i, WORK_M) EACH(j, WORK_N) sum[i][j] = 0;
  FETCH(a, block.k_start)
  FETCH(b, block.k_start)
  int side = 0;
  for (index_t k = block.k_start + TILE_K; k < block.k_end + TILE_K; k += TILE_K, side ^= 1) {
    LOCAL sum_t *tile_a = tiles + side * (TILES_SIZE / 2), *tile_b = tile_a + TILE_K * PITCH_a;
    STASH(a, tile_a)
    STASH(b, tile_b)
    TEAM_BARRIER();
    FETCH(a, k)
    FETCH(b, k)
    multiply_tiles(tile_a, tile_b, sum);
  }
  STORE_SUMS(block, WORK_M, WORK_N, SUM_AT, ROW_OF, COL_OF)
}

#endif
#if CORE == TILED_CORE

#define PRODUCT_KERNEL LARGE_KERNEL
#define LOCAL_SIZE TILES_SIZE

DEVICE void product(PRODUCT_OPERANDS, LOCAL sum_t *tiles) { multiply_block(p, c, a, b, bias, packed, tiles, locate_block(&p->grid, GROUP_ID)); }

#endif
