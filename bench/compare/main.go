// Compare times the cases of package bench beside each installed peer, in
// alternation, and prints the peer's time over ours as a Markdown table.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"math"
	"regexp"
	"slices"
	"time"

	"github.com/orthant-go/orthant/backends"
	"github.com/orthant-go/orthant/backends/cuda"
	"github.com/orthant-go/orthant/bench"
	"github.com/orthant-go/orthant/device"
)

var (
	deviceName = flag.String("device", "cpu", "cpu, cuda[:N] or opencl[:N]")
	filter     = flag.String("run", "", "only the cases whose name matches this regular expression")
	skip       = flag.String("skip", "^$", "leave out the cases whose name matches this regular expression")
	python     = flag.String("python", "python3", "an interpreter that has PyTorch")
	seed       = flag.Uint64("sweep", 0, "run the wide sweep with this seed in place of the headline cases")
	batchTime  = flag.Duration("batch", 30*time.Millisecond, "the length of a timed batch")
	rounds     = flag.Int("rounds", 3, "how often to alternate; each turn times three batches")
)

// runner is a case made ready by us or by a peer.
type runner interface {
	Time(n int) (time.Duration, error)
	Close()
}

func main() {
	flag.Parse()
	log.SetFlags(0)
	if err := compare(); err != nil {
		log.Fatal(err)
	}
}

func compare() error {
	wanted, wantedErr := regexp.Compile(*filter)
	unwanted, unwantedErr := regexp.Compile(*skip)
	if err := errors.Join(wantedErr, unwantedErr); err != nil {
		return err
	}
	dev, err := open(*deviceName)
	if err != nil {
		return err
	}
	defer dev.Close() //nolint:errcheck // every batch has been waited for
	cases := bench.Cases(dev.Info())
	if *seed != 0 {
		cases = bench.Sweep(dev.Info(), *seed)
	}
	peers := newPeers(dev.Info())
	defer peers.close()

	fmt.Printf("%s: %s\n\n| Case | µs | Rate | Peer | Peer µs | Ratio | Target |\n|---|--:|--:|---|--:|--:|--:|\n", dev.Info().ID, dev.Info().Name)
	logs := make(map[bench.Peer][]float64)
	var misses []miss
	for _, c := range cases {
		if !wanted.MatchString(c.Name) || unwanted.MatchString(c.Name) {
			continue
		}
		for _, peer := range slices.Sorted(maps.Keys(c.Targets)) {
			ratio, err := row(dev, c, peer, peers)
			if err != nil {
				return fmt.Errorf("%s: %w", c.Name, err)
			}
			if ratio > 0 {
				logs[peer] = append(logs[peer], math.Log(ratio))
			}
			if ratio > 0 && ratio < c.Targets[peer] {
				misses = append(misses, miss{c.Name, ratio})
			}
		}
	}
	fmt.Println()
	for _, peer := range slices.Sorted(maps.Keys(logs)) {
		var sum float64
		for _, l := range logs[peer] {
			sum += l
		}
		fmt.Printf("Geometric mean against %s: %.2f over %d cases\n", peer, math.Exp(sum/float64(len(logs[peer]))), len(logs[peer]))
	}
	if *seed != 0 {
		fmt.Printf("\n%d cases missed, worst first:\n", len(misses))
		for _, m := range slices.SortedFunc(slices.Values(misses), func(a, b miss) int { return cmp.Compare(a.ratio, b.ratio) }) {
			fmt.Printf("- %.2f %s\n", m.ratio, m.name)
		}
	}
	return nil
}

type miss struct {
	name  string
	ratio float64
}

// open turns algorithm search on, as it is for PyTorch.
func open(name string) (device.Device, error) {
	dev, err := backends.Open(name)
	if _, isCUDA := dev.(*cuda.Device); !isCUDA {
		return dev, err
	}
	var index int
	if _, err := fmt.Sscanf(dev.Info().ID, "cuda:%d", &index); errors.Join(err, dev.Close()) != nil {
		return nil, fmt.Errorf("cannot reopen %s", name)
	}
	return cuda.Open(index, cuda.WithAutotune())
}

// row prints one comparison. The ratio is 0 if the peer cannot run the case.
func row(dev device.Device, c bench.Case, peer bench.Peer, peers *peers) (ratio float64, err error) {
	ours, err := c.Prepare(dev)
	if err != nil {
		return 0, err
	}
	defer ours.Close()
	runners := []runner{ours}
	theirs, peerErr := peers.prepare(peer, c)
	if peerErr == nil {
		defer theirs.Close()
		runners = append(runners, theirs)
	}
	seconds, err := measure(runners, !dev.Info().GPU)
	if err != nil {
		return 0, err
	}
	rate, unit := c.Rate(seconds[0])
	fmt.Printf("| %s | %s | %.0f %s | %s | ", c.Name, micros(seconds[0]), rate, unit, peer)
	if peerErr != nil {
		fmt.Printf("not run: %.100v | | |\n", peerErr)
		return 0, nil
	}
	ratio, verdict := seconds[1]/seconds[0], ""
	if ratio < c.Targets[peer] {
		verdict = " missed"
	}
	fmt.Printf("%s | %.2f | %g%s |\n", micros(seconds[1]), ratio, c.Targets[peer], verdict)
	return ratio, nil
}

func micros(seconds float64) string {
	return fmt.Sprintf("%.*f", max(2-int(math.Floor(math.Log10(seconds*1e6))), 0), seconds*1e6)
}

// A run as long as slowRun batches is timed only once in each turn.
const slowRun = 30

// measure returns the median seconds of one run, for each runner.
func measure(runners []runner, sharesCores bool) ([]float64, error) {
	samples, counts := make([][]float64, len(runners)), make([]int, len(runners))
	for range *rounds {
		for i, r := range runners {
			if sharesCores && i == 0 {
				time.Sleep(8 * *batchTime) // the peers' threads spin for up to 200 ms after a call
			}
			// Growing the batch to length, and one batch on each later turn, warm up.
			batches := 3
			for n := max(counts[i], 1); ; {
				elapsed, err := r.Time(n)
				if err != nil {
					return nil, err
				}
				if n == 1 && elapsed > slowRun**batchTime {
					samples[i], batches = append(samples[i], elapsed.Seconds()), 0
				}
				if counts[i] = n; elapsed >= *batchTime/2 {
					break
				}
				n = min(n*int(*batchTime/max(elapsed, 1)), 50*n)
			}
			for range batches {
				elapsed, err := r.Time(counts[i])
				if err != nil {
					return nil, err
				}
				samples[i] = append(samples[i], elapsed.Seconds()/float64(counts[i]))
			}
		}
	}
	medians := make([]float64, len(runners))
	for i := range samples {
		slices.Sort(samples[i])
		medians[i] = samples[i][len(samples[i])/2]
	}
	return medians, nil
}
