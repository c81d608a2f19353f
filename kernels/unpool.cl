// The gradient of a max pool. Each input adds up the windows that cover it and
// that it won. The operands are dx, dy and the winning taps, and then counters
// for the input's three spatial positions, measured from the padding's start.

typedef struct {
  Space space;
  struct { Divisor stride; i64 window, outputs, dy, winners; } along[3];
  i64 count;
} Params;

KERNEL unpool(const Params p, GLOBAL element_t *dx, GLOBAL const element_t *dy, GLOBAL const int *winners) {
  AWAIT_EARLIER_KERNELS();
  index_t item = (index_t)GROUP_ID * GROUP + LOCAL_ID, at[OPERANDS], first[3], last[3];
  if (item >= p.count) return;
  start_at_origin(&p.space, at);
  move_by(&p.space, 0, RANK, item, at);
  EACH(a, 3) {
    index_t before = at[3 + a] - (index_t)p.along[a].window;
    first[a] = before < 0 ? 0 : divide(before, p.along[a].stride) + 1;
    last[a] = lesser(divide(at[3 + a], p.along[a].stride), p.along[a].outputs - 1);
  }
  element_t sum = 0;
  index_t o[3];
  for (o[0] = first[0]; o[0] <= last[0]; o[0]++)
    for (o[1] = first[1]; o[1] <= last[1]; o[1]++)
      for (o[2] = first[2]; o[2] <= last[2]; o[2]++) {
        index_t tap = 0, gradient = at[1], winner = at[2];
        EACH(a, 3) {
          tap = tap * (index_t)p.along[a].window + at[3 + a] - o[a] * (index_t)p.along[a].stride.size;
          gradient += o[a] * (index_t)p.along[a].dy, winner += o[a] * (index_t)p.along[a].winners;
        }
        if (winners[winner] == tap) sum += dy[gradient];
      }
  dx[at[0]] = sum;
}
