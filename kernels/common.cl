// Types and conversions. GROUP is the work-group size, a power of two, and
// index_t is 32 bits wide whenever every position and count fits.

typedef signed char i8;
typedef short i16;
typedef int i32;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;

#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#define EACH(i, count) UNROLL for (int i = 0; i < (count); i++)
#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)

#if FLOATING
#define MUL_ADD(a, b, c) fma(a, b, c)
#else
#define MUL_ADD(a, b, c) ((a) * (b) + (c))
#endif

// Keeps what each addition loses to rounding, so that a float sum does not drift.
#define ADD_COMPENSATED(T, total, lost, term) {                                                 \
    T sum_ = (total) + (term), back_ = sum_ - (total);                                          \
    T loss_ = ((total) - (sum_ - back_)) + ((term) - back_);                                    \
    if (loss_ == loss_) (lost) += loss_;                                                        \
    (total) = sum_;                                                                             \
  }

// The types that move 2 to 16 aligned bytes in one instruction.
typedef u16 bytes2;
typedef u32 bytes4;
typedef uint2 bytes8;
typedef uint4 bytes16;

// Copy count elements of T between an array and aligned memory in an address space.
#define VECTOR(T, count) union { T lane[count]; bytes2 b2; bytes4 b4; bytes8 b8; bytes16 b16[2]; }
#define LOAD_VECTOR(T, count, where, to, from) {                                                \
    VECTOR(T, count) v_;                                                                        \
    where const T *p_ = from;                                                                   \
    if (count == 1) v_.lane[0] = *p_;                                                           \
    else if (count * sizeof(T) == 2) v_.b2 = *(where const bytes2 *)p_;                         \
    else if (count * sizeof(T) == 4) v_.b4 = *(where const bytes4 *)p_;                         \
    else if (count * sizeof(T) == 8) v_.b8 = *(where const bytes8 *)p_;                         \
    else EACH(q_, (int)(count * sizeof(T) / 16)) v_.b16[q_] = ((where const bytes16 *)p_)[q_];  \
    EACH(l_, count) (to)[l_] = v_.lane[l_];                                                     \
  }
#define STORE_VECTOR(T, count, where, to, from) {                                               \
    VECTOR(T, count) v_;                                                                        \
    where T *p_ = to;                                                                           \
    EACH(l_, count) v_.lane[l_] = (from)[l_];                                                   \
    if (count == 1) *p_ = v_.lane[0];                                                           \
    else if (count * sizeof(T) == 2) *(where bytes2 *)p_ = v_.b2;                               \
    else if (count * sizeof(T) == 4) *(where bytes4 *)p_ = v_.b4;                               \
    else if (count * sizeof(T) == 8) *(where bytes8 *)p_ = v_.b8;                               \
    else EACH(q_, (int)(count * sizeof(T) / 16)) ((where bytes16 *)p_)[q_] = v_.b16[q_];        \
  }

DEVICE float bfloat16_to_float32(u16 h) { return as_float((u32)h << 16); }

#ifndef CONVERTS_TO_BFLOAT16
DEVICE u16 float32_to_bfloat16(float f) {
  u32 bits = as_uint(f);
  return f != f ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}
#endif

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

// Sends a value to the host. See Mailbox in internal/gpu.
DEVICE void post(volatile GLOBAL u64 *mailbox, i64 tag, u32 low, u32 high) {
  mailbox[0] = (u64)tag << 32 | low, mailbox[1] = (u64)tag << 32 | high;
}

// A negative position is a very large unsigned one.
#define INSIDE(position, size) (sizeof(index_t) == 4 ? (u32)(position) < (u32)(size) : (u64)(position) < (u64)(size))
