package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"regexp"
	"slices"
	"time"

	"github.com/orthant-go/orthant/bench"
	"github.com/orthant-go/orthant/device"
)

func benchmark(out io.Writer, args []string) (err error) {
	flags, pattern := flag.NewFlagSet("bench", flag.ExitOnError), new(regexp.Regexp)
	flags.TextVar(pattern, "run", regexp.MustCompile(""), "only the cases whose name matches this regular `expression`")
	dev, err := openChosen(flags, args)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, dev.Close()) }()
	cases := slices.DeleteFunc(bench.Cases(dev.Info()), func(c bench.Case) bool { return !pattern.MatchString(c.Name) })
	if len(cases) == 0 {
		return fmt.Errorf("no case matches %q", pattern)
	}
	fmt.Fprintf(out, "%s (%s)\n", dev.Info().ID, summary(dev.Info()))
	for _, c := range cases {
		switch seconds, err := timeCase(dev, c); {
		case errors.Is(err, device.ErrOutOfMemory), errors.Is(err, device.ErrDType):
			fmt.Fprintf(out, "%-32s%s: %s\n", "not run", c.Name, explain(err))
		case err != nil:
			return err
		default:
			rate, unit := c.Rate(seconds)
			fmt.Fprintf(out, "%10.1f µs %8.1f %-7s  %s\n", seconds*1e6, rate, unit, c.Name)
		}
	}
	return nil
}

func timeCase(dev device.Device, c bench.Case) (seconds float64, err error) {
	runner, err := c.Prepare(dev)
	if runner != nil {
		defer runner.Close()
	}
	if err != nil {
		return 0, err
	}
	return measure(func(n int) error {
		_, err := runner.Time(n)
		return err
	})
}

// measure returns the seconds that one repetition takes, in the first batch that lasts a tenth of a second.
func measure(repeat func(n int) error) (seconds float64, err error) {
	for n := 1; ; n *= 2 {
		start := time.Now()
		err := repeat(n)
		if seconds = time.Since(start).Seconds(); err != nil || seconds >= 0.1 {
			return seconds / float64(n), err
		}
	}
}
