// Orthant lists, checks and times the devices of a machine, and shows array files.
// Run "orthant help" for its commands.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/orthant-go/orthant/backends"
	"github.com/orthant-go/orthant/device"
)

const usage = `usage:
  orthant                       lists the devices, and checks and times a product on each
  orthant devices               lists the devices and their versions, or what to install
  orthant check [flags]         runs the conformance suite
  orthant bench [flags]         times the headline cases
  orthant show FILE [NAME...]   prints a .npy file; lists a .npz or safetensors file, or prints arrays in it

"orthant check -h" and "orthant bench -h" list the flags.
`

var errUsage = errors.New("usage")

func main() {
	switch err := run(os.Stdout, os.Args[1:]); {
	case errors.Is(err, errUsage):
		fmt.Fprint(os.Stderr, usage)
		os.Exit(2)
	case err != nil:
		fmt.Fprintln(os.Stderr, explain(err))
		os.Exit(1)
	}
}

func run(out io.Writer, args []string) error {
	if len(args) == 0 {
		return survey(out)
	}
	switch command, args := args[0], args[1:]; {
	case command == "devices" && len(args) == 0:
		return list(out, versions)
	case command == "check":
		return check(args)
	case command == "bench":
		return benchmark(out, args)
	case command == "show" && len(args) > 0:
		return show(out, args[0], args[1:])
	case command == "help", command == "-h", command == "-help", command == "--help":
		_, err := io.WriteString(out, usage)
		return err
	}
	return errUsage
}

// explain leaves out the call and its line, which here are this program's own.
func explain(err error) string {
	if cause, ok := errors.AsType[*device.Error](err); ok && cause.Log == "" {
		return cause.Detail
	}
	return err.Error()
}

// openChosen adds -device to flags, parses args, and opens that device.
func openChosen(flags *flag.FlagSet, args []string) (device.Device, error) {
	name := flags.String("device", "auto", "cpu, cuda[:N], opencl[:N], or auto for the best GPU, else the CPU")
	if err := flags.Parse(args); err != nil || flags.NArg() > 0 {
		return nil, errUsage
	}
	return backends.Open(*name)
}
