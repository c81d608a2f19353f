package array

// Export returns a's elements as Go memory that outlives a, with the stride of its
// first axis. That is a's own memory if it is on the host, writable, and has rows that
// are packed and in order. Otherwise it is nil. A has rank 1 or 2, and is not empty.
func (a *Array) Export() (data []byte, stride int) {
	if a.checkWritable() != nil {
		return nil, 0
	}
	rows, row, stride := a.Shape()[0], a.Index(0, 0), a.layout.Strides[0]
	if rows == 1 {
		stride = row.Count()
	}
	if row.Err() != nil || !row.isHostBytes() || stride < row.Count() {
		return nil, 0
	}
	l := newLaunch()
	defer l.release()
	mem := l.pin(a)
	if l.err != nil || a.Device().Sync() != nil {
		return nil, 0
	}
	a.buf.Surrender()
	start, size := a.layout.Offset*a.dtype.Size(), ((rows-1)*stride+row.Count())*a.dtype.Size()
	return mem.Bytes()[start : start+size : start+size], stride
}
