// Chart draws the README's picture from the tables that bench/compare printed
// into the performance page: one panel for each heading that has PyTorch as a peer.
package main

import (
	"fmt"
	"log"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

//go:generate go run . ../../docs/performance.md ../../docs/speed_gen.svg

// shown picks a case or two of each kind. The mean below them is of all the cases.
var shown = []struct{ label, pattern string }{
	{"Gemm, 64³", `^gemm float32 64x64x64$`},
	{"Gemm, 1024³", `^gemm float32 1024x1024x1024$`},
	{"Tiny add", `^add \[1,4\]$`},
	{"Large add", `^add N$`},
	{"a + b.T", `^a \+ b\.T$`},
	{"Fused sigmoid(a*b+c)*a-b", `^fused sigmoid`},
	{"Max and argmax by rows", `^max\+argmax axis 1$`},
	{"Softmax", `^softmax axis 1$`},
	{"3x3 convolution, 64 channels", `^conv float32 3x3 .* 64 56 56\] -> 64 forward$`},
	{"Max pooling", `^max pool .*\]$`},
	{"LSTM", `^LSTM forward`},
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: chart performance.md output.svg")
	}
	if err := run(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(input, output string) error {
	page, err := os.ReadFile(input)
	if err != nil {
		return err
	}
	panels, labels := parse(string(page)), []string{}
	for _, row := range shown {
		labels = append(labels, row.label)
		pattern, found := regexp.MustCompile(row.pattern), false
		for _, p := range panels {
			ratio := 0.0
			if i := slices.IndexFunc(p.cases, pattern.MatchString); i >= 0 {
				ratio, found = p.ratios[i], true
			}
			p.bars = append(p.bars, ratio)
		}
		if !found {
			return fmt.Errorf("%s has no case that matches %s", input, row.pattern)
		}
	}
	for _, p := range panels {
		p.bars = append(p.bars, geometricMean(p.ratios))
	}
	return os.WriteFile(output, []byte(draw(append(labels, "Geometric mean of all cases"), panels)), 0o666)
}

// panel is the ratios to PyTorch under one heading.
type panel struct {
	title  string
	cases  []string
	ratios []float64
	// bars has a ratio for each label, or 0.
	bars []float64
}

func parse(page string) (panels []*panel) {
	current, columns := new(panel), []string{}
	for line := range strings.Lines(page) {
		if strings.HasPrefix(line, "#") {
			current = &panel{title: strings.Trim(line, "# \r\n")}
		}
		cells := strings.Split(line, "|")
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		if slices.Contains(cells, "Ratio") {
			columns = cells
		}
		cell := func(column string) string {
			if i := slices.Index(columns, column); i >= 0 && len(cells) == len(columns) {
				return cells[i]
			}
			return ""
		}
		if ratio, err := strconv.ParseFloat(cell("Ratio"), 64); err == nil && cell("Peer") == "pytorch" {
			if len(current.cases) == 0 {
				panels = append(panels, current)
			}
			current.cases, current.ratios = append(current.cases, cell("Case")), append(current.ratios, ratio)
		}
	}
	return panels
}

func geometricMean(values []float64) float64 {
	var sum float64
	for _, v := range values {
		sum += math.Log(v)
	}
	return math.Exp(sum / float64(len(values)))
}
