package cache

import (
	"crypto/rand"
	"sync"
	"sync/atomic"
)

// loads lists what the callers of one process can share.
type loads struct {
	// clock counts the loads without a claim. One whose number is above what a caller read at
	// its start has begun after that caller.
	clock atomic.Uint64

	mu        sync.Mutex
	claimed   map[string]*load         // by token
	unclaimed map[string]*load         // the latest, by key
	watched   map[string]chan struct{} // by the token of another process
}

func newLoads() *loads {
	return &loads{claimed: map[string]*load{}, unclaimed: map[string]*load{}, watched: map[string]chan struct{}{}}
}

// open lists a load with a new token.
func (s *loads) open() *load {
	l := &load{token: rand.Text(), done: make(chan struct{})}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.claimed[l.token] = l
	return l
}

func (s *loads) close(l *load) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.claimed, l.token)
}

// byToken returns the load of token, or nil if this process has none.
func (s *loads) byToken(token string) *load {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.claimed[token]
}

// openUnclaimed returns the load without a claim for each of keys. That is own, which is new,
// unless another is running, or has begun after the caller, whose start is since.
func (s *loads) openUnclaimed(keys []string, since uint64) (own *load, loading []*load) {
	s.mu.Lock()
	defer s.mu.Unlock()
	own = &load{began: s.clock.Add(1), done: make(chan struct{})}
	for _, key := range keys {
		l := s.unclaimed[key]
		if l == nil || l.began <= since && l.ended() {
			l = own
			s.unclaimed[key] = own
		}
		loading = append(loading, l)
	}
	return own, loading
}

func (l *load) ended() bool {
	select {
	case <-l.done:
		return true
	default:
		return false
	}
}

func (s *loads) closeUnclaimed(l *load, keys []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, key := range keys {
		if s.unclaimed[key] == l {
			delete(s.unclaimed, key)
		}
	}
}

// forget spares later callers the wait for the loads of keys that have no claim.
func (s *loads) forget(keys []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, key := range keys {
		delete(s.unclaimed, key)
	}
}

// watch returns a channel that unwatch closes. The first caller for a token must call that.
func (s *loads) watch(token string) (ended <-chan struct{}, first bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	first = s.watched[token] == nil
	if first {
		s.watched[token] = make(chan struct{})
	}
	return s.watched[token], first
}

func (s *loads) unwatch(token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.watched[token])
	delete(s.watched, token)
}
