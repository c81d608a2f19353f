// Merges neighbouring sorted runs, keeping the first `out_slots` of each pair. An
// element's place is its own plus the number before it in the other run.

typedef struct { Divisor slots, runs; i64 items, length, run_length, out_slots, keeps_keys; } Params;

DEVICE index_t filled(const Params *p, index_t run) {
  i64 left = p->length - run * p->run_length;
  return left < 0 ? 0 : left < p->slots.size ? left : p->slots.size;
}

KERNEL sort_merge(const Params p, GLOBAL key_t *out_keys, GLOBAL i64 *out_positions, GLOBAL const key_t *keys, GLOBAL const i64 *positions) {
  AWAIT_EARLIER_KERNELS();
  index_t item = (index_t)GROUP_ID * GROUP + LOCAL_ID, row = item;
  if (item >= p.items) return;
  index_t slot = peel(&row, p.slots), run = peel(&row, p.runs), runs = p.runs.size;
  if (slot >= filled(&p, run)) return;
  key_t key = keys[item];
  index_t other = (row * runs + (run ^ 1)) * (index_t)p.slots.size, low = 0, high = filled(&p, run ^ 1);
  while (low < high) {
    index_t middle = low + (high - low) / 2;
    key_t rival = keys[other + middle];
    if (rival < key || (rival == key && (run & 1))) low = middle + 1;
    else high = middle;
  }
  if (slot + low >= p.out_slots) return;
  index_t to = (row * ((runs + 1) / 2) + run / 2) * (index_t)p.out_slots + slot + low;
  out_positions[to] = positions[item];
  if (p.keeps_keys) out_keys[to] = key;
}
