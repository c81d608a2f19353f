package main

import (
	"fmt"
	"os"
	"regexp"
)

// bfloatDot adds the products of pairs of bfloat16 to float32 sums. Go's assembler does not know it.
const bfloatDot = "VDPBF16PS"

var unknownInstruction = regexp.MustCompile(bfloatDot + ` +Z\d+, Z\d+, Z\d+`)

// encodeUnknown replaces each bfloatDot in a file with its bytes: EVEX.512.F3.0F38.W0 52 /r.
func encodeUnknown(path string) error {
	source, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(path, unknownInstruction.ReplaceAllFunc(source, func(text []byte) []byte {
		var b, a, sum uint32
		_, _ = fmt.Sscanf(string(text), bfloatDot+" Z%d, Z%d, Z%d", &b, &a, &sum) // it matches the pattern
		// The prefix holds register bits inverted.
		prefix := 0x487ef262 ^ (sum&8<<12 | b&16<<10 | b&8<<10 | sum&16<<8 | a&15<<19 | a&16<<23)
		return fmt.Appendf(nil, "LONG $%#x; WORD $%#x // %s", prefix, 0xc052|sum&7<<11|b&7<<8, text)
	}), 0o644)
}
