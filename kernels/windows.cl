// What the windowed kernels share. The operands of their Space are y, x, w and
// the bias, and then counters that hold a position along a spatial axis of x.

enum { Y, X, W, BIAS, COUNTERS };

#if HAS_BIAS
#define FINISH(p, sum, at) evaluate(&(p).scalars, sum, bias[at])
#else
#define FINISH(p, sum, at) evaluate(&(p).scalars, sum)
#endif
