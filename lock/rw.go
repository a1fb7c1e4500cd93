package lock

import (
	"context"
	"math"

	"github.com/rediskit/rediskit/client"
)

// RW takes read/write locks: a name has any number of readers, or one writer. Both stand in
// one queue, so a reader that comes after a waiting writer waits too, and neither starves the
// other. A reader cannot become a writer. The writer's lock is a [Locker]'s lock of that name.
// Like a Locker, an RW is safe for concurrent use, should be shared, and needs no Close.
type RW struct {
	locker *Locker
}

// readers is the number of permits of a read lock.
const readers = math.MaxInt32

// NewRW returns an RW. It does no I/O; bad options make every acquire client.ErrInvalid.
func NewRW(c *client.Client, o Options) *RW { return &RW{locker: New(c, o)} }

// Lock waits until it is the only holder of name, as [Locker.Lock] does.
func (rw *RW) Lock(ctx context.Context, name string) (*Lease, error) {
	return rw.locker.Lock(ctx, name)
}

// TryLock is like Lock, but gives ErrNotAcquired if name has a holder or a waiter.
func (rw *RW) TryLock(ctx context.Context, name string) (*Lease, error) {
	return rw.locker.TryLock(ctx, name)
}

// Do runs fn as the writer of name, as [Locker.Do] does.
func (rw *RW) Do(ctx context.Context, name string, fn func(ctx context.Context) error) error {
	return rw.locker.Do(ctx, name, fn)
}

// TryDo is like Do, but does not wait: as TryLock does, it gives ErrNotAcquired.
func (rw *RW) TryDo(ctx context.Context, name string, fn func(ctx context.Context) error) error {
	return rw.locker.TryDo(ctx, name, fn)
}

// RLock waits until the writers that came before it are done with name. It gives
// ErrReentered if ctx holds name, even as a reader: a writer between the two would
// block both. [Lease.Unlock] releases it.
func (rw *RW) RLock(ctx context.Context, name string) (*Lease, error) {
	return rw.locker.acquire(ctx, "lock.RLock", name, readers, (*claim).wait)
}

// TryRLock is like RLock, but gives ErrNotAcquired where that would wait.
func (rw *RW) TryRLock(ctx context.Context, name string) (*Lease, error) {
	return rw.locker.acquire(ctx, "lock.TryRLock", name, readers, (*claim).try)
}

// RDo is like Do, for a reader.
func (rw *RW) RDo(ctx context.Context, name string, fn func(ctx context.Context) error) error {
	return do(ctx, name, rw.RLock, fn)
}

// TryRDo is like TryDo, for a reader.
func (rw *RW) TryRDo(ctx context.Context, name string, fn func(ctx context.Context) error) error {
	return do(ctx, name, rw.TryRLock, fn)
}
