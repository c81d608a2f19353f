// The operands of a strided, batched gemm, for product.cl. The batch's operands are c, a and b.

typedef struct { i64 line, k; } Strides;
typedef struct {
  Space batch;
  Scalars scalars;
  i64 bias, bias_row, bias_col;
  Strides a, b;
  Divisor down, across, parts;
  i64 m, n, k, part_k, c_row, c_col, alpha, beta;
} Params;

DEVICE index_t start_of(const Params *p, int operand, index_t batch) {
  index_t at[OPERANDS];
  start_at_origin(&p->batch, at);
  move_by(&p->batch, 0, RANK, batch, at);
  return at[operand];
}

#define OPERAND(X, operand, size)                                                                       \
  typedef index_t Line_##X;                                                                             \
  DEVICE Line_##X line_##X(const Params *p, index_t batch, index_t i) {                                 \
    return start_of(p, operand, batch) + lesser(i, p->size - (ALONG_K_##X ? 1 : VEC_##X)) * (index_t)p->X.line; \
  }                                                                                                     \
  DEVICE void fetch_##X(const Params *p, GLOBAL const input_t *memory, Line_##X line, index_t k, sum_t *out) { \
    input_t raw[VEC_##X];                                                                               \
    LOAD_VECTOR(input_t, VEC_##X, GLOBAL, raw, memory + (line + k * (VEC_##X > 1 && ALONG_K_##X ? 1 : (index_t)p->X.k))) \
    EACH(l, VEC_##X) out[l] = input_to_sum(raw[l]);                                                     \
  }

OPERAND(a, 1, m)
OPERAND(b, 2, n)
