package main

import "fmt"

// reduction yields four methods: on Matrix and on Expr, dropping and keeping the axes.
type reduction struct {
	Name string
	// Doc completes "<Name> returns ...".
	Doc string
	// Params and Args are those that come before the axes.
	Params, Args string
	// Result is the element type of the one result; empty means values and indices.
	Result string
	// Call is the method of array.Expr, with "over" for the axes.
	Call string
}

const argDoc = "the position of the first NaN, else of the first %s, counted row-major over the axes in the order listed"

var reductions = []reduction{
	{Name: "Sum", Doc: "the sum, which does not drift with its length. Integers wrap; widen them with LazyCast", Result: "T", Call: "Reduce(device.Sum, over)"},
	{Name: "Prod", Doc: "the product", Result: "T", Call: "Reduce(device.Prod, over)"},
	{Name: "Max", Doc: "the maximum, or NaN if there is one", Result: "T", Call: "Reduce(device.Max, over)"},
	{Name: "Min", Doc: "the minimum, or NaN if there is one", Result: "T", Call: "Reduce(device.Min, over)"},
	{Name: "ArgMax", Doc: fmt.Sprintf(argDoc, "maximum"), Result: "int64", Call: "Position(device.Max, over)"},
	{Name: "ArgMin", Doc: fmt.Sprintf(argDoc, "minimum"), Result: "int64", Call: "Position(device.Min, over)"},
	{Name: "MaxArgMax", Doc: "Max and ArgMax from one pass", Call: "Locate(device.Max, over)"},
	{Name: "MinArgMin", Doc: "Min and ArgMin from one pass", Call: "Locate(device.Min, over)"},
	{Name: "Mean", Doc: "the arithmetic mean", Result: "T", Call: "Mean(over)"},
	{Name: "Var", Doc: "the mean squared distance from the mean, dividing by N. It reads its input twice", Result: "T", Call: "Spread(over, false)"},
	{Name: "Std", Doc: "the square root of Var", Result: "T", Call: "Spread(over, true)"},
	{Name: "Norm", Doc: "the vector p-norm. With p = 0 it counts what is not zero, and with ±Inf it is the largest or smallest magnitude",
		Params: "p float64, ", Args: "p, ", Result: "T", Call: "Norm(p, over)"},
	{Name: "LogSumExp", Doc: "log(Σ exp(x)) without overflow. It reads its input twice", Result: "T", Call: "LogSumExp(over)"},
	{Name: "Any", Doc: "whether some element is true or not zero", Result: "bool", Call: "Any(over)"},
	{Name: "All", Doc: "whether every element is true or not zero", Result: "bool", Call: "All(over)"},
	{Name: "CountNonzero", Doc: "how many elements are true or not zero", Result: "int64", Call: "CountNonzero(over)"},
}
