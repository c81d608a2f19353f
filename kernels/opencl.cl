// The OpenCL C 1.2 dialect. With cuda.cl, this is all that the kernels know of either.

#pragma OPENCL FP_CONTRACT OFF
#if USES_FLOAT64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

typedef long i64;
typedef ulong u64;

#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
#define LARGE_KERNEL KERNEL
#define DEVICE static inline __attribute__((always_inline))
#define GLOBAL __global
#define LOCAL __local
#define SHARED __local
#define ALIGNED(bytes) __attribute__((aligned(bytes)))
#define GROUP_ID get_group_id(0)
#define GROUP_COUNT get_num_groups(0)
#define LOCAL_ID ((int)get_local_id(0))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define ATOMIC_MAX atomic_max
#define ATOMIC_ADD32 atomic_add
#define AWAIT_EARLIER_KERNELS()

#define mul_high32(a, b) mul_hi((uint)(a), (uint)(b))
#define mul_high64(a, b) mul_hi((ulong)(a), (ulong)(b))

// OpenCL 1.2 promises only 32-bit atomics, so the carry is added by hand.
#define ATOMIC_ADD64 add_in_halves
DEVICE void add_in_halves(__global ulong *sum, ulong term) {
  __global uint *halves = (__global uint *)sum;
  uint low = atomic_add(halves, (uint)term) + (uint)term;
  atomic_add(halves + 1, (uint)(term >> 32) + (low < (uint)term));
}

// Loading and storing halves needs no cl_khr_fp16.
DEVICE float float16_to_float32(ushort h) { return vload_half(0, (const half *)&h); }

DEVICE ushort float32_to_float16(float f) {
  ushort h;
  vstore_half_rte(f, 0, (half *)&h);
  return h;
}
