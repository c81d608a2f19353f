// Sorts runs of up to a tile of keys, stably, and stores the first `slots` of each. A
// run takes `pitch` cells, so that a tile holds several short ones. Each work-item
// sorts its own cells, and then neighbours merge theirs.
//
// Like the merging kernels, it writes keys and positions, or in the last pass only indices.

typedef struct { Divisor runs, pitch, slots; i64 total_runs, tile_runs, wanted, length, axis_length, is_last, tag; } Params;

#if INDICES
#define input_t i64
#define KEY(index) (key_t)position_of(index, p.axis_length)
#else
#define input_t key_t
#define KEY(key) key
#endif

KERNEL sort_runs(const Params p, GLOBAL key_t *out_keys, GLOBAL position_t *out_positions, GLOBAL i64 *indices, GLOBAL const input_t *in,
                 VERDICT_PARAMETERS) {
  AWAIT_EARLIER_KERNELS();
  SHARED key_t keys[CELLS];
  SHARED u16 places[CELLS];
  index_t first_run = (index_t)GROUP_ID * (index_t)p.tile_runs, own_run = LOCAL_ID * DEPTH;
  int runs = lesser(p.tile_runs, p.total_runs - first_run), pitch = p.pitch.size, own = LOCAL_ID * DEPTH;
  int offset = peel(&own_run, p.pitch), start = own - offset, place[DEPTH];
  bool active = own_run < runs;
  key_t key[DEPTH];
  EACH(d, DEPTH) {
    index_t run = LOCAL_ID + d * GROUP, position = peel(&run, p.pitch), row = first_run + run;
    position += peel(&row, p.runs) * TILE;
    key[d] = run < runs && position < (index_t)p.length ? KEY(in[row * (index_t)p.length + position]) : (key_t)-1;
  }
#if INDICES
  bool bad = false;
  EACH(d, DEPTH) bad |= key[d] == (key_t)p.axis_length;
  report(bad, p.tag, verdict, mailbox);
#endif
  EACH(d, DEPTH) keys[CELL(LOCAL_ID + d * GROUP)] = key[d];
  BARRIER();
  EACH(d, DEPTH) key[d] = keys[CELL(own + d)], place[d] = offset + d;
  EACH(round, DEPTH) EACH(d, DEPTH - 1) if ((d ^ round) % 2 == 0 && key[d + 1] < key[d]) {
    key_t larger = key[d];
    int its_place = place[d];
    key[d] = key[d + 1], place[d] = place[d + 1], key[d + 1] = larger, place[d + 1] = its_place;
  }
  EACH(d, DEPTH) keys[CELL(own + d)] = key[d], places[CELL(own + d)] = place[d];
  BARRIER();
  for (int width = DEPTH, spread = 0; width < pitch; width *= 2) {
    // Only the start of each merger may be wanted. The run's first work-items then make those.
    spread += 2 * width > (int)p.wanted;
    int wanted = min(2 * width, (int)p.wanted), skip = offset & (wanted - 1), a = (offset - skip) << spread;
    bool merges = active && a + width < pitch && a + skip < pitch;
    if (merges) {
      merge_path(keys, start + a, start + a + width, start + min(a + 2 * width, pitch), skip, key, place);
      EACH(d, DEPTH) place[d] = places[CELL(place[d])];
    }
    BARRIER();
    if (merges) EACH(d, DEPTH) keys[CELL(start + a + skip + d)] = key[d], places[CELL(start + a + skip + d)] = place[d];
    BARRIER();
  }
  for (int i = LOCAL_ID; i < runs * (int)p.slots.size; i += GROUP) {
    index_t run = i, cell = peel(&run, p.slots), row = first_run + run, to = first_run * (index_t)p.slots.size + i;
    cell += run * pitch;
    if (p.is_last) indices[to] = places[CELL(cell)];
    else out_positions[to] = peel(&row, p.runs) * TILE + places[CELL(cell)], out_keys[to] = keys[CELL(cell)];
  }
}
