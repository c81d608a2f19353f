package arrayfile

import (
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// reserve claims disk blocks for a large write at once, which is faster than page by page.
func reserve(w io.Writer, size int64) {
	if file, ok := w.(*os.File); ok && size >= 4<<20 {
		if offset, err := file.Seek(0, io.SeekCurrent); err == nil {
			_ = unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_KEEP_SIZE, offset, size) // only a hint
		}
	}
}
