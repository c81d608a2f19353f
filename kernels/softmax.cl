// Softmax, or with LOGARITHM its logarithm. A slot keeps its line in registers, from
// SURE to DEPTH elements to a work-item, so memory is read and written once.

typedef struct { Lines lines; i64 offset; } Params;

KERNEL softmax(const Params p, GLOBAL element_t *out, GLOBAL const element_t *in) {
  AWAIT_EARLIER_KERNELS();
  SHARED sum_t tops[GROUP], sums[GROUP];
  Slot s = find_slot(&p.lines, GROUP_ID);
  index_t first = s.start + s.lane * s.inner, left = (index_t)p.lines.length - s.lane;
  sum_t x[DEPTH], top = LOWEST, sum = 0;
  read_batch(&s, in + ((index_t)p.offset + first), SURE, left, x);
  // A NaN is passed over here, and reaches every result through the sum.
  EACH(d, DEPTH) top = fmax(top, x[d]);
  top = over_slot(tops, &s, top, true);
  EACH(d, DEPTH) {
    sum_t shifted = x[d] - top, e = exp(shifted);
    sum += e, x[d] = LOGARITHM ? shifted : e;
  }
  sum = over_slot(sums, &s, sum, false);
  sum = LOGARITHM ? log(sum) : 1 / sum;
  EACH(d, DEPTH) x[d] = LOGARITHM ? x[d] - sum : x[d] * sum;
  if (!s.spare) store_batch(&s, out + first, SURE, left, x);
}
