// A convolution as a product, for product.cl: a is the filters, and b the patches
// of x. The axes of the Space are the group, the filter, the pixels up to TERMS,
// and the terms of each sum. There are counters only for the CHECKS spatial axes
// along which windows overhang. With FLAT, term k of a filter is k past its first.

typedef struct {
  Space space;
  Scalars scalars;
  Divisor down, across, parts;
  i64 size[3], m, n, k, part_k;
} Params;

enum { GROUP_AXIS, FILTER_AXIS, PIXELS };

typedef index_t Line_a;

DEVICE Line_a line_a(const Params *p, index_t group, index_t i) {
  const Place *w = &p->space.operand[W];
  return (index_t)w->offset + group * (index_t)w->stride[GROUP_AXIS] + lesser(i, p->m - 1) * (index_t)w->stride[FILTER_AXIS];
}

DEVICE void locate_term(const Params *p, index_t k, index_t *at) {
  EACH(o, OPERANDS) at[o] = 0;
  move_by(&p->space, TERMS, RANK, k, at);
}

DEVICE void fetch_a(const Params *p, GLOBAL const input_t *w, Line_a line, index_t k, sum_t *out) {
  index_t term[OPERANDS];
  input_t raw[VEC_a];
  locate_term(p, k, term);
  LOAD_VECTOR(input_t, VEC_a, GLOBAL, raw, w + (line + (FLAT ? k : term[W])))
  EACH(l, VEC_a) out[l] = input_to_sum(raw[l]);
}

typedef struct { index_t at[VEC_b][OPERANDS]; } Line_b;

DEVICE void locate_pixel(const Params *p, index_t group, index_t pixel, index_t *at) {
  start_at_origin(&p->space, at);
  move_along(&p->space, GROUP_AXIS, group, at);
  move_by(&p->space, PIXELS, TERMS, lesser(pixel, p->n - 1), at);
}

DEVICE Line_b line_b(const Params *p, index_t group, index_t i) {
  Line_b line;
  EACH(l, VEC_b) locate_pixel(p, group, i + l, line.at[l]);
  return line;
}

DEVICE void fetch_b(const Params *p, GLOBAL const input_t *x, Line_b line, index_t k, sum_t *out) {
  index_t term[OPERANDS];
  locate_term(p, k, term);
  EACH(l, VEC_b) {
    bool inside = true;
    EACH(c, CHECKS) inside &= INSIDE(line.at[l][COUNTERS + c] + term[COUNTERS + c], p->size[c]);
    input_t raw = 0;
    if (inside) raw = x[line.at[l][X] + term[X]];
    out[l] = input_to_sum(raw);
  }
}
