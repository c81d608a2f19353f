// c = alpha*a*b + beta*c.

PRODUCT_KERNEL gemm(const Params p, GLOBAL output_t *c, GLOBAL const input_t *a, GLOBAL const input_t *b, GLOBAL const output_t *bias,
                    GLOBAL u8 *packed) {
  AWAIT_EARLIER_KERNELS();
  SHARED ALIGNED(64) sum_t tiles[LOCAL_SIZE];
  product(&p, c, a, b, bias, packed, tiles);
}
