// Softmax, or with LOGARITHM its logarithm, along the middle axis of [outer,
// length, inner]. A slot of `lanes` work-items keeps one line in registers,
// DEPTH elements each, so memory is read and written once.

typedef struct { Divisor inner; i64 lines, length, offset, lanes_log2; } Params;

// Combines a value over a slot's work-items, which are `apart` from each other.
DEVICE sum_t over_slot(LOCAL sum_t *cells, sum_t value, bool maximum, int lane, int lanes, int apart) {
  cells[LOCAL_ID] = value;
  BARRIER();
  for (int distance = lanes >> 1; distance > 0; distance >>= 1) {
    if (lane < distance) {
      sum_t other = cells[LOCAL_ID + distance * apart];
      cells[LOCAL_ID] = value = maximum ? fmax(value, other) : value + other;
    }
    BARRIER();
  }
  return cells[LOCAL_ID - lane * apart];
}

KERNEL softmax(const Params p, GLOBAL element_t *out, GLOBAL const element_t *in) {
  AWAIT_EARLIER_KERNELS();
  SHARED sum_t tops[GROUP], sums[GROUP];
  index_t inner = p.inner.size;
  int lanes = 1 << p.lanes_log2, slots = GROUP >> p.lanes_log2, apart = inner == 1 ? 1 : slots;
  int lane = inner == 1 ? LOCAL_ID & (lanes - 1) : LOCAL_ID / slots;
  index_t outer = (index_t)GROUP_ID * slots + (inner == 1 ? LOCAL_ID >> p.lanes_log2 : LOCAL_ID & (slots - 1));
  int length = outer < p.lines ? p.length : 0;
  index_t start = peel(&outer, p.inner);
  start += outer * length * inner;

  sum_t x[DEPTH], top = -as_float(0x7f800000), sum = 0;
  EACH(d, DEPTH) {
    int i = lane + d * lanes;
    x[d] = i < length ? element_to_sum(in[(index_t)p.offset + start + i * inner]) : top;
  }
  // A NaN is passed over here, and reaches every result through the sum.
  EACH(d, DEPTH) top = fmax(top, x[d]);
  top = over_slot(tops, top, true, lane, lanes, apart);
  EACH(d, DEPTH) {
    sum_t shifted = x[d] - top, e = exp(shifted);
    sum += e, x[d] = LOGARITHM ? shifted : e;
  }
  sum = over_slot(sums, sum, false, lane, lanes, apart);
  sum = LOGARITHM ? log(sum) : 1 / sum;
  EACH(d, DEPTH) {
    int i = lane + d * lanes;
    sum_t result = LOGARITHM ? x[d] - sum : x[d] * sum;
    if (i < length) out[start + i * inner] = sum_to_element(result);
  }
}
