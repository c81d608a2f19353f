package device

import (
	"errors"
	"fmt"
	"strings"
)

// Every error of the library wraps one of these; test with errors.Is.
var (
	ErrShape          = errors.New("invalid shape")
	ErrDType          = errors.New("unsupported element type")
	ErrDeviceMismatch = errors.New("device mismatch")
	ErrOutOfMemory    = errors.New("out of memory")
	ErrFreed          = errors.New("memory was freed")
	ErrClosed         = errors.New("already closed")
	ErrUnavailable    = errors.New("device unavailable")
	ErrIndex          = errors.New("index out of range")
	ErrDivideByZero   = errors.New("integer division by zero")
	ErrReadOnly       = errors.New("read-only destination")
	// ErrArgument is a nil matrix, or a value that no other sentinel covers.
	ErrArgument = errors.New("invalid argument")
	// ErrDriver is a failure inside a vendor's driver, compiler or library.
	ErrDriver = errors.New("driver failure")
)

// Error is the library's one error type. Fields that do not apply are zero.
type Error struct {
	// Err is the sentinel.
	Err    error
	Detail string

	// Op is the failed call, and Shapes, DType and Device describe its operands.
	Op     string
	Shapes [][]int
	DType  string
	Device string
	// File and Line locate the call in the user's program.
	File string
	Line int

	// Code is the vendor's status code, and Log its compiler's output.
	Code int
	Log  string
}

// Errorf returns an Error that wraps sentinel.
func Errorf(sentinel error, format string, args ...any) *Error {
	return &Error{Err: sentinel, Detail: fmt.Sprintf(format, args...)}
}

func (e *Error) Unwrap() error { return e.Err }

func (e *Error) Error() string {
	var b strings.Builder
	b.WriteString("orthant: ")
	if e.Op != "" {
		b.WriteString(e.Op)
		for _, shape := range e.Shapes {
			fmt.Fprint(&b, " ", shape)
		}
		if e.DType != "" {
			b.WriteString(" " + e.DType)
		}
		if e.Device != "" {
			b.WriteString(" on " + e.Device)
		}
		b.WriteString(": ")
	}
	fmt.Fprintf(&b, "%v: %s", e.Err, e.Detail)
	if e.File != "" {
		fmt.Fprintf(&b, " (%s:%d)", e.File, e.Line)
	}
	if e.Log != "" {
		b.WriteString("\n" + e.Log)
	}
	return b.String()
}
