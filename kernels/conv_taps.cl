// The filter gradient of a 2-D convolution with few channels. A work-item sums all the taps
// of one filter's plane over a share of the outputs, and a reduction adds up the shares.
// It takes ROWS outputs at a time, one below another, and reads each input under them once.
//
// The first PLANE_AXES of the Space pick the plane, and the others the outputs. Its operands
// are y and x, then counters for the row and column of the first tap, and for the row of y.

enum { Y, X, X_ROW, X_COL, Y_ROW };

typedef struct {
  Space space;
  Divisor inner; // neighbouring work-items have neighbouring shares with BY_SHARES, or else planes
  i64 items, shares, outputs, x_rows, x_cols, y_rows, dilation_w, x_row, x_col, y_row;
} Params;

LARGE_KERNEL conv_taps(const Params p, GLOBAL sum_t *partial, GLOBAL const input_t *y, GLOBAL const input_t *x) {
  AWAIT_EARLIER_KERNELS();
  index_t item = (index_t)GROUP_ID * GROUP + LOCAL_ID, outer = item, inner = peel(&outer, p.inner), plane[OPERANDS];
  if (item >= p.items) return;
  start_at_origin(&p.space, plane);
  move_by(&p.space, 0, PLANE_AXES, BY_SHARES ? outer : inner, plane);
  sum_t total[WINDOW_H][WINDOW_W];
  EACH(j, WINDOW_H) EACH(k, WINDOW_W) total[j][k] = 0;

  for (index_t output = BY_SHARES ? inner : outer; output < (index_t)p.outputs; output += (index_t)p.shares) {
    index_t at[OPERANDS];
    EACH(o, OPERANDS) at[o] = plane[o];
    move_by(&p.space, PLANE_AXES, RANK, output, at);
    // Rows past the last read it again, and are not used.
    index_t rows = (index_t)p.y_rows - at[Y_ROW];
    sum_t gradient[ROWS];
    EACH(r, ROWS) gradient[r] = input_to_sum(y[at[Y] + lesser(r, rows - 1) * (index_t)p.y_row]);
    EACH(line, (ROWS - 1) * STEP + WINDOW_H) EACH(k, WINDOW_W) {
      index_t down = line * DILATION_H, across = k * (index_t)p.dilation_w;
      input_t raw = 0;
      if (INSIDE(at[X_ROW] + down, p.x_rows) & INSIDE(at[X_COL] + across, p.x_cols)) raw = x[at[X] + down * (index_t)p.x_row + across * (index_t)p.x_col];
      EACH(r, ROWS) {
        int j = line - r * STEP;
        if (j >= 0 && j < WINDOW_H && r < rows) total[j][k] = MUL_ADD(input_to_sum(raw), gradient[r], total[j][k]);
      }
    }
  }
  EACH(j, WINDOW_H) EACH(k, WINDOW_W) partial[(j * WINDOW_W + k) * (index_t)p.items + item] = total[j][k];
}
