// Stores an expression some of whose inputs are transposed: adjacent along the
// last axis but one. They pass through TILE by TILE squares of local memory, so
// that every read and write of global memory is coalesced.

typedef struct { Space space; Scalars scalars; Divisor down, across; } Params;

#define ROW (RANK - 2)
#define COL (RANK - 1)
#define DEPTH (TILE * TILE / GROUP)
// The coordinates of a work-item's cell d. GROUP is a multiple of TILE.
#define FAST(d) (LOCAL_ID % TILE)
#define SLOW(d) (LOCAL_ID / TILE + (d) * (GROUP / TILE))

// The extra column keeps a tile's columns out of each other's banks.
#define DECLARE_TILE(i, T, access) IF_TILED_##access(SHARED T tile##i[TILE][TILE + 1];)
#define FILL_TILE(i, T, access) IF_TILED_##access(tile##i[col][row] = in##i[at[i]];)
#define FROM_TILE(i, T, access) APPEND_IF_TILED_##access(tile##i[col][row])

DEVICE void locate(const Space *s, const index_t *corner, int row, int col, index_t *at) {
  EACH(o, OPERANDS) at[o] = corner[o];
  move_along(s, ROW, row, at);
  move_along(s, COL, col, at);
}

KERNEL map_tiled(const Params p, GLOBAL result_t *out INPUTS(INPUT_PARAMETER)) {
  AWAIT_EARLIER_KERNELS();
  INPUTS(DECLARE_TILE)
  index_t group = GROUP_ID, corner[OPERANDS], at[OPERANDS];
  index_t left = peel(&group, p.across) * TILE, top = peel(&group, p.down) * TILE;
  int rows = lesser(TILE, p.space.axis[ROW].size - top), cols = lesser(TILE, p.space.axis[COL].size - left);
  start_at_origin(&p.space, corner);
  move_by(&p.space, 0, ROW, group, corner);
  move_along(&p.space, ROW, top, corner);
  move_along(&p.space, COL, left, corner);

  EACH(d, DEPTH) {
    int row = FAST(d), col = SLOW(d);
    locate(&p.space, corner, row, col, at);
    if (row < rows && col < cols) { INPUTS(FILL_TILE) }
  }
  BARRIER();
  result_t result[DEPTH];
  EACH(d, DEPTH) {
    int row = SLOW(d), col = FAST(d);
    locate(&p.space, corner, row, col, at);
    if (row < rows && col < cols) evaluate_at(&p.space, &p.scalars, at, result + d INPUTS(INPUT_ARGUMENT) INPUTS(FROM_TILE));
  }
  EACH(d, DEPTH) {
    locate(&p.space, corner, SLOW(d), FAST(d), at);
    if (SLOW(d) < rows && FAST(d) < cols) out[at[0]] = result[d];
  }
}
