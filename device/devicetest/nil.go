package devicetest

import (
	"reflect"
	"testing"

	"github.com/orthant-go/orthant/device"
)

// Nil calls the methods of the nil pointer that a failed Open returns,
// with zero arguments. None may panic, and only Close may report success.
func Nil(t *testing.T, dev device.Device) {
	t.Helper()
	for method, call := range reflect.ValueOf(dev).Methods() {
		t.Run(method.Name, func(t *testing.T) {
			defer func() {
				if failure := recover(); failure != nil {
					t.Error(failure)
				}
			}()
			var arguments []reflect.Value
			for parameter := range call.Type().Ins() {
				arguments = append(arguments, reflect.Zero(parameter))
			}
			for _, result := range call.Call(arguments) {
				if result.Type() == reflect.TypeFor[error]() && result.IsNil() != (method.Name == "Close") {
					t.Errorf("got error %v", result)
				}
			}
		})
	}
}
