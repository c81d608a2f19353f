package arrayfile

import (
	"cmp"
	"errors"
	"io"
	"os"
	"runtime"
	"sync"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/array"
)

// Section reads a range of bytes that are known to be there.
type Section struct {
	Source      io.ReaderAt
	Offset, End int64
}

const (
	// A share of a large read goes to each thread, since one cannot copy and fault in pages at the memory's rate.
	minShare   = 2 << 20
	maxThreads = 8
)

func (s *Section) Read(data []byte) (int, error) {
	if s.Offset >= s.End {
		return 0, io.EOF
	}
	data = data[:min(int64(len(data)), s.End-s.Offset)]
	errs := make([]error, max(min(len(data)/minShare, runtime.GOMAXPROCS(0), maxThreads), 1))
	share := (len(data) + len(errs) - 1) / len(errs)
	read := func(i int) {
		part := data[i*share:][:min(share, len(data)-i*share)]
		if n, err := s.Source.ReadAt(part, s.Offset+int64(i*share)); n < len(part) {
			errs[i] = cmp.Or(err, io.ErrUnexpectedEOF)
		}
	}
	var others sync.WaitGroup
	for i := 1; i < len(errs); i++ {
		others.Go(func() { read(i) })
	}
	read(0)
	others.Wait()
	if err := cmp.Or(errs...); err != nil {
		return 0, err
	}
	s.Offset += int64(len(data))
	return len(data), nil
}

// Rest returns what is left of r if it is a regular file, and otherwise nil.
func Rest(r io.Reader) *Section {
	file, ok := r.(*os.File)
	if !ok {
		return nil
	}
	info, statErr := file.Stat()
	offset, seekErr := file.Seek(0, io.SeekCurrent)
	if statErr != nil || seekErr != nil || !info.Mode().IsRegular() {
		return nil
	}
	return &Section{file, offset, info.Size()}
}

// Open opens a file for a format that is not read in order.
func Open(path string) (file *os.File, size int64, err error) {
	if file, err = os.Open(path); err != nil {
		return nil, 0, err
	}
	rest := Rest(file)
	if rest == nil {
		return nil, 0, errors.Join(At(path, device.Errorf(device.ErrArgument, "not a regular file")), file.Close())
	}
	return file, rest.End, nil
}

// Start returns as much of a file as Identify can use.
func Start(r io.ReaderAt, size int64) ([]byte, error) {
	if err := CheckStream(r); err != nil {
		return nil, err
	}
	return io.ReadAll(&Section{r, 0, min(size, SignatureBytes)})
}

// CheckStream refuses a nil reader or writer.
func CheckStream[S any](stream S) error {
	if array.IsNil(stream) {
		return device.Errorf(device.ErrArgument, "the reader or writer is nil")
	}
	return nil
}
