// Package lock has a distributed lock that is fair, renews itself, gives fencing
// numbers, and tells its holder of a loss before anyone else can acquire.
//
// The lock is a plain string at the caller's key, so it excludes, and is excluded
// by, code that uses SET NX PX. Like a sync.Mutex, it is not re-entrant. On a
// go-redis Ring or MultiDBClient, which move keys when a server looks down, it is
// client.ErrUnsupported.
//
// No lock can stop a paused process from writing late, nor survive an eviction or
// a failover that loses its key. Pass [Lease.Fence] to the store that the lock
// protects, and let that refuse a number below the highest it has seen.
package lock

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
)

var (
	// ErrNotAcquired means that somebody else holds the lock, or is ahead in its
	// queue. After a wait, the error matches the context's too.
	ErrNotAcquired = errors.New("the lock was not acquired")
	// ErrNotReplicated means that too few replicas confirmed an acquire or extension.
	ErrNotReplicated = errors.New("too few replicas have confirmed the lock")
	// ErrNotHeld means that a lease has ended. It is ErrLost or ErrReleased.
	ErrNotHeld = errors.New("the lock is not held")
	// ErrLost is the cause of a lease that ended without Unlock.
	ErrLost = fmt.Errorf("%w: it was lost", ErrNotHeld)
	// ErrReleased is the cause of a lease that Unlock ended.
	ErrReleased = fmt.Errorf("%w: it was released", ErrNotHeld)
)

// Options apply to every lock of a [Locker].
type Options struct {
	// TTL is for how long a lock outlives its holder's last sign of life. The
	// default is 30 s, and the least 20 ms.
	TTL time.Duration
	// NoRenewal turns renewal off, so that a lease ends after TTL unless it is extended.
	// By default it is renewed every third of TTL.
	NoRenewal bool
	// MaxHold ends a lease as lost after so long. The default is no limit.
	MaxHold time.Duration
	// MinHold keeps others out for so long after the acquire, even if Unlock comes
	// sooner, so that a job which replicas fire seconds apart runs once. The
	// default is none.
	MinHold time.Duration
	// Replicas is how many replicas must confirm each acquire and renewal (WAIT).
	// The default is none.
	Replicas int
}

const (
	defaultTTL = 30 * time.Second
	minTTL     = 20 * time.Millisecond
)

func (o Options) check() error {
	switch {
	case o.TTL < minTTL:
		return engine.Invalid("TTL is %v, and must be at least %v, or 0 for the default", o.TTL, minTTL)
	case o.MaxHold != 0 && o.MaxHold < minTTL:
		return engine.Invalid("MaxHold is %v, and must be at least %v, or 0 for no limit", o.MaxHold, minTTL)
	case o.MinHold > 0 && o.MinHold < time.Millisecond:
		return engine.Invalid("MinHold is %v, and must be at least 1ms, or 0 for none", o.MinHold)
	case o.MinHold < 0 || o.Replicas < 0:
		return engine.Invalid("MinHold is %v and Replicas %d, and neither may be negative", o.MinHold, o.Replicas)
	}
	return nil
}

// Locker takes locks. It is safe for concurrent use; share one within a process, so
// that its waiters share one subscription. It needs no Close.
type Locker struct {
	client  *engine.Client
	options Options
	id      string // 16 characters, with which its tokens start
	serial  atomic.Uint64
	room    waitingRoom
}

// New returns a Locker. It does no I/O; bad options make every acquire
// client.ErrInvalid.
func New(c *client.Client, o Options) *Locker {
	o.TTL = cmp.Or(o.TTL, defaultTTL)
	// A renewal must never wait behind other callers' round trips.
	direct := (*engine.Client)(c).WithDispatcher(nil)
	l := &Locker{client: direct, options: o, id: rand.Text()[:16]}
	l.room.rdb, l.room.channel = direct.Conn().Redis, channelPrefix+l.id
	return l
}

func (l *Locker) newClaim(op, name string) (*claim, error) {
	c := &claim{locker: l, op: op, key: l.client.Prefix() + name, token: l.id + ":" + strconv.FormatUint(l.serial.Add(1), 36)}
	if t := l.client.Conn().Topology; t == engine.Ring || t == engine.Switching {
		return c, fmt.Errorf("%w: this client moves keys when a server looks down, which would make two holders", client.ErrUnsupported)
	}
	return c, l.options.check()
}

// TryLock acquires the lock called name if it is free and nobody waits for it, and
// otherwise gives ErrNotAcquired. A server that answers too late for the TTL is ErrLost.
// The lease does not end with ctx: Unlock it.
func (l *Locker) TryLock(ctx context.Context, name string) (*Lease, error) {
	return l.acquire(ctx, "lock.TryLock", name, l.try)
}

// acquire makes a claim, and lets get turn it into a lease as one call of the public API.
func (l *Locker) acquire(ctx context.Context, op, name string, get func(context.Context, *claim) (*Lease, error)) (*Lease, error) {
	c, invalid := l.newClaim(op, name)
	lease, err := engine.Intercepted(ctx, l.client, op, c.key, func(ctx context.Context) (*Lease, error) {
		if invalid != nil {
			return nil, invalid
		}
		return get(ctx, c)
	})
	if lease != nil && err != nil { // an interceptor has failed the call
		_ = lease.unlock(ctx)
		return nil, err
	}
	return lease, err
}

func (l *Locker) try(ctx context.Context, c *claim) (*Lease, error) {
	lease, _, err := c.attempt(ctx, false, "")
	if lease != nil {
		return lease, nil
	}
	c.withdraw(ctx)
	return nil, cmp.Or(err, ErrNotAcquired)
}

// Lock waits for the lock called name, in the order of arrival across all
// processes. If ctx ends while it waits, it gives ErrNotAcquired. Other errors are those
// of TryLock. The lease does not end with ctx: Unlock it.
func (l *Locker) Lock(ctx context.Context, name string) (*Lease, error) {
	return l.acquire(ctx, "lock.Lock", name, l.lock)
}

func (l *Locker) lock(ctx context.Context, c *claim) (*Lease, error) {
	began := time.Now()
	lease, waited, err := l.wait(ctx, c)
	if err != nil {
		c.withdraw(ctx)
		if (waited || errors.Is(err, errNoTurn)) && ctx.Err() != nil {
			err = fmt.Errorf("%w: %w", ErrNotAcquired, ctx.Err())
		}
		err = l.client.Named(ctx, c.op, c.key, err)
	}
	if waited {
		l.client.Notify(ctx, client.Event{Kind: client.LockWaited, Key: c.key, Duration: time.Since(began), Err: err})
	}
	return lease, err
}

func (l *Locker) wait(ctx context.Context, c *claim) (lease *Lease, waited bool, err error) {
	w := l.room.enter(c.key, c.token)
	defer l.room.leave(w)
	for stray := ""; ; waited = true {
		lease, busy, err := c.attempt(ctx, true, stray)
		if redis.IsTryAgainError(err) { // the slot is migrating, and its keys are apart for now
			busy, err = refusal{retryIn: deafPoll}, nil
		}
		if lease != nil || err != nil {
			return lease, waited, err
		}
		// If the turn belongs to this Locker, its message was lost, or its waiter has
		// left and could not say so.
		if stray = ""; strings.HasPrefix(busy.head, l.id) && !l.room.wake(busy.head) {
			stray = busy.head
			continue
		}
		if !l.room.sleep(ctx, w, busy.retryIn) {
			return nil, true, ctx.Err()
		}
	}
}

// Do runs fn under the lock called name, for which it waits as Lock does, and
// releases it when fn returns or panics. fn's context ends with ctx or with the
// lease, and [FromContext] finds the lease in it. Do returns fn's error and that
// of Unlock, so it reports ErrLost even if fn returned nil.
func (l *Locker) Do(ctx context.Context, name string, fn func(ctx context.Context) error) error {
	lease, err := l.Lock(ctx, name)
	if err != nil {
		return err
	}
	return lease.run(ctx, fn)
}

// TryDo is like Do, but does not wait: as TryLock does, it gives ErrNotAcquired.
func (l *Locker) TryDo(ctx context.Context, name string, fn func(ctx context.Context) error) error {
	lease, err := l.TryLock(ctx, name)
	if err != nil {
		return err
	}
	return lease.run(ctx, fn)
}

// State is a lock as it was at one moment.
type State struct {
	Held    bool
	TTL     time.Duration // until it expires unless renewed; client.NoExpiry if it never does
	Waiters int64         // a waiter that has died counts until its turn comes
}

// Inspect returns the state of the lock called name.
func (l *Locker) Inspect(ctx context.Context, name string) (State, error) {
	return l.InspectOp(name).Run(ctx)
}

// InspectOp is the Op of Inspect.
func (l *Locker) InspectOp(name string) client.Op[State] {
	c, invalid := l.newClaim("lock.Inspect", name)
	return c.inspectOp(invalid)
}
