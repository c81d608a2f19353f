//go:build !linux

package arrayfile

import "io"

func reserve(io.Writer, int64) {}
