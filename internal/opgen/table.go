package main

// code holds one expression per family of types. Signed and unsigned fall back
// on integer, and every family but logical on numeric. An op is defined on the
// families that have code.
//
// The arguments are a and b, of type T. Code with a return statement is a whole
// function body. In C, U is an unsigned type of 32 bits or more that holds a T,
// so that arithmetic wraps; BITS is the width of T.
type code struct{ logical, signed, unsigned, integer, floating, numeric string }

type op struct {
	name string
	// doc completes "<name> returns ...". An op with none has no methods.
	doc       string
	binary    bool
	predicate bool
	costly    bool
	// scalar adds the form whose second operand is one value.
	scalar bool
	cpu    code
	gpu    code
}

func everywhere(expr string) code { return code{logical: expr, numeric: expr} }

func bitwise(name, doc, operator string) op {
	expr := code{logical: "a " + operator + " b", integer: "a " + operator + " b"}
	return op{name: name, doc: doc, binary: true, scalar: true, cpu: expr, gpu: expr}
}

func comparison(name, operator string) op {
	expr := everywhere("a " + operator + " b")
	return op{name: name, doc: "whether x " + operator + " y", binary: true, predicate: true, scalar: true, cpu: expr, gpu: expr}
}

func wrapping(name, operator string) op {
	expr := "a " + operator + " b"
	return op{name: name, doc: "x " + operator + " y", binary: true, scalar: true,
		cpu: code{numeric: expr}, gpu: code{floating: expr, integer: "(U)a " + operator + " (U)b"}}
}

func function(name, doc, goFunc, c string) op {
	return op{name: name, doc: doc, costly: true, cpu: code{floating: "T(" + goFunc + "(float64(a)))"}, gpu: code{floating: c}}
}

func rounding(name, doc, goFunc, c string) op {
	o := function(name, doc, goFunc, c)
	o.cpu.integer, o.gpu.integer, o.costly = "a", "a", false
	return o
}

var table = []op{
	wrapping("Add", "+"),
	wrapping("Sub", "-"),
	wrapping("Mul", "*"),
	// Zero divisors are reported before a kernel runs; kernels only avoid the trap.
	{name: "Div", costly: true, doc: "x / y. Integers truncate, and a zero divisor is ErrDivideByZero", binary: true, scalar: true,
		cpu: code{floating: "a / b", integer: "a / nonzero(b)"},
		gpu: code{floating: "a / b", unsigned: "a / (b ? b : 1)", signed: "b == -1 ? (T)(0 - (U)a) : a / (b == 0 || b == -1 ? 1 : b)"}},
	{name: "Mod", costly: true, doc: "the remainder of x / y. It has the sign of x for integers, as in Go, and of y for floats, as in NumPy", binary: true, scalar: true,
		cpu: code{floating: "floorMod(a, b)", integer: "a % nonzero(b)"},
		gpu: code{
			floating: "T r = fmod(a, b); return r == 0 ? copysign(r, b) : (r < 0) != (b < 0) ? r + b : r;",
			unsigned: "a % (b ? b : 1)", signed: "a % (b == 0 || b == -1 ? 1 : b)"}},
	{name: "Pow", costly: true, doc: "x to the power y. For integers, a negative power truncates as 1 / x does", binary: true,
		cpu: code{floating: "T(pow(float64(a), float64(b)))", integer: "integerPow(a, b)"},
		gpu: code{floating: "pow(a, b)", integer: `if (b < 1 && b != 0 && a != 1 && a != (T)-1) return 0;
			U power = 1, base = a;
			for (U rest = b; rest; rest >>= 1, base *= base) if (rest & 1) power *= base;
			return power;`}},
	{name: "Maximum", doc: "the larger of x and y, or NaN if either is", binary: true, scalar: true,
		cpu: everywhere("pick(a > b || isNaN(a), a, b)"), gpu: everywhere("a > b || a != a ? a : b")},
	{name: "Minimum", doc: "the smaller of x and y, or NaN if either is", binary: true, scalar: true,
		cpu: everywhere("pick(a < b || isNaN(a), a, b)"), gpu: everywhere("a < b || a != a ? a : b")},

	comparison("Equal", "=="),
	comparison("NotEqual", "!="),
	comparison("Less", "<"),
	comparison("LessEqual", "<="),
	comparison("Greater", ">"),
	comparison("GreaterEqual", ">="),
	{name: "IsNaN", doc: "whether x is NaN", predicate: true, cpu: code{numeric: "isNaN(a)"}, gpu: code{numeric: "a != a"}},

	bitwise("And", "x and y: logical for bool, bitwise for integers", "&"),
	bitwise("Or", "x or y: logical for bool, bitwise for integers", "|"),
	bitwise("Xor", "the exclusive or of x and y: logical for bool, bitwise for integers", "^"),
	{name: "Not", doc: "the complement of x: logical for bool, bitwise for integers",
		cpu: code{logical: "a ^ 1", integer: "^a"}, gpu: code{logical: "a ^ 1", integer: "~a"}},
	{name: "ShiftLeft", doc: "x << y. A count that is negative or too large shifts every bit out", binary: true, scalar: true,
		cpu: code{integer: "a << uint64(b)"}, gpu: code{integer: "(U)b < BITS ? (U)a << b : 0"}},
	{name: "ShiftRight", doc: "x >> y. A count that is negative or too large shifts every bit out", binary: true, scalar: true,
		cpu: code{integer: "a >> uint64(b)"}, gpu: code{signed: "a >> ((U)b < BITS ? b : BITS - 1)", unsigned: "b < BITS ? a >> b : 0"}},

	{name: "Neg", doc: "-x", cpu: code{numeric: "-a"}, gpu: code{floating: "-a", integer: "0 - (U)a"}},
	{name: "Abs", doc: "the magnitude of x",
		cpu: code{floating: "T(math.Abs(float64(a)))", signed: "max(a, -a)", unsigned: "a"},
		gpu: code{floating: "fabs(a)", signed: "a < 0 ? 0 - (U)a : (U)a", unsigned: "a"}},
	{name: "Sign", doc: "-1, 0 or 1 by the sign of x, and NaN for NaN",
		cpu: code{numeric: "pick(isNaN(a), a, T(bit(a > 0))-T(bit(a < 0)))"},
		gpu: code{numeric: "a != a ? a : (T)((a > 0) - (a < 0))", unsigned: "a != 0"}},
	{name: "Square", doc: "x * x", cpu: code{numeric: "a * a"}, gpu: code{floating: "a * a", integer: "(U)a * (U)a"}},
	{name: "ReLU", doc: "the larger of x and 0, or NaN if x is", cpu: code{numeric: "pick(a <= 0, 0, a)"}, gpu: code{numeric: "a <= 0 ? (T)0 : a"}},
	rounding("Floor", "x rounded down", "math.Floor", "floor(a)"),
	rounding("Ceil", "x rounded up", "math.Ceil", "ceil(a)"),
	rounding("Round", "x rounded to the nearest whole number, ties to even", "math.RoundToEven", "rint(a)"),

	function("Sqrt", "the square root of x", "math.Sqrt", "sqrt(a)"),
	{name: "Rsqrt", costly: true, doc: "1 / sqrt(x)", cpu: code{floating: "1 / T(math.Sqrt(float64(a)))"}, gpu: code{floating: "1 / sqrt(a)"}},
	function("Exp", "e to the power x", "exp", "exp(a)"),
	function("Expm1", "exp(x) - 1, accurately near 0", "math.Expm1", "expm1(a)"),
	function("Log", "the natural logarithm of x", "log", "log(a)"),
	function("Log1p", "log(1 + x), accurately near 0", "math.Log1p", "log1p(a)"),
	function("Sin", "the sine of x", "math.Sin", "sin(a)"),
	function("Cos", "the cosine of x", "math.Cos", "cos(a)"),
	function("Tanh", "the hyperbolic tangent of x", "math.Tanh", "fabs(a) > 20 ? copysign((T)1, a) : tanh(a)"), // PoCL's never reaches 1
	function("Erf", "the error function of x", "math.Erf", "erf(a)"),
	function("Sigmoid", "1 / (1 + exp(-x))", "sigmoid", "T e = exp(-fabs(a)); return (a < 0 ? e : (T)1) / (1 + e);"),
	function("GELU", "x times the normal distribution function of x", "gelu",
		"return a < -40 ? (T)-0.0f : a / 2 * erfc(a * REAL(-0.70710678118654752440));"),

	// Random is number a of the SplitMix64 sequence that starts from state b.
	{name: "Random", costly: true, binary: true,
		cpu: code{unsigned: "T(splitMix(uint64(a), uint64(b)))"},
		gpu: code{unsigned: `u64 z = b + (a + 1) * 0x9e3779b97f4a7c15;
			z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
			z = (z ^ z >> 27) * 0x94d049bb133111eb;
			return z ^ z >> 31;`}},
	// MulHigh is the upper half of a 128-bit product.
	{name: "MulHigh", costly: true, binary: true,
		cpu: code{unsigned: "T(mulHigh(uint64(a), uint64(b)))"}, gpu: code{unsigned: "mul_high64(a, b)"}},
}
