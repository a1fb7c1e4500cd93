package lock

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
)

// Locker takes locks. It is safe for concurrent use; share one within a process, so that
// its waiters share one subscription and its renewals share round trips. It needs no Close.
type Locker struct {
	*common
	options Options
	invalid error // why it cannot be used
}

// common is what a Locker shares with its copies.
type common struct {
	client     *engine.Client
	unobserved *engine.Client // for send
	direct     *engine.Client // a renewal must never wait behind other callers' round trips

	id      string // 16 characters, with which its tokens start
	serial  atomic.Uint64
	room    *waitingRoom
	renewer *renewer
}

// New returns a Locker. It does no I/O; bad options make every acquire client.ErrInvalid.
// If c comes from pipeline.Auto, concurrent acquires and releases share round trips.
func New(c *client.Client, o Options) *Locker {
	inner := (*engine.Client)(c)
	id := rand.Text()[:16]
	shared := &common{
		client:     inner,
		unobserved: inner.Unobserved(),
		direct:     inner.WithDispatcher(nil),
		id:         id,
		room:       newWaitingRoom(subscriber(inner.Conn().Redis, channelPrefix+id)),
		renewer:    newRenewer(renewByNode),
	}
	return shared.newLocker(o)
}

func (c *common) newLocker(o Options) *Locker {
	o.TTL = cmp.Or(o.TTL, defaultTTL)
	l := &Locker{common: c, options: o, invalid: o.check()}
	topology := c.client.Conn().Topology
	if topology == engine.Ring || topology == engine.Switching {
		l.invalid = fmt.Errorf("%w: this client moves keys when a server looks down, which would make two holders", client.ErrUnsupported)
	}
	return l
}

// WithTTL returns a copy with another [Options.TTL]. It shares l's waiters, subscription
// and renewals, so it is cheap enough to make for one call.
func (l *Locker) WithTTL(ttl time.Duration) *Locker {
	o := l.options
	o.TTL = ttl
	return l.newLocker(o)
}

// TryLock acquires the lock called name if it is free and nobody waits for it, and
// otherwise gives ErrNotAcquired. A server that answers too late for the TTL is ErrLost.
// The lease does not end with ctx: Unlock it.
func (l *Locker) TryLock(ctx context.Context, name string) (*Lease, error) {
	return l.acquire(ctx, "lock.TryLock", name, exclusive, (*claim).try)
}

// Lock waits for the lock called name, in the order of arrival across all processes. If
// ctx ends first, it gives ErrNotAcquired, and if ctx is that of a holder of this lock,
// ErrReentered. Other errors are those of TryLock. The lease does not end with ctx: Unlock it.
func (l *Locker) Lock(ctx context.Context, name string) (*Lease, error) {
	return l.acquire(ctx, "lock.Lock", name, exclusive, (*claim).wait)
}

// Do runs fn under the lock called name, for which it waits as Lock does, and
// releases it when fn returns or panics. fn's context ends with ctx or with the
// lease, and [FromContext] finds the lease in it. Do returns fn's error and that
// of Unlock, so it reports ErrLost even if fn returned nil.
func (l *Locker) Do(ctx context.Context, name string, fn func(ctx context.Context) error) error {
	return do(ctx, name, l.Lock, fn)
}

// TryDo is like Do, but does not wait: as TryLock does, it gives ErrNotAcquired.
func (l *Locker) TryDo(ctx context.Context, name string, fn func(ctx context.Context) error) error {
	return do(ctx, name, l.TryLock, fn)
}

// DoAll is like Do for several locks, which may lie on different nodes. It takes them one
// by one in the order of their names, so that two calls of DoAll cannot deadlock, and holds
// each while it waits for the next. fn's context ends when any of them is lost, and
// [AllFromContext] finds their leases in it. A name that is given twice counts once.
func (l *Locker) DoAll(ctx context.Context, names []string, fn func(ctx context.Context) error) error {
	return l.doInOrder(ctx, slices.Compact(slices.Sorted(slices.Values(names))), fn)
}

func (l *Locker) doInOrder(ctx context.Context, names []string, fn func(context.Context) error) error {
	if len(names) == 0 {
		return fn(ctx)
	}
	return l.Do(ctx, names[0], func(ctx context.Context) error { return l.doInOrder(ctx, names[1:], fn) })
}

// Resume returns a lease on the lock called name for a token from [Lease.Token], which may
// come from another process, and from a [Semaphore] or an [RW]. It extends the hold to l's
// TTL, and keeps its fence. From then on l's options apply as if it had just acquired. If
// the token no longer holds the lock, it gives ErrLost.
//
// The first lease is not told: it learns of an Unlock here only at its next renewal. So its
// holder must stop relying on it when it passes the token on.
func (l *Locker) Resume(ctx context.Context, name, token string) (*Lease, error) {
	const op = "lock.Resume"
	t, malformed := parseTicket(token)
	c := l.newClaim(op, name, t.token, t.permits)
	c.unanswered = t.unanswered
	resume := func(c *claim, ctx context.Context) (*Lease, error) {
		if malformed != nil {
			return nil, malformed
		}
		return c.resume(ctx, t.fence)
	}
	// After a failed call, the token stays good.
	return c.deliver(ctx, resume, func(lease *Lease) { lease.end(ErrReleased) })
}
