package integration

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/lock"
)

func within(e *env, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(ctx, d)
	e.Cleanup(cancel)
	return ctx
}

func (e *env) locker(o lock.Options) *lock.Locker { return lock.New(e.c, o) }

// awaitState waits until the lock "l" is held or not, with so many waiters.
func awaitState(e *env, held bool, waiters int64) {
	e.Helper()
	e.ok(harness.Await(func() error {
		s, err := e.locker(lock.Options{}).Inspect(ctx, "l")
		if err == nil && (s.Held != held || s.Waiters != waiters) {
			err = fmt.Errorf("the state is %+v", s)
		}
		return err
	}))
}

// proxiedLocker returns a Locker behind a proxy, with its scripts loaded.
func proxiedLocker(e *env, o lock.Options) (*lock.Locker, *harness.Proxy) {
	c, proxy := e.proxied()
	e.ok(must(lock.New(c, lock.Options{}).Lock(ctx, "l")).Unlock(ctx))
	return lock.New(c, o), proxy
}

func onRealRedis(t *testing.T, test func(e *env)) {
	t.Parallel()
	on(t, realRedis, test)
}

type contextKey struct{}

func TestLock(t *testing.T) {
	everywhere(t, func(e *env) {
		locks := e.locker(lock.Options{})
		if !e.Has(harness.Locks) {
			e.fails(client.ErrUnsupported)(locks.TryLock(ctx, "l"))
			return
		}
		e.fails(client.ErrInvalid)(e.locker(lock.Options{TTL: -1}).Lock(ctx, "l"))
		e.is(lock.State{})(locks.Inspect(ctx, "l"))
		first := must(locks.Lock(context.WithValue(ctx, contextKey{}, 7), "l"))
		assert.Equal(e, 7, first.Context().Value(contextKey{}))
		assert.Same(e, first, lock.FromContext(first.Context()))
		assert.InDelta(e, 30*time.Second, must(locks.Inspect(ctx, "l")).TTL, float64(2*time.Second))
		e.fails(lock.ErrNotAcquired)(locks.TryLock(ctx, "l"))

		_, err := locks.Lock(within(e, 50*time.Millisecond), "l")
		assert.ErrorIs(e, err, lock.ErrNotAcquired)
		assert.ErrorIs(e, err, context.DeadlineExceeded)

		next := make(chan *lock.Lease)
		go func() { next <- must(e.locker(lock.Options{}).Lock(ctx, "l")) }()
		awaitState(e, true, 1)
		e.ok(first.Unlock(within(e, 0)))
		assert.ErrorIs(e, context.Cause(first.Context()), lock.ErrReleased)
		assert.ErrorIs(e, first.Extend(ctx, time.Second), lock.ErrNotHeld)
		second := <-next
		assert.Greater(e, second.Fence(), first.Fence())
		e.ok(first.Unlock(ctx))
		awaitState(e, true, 0)

		// After an eviction, the stale holder cannot release its successor.
		e.ok(e.rdb.Del(ctx, second.Key()).Err())
		third := must(locks.TryLock(ctx, "l"))
		assert.Greater(e, third.Fence(), second.Fence())
		assert.ErrorIs(e, second.Unlock(ctx), lock.ErrLost)
		e.ok(third.Unlock(ctx))
		for _, key := range e.keys() {
			assert.Positive(e, e.rdb.PTTL(ctx, e.c.Key(key)).Val(), key)
		}

		e.ok(e.rdb.HSet(ctx, e.c.Key("hash"), "a", "b").Err())
		e.fails(client.ErrWrongType)(locks.Lock(ctx, "hash"))
	})
}

func TestDoReleasesHoweverItEnds(t *testing.T) {
	onRealRedis(t, func(e *env) {
		var events []client.EventKind
		var mu sync.Mutex
		locks := lock.New(e.c.WithObserver(func(_ context.Context, event client.Event) {
			mu.Lock()
			defer mu.Unlock()
			events = append(events, event.Kind)
		}), lock.Options{TTL: 900 * time.Millisecond})
		failure := errors.New("failure")
		assert.Same(e, failure, locks.Do(ctx, "l", func(context.Context) error { return failure }))
		assert.Panics(e, func() { _ = locks.TryDo(ctx, "l", func(context.Context) error { panic("boom") }) })
		err := locks.TryDo(ctx, "l", func(work context.Context) error {
			e.fails(lock.ErrNotAcquired)(locks.Lock(within(e, 100*time.Millisecond), "l"))
			e.ok(e.rdb.Del(ctx, lock.FromContext(work).Key()).Err())
			<-work.Done()
			assert.ErrorIs(e, context.Cause(work), lock.ErrLost)
			return nil
		})
		assert.ErrorIs(e, err, lock.ErrLost)
		mu.Lock()
		defer mu.Unlock()
		assert.Equal(e, []client.EventKind{client.LockWaited, client.LeaseLost}, events)
	})
}

func TestLeaseOptions(t *testing.T) {
	onRealRedis(t, func(e *env) {
		const ttl = 400 * time.Millisecond
		renewed := must(e.locker(lock.Options{TTL: ttl}).Lock(within(e, 200*time.Millisecond), "renewed"))
		fixed := must(e.locker(lock.Options{TTL: ttl, NoRenewal: true}).Lock(ctx, "fixed"))
		extended := must(e.locker(lock.Options{TTL: ttl, NoRenewal: true}).Lock(ctx, "extended"))
		e.ok(extended.Extend(ctx, time.Minute))
		began := time.Now()
		capped := must(e.locker(lock.Options{TTL: ttl, MaxHold: 3 * ttl}).Lock(ctx, "capped"))
		successor := must(e.locker(lock.Options{}).Lock(within(e, 5*time.Second), "capped"))
		assert.GreaterOrEqual(e, time.Since(began), 3*ttl-5*time.Millisecond)
		assert.ErrorIs(e, context.Cause(capped.Context()), lock.ErrLost)
		assert.ErrorIs(e, fixed.Unlock(ctx), lock.ErrLost)
		e.ok(errors.Join(renewed.Unlock(ctx), extended.Unlock(ctx), successor.Unlock(ctx)))

		runs, nightly := 0, e.locker(lock.Options{TTL: ttl, MinHold: time.Minute})
		job := func(context.Context) error { runs++; return nil }
		e.ok(nightly.TryDo(ctx, "nightly", job))
		assert.ErrorIs(e, nightly.TryDo(ctx, "nightly", job), lock.ErrNotAcquired)
		assert.Equal(e, 1, runs)
		assert.InDelta(e, time.Minute, must(nightly.Inspect(ctx, "nightly")).TTL, float64(5*time.Second))
	})
}

func TestACutAcquireOrReleaseSucceeds(t *testing.T) {
	onRealRedis(t, func(e *env) {
		locks, proxy := proxiedLocker(e, lock.Options{})
		var lease *lock.Lease
		cut(e, proxy, "evalsha", func() { lease = must(locks.TryLock(ctx, "l")) })
		awaitState(e, true, 0)
		cut(e, proxy, "evalsha", func() { e.ok(lease.Unlock(ctx)) })
		awaitState(e, false, 0)
	})
}

func TestACancelledAcquireLeavesNoLock(t *testing.T) {
	onRealRedis(t, func(e *env) {
		for _, fault := range []harness.Fault{harness.Stall, harness.CutAfter, harness.Late} {
			c, proxy := e.proxied()
			locks := lock.New(c, lock.Options{})
			e.ok(must(locks.Lock(ctx, "l")).Unlock(ctx))
			cancelled, cancel := context.WithCancel(ctx)
			c.Redis().AddHook(around(func(_ []redis.Cmder, send func() error) error {
				defer cancel() // while the caller is still inside the call
				return send()
			}))
			trap := proxy.Arm(fault, "evalsha")
			if fault == harness.Stall {
				trap.Release()
			}
			e.fails(context.Canceled)(locks.Lock(cancelled, "l"))
			// The late request reaches the server after its own cleanup.
			trap.Release()
			<-trap.Done
			e.is(lock.State{})(locks.Inspect(ctx, "l"))
		}
	})
}

func TestATryThatWasRefusedIsNotGrantedLate(t *testing.T) {
	onRealRedis(t, func(e *env) {
		locks, proxy := proxiedLocker(e, lock.Options{})
		holder, trap := must(e.locker(lock.Options{}).Lock(ctx, "l")), proxy.Arm(harness.Late, "evalsha")
		e.fails(lock.ErrNotAcquired)(locks.TryLock(ctx, "l"))
		e.ok(holder.Unlock(ctx))
		trap.Release()
		<-trap.Done
		e.is(lock.State{})(locks.Inspect(ctx, "l"))
	})
}

func TestACutOffHolderHearsOfItBeforeARivalAcquires(t *testing.T) {
	onRealRedis(t, func(e *env) {
		locks, proxy := proxiedLocker(e, lock.Options{TTL: time.Second})
		lease := must(locks.Lock(ctx, "l"))
		proxy.Swallow(true)
		rival := must(e.locker(lock.Options{}).Lock(within(e, 5*time.Second), "l"))
		assert.ErrorIs(e, context.Cause(lease.Context()), lock.ErrLost)
		e.ok(rival.Unlock(ctx))
	})
}

func TestOneStalledRenewalDoesNotCostTheLease(t *testing.T) {
	onRealRedis(t, func(e *env) {
		locks, proxy := proxiedLocker(e, lock.Options{TTL: 900 * time.Millisecond})
		lease := must(locks.Lock(ctx, "l"))
		trap := proxy.Arm(harness.Stall, "evalsha")
		defer trap.Release()
		e.fails(lock.ErrNotAcquired)(e.locker(lock.Options{}).Lock(within(e, 1500*time.Millisecond), "l"))
		<-trap.Sprung
		e.ok(lease.Unlock(ctx))
	})
}

func TestAWaitOutlastsTheTTLAndIsQuiet(t *testing.T) {
	t.Parallel()
	s := ownServer(t, harness.Redis8)
	e := onServer(t, at(s.Addr))
	holder := must(e.locker(lock.Options{TTL: 200 * time.Millisecond}).Lock(ctx, "l"))
	time.AfterFunc(time.Second, func() { assert.NoError(t, holder.Unlock(ctx)) })
	e.ok(must(e.locker(lock.Options{TTL: 200 * time.Millisecond}).Lock(within(e, 3*time.Second), "l")).Unlock(ctx))

	e.ok(e.rdb.Set(ctx, e.c.Key("l"), "foreign", 0).Err())
	sent := watch(e.c)
	e.fails(lock.ErrNotAcquired)(e.locker(lock.Options{}).Lock(within(e, 2*time.Second), "l"))
	t.Logf("a wait of 2 s sent %d commands", sent.commands.Load())
	assert.Less(t, sent.commands.Load(), int64(15))
}

func TestAServerThatCannotLockSaysSo(t *testing.T) {
	s := ownServer(t, harness.Redis8, "--user", "noscripts", "on", "nopass", "~*", "+@all", "-@scripting")
	e := onServer(t, redis.UniversalOptions{Addrs: []string{s.Addr}, Username: "noscripts", Password: "x"})
	_, forbidden := e.locker(lock.Options{}).Lock(within(e, time.Minute), "l")
	assert.True(t, redis.IsPermissionError(forbidden))
	s.Kill()
	_, down := e.locker(lock.Options{}).Lock(within(e, 20*time.Second), "l")
	assert.ErrorIs(t, down, syscall.ECONNREFUSED)
	assert.NotErrorIs(t, errors.Join(forbidden, down), lock.ErrNotAcquired)
	assert.NotErrorIs(t, down, context.DeadlineExceeded)
}

func TestATryThatWasNeverSentDoesNotReportContention(t *testing.T) {
	e := onServer(t, redis.UniversalOptions{Addrs: []string{ownServer(t, harness.Redis8).Addr}, PoolSize: 2})
	c, proxy := e.proxied()
	trap, stalled := proxy.Arm(harness.Stall, "evalsha"), make(chan *lock.Lease)
	go func() { stalled <- must(lock.New(c, lock.Options{}).TryLock(ctx, "a")) }()
	<-trap.Sprung
	_, err := lock.New(c, lock.Options{}).TryLock(within(e, 20*time.Millisecond), "free")
	assert.ErrorIs(t, err, context.DeadlineExceeded, "another Locker has the one turn")
	assert.NotErrorIs(t, err, lock.ErrNotAcquired)
	trap.Release()
	e.ok((<-stalled).Unlock(ctx))
}

func TestOneOfManyTriesWins(t *testing.T) {
	onRealRedis(t, func(e *env) {
		locks, leases := e.locker(lock.Options{}), make(chan *lock.Lease, 20)
		var wg sync.WaitGroup
		for range 20 {
			wg.Go(func() {
				if lease, err := locks.TryLock(ctx, "l"); err == nil {
					leases <- lease
				} else {
					assert.ErrorIs(e, err, lock.ErrNotAcquired)
				}
			})
		}
		wg.Wait()
		require.Len(e, leases, 1)
		e.ok((<-leases).Unlock(ctx))
	})
}

// queueUp has each Locker in turn join the queue of the held lock "l", calls release, and
// checks that they acquire in that order.
func queueUp(e *env, lockers []*lock.Locker, release func()) {
	order := make(chan int, len(lockers))
	var wg sync.WaitGroup
	for i, locks := range lockers {
		wg.Go(func() {
			assert.NoError(e, locks.Do(within(e, 20*time.Second), "l", func(context.Context) error { order <- i; return nil }))
		})
		awaitState(e, true, int64(i+1))
	}
	release()
	wg.Wait()
	for i := range lockers {
		require.Equal(e, i, <-order)
	}
}

func TestWaitersAcquireInOrderWhateverTheNetwork(t *testing.T) {
	t.Parallel()
	on(t, append(realRedis, "acl"), func(e *env) {
		slow, slowProxy := proxiedLocker(e, lock.Options{})
		slowProxy.SetLatency(30 * time.Millisecond)
		dropping, droppingProxy := proxiedLocker(e, lock.Options{})
		plain := e.locker(lock.Options{})
		holder := must(plain.Lock(ctx, "l"))
		queueUp(e, []*lock.Locker{dropping, slow, plain, slow, dropping, plain}, func() {
			droppingProxy.CutAll()
			e.ok(holder.Unlock(ctx))
		})
	})
}

func TestRacingCancelsLeaveNothing(t *testing.T) {
	on(t, []string{"redis"}, func(e *env) {
		locks := e.locker(lock.Options{})
		e.ok(e.rdb.Ping(ctx).Err())
		ignore := goleak.IgnoreCurrent()
		for round := range 200 {
			holder := must(locks.Lock(ctx, "l"))
			racing, cancel := context.WithCancel(ctx)
			var wg sync.WaitGroup
			wg.Go(func() {
				if lease, err := locks.Lock(racing, "l"); err == nil {
					assert.NoError(e, lease.Unlock(ctx))
				}
			})
			wg.Go(func() { time.Sleep(time.Duration(round%20) * 50 * time.Microsecond); cancel() })
			wg.Go(func() {
				time.Sleep(time.Duration(round/10) * 50 * time.Microsecond)
				assert.NoError(e, holder.Unlock(ctx))
			})
			wg.Wait()
		}
		e.is(lock.State{})(locks.Inspect(ctx, "l"))
		goleak.VerifyNone(e, ignore)
		assert.Zero(e, e.rdb.PoolStats().PubSubStats.Active)
	})
}

func TestTenThousandWaitersDoNotStarveARenewal(t *testing.T) {
	on(t, []string{"redis"}, func(e *env) {
		const waiters = 10_000
		locks := e.locker(lock.Options{TTL: time.Second})
		holder := must(locks.Lock(ctx, "l"))
		var (
			wg     sync.WaitGroup
			inside atomic.Int64
		)
		witness := e.dial(nil)
		for i := range waiters {
			wg.Go(func() {
				assert.NoError(e, locks.Do(ctx, "l", func(context.Context) error {
					assert.EqualValues(e, 1, inside.Add(1))
					defer inside.Add(-1)
					if i%10 == 0 { // a round trip keeps this holder inside while the others run
						return witness.Ping(ctx).Err()
					}
					return nil
				}))
			})
		}
		awaitState(e, true, waiters)
		e.fails(lock.ErrNotAcquired)(locks.Lock(within(e, 1500*time.Millisecond), "l"))
		assert.EqualValues(e, 1, e.rdb.PoolStats().PubSubStats.Active)
		e.ok(holder.Unlock(ctx))
		wg.Wait()
		assert.Zero(e, e.rdb.PoolStats().WaitCount, "nobody has waited for a connection")
	})
}
