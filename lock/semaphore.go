package lock

import (
	"context"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
)

// Semaphore lets a fixed number of holders into each name at a time, across processes. A
// permit is a [Lease], with all that a lock's has, and comes back when its holder dies. Like
// a [Locker], it is safe for concurrent use, should be shared, and needs no Close.
type Semaphore struct {
	locker  *Locker
	permits int
}

const maxPermits = 1_000_000_000

// NewSemaphore returns a Semaphore with so many permits for each name, from 1 to a billion.
// The number is not stored: each caller enters only while there are fewer holders than its
// own number. It does no I/O; bad arguments make every acquire client.ErrInvalid.
func NewSemaphore(c *client.Client, permits int, o Options) *Semaphore {
	locker := New(c, o)
	if permits < 1 || permits > maxPermits {
		locker.invalid = engine.Invalid("the semaphore has %d permits, and must have from 1 to %d", permits, maxPermits)
	}
	return &Semaphore{locker: locker, permits: permits}
}

// Acquire waits for a permit of name, as [Locker.Lock] does for a lock. It gives
// ErrReentered if ctx holds all of them. [Lease.Unlock] gives the permit back.
func (s *Semaphore) Acquire(ctx context.Context, name string) (*Lease, error) {
	return s.locker.acquire(ctx, "lock.Acquire", name, s.permits, (*claim).wait)
}

// TryAcquire takes a permit of name if one is free that no waiter needs, and otherwise
// gives ErrNotAcquired.
func (s *Semaphore) TryAcquire(ctx context.Context, name string) (*Lease, error) {
	return s.locker.acquire(ctx, "lock.TryAcquire", name, s.permits, (*claim).try)
}

// Do runs fn with a permit of name, as [Locker.Do] does with a lock.
func (s *Semaphore) Do(ctx context.Context, name string, fn func(ctx context.Context) error) error {
	return do(ctx, name, s.Acquire, fn)
}

// TryDo is like Do, but does not wait: as TryAcquire does, it gives ErrNotAcquired.
func (s *Semaphore) TryDo(ctx context.Context, name string, fn func(ctx context.Context) error) error {
	return do(ctx, name, s.TryAcquire, fn)
}
