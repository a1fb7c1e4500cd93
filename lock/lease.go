package lock

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/binding"
)

// Lease is one acquisition of a lock. It is safe for concurrent use.
type Lease struct {
	claim    *claim
	fence    int64
	acquired time.Time
	ctx      context.Context
	cancel   context.CancelCauseFunc

	mu       sync.Mutex
	until    time.Time   // the holder may rely on the lock before this
	loss     *time.Timer // fires at until
	renewal  *time.Timer // nil for a fixed lease
	failure  error       // of the last renewal
	released bool        // the server has confirmed it
}

// trusted returns for how long after asking for ttl a holder may rely on it. The
// rest covers drifting clocks and a late timer.
func trusted(ttl time.Duration) time.Duration { return ttl - ttl/20 - 2*time.Millisecond }

type leaseKey struct{}

func newLease(ctx context.Context, c *claim, fence int64, sent time.Time, ttl time.Duration) *Lease {
	l := &Lease{claim: c, fence: fence, acquired: sent, until: sent.Add(trusted(ttl))}
	l.ctx, l.cancel = context.WithCancelCause(context.WithValue(context.WithoutCancel(ctx), leaseKey{}, l))
	l.mu.Lock()
	defer l.mu.Unlock()
	l.loss = time.AfterFunc(time.Until(l.until), func() { _ = l.check() })
	if !c.locker.options.NoRenewal {
		l.renewal = time.AfterFunc(time.Until(sent.Add(ttl/3)), l.renew)
	}
	return l
}

// FromContext returns the lease of a context from [Locker.Do], [Locker.TryDo] or
// [Lease.Context], the innermost if there are several, or nil.
func FromContext(ctx context.Context) *Lease {
	l, _ := ctx.Value(leaseKey{}).(*Lease)
	return l
}

// Context returns a context that ends with the lease, with ErrLost or ErrReleased
// as its context.Cause. It has the values of the acquiring context, but not its
// deadline. While the server keeps the key, it ends before anyone else can acquire.
func (l *Lease) Context() context.Context { return l.ctx }

// Fence returns a number that is higher than that of every earlier lease of the lock.
func (l *Lease) Fence() int64 { return l.fence }

// Key returns the full name of the lock's key.
func (l *Lease) Key() string { return l.claim.key }

// Extend makes the lock last for at least ttl from now, but not past MaxHold. As with
// the TTL, the lease ends 5% and 2 ms sooner, in case clocks drift. It gives
// ErrNotHeld if the lease has ended.
func (l *Lease) Extend(ctx context.Context, ttl time.Duration) error {
	return l.claim.locker.client.Intercept(ctx, "lock.Extend", l.claim.key, func(ctx context.Context) error {
		if err := binding.CheckTTL(ttl); err != nil {
			return err
		}
		return l.extend(ctx, ttl)
	})
}

func (l *Lease) extend(ctx context.Context, ttl time.Duration) error {
	if err := l.check(); err != nil {
		return err
	}
	sent := time.Now()
	if limit := l.claim.locker.options.MaxHold; limit > 0 {
		ttl = min(ttl, limit-sent.Sub(l.acquired))
	}
	held, err := l.claim.renew(ctx, ttl)
	if err == nil && !held {
		l.end(errTaken)
	}
	// A reply that comes after the timer does not bring the lease back.
	if ended := l.check(); ended != nil {
		return ended
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	if until := sent.Add(trusted(ttl)); err == nil && until.After(l.until) && l.ctx.Err() == nil {
		l.until = until
		l.loss.Reset(time.Until(until))
	}
	l.failure = err
	return err
}

var errTaken = fmt.Errorf("%w: its key is gone, or has another holder", ErrLost)

// renew sets up the next try before it starts, so that one stalled connection does
// not cost the lease.
func (l *Lease) renew() {
	ttl := l.claim.locker.options.TTL
	l.renewIn(ttl / 6)
	if sent := time.Now(); l.extend(l.ctx, ttl) == nil {
		l.renewIn(ttl/3 - time.Since(sent))
	}
}

func (l *Lease) renewIn(d time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ctx.Err() == nil {
		l.renewal.Reset(d)
	}
}

// check ends the lease if its time is up, and returns why it has ended, or nil.
func (l *Lease) check() error {
	l.mu.Lock()
	expired, failure := !time.Now().Before(l.until), l.failure
	l.mu.Unlock()
	switch {
	case expired && failure != nil:
		l.end(fmt.Errorf("%w: it could not be renewed: %w", ErrLost, failure))
	case expired:
		l.end(fmt.Errorf("%w: its time ran out", ErrLost))
	}
	return context.Cause(l.ctx)
}

// end ends the lease, unless it has ended.
func (l *Lease) end(cause error) {
	l.mu.Lock()
	first := l.ctx.Err() == nil
	l.cancel(cause)
	l.loss.Stop()
	if l.renewal != nil {
		l.renewal.Stop()
	}
	l.mu.Unlock()
	if first && errors.Is(cause, ErrLost) {
		l.reportLoss(cause)
	}
}

func (l *Lease) reportLoss(cause error) {
	e := client.Event{Kind: client.LeaseLost, Key: l.claim.key, Duration: time.Since(l.acquired), Err: cause}
	l.claim.locker.client.Notify(context.WithoutCancel(l.ctx), e)
}

// Unlock ends the lease and releases the lock, even if ctx has ended. It gives
// ErrLost if the lease had been lost; it never touches another holder's lock. After
// a success, it does nothing and succeeds again.
func (l *Lease) Unlock(ctx context.Context) error {
	// Whatever an interceptor does, the renewals must stop.
	defer l.end(ErrReleased)
	return l.claim.locker.client.Intercept(ctx, "lock.Unlock", l.claim.key, l.unlock)
}

func (l *Lease) unlock(ctx context.Context) error {
	l.mu.Lock()
	released := l.released
	l.mu.Unlock()
	if released {
		return nil
	}

	// The context ends first: the next holder may start as soon as the key is gone.
	_ = l.check()
	l.end(ErrReleased)
	held, err := l.claim.release(ctx, l.claim.locker.options.MinHold-time.Since(l.acquired))
	switch cause := context.Cause(l.ctx); {
	case errors.Is(cause, ErrLost):
		err = cause
	case err == nil && !held:
		err = errTaken
		l.reportLoss(err)
	case err == nil:
		l.mu.Lock()
		l.released = true
		l.mu.Unlock()
	}
	return err
}

// run calls fn and then unlocks, however fn ends.
func (l *Lease) run(ctx context.Context, fn func(context.Context) error) (err error) {
	work, cancel := context.WithCancelCause(context.WithValue(ctx, leaseKey{}, l))
	stop := context.AfterFunc(l.ctx, func() { cancel(context.Cause(l.ctx)) })
	defer func() {
		stop()
		cancel(ErrReleased)
		if failed := l.Unlock(ctx); failed != nil {
			err = errors.Join(err, failed)
		}
	}()
	return fn(work)
}
