// Folds an expression over axes [KEPT, RANK). A work-group holds slots of
// `lanes` work-items; a slot folds one part of one result's elements.
//
// With ALONG, neighbouring work-items and vector lanes take neighbouring terms.
// Otherwise they take neighbouring results. With LOCATE the fold also finds the
// index of the first NaN, else of the first extreme. With FORWARDED that index
// names a part from an earlier pass, whose own index is looked up.

typedef struct {
  Space space;
  Scalars scalars;
  Divisor blocks; // of results, in each part
  i64 results, terms, part_terms, part_stride, lanes_log2, identity;
} Params;

#define RESULTS (ALONG ? 1 : VEC)
#define NOWHERE ((index_t)((u64)-1 >> (65 - 8 * sizeof(index_t))))

// FOLD is a device.Fold.
#define BEATS(a, b) (FOLD == 2 ? !((a) <= (b)) && (b) == (b) : !((a) >= (b)) && (b) == (b))

// Takes a term that comes after all those in the total.
DEVICE void take(result_t *total, index_t *where, result_t term, index_t index) {
  if (FOLD == 0) *total = (wrapping_t)*total + (wrapping_t)term;
  if (FOLD == 1) *total = (wrapping_t)*total * (wrapping_t)term;
  if (FOLD >= 2 && BEATS(term, *total)) *total = term, *where = index;
}

// Takes another total, whose terms are interleaved with this one's.
DEVICE void merge(result_t *total, index_t *where, result_t other, index_t index) {
  if (LOCATE && index < *where && !BEATS(*total, other)) *total = other, *where = index;
  else take(total, where, other, index);
}

// Keeps what each addition loses to rounding, so that a float sum does not drift.
DEVICE void add_compensated(result_t *total, result_t *lost, result_t term) {
  result_t sum = *total + term, back = sum - *total, loss = (*total - (sum - back)) + (term - back);
  if (loss == loss) *lost += loss;
  *total = sum;
}

KERNEL reduce(const Params p, GLOBAL result_t *out, GLOBAL i64 *indices, GLOBAL const i64 *earlier INPUTS(INPUT_PARAMETER)) {
  AWAIT_EARLIER_KERNELS();
  int lanes = 1 << p.lanes_log2, slots = GROUP >> p.lanes_log2, slots_log2 = GROUP_LOG2 - p.lanes_log2;
  int lane = ALONG ? LOCAL_ID & (lanes - 1) : LOCAL_ID >> slots_log2;
  int slot = ALONG ? LOCAL_ID >> p.lanes_log2 : LOCAL_ID & (slots - 1);
  index_t part = GROUP_ID, result = peel(&part, p.blocks) * slots + slot;
  index_t first = part * (index_t)p.part_terms + lane;
  index_t end = result < (index_t)p.results ? lesser(p.terms, (part + 1) * (index_t)p.part_terms) : 0;

  index_t origin[OPERANDS], where[RESULTS];
  result_t total[RESULTS], lost[RESULTS];
  EACH(r, RESULTS) lost[r] = 0;
  start_at_origin(&p.space, origin);
  move_by(&p.space, 0, KEPT, lesser(result, p.results - 1), origin);
  EACH(r, RESULTS) total[r] = result_from_bits(p.identity), where[r] = first < end ? first * (VEC / RESULTS) : NOWHERE;

  for (index_t batch = first; batch < end; batch += DEPTH * lanes) {
    result_t terms[DEPTH][VEC];
    EACH(d, DEPTH) {
      index_t at[OPERANDS];
      EACH(o, OPERANDS) at[o] = origin[o];
      move_by(&p.space, KEPT, RANK, batch + d * lanes < end ? batch + d * lanes : batch, at);
      evaluate_at(&p.space, &p.scalars, at, terms[d] INPUTS(INPUT_ARGUMENT));
    }
    result_t recent[RESULTS], *into = COMPENSATE ? recent : total;
    EACH(r, RESULTS) recent[r] = 0;
    EACH(d, DEPTH) if (batch + d * lanes < end) {
      EACH(l, VEC) take(into + l % RESULTS, where + l % RESULTS, terms[d][l], (batch + d * lanes) * (VEC / RESULTS) + l / RESULTS);
    }
    if (COMPENSATE) EACH(r, RESULTS) add_compensated(total + r, lost + r, recent[r]);
  }
  if (COMPENSATE) EACH(r, RESULTS) total[r] += lost[r];

#if COOPERATE
  SHARED result_t totals[RESULTS][GROUP];
  SHARED index_t wheres[LOCATE ? RESULTS : 1][LOCATE ? GROUP : 1];
  for (int distance = lanes >> 1; distance > 0; distance >>= 1) {
    if (lane >= distance && lane < 2 * distance) EACH(r, RESULTS) {
      totals[r][LOCAL_ID] = total[r];
      if (LOCATE) wheres[r * LOCATE][LOCAL_ID * LOCATE] = where[r];
    }
    BARRIER();
    int partner = LOCAL_ID + (ALONG ? distance : distance * slots);
    if (lane < distance) EACH(r, RESULTS) merge(total + r, where + r, totals[r][partner], LOCATE ? wheres[r * LOCATE][partner * LOCATE] : 0);
  }
#endif

  if (lane == 0 && end > 0) EACH(r, RESULTS) {
    index_t to = origin[0] + r * (index_t)p.space.operand[0].lane, stride = p.part_stride;
    out[to + part * stride] = total[r];
    if (LOCATE) indices[to + part * stride] = FORWARDED ? earlier[to + where[r] * stride] : where[r];
  }
}
