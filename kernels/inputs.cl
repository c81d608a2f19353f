// Feeds the rendered expression. INPUTS(X) calls X(operand, type, access) for
// each input, and evaluate() takes the scalars and one value of each.

#define INPUT_PARAMETER(i, T, access) , GLOBAL const T *in##i
#define INPUT_ARGUMENT(i, T, access) , in##i

#define READ_PACKED(i, T) LOAD_VECTOR(T, VEC, GLOBAL, value##i, in##i + at[i])
#define READ_STRIDED(i, T) EACH(l, VEC) value##i[l] = in##i[at[i] + l * (index_t)s->operand[i].lane];
#define READ_COUNTER(i, T) EACH(l, VEC) value##i[l] = at[i] + l * (index_t)s->operand[i].lane;
// A tiled input is passed as its one value.
#define READ_TILED(i, T) value##i[0] = tiled##i;
#define READ(i, T, access) T value##i[VEC]; READ_##access(i, T)
#define LANE(i, T, access) , value##i[l]

// OpenCL C has no variadic macros, so what starts with a comma needs a form of its own.
#define IF_TILED_PACKED(code)
#define IF_TILED_STRIDED(code)
#define IF_TILED_COUNTER(code)
#define IF_TILED_TILED(code) code
#define APPEND_IF_TILED_PACKED(item)
#define APPEND_IF_TILED_STRIDED(item)
#define APPEND_IF_TILED_COUNTER(item)
#define APPEND_IF_TILED_TILED(item) , item
#define TILED_PARAMETER(i, T, access) APPEND_IF_TILED_##access(T tiled##i)

// Computes the VEC results at the given positions.
DEVICE void evaluate_at(const Space *s, const Scalars *scalars, const index_t *at, result_t *result
                        INPUTS(INPUT_PARAMETER) INPUTS(TILED_PARAMETER)) {
  INPUTS(READ)
  EACH(l, VEC) result[l] = evaluate(scalars INPUTS(LANE));
}
