// What the windowed kernels share. The operands of their Space are y, x, w and
// the bias, and then counters that hold a position along a spatial axis of x.

enum { Y, X, W, BIAS, COUNTERS };
