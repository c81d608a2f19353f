// The CUDA dialect. With opencl.cl, this is all that the kernels know of either.

typedef long long i64;
typedef unsigned long long u64;

#define KERNEL extern "C" __global__ __launch_bounds__(GROUP) void
// Leaves registers for two work-groups on a multiprocessor, which then cover each other's waits.
#define LARGE_KERNEL extern "C" __global__ __launch_bounds__(GROUP, 2) void
#define DEVICE static __device__ __forceinline__
#define GLOBAL
#define LOCAL
#define SHARED __shared__
#define ALIGNED(bytes) __align__(bytes)
#define GROUP_ID blockIdx.x
#define GROUP_COUNT gridDim.x
#define LOCAL_ID ((int)threadIdx.x)
#define BARRIER() __syncthreads()
#define ATOMIC_MAX atomicMax
#define ATOMIC_ADD32 atomicAdd
#define ATOMIC_ADD64 atomicAdd

// From compute capability 9 on, a kernel is launched while the one before still
// runs, which hides the gap between them. So every kernel must start with this.
#if __CUDA_ARCH__ >= 900
#define AWAIT_EARLIER_KERNELS() asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory")
#else
#define AWAIT_EARLIER_KERNELS()
#endif

#if MEETINGS
__device__ unsigned arrivals[MEETINGS];

// Is true in the last of `groups` work-groups to arrive at a meeting, which can
// then read, through volatile pointers, what the others wrote. The count wraps to 0 for the next launch.
DEVICE bool is_last_to_arrive(int meeting, int groups) {
  __threadfence();
  __syncthreads();
  bool last = __syncthreads_or(threadIdx.x == 0 && atomicInc(arrivals + meeting, groups - 1) == groups - 1);
  __threadfence();
  return last;
}
#endif

#if POST
// The number of work-groups that have voted, and above it that of those that said yes.
__device__ u64 votes;

// Every work-item votes once. The last gets true, and learns whether any said yes.
DEVICE bool is_last_to_vote(bool *yes) {
  *yes = __syncthreads_or(*yes);
  if (threadIdx.x != 0) return false;
  u64 earlier = atomicAdd(&votes, (u64)*yes << 32 | 1);
  if ((unsigned)earlier != gridDim.x - 1) return false;
  votes = 0, *yes |= earlier >> 32 != 0;
  return true;
}
#endif

#define mul_high32 __umulhi
#define mul_high64 __umul64hi
#define as_float __uint_as_float
#define as_uint __float_as_uint
#define as_double __longlong_as_double
#define as_ulong (u64) __double_as_longlong

DEVICE float float16_to_float32(unsigned short h) {
  float f;
  asm("cvt.f32.f16 %0, %1;" : "=f"(f) : "h"(h));
  return f;
}

DEVICE unsigned short float32_to_float16(float f) {
  unsigned short h;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(h) : "f"(f));
  return h;
}

#if __CUDA_ARCH__ >= 800
#define CONVERTS_TO_BFLOAT16
DEVICE unsigned short float32_to_bfloat16(float f) {
  unsigned short h;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(h) : "f"(f));
  return h;
}
#endif
