// Merges long sorted runs in pairs, keeping the first `out_slots` of each merger. A
// work-group makes one tile of output: it finds the part of each run that the tile
// takes, and merges those in local memory. So a pass reads each element once.

typedef struct { Divisor tiles, out_runs; i64 runs, slots, length, run_length, out_slots, is_last; } Params;

// Each round of a search tries PROBES places at once. ROUNDS of them cover any length.
#define PROBES 32
#define ROUNDS 14

DEVICE index_t filled(const Params *p, index_t run) {
  i64 left = p->length - run * p->run_length;
  return left < 0 ? 0 : left < p->slots ? left : p->slots;
}

KERNEL sort_tiles(const Params p, GLOBAL key_t *out_keys, GLOBAL position_t *out_positions, GLOBAL i64 *indices,
                  GLOBAL const key_t *keys, GLOBAL const position_t *positions) {
  AWAIT_EARLIER_KERNELS();
  SHARED key_t cells[CELLS];
  SHARED u16 places[CELLS];
  SHARED u32 passed[2 * ROUNDS];
  index_t merger = GROUP_ID, begin = peel(&merger, p.tiles) * TILE, row = merger, run = 2 * peel(&row, p.out_runs);
  index_t a = (row * (index_t)p.runs + run) * (index_t)p.slots, b = a + (index_t)p.slots, a_size = filled(&p, run), b_size = filled(&p, run + 1);
  index_t total = lesser(a_size + b_size, p.out_slots), end = lesser(begin + TILE, total);
  begin = lesser(begin, total);

  // The first run gives between low and high of the outputs before each edge of the tile.
  index_t low[2] = {begin - lesser(begin, b_size), end - lesser(end, b_size)}, high[2] = {lesser(begin, a_size), lesser(end, a_size)};
  for (int i = LOCAL_ID; i < 2 * ROUNDS; i += GROUP) passed[i] = 0;
  BARRIER();
  for (int round = 0; low[0] < high[0] || low[1] < high[1]; round++) {
    index_t step[2];
    EACH(edge, 2) step[edge] = (high[edge] - low[edge]) / PROBES + 1;
    for (int i = LOCAL_ID; i < 2 * PROBES; i += GROUP) {
      bool far = i >= PROBES;
      index_t probe = (far ? low[1] : low[0]) + (i % PROBES + 1) * (far ? step[1] : step[0]) - 1;
      if (probe < (far ? high[1] : high[0]) && keys[a + probe] <= keys[b + (far ? end : begin) - 1 - probe])
        ATOMIC_MAX(passed + 2 * round + far, (u32)i % PROBES + 1);
    }
    BARRIER();
    EACH(edge, 2) {
      low[edge] += (index_t)passed[2 * round + edge] * step[edge];
      high[edge] = lesser(high[edge], low[edge] + step[edge] - 1);
    }
  }

  int count = end - begin, middle = low[1] - low[0], own = LOCAL_ID * DEPTH, from[DEPTH];
  a += low[0], b += begin - low[0] - middle;
#define SOURCE(cell) (((cell) < middle ? a : b) + (cell))
  key_t key[DEPTH];
  EACH(d, DEPTH) key[d] = LOCAL_ID + d * GROUP < count ? keys[SOURCE(LOCAL_ID + d * GROUP)] : 0;
  EACH(d, DEPTH) cells[CELL(LOCAL_ID + d * GROUP)] = key[d];
  BARRIER();
  merge_path(cells, 0, middle, count, min(own, count), key, from);
  BARRIER();
  EACH(d, DEPTH) cells[CELL(own + d)] = key[d], places[CELL(own + d)] = from[d];
  BARRIER();
  position_t position[DEPTH];
  EACH(d, DEPTH) if (LOCAL_ID + d * GROUP < count) position[d] = positions[SOURCE(places[CELL(LOCAL_ID + d * GROUP)])];
  EACH(d, DEPTH) if (LOCAL_ID + d * GROUP < count) {
    index_t to = merger * (index_t)p.out_slots + begin + LOCAL_ID + d * GROUP;
    if (p.is_last) indices[to] = position[d];
    else out_positions[to] = position[d], out_keys[to] = cells[CELL(LOCAL_ID + d * GROUP)];
  }
}
