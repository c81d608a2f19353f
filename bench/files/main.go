// Files times loading and saving a large float32 array beside NumPy and Python's
// safetensors, and prints the peer's time over ours as a Markdown table.
//
// Each timing has a process of its own, so that neither side reuses memory.
package main

import (
	"cmp"
	_ "embed"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/orthant-go/orthant/backends/cpu"
	"github.com/orthant-go/orthant/matrix"
	"github.com/orthant-go/orthant/matrix/npy"
	"github.com/orthant-go/orthant/matrix/safetensors"
)

//go:embed peer.py
var peer string

var (
	python    = flag.String("python", "python3", "an interpreter that has NumPy and safetensors")
	folder    = flag.String("dir", os.TempDir(), "where to put the files")
	mebibytes = flag.Int("mib", 1024, "the size of the array")
	rounds    = flag.Int("rounds", 5, "how often to alternate; the best time counts")
	replace   = flag.Bool("replace", false, "also time saving over a file, which waits for the disk")
)

func main() {
	flag.Parse()
	log.SetFlags(0)
	run := compare
	if flag.NArg() == 2 {
		run = func() error { return timeOnce(flag.Arg(0), flag.Arg(1)) }
	}
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func compare() error {
	dir, err := os.MkdirTemp(*folder, "orthant")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // the timings stand
	fmt.Println("| Case | ms | Peer | Peer ms | Ratio |\n|---|--:|---|--:|--:|")
	actions, size := []string{"save", "load"}, strconv.Itoa(*mebibytes)
	if *replace {
		actions = append(actions, "replace")
	}
	for _, format := range []struct{ extension, peer string }{{".npy", "numpy"}, {".safetensors", "safetensors"}} {
		path := filepath.Join(dir, "array"+format.extension)
		var seconds [3][2][]float64
		for range max(*rounds, 1) {
			for side, command := range [][]string{{os.Args[0], "-mib", size}, {*python, "-c", peer, size}} {
				for i, action := range actions {
					elapsed, err := timeProcess(append(command, action, path))
					if err != nil {
						return err
					}
					seconds[i][side] = append(seconds[i][side], elapsed)
				}
				if err := os.Remove(path); err != nil {
					return err
				}
			}
		}
		for i, action := range actions {
			ours, theirs := slices.Min(seconds[i][0]), slices.Min(seconds[i][1])
			fmt.Printf("| %s %s | %.0f | %s | %.0f | %.2f |\n", action, format.extension, ours*1e3, format.peer, theirs*1e3, theirs/ours)
		}
	}
	return nil
}

func timeProcess(command []string) (seconds float64, err error) {
	process := exec.Command(command[0], command[1:]...)
	process.Stderr = os.Stderr
	output, err := process.Output()
	if err != nil {
		return 0, err
	}
	return strconv.ParseFloat(strings.TrimSpace(string(output)), 64)
}

// timeOnce is our side of peer.py.
func timeOnce(action, path string) (err error) {
	dev, isNPY := cpu.New(), filepath.Ext(path) == ".npy"
	var m *matrix.Matrix[float32]
	if action != "load" {
		m = matrix.Uniform[float32](dev, 1, *mebibytes, 1<<18)
	}
	start := time.Now()
	switch {
	case m != nil && isNPY:
		err = npy.Save(path, m)
	case m != nil:
		err = safetensors.Save(path, map[string]matrix.Any{"array": m}, nil)
	case isNPY:
		_, err = npy.Load[float32](dev, path)
	default:
		file, openErr := safetensors.Open(path)
		_, err = safetensors.Read[float32](dev, file, "array")
		err = cmp.Or(openErr, err, file.Close())
	}
	fmt.Println(time.Since(start).Seconds())
	return err
}
