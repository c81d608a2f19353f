// Folds windows of a single channel: a depthwise convolution or, with MAXIMUM, a
// max pool. With LOCATE, it notes the number of the winning tap. A work-item
// computes ROWS outputs, one below another, and reads each input under them once.
//
// The counters are the three spatial positions of the first tap, and the output
// row. With FIXED, the window's shape along its last two axes is compiled in.

typedef struct {
  Space space;
  Scalars scalars;
  struct { i64 size, window, dilation, x, w; } along[3];
  i64 count, rows, y_row, lowest;
} Params;

#if FIXED
#define LOOP UNROLL
#else
#define LOOP
#define WINDOW_H (int)p.along[1].window
#define WINDOW_W (int)p.along[2].window
#define DILATION_H (index_t)p.along[1].dilation
#endif

KERNEL window(const Params p, GLOBAL result_t *y, GLOBAL const input_t *x, GLOBAL const input_t *w, GLOBAL const result_t *bias,
              GLOBAL int *winners) {
  AWAIT_EARLIER_KERNELS();
  index_t item = (index_t)GROUP_ID * GROUP + LOCAL_ID, at[OPERANDS];
  if (item >= p.count) return;
  start_at_origin(&p.space, at);
  move_by(&p.space, 0, RANK, item, at);
  sum_t total[ROWS];
  int winner[ROWS];
  EACH(r, ROWS) total[r] = MAXIMUM ? sum_from_bits(p.lowest) : 0, winner[r] = -1;

  for (int i = 0; i < (DEEP ? p.along[0].window : 1); i++) {
    index_t d = i * (index_t)p.along[0].dilation;
    // Row `line` of the input is tap j of output r, where line = r*STEP + j.
    LOOP for (int line = 0; line < (ROWS - 1) * STEP + WINDOW_H; line++) {
      index_t h = line * DILATION_H;
      bool row_inside = INSIDE(at[COUNTERS] + d, p.along[0].size) & INSIDE(at[COUNTERS + 1] + h, p.along[1].size);
      LOOP for (int k = 0; k < WINDOW_W; k++) {
        index_t across = k * (index_t)p.along[2].dilation;
        bool inside = row_inside & INSIDE(at[COUNTERS + 2] + across, p.along[2].size);
        input_t raw = 0;
        if (inside) raw = x[at[X] + d * (index_t)p.along[0].x + h * (index_t)p.along[1].x + across * (index_t)p.along[2].x];
        sum_t value = input_to_sum(raw);
        EACH(r, ROWS) {
          int j = line - r * STEP;
          if (j < 0 || j >= WINDOW_H) continue;
#if MAXIMUM
          if (inside && ((LOCATE && winner[r] < 0) || (!(value <= total[r]) && total[r] == total[r])))
            total[r] = value, winner[r] = (i * WINDOW_H + j) * WINDOW_W + k;
#else
          input_t tap = w[at[W] + i * (index_t)p.along[0].w + j * (index_t)p.along[1].w + k * (index_t)p.along[2].w];
          total[r] = MUL_ADD(value, input_to_sum(tap), total[r]);
#endif
        }
      }
    }
  }
  EACH(r, ROWS) if (at[COUNTERS + 3] + r < (index_t)p.rows) {
    y[at[Y] + r * (index_t)p.y_row] = FINISH(p, total[r], at[BIAS]);
    if (LOCATE) winners[at[Y] + r * (index_t)p.y_row] = winner[r];
  }
}
