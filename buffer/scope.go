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
