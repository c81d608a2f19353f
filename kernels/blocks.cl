// Cuts a batch of m by n by k products into blocks of BLOCK_M by BLOCK_N sums.
// If k is cut into parts too, each part has a result of its own, part_stride
// past the one before, and a reduction adds them up.
//
// The file after this one defines the operands. For X in a and b, those are
//   Line_X and line_X(p, batch, i), what row i of a or column i of b needs,
//   Term_X and term_X(p, k), what term k needs, with COSTLY_TERMS_X if that takes divisions, and
//   fetch_X(p, memory, line, term, out), which reads VEC_X elements.
// With ALONG_K_X they are neighbours in k, and otherwise in i. A line past the
// edge may read any valid one, as its sums are never stored. For c, they are
//   Column and column_c(p, block, col), and
//   store_c(p, c, bias, column, row, sums), which finishes VEC_c neighbours in a row.

// CORE picks the file that defines product() and LOCAL_SIZE.
#define TILED_CORE 0
#define SPLIT_CORE 1
#define SERIAL_CORE 2
#define THIN_CORE 3

typedef struct {
  Divisor blocks, band, parts; // blocks in a matrix and in a band of it
  i64 down, count, m, n, k, part_k, part_stride;
} Grid;

typedef struct { index_t batch, part, top, left, k_start, k_end; } Block;

DEVICE Block locate_part(const Grid *grid, index_t index) {
  Block block;
  block.part = peel(&index, grid->parts);
  block.batch = index;
  block.k_start = block.part * (index_t)grid->part_k;
  block.k_end = block.k_start + lesser(grid->part_k, (index_t)grid->k - block.k_start);
  return block;
}

// Blocks go down a band of BAND rows before they go across, so that those that
// run together find each other's operands in cache.
DEVICE Block locate_block(const Grid *grid, index_t index) {
  index_t band = peel(&index, grid->blocks), within = peel(&band, grid->band);
  u32 rows = lesser(BAND, (index_t)grid->down - band * BAND);
  Block block = locate_part(grid, index);
  block.top = (band * BAND + (index_t)((u32)within % rows)) * BLOCK_M;
  block.left = (index_t)((u32)within / rows) * BLOCK_N;
  return block;
}

// Stores a work-item's rows by cols sums. SUM(i, j) belongs at ROW(i) and COL(j) of the block.
#define STORE_SUMS(block, rows, cols, SUM, ROW, COL)                           \
  EACH(j, (cols) / VEC_c) {                                                    \
    index_t col = (block).left + COL(j * VEC_c);                               \
    Column column = column_c(p, block, col);                                   \
    EACH(i, rows) {                                                            \
      index_t row = (block).top + ROW(i);                                      \
      sum_t sums[VEC_c];                                                       \
      EACH(l, VEC_c) sums[l] = SUM(i, j * VEC_c + l);                          \
      if (row < (index_t)p->grid.m && col < (index_t)p->grid.n) store_c(p, c, bias, column, row, sums); \
    }                                                                          \
  }

// packed is the split core's workspace.
#define PRODUCT_OPERANDS \
  const Params *p, GLOBAL output_t *c, GLOBAL const input_t *a, GLOBAL const input_t *b, GLOBAL const output_t *bias, GLOBAL u8 *packed
