package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// TestWordsMatchTheirComments disassembles each WORD of the generated file.
func TestWordsMatchTheirComments(t *testing.T) {
	objdump, err := exec.LookPath("aarch64-linux-gnu-objdump")
	if err != nil {
		t.Skip(err)
	}
	source, err := os.ReadFile(output + ".s")
	if err != nil {
		t.Fatal(err)
	}
	words := regexp.MustCompile(`WORD \$(\w+) // (.*)`).FindAllStringSubmatch(string(source), -1)
	var code []byte
	for _, w := range words {
		n, err := strconv.ParseUint(w[1], 0, 32)
		if err != nil {
			t.Fatal(err)
		}
		code = append(code, byte(n), byte(n>>8), byte(n>>16), byte(n>>24))
	}
	path := filepath.Join(t.TempDir(), "words")
	if err := os.WriteFile(path, code, 0o644); err != nil {
		t.Fatal(err)
	}
	listing, err := exec.Command(objdump, "-D", "-b", "binary", "-m", "aarch64", "-M", "no-aliases", path).Output()
	if err != nil {
		t.Fatal(err)
	}
	lines := regexp.MustCompile(`(?m)^ *\w+:\t\w{8} \t(.*)`).FindAllStringSubmatch(string(listing), -1)
	if want := strings.Count(string(source), "WORD"); len(lines) != want || want == 0 {
		t.Fatalf("disassembled %d of %d words", len(lines), want)
	}
	for i, w := range words {
		if got := strings.ReplaceAll(lines[i][1], "\t", " "); got != w[2] {
			t.Errorf("%s is %q, not %q", w[1], got, w[2])
		}
	}
}
