package array

import (
	"errors"
	"runtime"
	"slices"
	"strings"

	"github.com/orthant-go/orthant/device"
)

const modulePath = "github.com/orthant-go/orthant/"

// Fail returns an array that carries err, described by Describe.
func Fail(err error, operands ...Expr) *Array { return &Array{err: Describe(err, operands...)} }

// Describe adds the public call, its place in the user's program and its
// operands to a library error that has none yet. Other errors pass unchanged.
// The operands' scopes record it.
func Describe(err error, operands ...Expr) error {
	if err == nil {
		return nil
	}
	err = withCall(err, operands)
	for _, x := range operands {
		x.anchor().Scope().Record(err)
	}
	return err
}

func withCall(err error, operands []Expr) error {
	var cause *device.Error
	if !errors.As(err, &cause) || cause.Op != "" || error(cause) != err { //nolint:errorlint // a user's wrapper must survive
		return err
	}
	e := *cause
	e.Op, e.File, e.Line = publicCall()
	for _, x := range operands {
		if dev := x.anchor().Device(); dev != nil {
			e.Shapes = append(e.Shapes, slices.Clone(x.Shape()))
			if e.Device == "" {
				e.DType, e.Device = x.DType().String(), dev.Info().ID
			}
		}
	}
	return &e
}

// publicCall finds the library's outermost frame, so that no op spends time on
// its name until it fails.
func publicCall() (name, file string, line int) {
	var callers [64]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers[:])])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if !insideLibrary(frame) {
			return name, frame.File, frame.Line
		}
		name = strings.TrimSuffix(frame.Function, "[...]")
		name = name[strings.LastIndexByte(name, '.')+1:]
	}
	return name, "", 0
}

func insideLibrary(frame runtime.Frame) bool {
	return !strings.HasSuffix(frame.File, "_test.go") &&
		(strings.HasPrefix(frame.Function, modulePath+"matrix") || strings.HasPrefix(frame.Function, modulePath+"internal/"))
}

// usable reports the first operand that failed, or that is not on the first one's device.
func usable(arrays ...*Array) error {
	for _, a := range arrays {
		if err := a.Err(); err != nil {
			return err
		}
		if a.Device() != arrays[0].Device() {
			return mismatch(arrays[0], a)
		}
	}
	return nil
}

func mismatch(a, b *Array) error {
	first, second := a.Device().Info().ID, b.Device().Info().ID
	if first == second {
		second = "a separately opened " + second
	}
	return device.Errorf(device.ErrDeviceMismatch, "operands are on %s and %s; move one with To", first, second)
}

// Require reports an operand that failed or whose type is not in class.
func Require(x Expr, class device.Class) error {
	if err := x.Err(); err != nil {
		return err
	}
	if !x.DType().Is(class) {
		return undefinedOn(x.DType())
	}
	return nil
}

func undefinedOn(dtype device.DType) error {
	return device.Errorf(device.ErrDType, "not defined on %v; convert with Cast", dtype)
}
