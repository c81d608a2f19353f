// Sorts runs of 2^run_log2 keys in local memory with a bitonic network, and stores
// the first `slots` of each. Positions break ties, which makes the sort stable.

typedef struct { Divisor runs; i64 total_runs, length, run_log2, slots, keeps_keys; } Params;

KERNEL sort_runs(const Params p, GLOBAL key_t *out_keys, GLOBAL i64 *out_positions, GLOBAL const key_t *in) {
  AWAIT_EARLIER_KERNELS();
  SHARED key_t keys[TILE];
  SHARED u16 places[TILE];
  int run_length = 1 << p.run_log2;
  index_t first_run = (index_t)GROUP_ID * (TILE >> p.run_log2);
  for (int i = LOCAL_ID; i < TILE; i += GROUP) {
    index_t run = first_run + (i >> p.run_log2), row = run, position = peel(&row, p.runs) * run_length + (i & (run_length - 1));
    keys[i] = run < p.total_runs && position < p.length ? in[row * p.length + position] : (key_t)-1;
    places[i] = i & (run_length - 1);
  }
  BARRIER();
  for (int size = 2, distance = 1; size <= run_length;) {
    // The first step of a merge mirrors, so that every comparison ascends.
    int flip = 2 * distance == size ? size - 1 : distance;
    for (int pair = LOCAL_ID; pair < TILE / 2; pair += GROUP) {
      int low = 2 * pair - (pair & (distance - 1)), high = low ^ flip;
      key_t a = keys[low], b = keys[high];
      u16 from_a = places[low], from_b = places[high];
      if (a > b || (a == b && from_a > from_b)) keys[low] = b, keys[high] = a, places[low] = from_b, places[high] = from_a;
    }
    BARRIER();
    distance >>= 1;
    if (distance == 0) distance = size, size *= 2;
  }
  for (int i = LOCAL_ID; i < TILE; i += GROUP) {
    index_t run = first_run + (i >> p.run_log2), row = run, slot = i & (run_length - 1);
    if (run >= p.total_runs || slot >= p.slots) continue;
    out_positions[run * p.slots + slot] = peel(&row, p.runs) * run_length + places[i];
    if (p.keeps_keys) out_keys[run * p.slots + slot] = keys[i];
  }
}
