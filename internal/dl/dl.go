// Package dl loads vendors' shared libraries at run time, without cgo.
package dl

import (
	"cmp"
	"reflect"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/orthant-go/orthant/device"
)

// Func is a C function whose arguments and result are integers or pointers.
type Func struct {
	Name    string
	address uintptr
}

// Call invokes f. A Go pointer stays valid if it is converted to uintptr in the
// argument list itself, of Call or of a wrapper with the same directive.
//
//go:uintptrescapes
func (f Func) Call(args ...uintptr) uintptr {
	result, _, _ := purego.SyscallN(f.address, args...)
	return result
}

// Library describes a shared library.
type Library struct {
	// Title names it for people, and Remedy tells them how to get it.
	Title, Remedy string
	// The file names on each system are tried in order.
	Unix, Windows, Darwin []string
}

// Load opens the library and fills a struct of Funcs. Each field's symbol is its
// `symbol` tag, or else the prefix, its name and any `suffix` tag. Failure is device.ErrUnavailable.
func Load[API any](l Library, prefix string, api *API) error {
	handle, err := l.open()
	if err != nil {
		return err
	}
	for field, value := range reflect.ValueOf(api).Elem().Fields() {
		f := Func{Name: cmp.Or(field.Tag.Get("symbol"), prefix+field.Name+field.Tag.Get("suffix"))}
		if f.address, err = lookup(handle, f.Name); err != nil {
			return device.Errorf(device.ErrUnavailable, "%s is too old, having no %s: %s", l.Title, f.Name, l.Remedy)
		}
		value.Set(reflect.ValueOf(f))
	}
	return nil
}

// CString returns s with a terminating zero.
func CString(s string) *byte { return &append([]byte(s), 0)[0] }

// GoString copies the C string at p.
func GoString(p *byte) string {
	n := 0
	for p != nil && *(*byte)(unsafe.Add(unsafe.Pointer(p), n)) != 0 {
		n++
	}
	return string(unsafe.Slice(p, n))
}
