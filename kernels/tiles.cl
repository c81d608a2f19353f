// IN by IN tiles of planes, one for each work-item. The operands are the
// destination and the source, then counters for the tile's first row and column in each.

typedef struct { i64 row, col, rows, cols; } Side;
typedef struct { Space space; Side to, from; i64 count; } Tiles;

// Reads zeros outside the plane. It returns false for a work-item that has no tile.
DEVICE bool read_tile(const Tiles *t, GLOBAL const sum_t *in, index_t *at, sum_t tile[IN][IN]) {
  index_t item = (index_t)GROUP_ID * GROUP + LOCAL_ID;
  if (item >= t->count) return false;
  start_at_origin(&t->space, at);
  move_by(&t->space, 0, RANK, item, at);
  EACH(i, IN) EACH(j, IN) {
    bool inside = INSIDE(at[4] + i, t->from.rows) & INSIDE(at[5] + j, t->from.cols);
    tile[i][j] = inside ? in[at[1] + i * (index_t)t->from.row + j * (index_t)t->from.col] : 0;
  }
  return true;
}

DEVICE bool has_output(const Tiles *t, const index_t *at, int row, int col) {
  return INSIDE(at[2] + row, t->to.rows) & INSIDE(at[3] + col, t->to.cols);
}
