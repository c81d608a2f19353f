// Stores an expression some of whose inputs are transposed: adjacent along the
// last axis but one. They pass through tiles of local memory, so that every read
// and write of global memory is coalesced. A tile is `height` by `width`, and
// `lanes` work-items lie along each of its rows.

typedef struct { Space space; Scalars scalars; Divisor down, across, height, lanes; i64 width, pitch, down_first, fill_step, store_step; } Params;

#define ROW (RANK - 2)
#define COL (RANK - 1)
// The number of elements that a work-item has in flight while it fills the tile, and while it stores.
#define FILL 8
#define DEPTH 4

#define DECLARE_TILE(i, T, access) IF_TILED_##access(SHARED T tile##i[CELLS]; T held##i[FILL];)
#define HOLD(i, T, access) IF_TILED_##access(held##i[d] = (in##i + at[i])[d * step * (index_t)p.space.operand[i].stride[COL]];)
#define FILL_TILE(i, T, access) IF_TILED_##access(tile##i[row * pitch + col + d * step] = held##i[d];)
#define FROM_TILE(i, T, access) APPEND_IF_TILED_##access(tile##i[cell + d * step * pitch])

#define FILL_WHERE(inside) {                       \
    locate(&p.space, corner, row, col, at);        \
    EACH(d, FILL) if (inside) { INPUTS(HOLD) }     \
    EACH(d, FILL) if (inside) { INPUTS(FILL_TILE) } \
  }

#define STORE_ROWS(count) {                                                                              \
    result_t result[count];                                                                              \
    locate(&p.space, corner, row, col, at);                                                              \
    GLOBAL result_t *to = out + at[0];                                                                   \
    int cell = row * pitch + col;                                                                        \
    EACH(d, count) {                                                                                     \
      evaluate_at(&p.space, &p.scalars, at, result + d INPUTS(INPUT_ARGUMENT) INPUTS(FROM_TILE));        \
      move_along(&p.space, ROW, step, at);                                                               \
    }                                                                                                    \
    EACH(d, count) to[d * step * (index_t)p.space.operand[0].stride[ROW]] = result[d];                   \
  }

DEVICE void locate(const Space *s, const index_t *corner, int row, int col, index_t *at) {
  EACH(o, OPERANDS) at[o] = corner[o];
  move_along(s, ROW, row, at);
  move_along(s, COL, col, at);
}

KERNEL map_tiled(const Params p, GLOBAL result_t *out INPUTS(INPUT_PARAMETER)) {
  AWAIT_EARLIER_KERNELS();
  INPUTS(DECLARE_TILE)
  index_t group = GROUP_ID, corner[OPERANDS], at[OPERANDS], top, left;
  if (p.down_first) top = peel(&group, p.down), left = peel(&group, p.across);
  else left = peel(&group, p.across), top = peel(&group, p.down);
  top *= (index_t)p.height.size, left *= (index_t)p.width;
  int rows = lesser(p.height.size, p.space.axis[ROW].size - top), cols = lesser(p.width, p.space.axis[COL].size - left), pitch = p.pitch;
  start_at_origin(&p.space, corner);
  move_by(&p.space, 0, ROW, group, corner);
  move_along(&p.space, ROW, top, corner);
  move_along(&p.space, COL, left, corner);

  index_t first = LOCAL_ID;
  int row = peel(&first, p.height), step = p.fill_step, col = first < step && row < rows ? first : cols;
  ROLLED for (; col + (FILL - 1) * step < cols; col += FILL * step) FILL_WHERE(true)
  if (col < cols) FILL_WHERE(col + d * step < cols)
  BARRIER();
  first = LOCAL_ID, step = p.store_step;
  ROLLED for (col = peel(&first, p.lanes); col < cols && first < step; col += (int)p.lanes.size) {
    ROLLED for (row = first; row + (DEPTH - 1) * step < rows; row += DEPTH * step) STORE_ROWS(DEPTH)
    ROLLED for (; row < rows; row += step) STORE_ROWS(1)
  }
}
