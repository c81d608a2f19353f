// One transform of Winograd's algorithm: a work-item maps an IN by IN tile to
// matrix * tile * transpose(matrix).

typedef struct { Tiles tiles; i64 matrix[OUT][IN]; } Params;

KERNEL winograd(const Params p, GLOBAL sum_t *out, GLOBAL const sum_t *in) {
  AWAIT_EARLIER_KERNELS();
  index_t at[OPERANDS];
  sum_t tile[IN][IN];
  if (!read_tile(&p.tiles, in, at, tile)) return;
  EACH(r, OUT) {
    sum_t line[IN];
    EACH(j, IN) {
      line[j] = 0;
      EACH(i, IN) line[j] = fma(sum_from_bits(p.matrix[r][i]), tile[i][j], line[j]);
    }
    EACH(c, OUT) {
      sum_t sum = 0;
      EACH(j, IN) sum = fma(sum_from_bits(p.matrix[c][j]), line[j], sum);
      if (has_output(&p.tiles, at, r, c))
        out[at[0] + r * (index_t)p.tiles.to.row + c * (index_t)p.tiles.to.col] = sum;
    }
  }
}
