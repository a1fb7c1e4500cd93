package integration

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/lock"
	"github.com/rediskit/rediskit/pipeline"
)

// These tests are about what locks cost, and how they fare when there are many.

func nothing(context.Context) error { return nil }

// sideBySide calls work for each number below n, on so many goroutines.
func sideBySide(goroutines, n int, work func(i int)) {
	var wg sync.WaitGroup
	for member := range goroutines {
		wg.Go(func() {
			for i := member; i < n; i += goroutines {
				work(i)
			}
		})
	}
	wg.Wait()
}

func lockAll(locks *lock.Locker, names []string) []*lock.Lease {
	leases := make([]*lock.Lease, len(names))
	sideBySide(100, len(names), func(i int) { leases[i] = must(locks.Lock(ctx, names[i])) })
	return leases
}

func unlockAll(e *env, leases []*lock.Lease) {
	sideBySide(100, len(leases), func(i int) { assert.NoError(e, leases[i].Unlock(ctx)) })
}

func TestAcquisitionsLeaveNothingThatEvictsHeldLocks(t *testing.T) {
	slow(t)
	s := ownServer(t, harness.Redis8, "--maxmemory-policy", "volatile-lru")
	e := onServer(t, at(s.Addr))
	locks := lock.New(pipeline.Auto(e.c), lock.Options{})
	held := lockAll(locks, numbered("held", 100))
	var used int
	must(fmt.Sscan(must(s.Admin.InfoMap(ctx, "memory").Result())["Memory"]["used_memory"], &used))
	e.ok(s.Do("config", "set", "maxmemory", used+4<<20))

	names := numbered("busy", 100)
	sideBySide(100, 56_000, func(i int) { assert.NoError(t, locks.Do(ctx, names[i%100], nothing)) })
	e.is(300)(s.Admin.DBSize(ctx).Result()) // 100 locks, and a fence for each of 200 names
	unlockAll(e, held)
}

func TestLocksShareRoundTripsAndScriptsThroughAuto(t *testing.T) {
	everywhere(t, func(e *env) {
		e.needs(harness.Locks)
		auto := pipeline.Auto(e.c)
		locks, slots := lock.New(auto, lock.Options{}), lock.NewSemaphore(auto, 2, lock.Options{})
		// A client merges across keys only after its first call.
		e.ok(bound.NewHash[string](e.c, "{t}hash").Set(ctx, "a", "b"))
		sent := watch(e.c)
		// Calls share a round trip only if they come while others are under way.
		e.rdb.AddHook(around(func(_ []redis.Cmder, send func() error) error {
			time.Sleep(10 * time.Millisecond)
			return send()
		}))
		var granted atomic.Int64
		leases := make([]*lock.Lease, 300)
		// Three callers ask for each name, with and without a hash tag, and some for one that is no lock.
		sideBySide(len(leases), len(leases), func(i int) {
			name := fmt.Sprint([]string{"{t}", "plain"}[i/3%2], i/3)
			try := locks.TryLock
			if i >= 150 {
				try = slots.TryAcquire
			}
			if i%50 == 0 {
				e.fails(client.ErrWrongType)(try(ctx, "{t}hash"))
			}
			lease, err := try(ctx, name)
			if err != nil {
				assert.ErrorIs(e, err, lock.ErrNotAcquired)
				return
			}
			leases[i] = lease
			granted.Add(1)
		})
		assert.EqualValues(e, 50+2*50, granted.Load())
		unlockAll(e, slices.DeleteFunc(leases, func(l *lock.Lease) bool { return l == nil }))
		if e.Target.Name == "redis" {
			assert.Less(e, sent.commands.Load(), int64(456/2), "456 calls")
		}
		for _, name := range e.keys() {
			assert.True(e, name == "{t}hash" || strings.Contains(name, "lock-fence"), name)
		}
	})
}

func TestALockPassesWithinALockerInOneRoundTrip(t *testing.T) {
	onRealRedis(t, func(e *env) {
		c := e.c
		locks := lock.New(c, lock.Options{})
		e.ok(locks.Do(ctx, "l", nothing))
		holder := must(locks.Lock(ctx, "l"))
		next := make(chan *lock.Lease)
		// WithTTL shares the waiting room.
		go func() { next <- must(locks.WithTTL(time.Hour).Lock(ctx, "l")) }()
		awaitState(e, true, 1)

		// The reply to the release is the successor's fence.
		var handedOver atomic.Int64
		token, _, _ := strings.Cut(holder.Token(), ".")
		c.Redis().AddHook(around(func(cmds []redis.Cmder, send func() error) error {
			err := send()
			if err == nil && slices.Contains(cmds[0].Args(), any(token)) {
				text := cmds[0].String() // it ends with the reply
				var fence int64
				must(fmt.Sscan(text[strings.LastIndex(text, " "):], &fence))
				handedOver.Store(fence)
			}
			return err
		}))
		e.ok(holder.Unlock(ctx))
		assert.Greater(e, handedOver.Load(), holder.Fence())
		successor := <-next
		assert.GreaterOrEqual(e, successor.Fence(), handedOver.Load())
		assert.Greater(e, must(locks.Inspect(ctx, "l")).TTL, time.Minute)
		e.ok(successor.Unlock(ctx))
		awaitState(e, false, 0)
	})
}

func TestACutHandoverReachesTheSuccessor(t *testing.T) {
	onRealRedis(t, func(e *env) {
		locks, proxy := proxiedLocker(e, lock.Options{})
		holder := must(locks.Lock(ctx, "l"))
		token, _, _ := strings.Cut(holder.Token(), ".")
		queueUp(e, []*lock.Locker{locks, locks}, func() {
			cut(e, proxy, token+"\r\n", func() { e.ok(holder.Unlock(ctx)) })
		})
		awaitState(e, false, 0)
	})
}

func TestTenThousandLeasesRenewInFewRoundTrips(t *testing.T) {
	slow(t)
	on(t, []string{"redis", "cluster"}, func(e *env) {
		const ttl, count = 6 * time.Second, 10_000
		leases := lockAll(lock.New(pipeline.Auto(e.c), lock.Options{TTL: ttl}), numbered("l", count))
		var trips, renewals atomic.Int64
		e.rdb.AddHook(around(func(cmds []redis.Cmder, send func() error) error {
			trips.Add(1)
			for _, cmd := range cmds {
				if cmd.Name() == "evalsha" {
					renewals.Add(int64(cmd.Args()[2].(int)))
				}
			}
			return send()
		}))
		require.Eventually(e, func() bool { return renewals.Load() >= count }, 2*ttl, 10*time.Millisecond)
		e.Logf("%d renewals took %d round trips", renewals.Load(), trips.Load())
		assert.Less(e, trips.Load(), int64(200))
		unlockAll(e, leases)
	})
}

func TestLeasesThatRenewTogetherHaveTheirOwnFates(t *testing.T) {
	t.Parallel()
	everywhere(t, func(e *env) {
		e.needs(harness.Locks)
		const ttl = time.Minute
		locks := e.locker(lock.Options{TTL: 1500 * time.Millisecond})
		permit := must(lock.NewSemaphore(e.c, 2, lock.Options{TTL: ttl, NoRenewal: true}).Acquire(ctx, "permit"))
		leases := append(lockAll(locks, numbered("l", 5)), must(locks.Resume(ctx, "permit", permit.Token())))
		e.ok(e.rdb.Del(ctx, leases[0].Key()).Err())
		<-leases[0].Context().Done()
		assert.ErrorContains(e, context.Cause(leases[0].Context()), "its key is gone")
		unlockAll(e, leases[1:])
	})
}

type tenantKey struct{}

// tenantFromContext is a hook that takes a prefix for the keys of scripts from the context.
type tenantFromContext struct{ around }

func (tenantFromContext) prefix(ctx context.Context, cmd redis.Cmder) {
	tenant, _ := ctx.Value(tenantKey{}).(string)
	args := cmd.Args()
	if strings.HasPrefix(cmd.Name(), "eval") {
		for i := range args[2].(int) {
			args[3+i] = tenant + args[3+i].(string)
		}
	}
}

func (h tenantFromContext) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		h.prefix(ctx, cmd)
		return next(ctx, cmd)
	}
}

func (h tenantFromContext) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		for _, cmd := range cmds {
			h.prefix(ctx, cmd)
		}
		return next(ctx, cmds)
	}
}

func TestLeasesAreRenewedUnderAHookThatReadsTheirContexts(t *testing.T) {
	t.Parallel()
	on(t, []string{"redis"}, func(e *env) {
		const ttl = 1500 * time.Millisecond
		e.editKeys(tenantFromContext{})
		locks := e.locker(lock.Options{TTL: ttl})
		var leases []*lock.Lease
		for _, tenant := range numbered("tenant", 4) {
			leases = append(leases, must(locks.TryLock(context.WithValue(ctx, tenantKey{}, tenant), "l")))
		}
		<-must(e.locker(lock.Options{TTL: ttl + ttl/4, NoRenewal: true}).Lock(ctx, "clock")).Context().Done()
		for _, lease := range leases {
			assert.NoError(e, lease.Unlock(lease.Context()))
		}
	})
}

func TestAStalledMasterStopsNoLocksOnTheOthers(t *testing.T) {
	slow(t)
	t.Parallel()
	_, cluster := ownCluster(t, false)
	e := onServer(t, redis.UniversalOptions{Addrs: cluster.Addrs(), PoolSize: 10, ReadTimeout: time.Minute})
	stalled := cluster.Servers[0]
	var onStalled, onOthers []string
	for _, name := range numbered("l", 60) {
		owner, _, err := cluster.Owner(e.c.Key(name))
		e.ok(err)
		if owner == stalled {
			onStalled = append(onStalled, name)
		} else {
			onOthers = append(onOthers, name)
		}
	}
	for _, c := range []*client.Client{e.c, pipeline.Auto(e.c)} {
		locks := lock.New(c, lock.Options{TTL: 1500 * time.Millisecond})
		doomed, healthy := lockAll(locks, onStalled[:3]), lockAll(locks, onOthers[:6])
		e.ok(stalled.Do("client", "pause", 30_000, "write"))
		var wg sync.WaitGroup
		for _, name := range onStalled[3:8] {
			wg.Go(func() { assert.NoError(t, locks.WithTTL(time.Minute).Do(ctx, name, nothing)) })
		}
		for _, lease := range doomed {
			<-lease.Context().Done()
		}
		for _, name := range onOthers[6:] {
			e.ok(locks.Do(within(e, 5*time.Second), name, nothing))
		}
		unlockAll(e, healthy)
		e.ok(stalled.Do("client", "unpause"))
		wg.Wait()
	}
}

func TestAfterAPauseEachWaiterLosesItsPlaceOnceAtMost(t *testing.T) {
	slow(t)
	t.Parallel()
	const goroutines = 100
	e, s := onOwnRedis(t, redis.UniversalOptions{ReadTimeout: time.Minute})
	locks := e.locker(lock.Options{})
	var served, worst atomic.Int64
	sideBySide(goroutines, goroutines, func(int) {
		for served.Load() < 3000 {
			arrived := served.Load()
			assert.NoError(t, locks.Do(ctx, "l", func(context.Context) error {
				turn := served.Add(1)
				worst.Store(max(worst.Load(), turn-1-arrived))
				if turn == 500 {
					return s.Do("client", "pause", 3200)
				}
				return nil
			}))
		}
	})
	// A fair wait lets each of the others pass once, and a lost place once more. The rest is
	// for goroutines that the scheduler holds up on their way to the queue.
	t.Logf("the worst wait saw %d others served", worst.Load())
	assert.Less(t, worst.Load(), int64(6*goroutines))
}

func TestLeasesThatWaitForADeadReplicaDelayNoOtherCall(t *testing.T) {
	slow(t)
	t.Parallel()
	e, master := onOwnRedis(t, redis.UniversalOptions{PoolSize: 20})
	replica := ownServer(t, harness.Redis8, "--replicaof", "127.0.0.1", master.Port())
	e.ok(master.AwaitReplica())
	const ttl = 3 * time.Second
	leases := lockAll(e.locker(lock.Options{TTL: ttl, Replicas: 1}), numbered("l", 100))
	sent := watch(e.c)
	<-must(lock.New(client.New(master.Admin), lock.Options{TTL: ttl + ttl/10, NoRenewal: true}).Lock(ctx, "clock")).Context().Done()
	for _, lease := range leases {
		require.NoError(t, context.Cause(lease.Context()), "it is renewed while the replica lives")
	}
	assert.Less(t, sent.trips.Load(), int64(100), "leases share their WAIT")

	replica.Kill()
	for _, lease := range leases {
		for lease.Context().Err() == nil {
			e.ok(e.rdb.Ping(ctx).Err())
			time.Sleep(5 * time.Millisecond)
		}
		assert.True(t, errors.Is(context.Cause(lease.Context()), lock.ErrLost))
	}
	assert.Zero(t, e.rdb.PoolStats().WaitCount, "nobody has waited for a connection")
}
