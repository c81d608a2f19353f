// Package matrix provides [Matrix], an n-dimensional array that computes on
// whichever device holds its memory. Where these docs are silent, it does as
// NumPy does.
//
// # Errors
//
// An operation that yields a matrix returns only the matrix. If it fails, the
// result carries the error, later operations pass it on, and [Matrix.Err], every
// read and printing report it. An operation that writes into a destination
// returns an error, and leaves the destination as it was. Errors are of type
// [device.Error] and wrap a sentinel such as [device.ErrShape].
//
// # Shapes
//
// A matrix has 0 to 16 axes, and sizes may be 0. Negative axes and indices
// count from the end. Element-wise operations broadcast. Views share memory,
// and any view is a valid operand. Results are packed in row-major order.
// Operands must be on the same device; only [Matrix.To] moves data between devices.
//
// A destination that overlaps an input gets the result it would get had the
// input been copied first.
//
// # Fusion
//
// [Matrix.Lazy] starts an [Expr], whose element-wise operations, and a reduction
// at their end, run as one pass with no temporaries.
//
// # Memory
//
// Dropping a matrix is always correct. [Matrix.Free] returns its memory at once,
// and [Matrix.In] collects results in a scope that frees them together.
//
// # Numbers
//
// Integers wrap, divide and take remainders as Go's do. [Float16] and [BFloat16]
// compute and accumulate in float32. Arithmetic on bool, and means or
// transcendental functions of integers, are [device.ErrDType]. The same inputs
// on the same device give the same bits at any thread count.
//
// # Other packages
//
// Below this one, nn has neural-network layers, npy and safetensors read and write
// files, gonumx and images convert, and matrixcmp compares matrices in tests.
package matrix
