// An index space of RANK axes and the OPERANDS walked over it, destination
// first. One axis may count vectors of VEC elements, which lie `lane` apart.

typedef struct { i64 offset, lane, stride[RANK]; } Place;
typedef struct { Divisor axis[RANK]; Place operand[OPERANDS]; } Space;

DEVICE void start_at_origin(const Space *s, index_t *at) {
  EACH(o, OPERANDS) at[o] = s->operand[o].offset;
}

DEVICE void move_along(const Space *s, int axis, index_t steps, index_t *at) {
  EACH(o, OPERANDS) at[o] += steps * (index_t)s->operand[o].stride[axis];
}

// Moves each operand's position by a row-major index into axes [from, to).
DEVICE void move_by(const Space *s, int from, int to, index_t index, index_t *at) {
  UNROLL for (int axis = RANK - 1; axis >= 0; axis--) {
    if (axis >= from && axis < to) move_along(s, axis, axis == from ? index : peel(&index, s->axis[axis]), at);
  }
}
