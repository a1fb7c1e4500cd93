package integration

import (
	"context"
	"io"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/lock"
)

// These tests are about what the caller's own code may do around a lock.

func TestConcurrentUnlocksAllSucceed(t *testing.T) {
	onRealRedis(t, func(e *env) {
		locks := lock.New(e.c.WithObserver(func(_ context.Context, event client.Event) {
			assert.NotEqual(e, client.LeaseLost, event.Kind)
		}), lock.Options{})
		for range 20 {
			lease := must(locks.TryLock(ctx, "l"))
			var wg sync.WaitGroup
			for range 4 {
				wg.Go(func() { assert.NoError(e, lease.Unlock(ctx)) })
			}
			wg.Wait()
		}
	})
}

func TestAPanicAfterTheAcquireLeavesNoLock(t *testing.T) {
	onRealRedis(t, func(e *env) {
		intercepted := e.c.WithInterceptor(func(ctx context.Context, _ client.Call, next func(context.Context) error) error {
			e.ok(next(ctx))
			panic("in the interceptor")
		})
		assert.Panics(e, func() { _ = lock.New(intercepted, lock.Options{}).Do(ctx, "l", nothing) })
		e.is(lock.State{})(e.locker(lock.Options{}).Inspect(ctx, "l"))

		observed := e.c.WithObserver(func(_ context.Context, event client.Event) {
			if event.Kind == client.LockWaited {
				panic("in the observer")
			}
		})
		holder := must(e.locker(lock.Options{}).TryLock(ctx, "l"))
		var wg sync.WaitGroup
		wg.Go(func() { assert.Panics(e, func() { _ = lock.New(observed, lock.Options{}).Do(ctx, "l", nothing) }) })
		awaitState(e, true, 1)
		e.ok(holder.Unlock(ctx))
		wg.Wait()
		e.is(lock.State{})(e.locker(lock.Options{}).Inspect(ctx, "l"))
	})
}

func TestAnObserversPanicInASharedRenewalKillsNothing(t *testing.T) {
	on(t, []string{"redis"}, func(e *env) {
		var failing, heard atomic.Bool
		e.rdb.AddHook(around(func(_ []redis.Cmder, send func() error) error {
			if failing.Load() {
				return io.ErrUnexpectedEOF
			}
			return send()
		}))
		observed := e.c.WithObserver(func(_ context.Context, event client.Event) {
			if event.Kind == client.UnknownOutcome {
				heard.Store(true)
				panic("in the observer")
			}
		})
		leases := lockAll(lock.New(observed, lock.Options{TTL: 3 * time.Second}), numbered("l", 20))
		failing.Store(true)
		assert.Eventually(e, heard.Load, 20*time.Second, time.Millisecond)
		failing.Store(false)
		for _, lease := range leases {
			_ = lease.Unlock(ctx) // on a busy machine it may have run out
		}
	})
}

func TestWaitersThatAHookSendsToDifferentKeysDoNotBlockEachOther(t *testing.T) {
	t.Parallel()
	on(t, []string{"redis"}, func(e *env) {
		e.editKeys(tenantFromContext{})
		locks := e.locker(lock.Options{})
		var holders []*lock.Lease
		var results []chan error
		for _, tenant := range []string{"a", "b"} {
			ctx := context.WithValue(within(e, 20*time.Second), tenantKey{}, tenant)
			holders = append(holders, must(locks.TryLock(ctx, "l")))
			result := make(chan error, 1)
			go func() { result <- locks.Do(ctx, "l", nothing) }()
			results = append(results, result)
			assert.Eventually(e, func() bool { return must(locks.Inspect(ctx, "l")).Waiters == 1 }, 10*time.Second, time.Millisecond)
		}

		// No message tells the second tenant's waiter that its lock is gone.
		e.ok(e.rdb.Eval(holders[1].Context(), "return redis.call('DEL', KEYS[1])", []string{holders[1].Key()}).Err())
		e.ok(<-results[1])
		assert.ErrorIs(e, holders[1].Unlock(holders[1].Context()), lock.ErrLost)
		e.ok(holders[0].Unlock(holders[0].Context()))
		e.ok(<-results[0])
	})
}
