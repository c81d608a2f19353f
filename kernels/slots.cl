// Shares the lines along the middle axis of [outer, length, inner] among slots of
// LANES work-items. ADJACENT says that inner is 1.

typedef struct { Divisor inner; i64 count, length; } Lines;

#define SLOTS (GROUP / LANES)
// The distance between a slot's work-items.
#define APART (ADJACENT ? 1 : SLOTS)
#define LOWEST ((sum_t)-as_float(0x7f800000))

// A work-item's place. A spare slot repeats the last line, and must not store.
typedef struct { int lane; bool spare; index_t line, start, inner; } Slot;

DEVICE Slot find_slot(const Lines *lines, index_t block) {
  Slot s;
  u32 id = LOCAL_ID;
  s.lane = ADJACENT ? id % LANES : id / SLOTS, s.line = block * SLOTS + (ADJACENT ? id / LANES : id % SLOTS);
  s.spare = s.line >= (index_t)lines->count, s.line = lesser(s.line, lines->count - 1);
  index_t outer = s.line;
  s.inner = ADJACENT ? 1 : lines->inner.size, s.start = ADJACENT ? 0 : peel(&outer, lines->inner);
  s.start += outer * (index_t)lines->length * s.inner;
  return s;
}

// Reads a work-item's next DEPTH elements, of which it has `sure` at least, and those before `left` in the line.
DEVICE void read_batch(const Slot *s, GLOBAL const element_t *in, int sure, index_t left, sum_t *x) {
  element_t raw[DEPTH];
  EACH(d, DEPTH) raw[d] = in[d < sure || d * LANES < left ? d * LANES * s->inner : 0];
  EACH(d, DEPTH) x[d] = d < sure || d * LANES < left ? element_to_sum(raw[d]) : LOWEST;
}

DEVICE void store_batch(const Slot *s, GLOBAL element_t *out, int sure, index_t left, const sum_t *x) {
  EACH(d, DEPTH) if (d < sure || d * LANES < left) out[d * LANES * s->inner] = sum_to_element(x[d]);
}

// Combines a value over a slot, eight at a time. The maximum passes over NaN.
DEVICE sum_t over_slot(LOCAL sum_t *cells, const Slot *s, sum_t value, bool maximum) {
#define COMBINE(other) value = maximum ? fmax(value, other) : value + (other)
  int left = LANES;
  cells[LOCAL_ID] = value;
  BARRIER();
  EACH(round, (LANES > 8) + (LANES > 64)) {
    left >>= 3;
    if (s->lane < left) {
      EACH(i, 7) COMBINE(cells[LOCAL_ID + (i + 1) * left * APART]);
      cells[LOCAL_ID] = value;
    }
    BARRIER();
  }
  int first = LOCAL_ID - s->lane * APART;
  value = cells[first];
  EACH(i, left - 1) COMBINE(cells[first + (i + 1) * APART]);
  return value;
}
