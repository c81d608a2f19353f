package main

import (
	_ "embed"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/orthant-go/orthant/bench"
)

//go:embed peer.py
var source string

// request prepares a case if it has a Peer, and otherwise times Runs runs.
type request struct {
	Peer                            bench.Peer
	Device, DeviceName, DType, Code string
	Shapes                          [][]int
	Runs                            int
}

// script is peer.py, which answers a line of JSON with another.
type script struct {
	process *exec.Cmd
	input   io.WriteCloser
	output  *json.Decoder
}

func (s *script) start() error {
	process := exec.Command(*python, "-c", source)
	// Otherwise glibc may unmap each large result, and the peer spends its time on page faults.
	process.Env = append(os.Environ(), "MALLOC_MMAP_MAX_=0", "MALLOC_TRIM_THRESHOLD_=4000000000")
	process.Stderr = os.Stderr
	input, inputErr := process.StdinPipe()
	output, outputErr := process.StdoutPipe()
	if err := errors.Join(inputErr, outputErr, process.Start()); err != nil {
		return err
	}
	s.process, s.input, s.output = process, input, json.NewDecoder(output)
	return nil
}

func (s *script) stop() {
	if s.process != nil {
		_ = errors.Join(s.input.Close(), s.process.Wait()) // it has reported any failure already
	}
}

func (s *script) ask(r request) (time.Duration, error) {
	var reply struct {
		Nanoseconds time.Duration
		Error       string
	}
	if err := json.NewEncoder(s.input).Encode(r); err != nil {
		return 0, err
	}
	if err := s.output.Decode(&reply); err != nil || reply.Error == "" {
		return reply.Nanoseconds, err
	}
	return 0, errors.New(reply.Error)
}

func (s *script) prepare(r request) (runner, error) {
	if s.process == nil {
		if err := s.start(); err != nil {
			return nil, err
		}
	}
	_, err := s.ask(r)
	return s, err
}

func (s *script) Time(n int) (time.Duration, error) { return s.ask(request{Runs: n}) }

// Close leaves the inputs for the next case to replace.
func (s *script) Close() {}
