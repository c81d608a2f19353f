package main

import (
	"flag"
	"fmt"
	"regexp"
	"testing"

	"github.com/orthant-go/orthant/device/devicetest"
)

// check runs the suite under Go's own test runner, which prints the verdict and ends the process.
func check(args []string) error {
	flags := flag.NewFlagSet("check", flag.ExitOnError)
	full := flags.Bool("full", false, "add the largest inputs and many more random cases")
	group := flags.String("run", "", "only the groups that match this regular expression, such as Gemm|Conv")
	verbose := flags.Bool("v", false, "name each test as it runs")
	dev, err := openChosen(flags, args)
	if err != nil {
		return err
	}
	testing.Init()
	if err := flag.CommandLine.Parse([]string{
		fmt.Sprint("-test.short=", !*full), fmt.Sprint("-test.v=", *verbose), "-test.run=/(" + *group + ")",
	}); err != nil {
		return err
	}
	fmt.Printf("Checking %s (%s)\n", dev.Info().ID, summary(dev.Info()))
	if !dev.Info().SharesHostMemory {
		fmt.Println("The first run compiles many kernels, and can take minutes.")
	}
	testing.Main(regexp.MatchString, []testing.InternalTest{{Name: "Conformance", F: func(t *testing.T) { devicetest.Run(t, dev) }}}, nil, nil)
	return nil
}
