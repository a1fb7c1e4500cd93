package integration

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/internal/slot"
	"github.com/rediskit/rediskit/lock"
	"github.com/rediskit/rediskit/pipeline"
)

type doFunc = func(context.Context, string, func(context.Context) error) error

func TestAWaitInsideItsOwnLockFailsAtOnce(t *testing.T) {
	on(t, []string{"redis"}, func(e *env) {
		locks, rw := e.locker(lock.Options{}), lock.NewRW(e.c, lock.Options{})
		slots := lock.NewSemaphore(e.c, 2, lock.Options{})
		nested := func(dos ...doFunc) error {
			fn := nothing
			for _, do := range slices.Backward(dos) {
				inner := fn
				fn = func(ctx context.Context) error { return do(ctx, "l", inner) }
			}
			return fn(within(e, 10*time.Second))
		}
		elsewhere := lock.New(e.c.WithPrefix("other:"), lock.Options{})
		for name, dos := range map[string][]doFunc{
			"a lock":                {locks.Do, locks.Do},
			"another Locker":        {locks.Do, e.locker(lock.Options{}).Do},
			"with a lock between":   {locks.Do, elsewhere.Do, locks.Do},
			"a reader in a writer":  {rw.Do, rw.RDo},
			"a writer in a reader":  {rw.RDo, rw.Do},
			"a reader in a reader":  {rw.RDo, rw.RDo},
			"a third of two places": {slots.Do, slots.Do, slots.Do},
		} {
			assert.ErrorIs(e, nested(dos...), lock.ErrReentered, name)
		}
		assert.NoError(e, nested(slots.Do, slots.Do))
		assert.ErrorIs(e, nested(locks.Do, locks.TryDo), lock.ErrNotAcquired)
		assert.NoError(e, locks.Do(ctx, "l", func(ctx context.Context) error {
			e.ok(lock.FromContext(ctx).Unlock(ctx))
			return locks.Do(context.WithoutCancel(ctx), "l", nothing)
		}), "a lease that has ended is no obstacle")
	})
}

func TestTheLocksOfTwoTenantsNest(t *testing.T) {
	on(t, []string{"redis", "miniredis"}, func(e *env) {
		e.editKeys(tenantFromContext{})
		locks := e.locker(lock.Options{})
		nested := func(do doFunc, tenants ...string) error {
			fn := nothing
			for _, tenant := range slices.Backward(tenants) {
				inner := fn
				fn = func(ctx context.Context) error { return do(context.WithValue(ctx, tenantKey{}, tenant), "l", inner) }
			}
			return fn(within(e, 10*time.Second))
		}
		assert.NoError(e, nested(locks.Do, "", "b"), "no hook has edited a key yet")
		for _, do := range []doFunc{locks.Do, lock.NewRW(e.c, lock.Options{}).RDo} {
			assert.NoError(e, nested(do, "a", "b"))
			assert.ErrorIs(e, nested(do, "a", "b", "a"), lock.ErrReentered)
		}
		slots := lock.NewSemaphore(e.c, 2, lock.Options{})
		assert.NoError(e, nested(slots.Do, "a", "b", "a", "b"))
		assert.ErrorIs(e, nested(slots.Do, "a", "b", "a", "a"), lock.ErrReentered)
	})
}

func TestAnotherLibrarysExpiringKeyCountsAsHeld(t *testing.T) {
	everywhere(t, func(e *env) {
		e.needs(harness.Locks)
		key, locks, slots := e.c.Key("l"), e.locker(lock.Options{}), lock.NewSemaphore(e.c, 5, lock.Options{})
		for _, write := range [][]any{{"hset", key, "thread", 1}, {"zadd", key, 1, "thread"}} {
			e.ok(e.rdb.Do(ctx, slices.Clone(write)...).Err())
			e.fails(client.ErrWrongType)(slots.Acquire(ctx, "l"))
			e.ok(e.rdb.Expire(ctx, key, time.Minute).Err())
			e.fails(lock.ErrNotAcquired)(locks.TryLock(ctx, "l"))
			e.fails(lock.ErrNotAcquired)(slots.TryAcquire(ctx, "l"))
			e.is(0)(e.rdb.Do(ctx, slices.Clone(write)...).Int()) // it is untouched
			if write[0] == "hset" {
				queueUp(e, []*lock.Locker{locks}, func() { e.ok(e.rdb.Del(ctx, key).Err()) })
			}
		}
	})
}

func TestClosingTheClientEndsItsLeasesAndWaits(t *testing.T) {
	onRealRedis(t, func(e *env) {
		c := client.New(e.rdb).WithPrefix(e.c.Key(""))
		locks := lock.New(pipeline.Auto(c), lock.Options{})
		lease, waited := must(locks.Lock(ctx, "l")), make(chan error)
		go func() { waited <- locks.Do(ctx, "l", nothing) }()
		awaitState(e, true, 1)
		e.ok(c.Close())
		<-lease.Context().Done()
		assert.ErrorIs(e, context.Cause(lease.Context()), lock.ErrLost)
		assert.ErrorIs(e, context.Cause(lease.Context()), client.ErrClosed)
		assert.ErrorIs(e, <-waited, client.ErrClosed)
		awaitState(e, true, 0)
		e.ok(lease.Unlock(ctx))
		e.is(lock.State{})(e.locker(lock.Options{}).Inspect(ctx, "l"))

		if e.URL != "" {
			owner := must(client.Open(ctx, e.URL))
			lease = must(lock.New(owner, lock.Options{}).Lock(ctx, e.c.Key("owned")))
			e.ok(owner.Close())
			assert.ErrorIs(e, lease.Unlock(ctx), client.ErrClosed)
		}
	})
}

func TestADeadlineDuringARoundTripIsNotAcquired(t *testing.T) {
	t.Parallel()
	s, proxy := ownServer(t, harness.Redis8), new(harness.Proxy)
	t.Cleanup(proxy.Close)
	e := onServer(t, at(s.Addr))
	c := must(client.Open(ctx, "redis://"+must(proxy.Addr(s.Addr)))).WithPrefix(e.c.Key(""))
	defer c.Close()
	locks := lock.New(c, lock.Options{})
	e.ok(locks.Do(ctx, "l", nothing))
	for range 10 {
		trap := proxy.Arm(harness.Stall, "evalsha")
		_, err := locks.Lock(within(e, 30*time.Millisecond), "l")
		assert.ErrorIs(t, err, lock.ErrNotAcquired)
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		assert.NotErrorIs(t, err, client.ErrUnknownOutcome)
		trap.Release()
		awaitState(e, false, 0)
	}
}

func TestADeadWaiterFromBeforeTheClockSteppedBackIsSoonDropped(t *testing.T) {
	t.Parallel()
	on(t, []string{"redis"}, func(e *env) {
		// This is the queue as a waiter left it when the clock was 10 s ahead.
		const dead = "AAAAAAAAAAAAAAAA"
		queue := slot.Helper(e.c.Key("l"), "lock-queue")
		aliveUntil := must(e.rdb.Time(ctx).Result()).Add(11500 * time.Millisecond)
		e.ok(e.rdb.ZAdd(ctx, queue, redis.Z{Score: 1, Member: dead + ":1"}, redis.Z{Score: -float64(aliveUntil.UnixMilli()), Member: dead}).Err())
		e.ok(e.rdb.Expire(ctx, queue, 13*time.Second).Err())
		began := time.Now()
		e.ok(e.locker(lock.Options{}).Do(within(e, 6*time.Second), "l", nothing))
		e.Logf("the lock was blocked for %v", time.Since(began))
	})
}

func TestDoAllDoesNotDeadlock(t *testing.T) {
	everywhere(t, func(e *env) {
		e.needs(harness.Locks)
		orders := [][]string{{"a", "b", "c"}, {"c", "b", "a", "c"}, {"b", "c", "a"}}
		var inside sync.Mutex
		sideBySide(len(orders), 15, func(i int) {
			assert.NoError(e, e.locker(lock.Options{}).DoAll(within(e, 30*time.Second), orders[i%3], func(ctx context.Context) error {
				if !inside.TryLock() {
					return errors.New("two are inside")
				}
				defer inside.Unlock()
				var keys []string
				for _, lease := range lock.AllFromContext(ctx) {
					keys = append(keys, lease.Key())
					e.is(1)(e.rdb.Exists(ctx, lease.Key()).Result())
				}
				assert.Equal(e, []string{e.c.Key("a"), e.c.Key("b"), e.c.Key("c")}, keys)
				return nil
			}))
		})
	})
}

func TestDoAllGivesBackWhatItHasAndEndsWithAnyLoss(t *testing.T) {
	onRealRedis(t, func(e *env) {
		locks := e.locker(lock.Options{})
		holder := must(locks.Lock(ctx, "m"))
		assert.ErrorIs(e, locks.DoAll(within(e, 100*time.Millisecond), []string{"m", "l"}, nothing), lock.ErrNotAcquired)
		awaitState(e, false, 0)
		e.ok(holder.Unlock(ctx))

		assert.ErrorIs(e, locks.DoAll(ctx, []string{"m", "l"}, func(ctx context.Context) error {
			first := lock.AllFromContext(ctx)[0]
			e.ok(e.rdb.Del(ctx, first.Key()).Err())
			assert.ErrorIs(e, first.Extend(ctx, time.Minute), lock.ErrLost)
			<-ctx.Done()
			return nil
		}), lock.ErrLost)
		assert.NoError(e, locks.DoAll(ctx, nil, nothing))
	})
}

func TestAnotherClientResumesALease(t *testing.T) {
	everywhere(t, func(e *env) {
		e.needs(harness.Locks)
		fixed := lock.Options{NoRenewal: true}
		other := lock.New(client.New(e.dial(nil)).WithPrefix(e.c.Key("")), lock.Options{}).WithTTL(time.Hour)
		for _, first := range []func(context.Context, string) (*lock.Lease, error){e.locker(fixed).Lock, lock.NewSemaphore(e.c, 1, fixed).Acquire} {
			lease := must(first(ctx, "l"))
			e.fails(lock.ErrLost)(other.Resume(ctx, "another name", lease.Token()))
			e.fails(client.ErrInvalid)(other.Resume(ctx, "l", "released"))
			resumed := must(other.Resume(ctx, "l", lease.Token()))
			assert.Equal(e, lease.Fence(), resumed.Fence())
			assert.Equal(e, lease.Token(), resumed.Token())
			assert.Greater(e, must(other.Inspect(ctx, "l")).TTL, 59*time.Minute)
			e.ok(resumed.Extend(ctx, 2*time.Hour))
			e.ok(resumed.Unlock(ctx))
			e.is(lock.State{})(other.Inspect(ctx, "l"))
			e.fails(lock.ErrLost)(other.Resume(ctx, "l", lease.Token()))
			assert.ErrorIs(e, lease.Unlock(ctx), lock.ErrLost)
		}
	})
}

func TestAnAcquireThatArrivesAfterTheUnlockIsNotGranted(t *testing.T) {
	onRealRedis(t, func(e *env) {
		locks, proxy := proxiedLocker(e, lock.Options{NoRenewal: true})
		for _, elsewhere := range []bool{false, true} {
			trap := proxy.Arm(harness.Late, "evalsha")
			lease := must(locks.TryLock(ctx, "l"))
			if elsewhere {
				lease = must(e.locker(lock.Options{}).Resume(ctx, "l", lease.Token()))
			}
			e.ok(lease.Unlock(ctx))
			trap.Release()
			<-trap.Done
			e.is(lock.State{})(locks.Inspect(ctx, "l"))
		}
	})
}

func TestEveryKindOfLockInAMigratingSlot(t *testing.T) {
	slow(t)
	t.Parallel()
	e, cluster := ownCluster(t, false)
	c := pipeline.Auto(e.c.WithPrefix("{m}"))
	locks, slots := lock.New(c, lock.Options{}), lock.NewSemaphore(c, 1, lock.Options{})
	limiter := lock.NewLimiter(c, lock.Rate{Count: 1, Per: time.Hour, Burst: 1000})
	var waiters sync.WaitGroup
	var leases []*lock.Lease
	for i, name := range numbered("l", 6) {
		get, do := locks.Lock, locks.Do
		if i%2 == 1 {
			get, do = slots.Acquire, slots.Do
		}
		leases = append(leases, must(get(ctx, name)))
		if i < 4 {
			waiters.Go(func() { assert.NoError(t, do(within(e, time.Minute), name, nothing)) })
			require.Eventually(t, func() bool { return must(locks.Inspect(ctx, name)).Waiters == 1 }, 10*time.Second, time.Millisecond)
		}
	}
	counted := 0
	e.ok(cluster.Migrate("{m}", func() {
		sideBySide(4, 4, func(i int) { assert.True(t, must(limiter.Allow(ctx, numbered("rate", 2)[i%2])).Allowed) })
		counted += 2
		for _, lease := range leases {
			e.ok(lease.Extend(ctx, time.Minute))
		}
		// The first are released with all their keys on the old node, and the rest while they move.
		n := min(2, len(leases))
		unlockAll(e, leases[:n])
		leases = leases[n:]
	}))
	waiters.Wait()
	assert.Empty(t, leases)
	e.is(lock.Decision{Allowed: true, Remaining: 1000 - counted})(limiter.AllowN(ctx, "rate0", 0))
}

func TestUnlockOnAStalledServerReturnsSoonAfterItsDeadline(t *testing.T) {
	on(t, []string{"redis"}, func(e *env) {
		c, proxy := e.proxied()
		locks := lock.New(c, lock.Options{})
		e.ok(locks.Do(ctx, "l", nothing)) // This loads the scripts.
		lease := must(locks.Lock(ctx, "l"))
		trap := proxy.Arm(harness.Stall, "evalsha")
		short, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
		defer cancel()

		err := lease.Unlock(short)
		assert.ErrorIs(e, err, client.ErrUnknownOutcome)
		assert.ErrorIs(e, err, context.DeadlineExceeded)

		awaitState(e, true, 0)
		trap.Release()
		awaitState(e, false, 0)
	})
}
