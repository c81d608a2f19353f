// Implicit-gemm convolution. With OPTIONAL, nothing is done unless an earlier kernel has raised a flag.

PRODUCT_KERNEL conv(const Params p, GLOBAL output_t *y, GLOBAL const input_t *x, GLOBAL const input_t *w, GLOBAL const output_t *bias,
                    GLOBAL const int *wanted, GLOBAL u8 *packed) {
  AWAIT_EARLIER_KERNELS();
  SHARED ALIGNED(64) sum_t tiles[LOCAL_SIZE];
  if (OPTIONAL && !*wanted) return;
  product(&p, y, w, x, bias, packed, tiles);
}
