// A convolution as a product, for blocks.cl: a is the filters, and b the patches
// of x. The axes of the Space are the group, the filter, the pixels up to TERMS,
// and the terms of each sum. There are counters only for the CHECKS spatial axes
// along which windows overhang. With FLAT, term k of a filter is k past its first.

typedef struct {
  Space space;
  Scalars scalars;
  i64 size[3];
  Grid grid;
} Params;

enum { GROUP_AXIS, FILTER_AXIS, PIXELS };

enum { COSTLY_TERMS_a = !FLAT, COSTLY_TERMS_b = RANK - TERMS > 1 };

typedef index_t Line_a, Term_a;

DEVICE Line_a line_a(const Params *p, index_t group, index_t i) {
  const Place *w = &p->space.operand[W];
  return (index_t)w->offset + group * (index_t)w->stride[GROUP_AXIS] + lesser(i, p->grid.m - 1) * (index_t)w->stride[FILTER_AXIS];
}

typedef struct { index_t at[OPERANDS]; } Point;

DEVICE Point locate_term(const Params *p, index_t k) {
  Point term;
  EACH(o, OPERANDS) term.at[o] = 0;
  move_by(&p->space, TERMS, RANK, k, term.at);
  return term;
}

DEVICE Term_a term_a(const Params *p, index_t k) { return FLAT ? k : locate_term(p, k).at[W]; }

DEVICE void fetch_a(const Params *p, GLOBAL const input_t *w, Line_a line, Term_a term, input_t *out) {
  LOAD_VECTOR(input_t, VEC_a, GLOBAL, out, w + (line + term))
}

// A position in x, and then along each checked axis.
typedef struct { index_t at[1 + CHECKS]; } Term_b;

DEVICE Term_b within_x(Point point) {
  Term_b in_x;
  EACH(c, 1 + CHECKS) in_x.at[c] = point.at[c ? COUNTERS + c - 1 : X];
  return in_x;
}

DEVICE Term_b term_b(const Params *p, index_t k) { return within_x(locate_term(p, k)); }

typedef struct { Term_b pixel[VEC_b]; } Line_b;

DEVICE Point locate_pixel(const Params *p, index_t group, index_t i) {
  Point pixel;
  start_at_origin(&p->space, pixel.at);
  move_along(&p->space, GROUP_AXIS, group, pixel.at);
  move_by(&p->space, PIXELS, TERMS, lesser(i, p->grid.n - 1), pixel.at);
  return pixel;
}

DEVICE Line_b line_b(const Params *p, index_t group, index_t i) {
  Line_b line;
  EACH(l, VEC_b) line.pixel[l] = within_x(locate_pixel(p, group, i + l));
  return line;
}

DEVICE void fetch_b(const Params *p, GLOBAL const input_t *x, Line_b line, Term_b term, input_t *out) {
  EACH(l, VEC_b) {
    bool inside = true;
    EACH(c, CHECKS) inside &= INSIDE(line.pixel[l].at[1 + c] + term.at[1 + c], p->size[c]);
    out[l] = 0;
    if (inside) out[l] = x[line.pixel[l].at[0] + term.at[0]];
  }
}

typedef Point Column;

DEVICE Column column_c(const Params *p, Block block, index_t col) {
  Column column = locate_pixel(p, block.batch, col);
  column.at[Y] += block.part * (index_t)p->grid.part_stride;
  return column;
}

DEVICE void store_c(const Params *p, GLOBAL output_t *y, GLOBAL const output_t *bias, Column column, index_t row, const sum_t *sums) {
  move_along(&p->space, FILTER_AXIS, row, column.at);
  output_t values[VEC_c];
  EACH(l, VEC_c) values[l] = FINISH(*p, sums[l], column.at[BIAS]);
  STORE_VECTOR(output_t, VEC_c, GLOBAL, y + column.at[Y], values)
}
