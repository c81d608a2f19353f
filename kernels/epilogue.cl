// Takes a sum through the rendered device.Epilogue, whose bias is at the given position.

#if HAS_BIAS
#define FINISH(p, sum, at) evaluate(&(p).scalars, sum, bias[at])
#else
#define FINISH(p, sum, at) evaluate(&(p).scalars, sum)
#endif
