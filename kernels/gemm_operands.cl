// The operands of a strided, batched gemm, for blocks.cl. The batch's operands are c, a and b.

typedef struct { i64 line, k; } Strides;
typedef struct {
  Space batch;
  Scalars scalars;
  i64 bias, bias_row, bias_col;
  Strides a, b;
  i64 c_row, c_col, alpha, beta;
  Grid grid;
} Params;

DEVICE index_t start_of(const Params *p, int operand, index_t batch) {
  index_t at[OPERANDS];
  start_at_origin(&p->batch, at);
  move_by(&p->batch, 0, RANK, batch, at);
  return at[operand];
}

#define OPERAND(X, operand, size)                                                                                    \
  typedef index_t Line_##X, Term_##X;                                                                                \
  enum { COSTLY_TERMS_##X = 0 };                                                                                     \
  DEVICE Line_##X line_##X(const Params *p, index_t batch, index_t i) {                                              \
    return start_of(p, operand, batch) + lesser(i, p->grid.size - (ALONG_K_##X ? 1 : VEC_##X)) * (index_t)p->X.line; \
  }                                                                                                                  \
  DEVICE Term_##X term_##X(const Params *p, index_t k) { return k * (VEC_##X > 1 && ALONG_K_##X ? 1 : (index_t)p->X.k); } \
  DEVICE void fetch_##X(const Params *p, GLOBAL const input_t *memory, Line_##X line, Term_##X term, input_t *out) { \
    LOAD_VECTOR(input_t, VEC_##X, GLOBAL, out, memory + (line + term))                                               \
  }

OPERAND(a, 1, m)
OPERAND(b, 2, n)

typedef struct { index_t c, bias; } Column;

DEVICE Column column_c(const Params *p, Block block, index_t col) {
  Column column;
  column.c = start_of(p, 0, block.batch) + block.part * (index_t)p->grid.part_stride + col * (index_t)p->c_col;
  column.bias = (index_t)p->bias + col * (index_t)p->bias_col;
  return column;
}

DEVICE void store_c(const Params *p, GLOBAL output_t *c, GLOBAL const output_t *bias, Column column, index_t row, const sum_t *sums) {
  GLOBAL output_t *cell = c + (column.c + row * (index_t)p->c_row);
  output_t values[VEC_c];
  if (HAS_BETA) LOAD_VECTOR(output_t, VEC_c, GLOBAL, values, cell)
  EACH(l, VEC_c) {
    sum_t scaled = sum_from_bits(p->alpha) * sums[l];
    if (HAS_BETA) scaled += sum_from_bits(p->beta) * output_to_sum(values[l]);
    values[l] = FINISH(*p, scaled, column.bias + row * (index_t)p->bias_row + l * (index_t)p->bias_col);
  }
  STORE_VECTOR(output_t, VEC_c, GLOBAL, cell, values)
}
