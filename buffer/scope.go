package buffer

import (
	"sync"

	"github.com/orthant-go/orthant/device"
)

// Scope owns results and frees them together. It is safe for concurrent use.
type Scope struct {
	mu      sync.Mutex
	members map[*Buffer]struct{}
	closed  bool
	err     error
}

// NewScope returns an empty scope.
func NewScope() *Scope { return &Scope{} }

// Close frees everything that the scope owns. It is idempotent.
func (s *Scope) Close() {
	if s == nil {
		return
	}
	s.mu.Lock()
	members := s.members
	s.members, s.closed = nil, true
	s.mu.Unlock()
	for b := range members {
		if b.scope.CompareAndSwap(s, nil) {
			b.free(freedByScope)
		}
	}
}

// Err is the first error of any operation on a matrix in s, so that one
// ignored, such as Assign's, can still be found. It outlasts Close.
func (s *Scope) Err() error {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

// Record notes err, unless s is closed or has an earlier one.
func (s *Scope) Record(err error) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil && !s.closed {
		s.err = err
	}
}

// Add makes s the owner of b, in place of any other scope.
func (s *Scope) Add(b *Buffer) error {
	s.mu.Lock()
	if s.closed {
		s.mu.Unlock()
		return device.Errorf(device.ErrClosed, "the scope that would own the result is closed")
	}
	if s.members == nil {
		s.members = make(map[*Buffer]struct{})
	}
	s.members[b] = struct{}{}
	previous := b.scope.Swap(s)
	s.mu.Unlock()
	if previous != nil && previous != s {
		previous.Remove(b)
	}
	return nil
}

// Owns reports whether closing s would free b.
func (s *Scope) Owns(b *Buffer) bool { return s != nil && b.scope.Load() == s }

// Remove lets b outlive s.
func (s *Scope) Remove(b *Buffer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.members, b)
	b.scope.CompareAndSwap(s, nil)
}
