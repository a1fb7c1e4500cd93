package lock

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/binding"
	"github.com/rediskit/rediskit/internal/engine"
)

// Lease is one acquisition of a lock or of a permit. It is safe for concurrent use.
type Lease struct {
	claim    *claim
	fence    int64
	acquired time.Time
	outer    *Lease // the lease of the context that acquired it
	ctx      context.Context
	cancel   context.CancelCauseFunc
	round    *round // of its next renewal; the renewer guards it

	mu          sync.Mutex
	until       time.Time   // the holder may rely on the lock before this
	loss        *time.Timer // fires at until; nil before watch
	ignoreClose func() bool
	failure     error // of the last renewal

	unlocking sync.Mutex // a second release at the same time would take the first for a loss
	released  bool       // the server has confirmed it; unlocking guards it
}

// trusted returns for how long after asking for ttl a holder may rely on it. The
// rest covers drifting clocks and a late timer.
func trusted(ttl time.Duration) time.Duration { return ttl - ttl/20 - 2*time.Millisecond }

// newLease starts the lease that a request has won which left at sent.
func newLease(ctx context.Context, c *claim, fence int64, sent time.Time) *Lease {
	locker := c.locker
	ttl := locker.options.firstTTL()
	l := &Lease{claim: c, fence: fence, acquired: sent, outer: FromContext(ctx), until: sent.Add(trusted(ttl))}
	l.ctx, l.cancel = context.WithCancelCause(context.WithValue(context.WithoutCancel(ctx), leaseKey{}, l))
	c.won = l
	l.mu.Lock()
	l.ignoreClose = locker.client.Conn().AfterClose(func() { l.end(errClosed) })
	l.mu.Unlock()
	if locker.options.NoRenewal {
		l.watch()
	} else {
		locker.renewer.schedule(l, sent, ttl/3)
	}
	return l
}

// watch starts the timer that ends the lease. A lease that is renewed needs it only from its
// first round on, which most never reach; the benchmark's lock/distinct/auto shows the saving.
func (l *Lease) watch() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.loss == nil && l.ctx.Err() == nil {
		l.loss = time.AfterFunc(time.Until(l.until), func() { _ = l.check() })
	}
}

// Context returns a context that ends with the lease, with ErrLost or ErrReleased as its
// context.Cause. It has the values of the acquiring context, but not its deadline. While
// the server keeps the key, it ends before anyone else can take the holder's place. It
// also ends, with ErrLost, when the client is closed.
func (l *Lease) Context() context.Context { return l.ctx }

// Fence returns a number that is higher than that of every earlier lease of the lock.
func (l *Lease) Fence() int64 { return l.fence }

// Key returns the full name of the lock's key.
func (l *Lease) Key() string { return l.claim.key }

// Token returns a text with which [Locker.Resume] takes over the lease, in any process.
// Whoever has it can extend and release the lock.
func (l *Lease) Token() string {
	return ticket{token: l.claim.token, fence: l.fence, unanswered: l.claim.unanswered}.String()
}

// Extend makes the lock last for at least ttl from now, but not past MaxHold. As with
// the TTL, the lease ends 5% and 2 ms sooner, in case clocks drift. It gives
// ErrNotHeld if the lease has ended.
func (l *Lease) Extend(ctx context.Context, ttl time.Duration) error {
	return l.claim.locker.client.Intercept(ctx, extendOp, l.claim.key, func(ctx context.Context) error {
		if err := binding.CheckTTL(ttl); err != nil {
			return err
		}
		return l.extend(ctx, ttl)
	})
}

const extendOp = "lock.Extend"

func (l *Lease) extend(ctx context.Context, ttl time.Duration) error {
	if err := l.check(); err != nil {
		return err
	}
	sent := time.Now()
	ttl = l.capped(ttl, sent)
	held, err := l.claim.renew(ctx, extendOp, ttl)
	if err == nil && !held {
		l.end(errTaken)
	}
	return l.extended(sent, ttl, err)
}

// capped returns as much of ttl, counted from now, as MaxHold allows.
func (l *Lease) capped(ttl time.Duration, now time.Time) time.Duration {
	limit := l.claim.locker.options.MaxHold
	if limit == 0 {
		return ttl
	}
	return min(ttl, limit-now.Sub(l.acquired))
}

// extended notes the outcome of a request for ttl that left at sent.
func (l *Lease) extended(sent time.Time, ttl time.Duration, failure error) error {
	// A reply that comes after the timer does not bring the lease back.
	if ended := l.check(); ended != nil {
		return ended
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	until := sent.Add(trusted(ttl))
	if failure == nil && until.After(l.until) && l.ctx.Err() == nil {
		l.until = until
		if l.loss != nil {
			l.loss.Reset(time.Until(until))
		}
	}
	l.failure = failure
	return failure
}

// check ends the lease if its time is up, and returns why it has ended, or nil.
func (l *Lease) check() error {
	l.mu.Lock()
	expired := !time.Now().Before(l.until)
	failure := l.failure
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
	if l.ctx.Err() != nil {
		l.mu.Unlock()
		return
	}
	l.cancel(cause)
	if l.loss != nil {
		l.loss.Stop()
	}
	l.ignoreClose()
	l.mu.Unlock()
	l.claim.locker.renewer.forget(l)
	if errors.Is(cause, ErrLost) {
		l.reportLoss(cause)
	}
}

func (l *Lease) reportLoss(cause error) {
	event := client.Event{Kind: client.LeaseLost, Key: l.claim.key, Duration: time.Since(l.acquired), Err: cause}
	// On a timer's goroutine, nobody else could recover from the observer's panic.
	_ = engine.Recovering(func() error {
		l.claim.locker.client.Notify(context.WithoutCancel(l.ctx), event)
		return nil
	})
}

// Unlock ends the lease and releases the lock, even if ctx has ended, and after the client
// is closed for as long as go-redis is open. It gives ErrLost if the lock was not held until
// then; it never touches another holder's lock. After a success, it does nothing and
// succeeds again.
//
// If ctx's deadline passes while the server does not answer, Unlock gives
// client.ErrUnknownOutcome 250 ms later, and the release goes on in the background.
func (l *Lease) Unlock(ctx context.Context) error {
	// Whatever an interceptor does, the renewals must stop.
	defer l.end(ErrReleased)
	return l.claim.locker.client.Intercept(ctx, "lock.Unlock", l.claim.key, l.unlock)
}

func (l *Lease) unlock(ctx context.Context) error {
	l.mu.Lock()
	inTime := time.Now().Before(l.until)
	l.mu.Unlock()

	// The context ends first: the next holder may start as soon as the key is gone.
	if !inTime {
		_ = l.check()
	}
	l.end(ErrReleased)
	err := untilDeadline(ctx, func() error { return l.release(ctx, inTime) })
	if errors.Is(err, errTaken) && !errors.Is(context.Cause(l.ctx), errTaken) {
		l.reportLoss(errTaken)
	}
	return err
}

// untilDeadline runs release, and stops waiting for it soon after a deadline that is still ahead.
// A caller whose context has ended already asks for the release itself, and waits for it.
func untilDeadline(ctx context.Context, release func() error) error {
	deadline, ok := ctx.Deadline()
	if !ok || ctx.Err() != nil {
		return release()
	}
	outcome := make(chan error, 1)
	go func() { outcome <- engine.Recovering(release) }()
	select {
	case err := <-outcome:
		return err
	case <-time.After(time.Until(deadline.Add(overtime))):
		return engine.UnknownOutcome(context.DeadlineExceeded)
	}
}

// release frees the lock of a lease that has ended. It tells no observer, which might unlock too.
func (l *Lease) release(ctx context.Context, inTime bool) error {
	l.unlocking.Lock()
	defer l.unlocking.Unlock()
	if l.released {
		return nil
	}
	keep := l.claim.locker.options.MinHold - time.Since(l.acquired)
	held, err := l.claim.release(ctx, keep, l.successor())

	cause := context.Cause(l.ctx)
	onlyClosed := errors.Is(cause, errClosed) && inTime && held
	switch {
	case errors.Is(cause, ErrLost) && !onlyClosed:
		return cause
	case err != nil:
		return err
	case !held:
		return errTaken
	}
	l.released = true
	return nil
}

// successor returns the waiter to which the release may pass the lock, or nil.
func (l *Lease) successor() *waiter {
	c := l.claim
	if c.locker.options.Replicas > 0 { // its acquire must be confirmed
		return nil
	}
	next := c.locker.room.next(c.key)
	if next != nil && next.shares && c.permits == exclusive { // the key must change its type
		return nil
	}
	return next
}
