// Sends [outer, count, inner] elements to the positions that indices of that shape name
// along the middle axis of out, [outer, length, inner]. There is a line for each outer and
// inner, and ADJACENT says that inner is 1. Each element claims its position with its own number,
// counted from 1, and the highest claim wins whatever the order. Then each position fetches its winner.
//
// With TABLE, a work-group does both for a span of positions in a few lines, with
// claims in local memory. Otherwise the two steps are launches, on claims that start at 0.

typedef struct { Divisor inner, count, spans, span, group_lines; i64 lines, length, whole_count, first, tag; } Params;

#define DEPTH 4

// Where element i of a line is, if lines have `size` elements.
DEVICE index_t locate(const Params *p, index_t line, index_t size, index_t i) {
  if (ADJACENT) return line * size + i;
  index_t lane = peel(&line, p->inner);
  return (line * size + i) * (index_t)p->inner.size + lane;
}

// Splits the number of an element of some lines so that neighbours are neighbours in memory.
DEVICE void split(index_t number, Divisor lines, Divisor size, index_t *line, index_t *i) {
  if (ADJACENT) *i = peel(&number, size), *line = number;
  else *line = peel(&number, lines), *i = number;
}

// Finds the positions that some elements go to, and whether an index is bad. That, or no element, gives the length.
DEVICE bool aim(const Params *p, GLOBAL const i64 *indices, const index_t *line, const index_t *place, index_t *position) {
  i64 index[DEPTH];
  bool bad = false;
  EACH(d, DEPTH) index[d] = line[d] < (index_t)p->lines ? indices[locate(p, line[d], p->whole_count, (index_t)p->first + place[d])] : p->length;
  EACH(d, DEPTH) position[d] = position_of(index[d], p->length), bad |= line[d] < (index_t)p->lines && position[d] == (index_t)p->length;
  return bad;
}

// Fetches the winners of some positions. A claim of 0 is none.
DEVICE void fetch(const Params *p, GLOBAL element_t *out, GLOBAL const element_t *source, const u32 *claim, const index_t *line, const index_t *position) {
  element_t value[DEPTH];
  EACH(d, DEPTH) if (claim[d]) value[d] = source[locate(p, line[d], p->whole_count, (index_t)p->first + (index_t)claim[d] - 1)];
  EACH(d, DEPTH) if (claim[d]) out[locate(p, line[d], p->length, position[d])] = value[d];
}

#if TABLE
KERNEL scatter(const Params p, GLOBAL element_t *out, GLOBAL const element_t *source, GLOBAL const i64 *indices, VERDICT_PARAMETERS) {
  AWAIT_EARLIER_KERNELS();
  SHARED u32 claims[TABLE];
  index_t group = GROUP_ID, start = peel(&group, p.spans) * (index_t)p.span.size, top = group * (index_t)p.group_lines.size;
  index_t line[DEPTH], position[DEPTH];
  int span = p.span.size, cells = span * (int)p.group_lines.size, items = (int)p.count.size * (int)p.group_lines.size;
  for (int i = LOCAL_ID; i < cells; i += GROUP) claims[i] = 0;
  BARRIER();
  bool bad = false;
  ROLLED for (int first = LOCAL_ID; first < items; first += DEPTH * GROUP) {
    index_t place[DEPTH];
    EACH(d, DEPTH) {
      split(first + d * GROUP, p.group_lines, p.count, line + d, place + d);
      line[d] = first + d * GROUP < items ? top + line[d] : (index_t)p.lines;
    }
    bad |= aim(&p, indices, line, place, position);
    EACH(d, DEPTH) if (INSIDE(position[d] - start, lesser(span, p.length - start))) {
      ATOMIC_MAX(claims + ((line[d] - top) * span + position[d] - start), (u32)place[d] + 1);
    }
  }
  report(bad, p.tag, verdict, mailbox);
  BARRIER();
  ROLLED for (int first = LOCAL_ID; first < cells; first += DEPTH * GROUP) {
    u32 claim[DEPTH];
    EACH(d, DEPTH) {
      split(first + d * GROUP, p.group_lines, p.span, line + d, position + d);
      claim[d] = first + d * GROUP < cells ? claims[line[d] * span + position[d]] : 0;
      line[d] += top, position[d] += start;
    }
    fetch(&p, out, source, claim, line, position);
  }
}
#else
// The span is the whole length, and count the elements from `first` on that this launch sends.
// Work-items, and the claims, are in the order [strips, count or length, group_lines].
KERNEL scatter(const Params p, GLOBAL element_t *out, GLOBAL const element_t *source, GLOBAL const i64 *indices, VERDICT_PARAMETERS,
               GLOBAL u32 *claims) {
  AWAIT_EARLIER_KERNELS();
  index_t first = (index_t)GROUP_ID * (GROUP * DEPTH) + LOCAL_ID, width = ADJACENT ? 1 : p.group_lines.size;
  index_t line[DEPTH], place[DEPTH], origin[DEPTH];
  EACH(d, DEPTH) {
    index_t strip = first + d * GROUP, lane = ADJACENT ? 0 : peel(&strip, p.group_lines);
    place[d] = peel(&strip, CLAIM ? p.count : p.span);
    line[d] = strip * width + lane, origin[d] = strip * (index_t)p.length * width + lane;
  }
#if CLAIM
  index_t position[DEPTH];
  report(aim(&p, indices, line, place, position), p.tag, verdict, mailbox);
  EACH(d, DEPTH) if (position[d] < (index_t)p.length) ATOMIC_MAX(claims + (origin[d] + position[d] * width), (u32)place[d] + 1);
#else
  u32 claim[DEPTH];
  EACH(d, DEPTH) claim[d] = line[d] < (index_t)p.lines ? claims[first + d * GROUP] : 0;
  fetch(&p, out, source, claim, line, place);
#endif
}
#endif
