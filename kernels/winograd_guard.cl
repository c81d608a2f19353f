// Raises a flag if Winograd's algorithm would lose accuracy. Its error anywhere
// in a tile follows the tile's largest value, and the plain sum's only those in
// one WINDOW. The input holds magnitudes summed over channels.

typedef struct { Tiles tiles; i64 ratio; } Params;

KERNEL winograd_guard(const Params p, GLOBAL int *flag, GLOBAL const sum_t *in) {
  AWAIT_EARLIER_KERNELS();
  index_t at[OPERANDS];
  sum_t tile[IN][IN];
  if (!read_tile(&p.tiles, in, at, tile)) return;
  sum_t largest = 0;
  bool safe = true;
  EACH(i, IN) EACH(j, IN) {
    largest = fmax(largest, tile[i][j]);
    // Between these bounds, no transformed product overflows or fades out.
    safe &= tile[i][j] == 0 || (tile[i][j] > 1e-15f && tile[i][j] < 1e15f);
  }
  EACH(r, IN - WINDOW + 1) EACH(c, IN - WINDOW + 1) {
    sum_t window = 0;
    EACH(i, WINDOW) EACH(j, WINDOW) window += tile[r + i][c + j];
    if (has_output(&p.tiles, at, r, c)) safe &= largest <= window * (int)p.ratio;
  }
  if (!safe) *flag = 1;
}
