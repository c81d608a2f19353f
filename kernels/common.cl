// Types and conversions. GROUP is the work-group size, a power of two, and
// index_t is 32 bits wide whenever every position and count fits.

typedef signed char i8;
typedef short i16;
typedef int i32;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;

#define UNROLL _Pragma("unroll")
#define EACH(i, count) UNROLL for (int i = 0; i < (count); i++)
#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)

// The types that move 1 to 16 aligned bytes in one instruction.
typedef u8 bytes1;
typedef u16 bytes2;
typedef u32 bytes4;
typedef uint2 bytes8;
typedef uint4 bytes16;

// Copy count elements of T between an array and aligned memory in the given address space.
#define LOAD_VECTOR(T, count, space, to, from) {                                              \
    union { T lane[count]; bytes1 b1; bytes2 b2; bytes4 b4; bytes8 b8; bytes16 b16[4]; } u;   \
    space const T *p = from;                                                                  \
    if (count == 1) u.lane[0] = *p;                                                           \
    else if (count * sizeof(T) == 2) u.b2 = *(space const bytes2 *)p;                         \
    else if (count * sizeof(T) == 4) u.b4 = *(space const bytes4 *)p;                         \
    else if (count * sizeof(T) == 8) u.b8 = *(space const bytes8 *)p;                         \
    else EACH(q_, (int)(count * sizeof(T) / 16)) u.b16[q_] = ((space const bytes16 *)p)[q_];  \
    EACH(l_, count) (to)[l_] = u.lane[l_];                                                    \
  }
#define STORE_VECTOR(T, count, space, to, from) {                                             \
    union { T lane[count]; bytes1 b1; bytes2 b2; bytes4 b4; bytes8 b8; bytes16 b16[4]; } u;   \
    space T *p = to;                                                                          \
    EACH(l_, count) u.lane[l_] = (from)[l_];                                                  \
    if (count == 1) *p = u.lane[0];                                                           \
    else if (count * sizeof(T) == 2) *(space bytes2 *)p = u.b2;                               \
    else if (count * sizeof(T) == 4) *(space bytes4 *)p = u.b4;                               \
    else if (count * sizeof(T) == 8) *(space bytes8 *)p = u.b8;                               \
    else EACH(q_, (int)(count * sizeof(T) / 16)) ((space bytes16 *)p)[q_] = u.b16[q_];        \
  }

DEVICE float bfloat16_to_float32(u16 h) { return as_float((u32)h << 16); }

DEVICE u16 float32_to_bfloat16(float f) {
  u32 bits = as_uint(f);
  return f != f ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

#if USES_FLOAT64
// Narrows so that a second rounding, to a half, gives what one rounding would.
DEVICE float round_to_odd(double d) {
  float f = (float)d;
  if (f == d || d != d) return f;
  return as_float((as_uint(f) - (fabs((double)f) > fabs(d))) | 1);
}
#endif

// A size, with the multiplier and shift that divide 31-bit numbers by it.
typedef struct { i64 size, reciprocal; } Divisor;

DEVICE index_t divide(index_t n, Divisor d) {
  if (sizeof(index_t) == 8) return n / d.size;
  return (mul_high32(n, (u32)d.reciprocal) + (u32)n) >> (int)(d.reciprocal >> 32);
}

// Returns *n modulo d, and leaves the quotient in *n.
DEVICE index_t peel(index_t *n, Divisor d) {
  index_t whole = *n;
  *n = divide(whole, d);
  return whole - *n * (index_t)d.size;
}

DEVICE index_t lesser(index_t a, index_t b) { return a < b ? a : b; }
