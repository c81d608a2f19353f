// Merges sorted runs `ways` at a time, keeping the first `out_slots` of each merger. An
// element's place is its own plus the number before it in the other runs. That is
// much work for each element, but takes few passes.

typedef struct { Divisor slots, runs, ways; i64 items, length, run_length, top_step, out_runs, out_slots, is_last; } Params;

// The number of searches in flight.
#define DEPTH 4

DEVICE index_t filled(const Params *p, index_t run) {
  i64 left = p->length - run * p->run_length;
  return left < 0 ? 0 : left < p->slots.size ? left : p->slots.size;
}

KERNEL sort_merge(const Params p, GLOBAL key_t *out_keys, GLOBAL position_t *out_positions, GLOBAL i64 *indices,
                  GLOBAL const key_t *keys, GLOBAL const position_t *positions) {
  AWAIT_EARLIER_KERNELS();
  index_t item = (index_t)GROUP_ID * GROUP + LOCAL_ID, row = item;
  if (item >= p.items) return;
  index_t place = peel(&row, p.slots), run = peel(&row, p.runs), merger = run, slots = p.slots.size;
  if (place >= filled(&p, run)) return;
  key_t key = keys[item];
  position_t position = positions[item];
  index_t first = run - peel(&merger, p.ways), others = lesser(p.ways.size, p.runs.size - first) - 1;
  for (index_t batch = 0; batch < others && place < (index_t)p.out_slots; batch += DEPTH) {
    index_t other[DEPTH], size[DEPTH], before[DEPTH];
    EACH(d, DEPTH) {
      other[d] = first + batch + d + (first + batch + d >= run);
      size[d] = batch + d < others ? filled(&p, other[d]) : 0, before[d] = 0;
    }
    for (index_t step = p.top_step; step > 0; step >>= 1) {
      key_t rival[DEPTH];
      EACH(d, DEPTH) rival[d] = keys[before[d] + step <= size[d] ? (row * (index_t)p.runs.size + other[d]) * slots + before[d] + step - 1 : item];
      EACH(d, DEPTH) if (before[d] + step <= size[d] && (other[d] < run ? rival[d] <= key : rival[d] < key)) before[d] += step;
    }
    EACH(d, DEPTH) place += before[d];
  }
  if (place >= (index_t)p.out_slots) return;
  index_t to = (row * (index_t)p.out_runs + merger) * (index_t)p.out_slots + place;
  if (p.is_last) indices[to] = position;
  else out_positions[to] = position, out_keys[to] = key;
}
