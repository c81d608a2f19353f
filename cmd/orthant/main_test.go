package main

import (
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/orthant-go/orthant/backends/cpu"
	"github.com/orthant-go/orthant/matrix"
	"github.com/orthant-go/orthant/matrix/npy"
	"github.com/orthant-go/orthant/matrix/safetensors"
)

func TestCommands(t *testing.T) {
	t.Chdir(t.TempDir())
	dev := cpu.New()
	arrays := map[string]matrix.Any{"big": matrix.Full[int64](dev, 1<<53+1), "a\x1b[2J": matrix.Ones[matrix.Float16](dev, 2, 3)}
	if err := errors.Join(
		npy.Save("one", arrays["big"]), npy.SaveArchive("zipped", arrays), safetensors.Save("tensors", arrays, map[string]string{"format": "pt"}),
		os.WriteFile("text", []byte("1,2"), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	const listing, big = `^"a\\x1b\[2J" +float16 +\[2 3\]\nbig +int64 +\[\]\n`, `^9007199254740993\nshape=\[\] dtype=int64 device=cpu\n$`
	for line, want := range map[string]string{
		"show one":                           big,
		"show zipped big":                    big,
		"show tensors big":                   big,
		"show zipped":                        listing + "$",
		"show tensors":                       listing + "metadata format: pt\n$",
		"show zipped small":                  `^failed: "small" in zipped: no such array`,
		"show one big":                       "^failed: .* no name",
		"show text":                          "^failed: text: not a .npy",
		"show .":                             "^failed: .: not a regular file",
		"show":                               "^failed: usage",
		"devices":                            `(?s)^cpu +\w.* GiB\n +go1.*\ncuda.*\nopencl`,
		`bench -device cpu -run ^add.\[1,4]`: `^cpu .*\n +[\d.]+ µs +[\d.]+ GB/s +add \[1,4\]\n$`,
		"bench -device cpu -run nothing":     "^failed: no case",
		"check -device gpu":                  `^failed: no device is named "gpu"`,
	} {
		var out strings.Builder
		if err := run(&out, strings.Fields(line)); err != nil {
			out.WriteString("failed: " + explain(err))
		}
		if !regexp.MustCompile(want).MatchString(out.String()) {
			t.Errorf("%s gave\n%s", line, &out)
		}
	}
}
