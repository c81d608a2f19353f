// Merges sorted keys in local memory, where each work-item makes DEPTH of a tile's outputs.

#define TILE (GROUP * DEPTH)
// Gaps keep work-items out of each other's banks. A merge may read a little past the tile.
#define CELL(i) ((i) + ((i) >> 5))
#define CELLS CELL(TILE + DEPTH + 1)

// Finds the DEPTH keys that come after the first `skip` when cells [a, middle) and
// [middle, end) are merged, and the cells that they are from. The earlier of equal keys comes first.
DEVICE void merge_path(LOCAL const key_t *cells, int a, int middle, int end, int skip, key_t *key, int *from) {
  int low = max(0, skip - (end - middle)), high = min(skip, middle - a);
  while (low < high) {
    int probe = (low + high) >> 1;
    if (cells[CELL(a + probe)] <= cells[CELL(middle + skip - 1 - probe)]) low = probe + 1;
    else high = probe;
  }
  int b = middle + skip - low;
  a += low;
  key_t first = cells[CELL(a)], second = cells[CELL(b)];
  EACH(d, DEPTH) {
    bool later = a >= middle || (b < end && second < first);
    key[d] = later ? second : first, from[d] = later ? b : a;
    key_t next = cells[CELL(from[d] + 1)];
    if (later) b++, second = next;
    else a++, first = next;
  }
}
