package lock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
)

// This file has the three ways from a claim to a lease: try, wait and resume.

// acquire makes a claim, and lets get turn it into a lease as one call of the public API.
func (l *Locker) acquire(ctx context.Context, op, name string, permits int, get func(*claim, context.Context) (*Lease, error)) (*Lease, error) {
	c := l.newClaim(op, name, newToken(l.id, l.serial.Add(1), permits), permits)
	return c.deliver(ctx, get, func(lease *Lease) { _ = lease.unlock(lease.ctx) })
}

// deliver runs get as one call of the public API. If get wins a lease, and then an interceptor
// fails the call or the user's code panics, drop must end it: it would be renewed for ever.
func (c *claim) deliver(ctx context.Context, get func(*claim, context.Context) (*Lease, error), drop func(*Lease)) (delivered *Lease, err error) {
	defer func() {
		if delivered == nil && c.won != nil {
			drop(c.won)
		}
	}()
	l := c.locker
	lease, err := engine.Intercepted(ctx, l.client, c.op, c.key, func(ctx context.Context) (*Lease, error) {
		if l.invalid != nil {
			return nil, l.invalid
		}
		return get(c, ctx)
	})
	if err != nil {
		return nil, err
	}
	return lease, nil
}

func (c *claim) try(ctx context.Context) (*Lease, error) {
	lease, _, err := c.attempt(ctx, false, "")
	if lease != nil {
		return lease, nil
	}
	c.withdraw(ctx)
	return nil, cmp.Or(err, ErrNotAcquired)
}

func (c *claim) wait(ctx context.Context) (*Lease, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := c.checkReentry(ctx); err != nil {
		return nil, err
	}
	began := time.Now()
	lease, waited, err := c.standInLine(ctx)
	if err != nil {
		err = c.locker.client.Named(ctx, c.op, c.key, whyWaitFailed(ctx, waited, err))
		c.withdraw(ctx)
	}
	if waited {
		c.locker.client.Notify(ctx, client.Event{Kind: client.LockWaited, Key: c.key, Duration: time.Since(began), Err: err})
	}
	return lease, err
}

// checkReentry gives ErrReentered if c could be left waiting for leases of its own context.
// A hook may take a key's prefix from the context, so equal names only raise the suspicion,
// and the server says which of those leases are on the key that c would get.
func (c *claim) checkReentry(ctx context.Context) error {
	var namesakes []*claim
	for lease := FromContext(ctx); lease != nil; lease = lease.outer {
		other := lease.claim
		if other.key == c.key && lease.ctx.Err() == nil && other.locker.client.Conn().Same(c.locker.client.Conn()) {
			namesakes = append(namesakes, other)
		}
	}
	if !c.blockedBy(namesakes) {
		return nil
	}
	var holders []*claim
	for _, other := range namesakes {
		held, err := c.heldBy(ctx, other.token)
		if err != nil {
			return whyWaitFailed(ctx, false, err)
		}
		if held {
			holders = append(holders, other)
		}
	}
	if c.blockedBy(holders) {
		return ErrReentered
	}
	return nil
}

// blockedBy reports whether holders of c's key could keep it waiting. That includes a reader
// inside a reader, since a writer may have queued between them.
func (c *claim) blockedBy(holders []*claim) bool {
	for i, holder := range holders {
		if i+1 >= c.permits || holder.permits == exclusive || holder.permits == readers {
			return true
		}
	}
	return false
}

// whyWaitFailed gives ErrNotAcquired if the end of ctx is what stopped the wait. A server
// that could not be reached at all keeps its own error.
func whyWaitFailed(ctx context.Context, waited bool, err error) error {
	ended := ctx.Err()
	deadline, hasDeadline := ctx.Deadline()
	if ended == nil && hasDeadline && !time.Now().Before(deadline) {
		ended = context.DeadlineExceeded // a connection can notice it before ctx does
	}
	if ended == nil {
		return err
	}
	interrupted := errors.Is(err, client.ErrUnknownOutcome) || errors.Is(err, ended) && !engine.Transient(err)
	if waited || interrupted {
		return fmt.Errorf("%w: %w", ErrNotAcquired, ended)
	}
	return err
}

func (c *claim) standInLine(ctx context.Context) (lease *Lease, waited bool, err error) {
	l := c.locker
	w := &waiter{key: c.key, token: c.token, ttl: l.options.firstTTL(), shares: c.permits != exclusive}
	l.room.enter(w)
	defer func() { l.room.leave(w, lease != nil) }()
	for stray := ""; ; waited = true {
		lease, a, err := c.attempt(ctx, true, stray)
		switch {
		case err == nil:
			l.room.answered(w, a)
		case redis.IsTryAgainError(err): // the slot is migrating, and its keys are apart for now
			a = answer{retryIn: deafPoll}
		default:
			return nil, waited, err
		}
		if lease != nil {
			return lease, waited, nil
		}

		// If the turn belongs to this Locker, its message was lost, or its waiter has
		// left and could not say so.
		stray = ""
		if strings.HasPrefix(a.head, l.id) && !l.room.wake(a.head) {
			stray = a.head
			continue
		}
		given := l.room.sleep(ctx, w, a.retryIn)
		if given.fence > 0 && ctx.Err() == nil && time.Since(given.sent) < w.ttl/2 {
			return newLease(ctx, c, given.fence, given.sent), true, nil
		}
	}
}

func (c *claim) resume(ctx context.Context, fence int64) (*Lease, error) {
	ttl := c.locker.options.firstTTL()
	sent := time.Now()
	held, err := c.renew(ctx, c.op, ttl)
	took := time.Since(sent)
	switch {
	case err != nil:
		return nil, err
	case !held:
		return nil, errTaken
	case took >= trusted(ttl):
		return nil, tooSlow(took, ttl)
	}
	return newLease(ctx, c, fence, sent), nil
}

func tooSlow(took, ttl time.Duration) error {
	return fmt.Errorf("%w: the server took %v to answer, and the lease is %v", ErrLost, took, ttl)
}
