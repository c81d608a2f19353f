// Folds an expression over axes [KEPT, RANK). A work-group holds slots of
// `lanes` work-items; a slot folds one part of one result's elements.
//
// With ALONG, neighbouring work-items and vector lanes take neighbouring terms.
// Otherwise they take neighbouring results. With LOCATE the fold also finds the
// index of the first NaN, else of the first extreme. With FORWARDED that index
// names a part from an earlier pass, whose own index is looked up. With MEETINGS
// there is no later pass: the work-group that finishes last folds the parts. With
// POST the only result also goes to the host's mailbox.

typedef struct {
  Space space;
  Scalars scalars;
  Divisor blocks; // of results, in each part
  i64 results, terms, part_terms, parts, part_stride, lanes_log2, identity, tag;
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

// Leaves the merger of a slot's totals in its first lane. Its lanes are `apart` from each other.
DEVICE void merge_lanes(LOCAL result_t *totals, LOCAL index_t *wheres, result_t *total, index_t *where, int lane, int lanes, int apart) {
  for (int distance = lanes >> 1; distance > 0; distance >>= 1) {
    if (lane >= distance && lane < 2 * distance) EACH(r, RESULTS) {
      totals[r * GROUP + LOCAL_ID] = total[r];
      if (LOCATE) wheres[r * GROUP + LOCAL_ID] = where[r];
    }
    BARRIER();
    int partner = LOCAL_ID + distance * apart;
    if (lane < distance) EACH(r, RESULTS) merge(total + r, where + r, totals[r * GROUP + partner], LOCATE ? wheres[r * GROUP + partner] : 0);
  }
}

#define TAKE_BATCH(exists) {                                                                                           \
    result_t terms[DEPTH][VEC];                                                                                        \
    EACH(d, DEPTH) {                                                                                                   \
      index_t at[OPERANDS];                                                                                            \
      EACH(o, OPERANDS) at[o] = origin[o];                                                                             \
      move_by(&p.space, KEPT, RANK, (exists) ? batch + d * lanes : batch, at);                                         \
      evaluate_at(&p.space, &p.scalars, at, terms[d] INPUTS(INPUT_ARGUMENT));                                          \
    }                                                                                                                  \
    result_t recent[RESULTS], *into = COMPENSATE ? recent : total;                                                     \
    EACH(r, RESULTS) recent[r] = 0;                                                                                    \
    EACH(d, DEPTH) if (exists) EACH(l, VEC) {                                                                          \
      take(into + l % RESULTS, where + l % RESULTS, terms[d][l], (batch + d * lanes) * (VEC / RESULTS) + l / RESULTS); \
    }                                                                                                                  \
    if (COMPENSATE) EACH(r, RESULTS) ADD_COMPENSATED(result_t, total[r], lost[r], recent[r])                           \
  }

KERNEL reduce(const Params p, GLOBAL result_t *out, GLOBAL i64 *indices, GLOBAL const i64 *earlier,
              GLOBAL result_t *final_out, GLOBAL i64 *final_indices, volatile GLOBAL u64 *mailbox INPUTS(INPUT_PARAMETER)) {
  AWAIT_EARLIER_KERNELS();
  int lanes = 1 << p.lanes_log2, slots = GROUP >> p.lanes_log2, slots_log2 = GROUP_LOG2 - p.lanes_log2;
  int lane = ALONG ? LOCAL_ID & (lanes - 1) : LOCAL_ID >> slots_log2;
  int slot = ALONG ? LOCAL_ID >> p.lanes_log2 : LOCAL_ID & (slots - 1);
  index_t part = GROUP_ID, block = peel(&part, p.blocks), result = block * slots + slot;
  index_t first = part * (index_t)p.part_terms + lane;
  index_t end = result < (index_t)p.results ? lesser(p.terms, (part + 1) * (index_t)p.part_terms) : 0;

  index_t origin[OPERANDS], where[RESULTS];
  result_t total[RESULTS], lost[RESULTS];
  EACH(r, RESULTS) lost[r] = 0;
  start_at_origin(&p.space, origin);
  move_by(&p.space, 0, KEPT, lesser(result, p.results - 1), origin);
  EACH(r, RESULTS) total[r] = result_from_bits(p.identity), where[r] = first < end ? first * (VEC / RESULTS) : NOWHERE;

  index_t batch = first;
#if LONG
  // Small loads leave no time to test each for the end.
  ROLLED for (; batch + (DEPTH - 1) * lanes < end; batch += DEPTH * lanes) TAKE_BATCH(true)
#endif
  ROLLED for (; batch < end; batch += DEPTH * lanes) TAKE_BATCH(batch + d * lanes < end)
  if (COMPENSATE) EACH(r, RESULTS) total[r] += lost[r];

#if COOPERATE
  SHARED result_t totals[RESULTS * GROUP];
  SHARED index_t wheres[LOCATE ? RESULTS * GROUP : 1];
  merge_lanes(totals, wheres, total, where, lane, lanes, ALONG ? 1 : slots);
#endif
#define TO(r) (origin[0] + (r) * (index_t)p.space.operand[0].lane)
  index_t stride = p.part_stride;
  if (lane == 0 && end > 0) EACH(r, RESULTS) {
    out[TO(r) + part * stride] = total[r];
    if (LOCATE) indices[TO(r) + part * stride] = FORWARDED ? earlier[TO(r) + where[r] * stride] : where[r];
  }

#if MEETINGS
  if (!is_last_to_arrive(block, p.parts)) return;
  EACH(r, RESULTS) total[r] = result_from_bits(p.identity), where[r] = NOWHERE;
  for (int batch = lane; batch < (int)p.parts && end > 0; batch += 4 * lanes) {
    result_t others[4][RESULTS];
    index_t places[4][RESULTS];
    EACH(d, 4) EACH(r, RESULTS) {
      index_t from = TO(r) + lesser(batch + d * lanes, p.parts - 1) * stride;
      others[d][r] = ((volatile GLOBAL result_t *)out)[from];
      places[d][r] = LOCATE ? ((volatile GLOBAL i64 *)indices)[from] : 0;
    }
    EACH(d, 4) if (batch + d * lanes < (int)p.parts) EACH(r, RESULTS) merge(total + r, where + r, others[d][r], places[d][r]);
  }
#if COOPERATE
  merge_lanes(totals, wheres, total, where, lane, lanes, ALONG ? 1 : slots);
#endif
  if (lane == 0 && end > 0) EACH(r, RESULTS) {
    final_out[TO(r)] = total[r];
    if (LOCATE) final_indices[TO(r)] = where[r];
  }
#endif
#if POST
  union { result_t value; u32 halves[2]; } sent;
  sent.halves[1] = 0, sent.value = total[0];
  if (LOCAL_ID == 0) post(mailbox, p.tag, sent.halves[0], sent.halves[1]);
#endif
}
