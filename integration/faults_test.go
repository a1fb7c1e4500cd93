package integration

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/lock"
	"github.com/rediskit/rediskit/pipeline"
	"github.com/rediskit/rediskit/scan"
)

var (
	soakTime = flag.Duration("soak", 6*time.Second, "for how long the fault mix runs on each topology")
	soakSeed = flag.Uint64("seed", 1, "the seed of the fault mix")
)

func slow(t *testing.T) {
	if !everything {
		t.Skip("it runs in `make test-all`")
	}
}

func ownSentinel(t *testing.T) (*env, *harness.Sentinel) {
	s, err := harness.StartSentinel()
	available(t, err)
	t.Cleanup(s.Stop)
	return onServer(t, redis.UniversalOptions{Addrs: []string{s.Watcher.Addr}, MasterName: harness.MasterName}), s
}

func ownCluster(t *testing.T, replicas bool) (*env, *harness.Cluster) {
	c, err := harness.StartCluster(replicas)
	available(t, err)
	t.Cleanup(c.Stop)
	return onServer(t, at(c.Addrs()...)), c
}

// endure runs a workload through a proxy during faults, and then checks the accounts and
// that nothing is left.
func endure(e *env, lossy bool, faults func(w *workload, proxy *harness.Proxy) int) {
	must(scan.Collect(scan.Keys(ctx, e.c, scan.Options{})))
	ignore := goleak.IgnoreCurrent()
	c, proxy := e.proxied()
	w := startWorkload(e, c, *soakSeed, lossy)
	survived := faults(w, proxy)
	w.stop()
	w.workers.Wait()
	e.ok(harness.Await(func() error {
		return lock.New(c, lock.Options{}).Do(within(e, 2*time.Second), "{w}lock", func(ctx context.Context) error {
			return dropped(bound.NewValue[int](c, "{w}again").IncrBy(ctx, 1))
		})
	}))
	w.audit()
	fmt.Printf("%s: %d operations, %d faults survived, %d unknown outcomes, %d leases, %d violations\n",
		e.Name(), w.operations.Load(), survived, w.unknown.Load(), len(w.leases.ops)/2, len(w.violations))
	assert.Empty(e, w.violations[:min(len(w.violations), 10)])
	assert.Greater(e, w.operations.Load(), int64(500))

	e.ok(harness.Await(func() error {
		if stats := c.Redis().PoolStats(); stats.TotalConns != stats.IdleConns || stats.PubSubStats.Active != 0 {
			return fmt.Errorf("connections are still in use: %+v", stats)
		}
		return nil
	}))
	e.ok(c.Redis().Close())
	proxy.Close()
	goleak.VerifyNone(e, ignore, goleak.IgnoreAnyFunction("github.com/redis/go-redis/v9/internal/pool.(*ConnPool).tryDial"))
}

// mix injects network faults, and now and then one of the others, until time is up.
func mix(proxy *harness.Proxy, others ...func()) (faults int) {
	random := rand.New(rand.NewPCG(*soakSeed, 99))
	for end := time.Now().Add(*soakTime); time.Now().Before(end); faults++ {
		time.Sleep(time.Duration(random.IntN(15)) * time.Millisecond)
		if faults%20 == 19 {
			others[faults/20%len(others)]()
			continue
		}
		trap := proxy.Arm(harness.Fault(1+random.IntN(5)), []string{"hincrby", "evalsha", "{w}"}[random.IntN(3)])
		<-trap.Sprung
		time.Sleep(time.Duration(random.IntN(20)) * time.Millisecond)
		trap.Release()
	}
	return faults
}

func TestFaultMix(t *testing.T) {
	slow(t)
	t.Run("standalone", func(t *testing.T) {
		s := ownServer(t, harness.Redis8, "--appendonly", "yes", "--appendfsync", "always")
		// The short timeout turns a swallowed reply into an unknown outcome.
		e := onServer(t, redis.UniversalOptions{Addrs: []string{s.Addr}, ReadTimeout: 300 * time.Millisecond, DialerRetries: 1})
		endure(e, false, func(_ *workload, proxy *harness.Proxy) int {
			during := func(begin, end func()) func() {
				return func() { begin(); time.Sleep(350 * time.Millisecond); end() }
			}
			limit := func(bytes int) func() { return func() { e.ok(s.Do("config", "set", "maxmemory", bytes)) } }
			return mix(proxy, proxy.CutAll, func() { e.ok(s.Do("script", "flush")) }, func() { e.ok(s.Restart()) },
				during(limit(1), limit(0)), during(func() { proxy.Swallow(true) }, func() { proxy.Swallow(false) }))
		})
	})
	t.Run("cluster", func(t *testing.T) {
		e, cluster := ownCluster(t, false)
		endure(e, false, func(_ *workload, proxy *harness.Proxy) int {
			migrate := func() { e.ok(cluster.Migrate("{w}", func() { time.Sleep(40 * time.Millisecond) })) }
			return mix(proxy, migrate, proxy.CutAll, migrate, func() { e.ok(e.rdb.ScriptFlush(ctx).Err()) })
		})
	})
}

// failOver kills a master in mid-work, and waits until writes succeed again.
func failOver(e *env, master *harness.Server, recovered func() error) {
	locks := e.locker(lock.Options{})
	before := must(locks.Lock(ctx, "{w}fenced"))
	e.ok(before.Unlock(ctx))
	endure(e, true, func(w *workload, _ *harness.Proxy) int {
		time.Sleep(500 * time.Millisecond)
		master.Kill()
		e.ok(recovered())
		e.ok(harness.Await(func() error { return dropped(bound.NewValue[int](w.c, "{w}probe").IncrBy(ctx, 1)) }))
		time.Sleep(500 * time.Millisecond)
		return 1
	})
	e.ok(harness.Await(func() error {
		return locks.Do(ctx, "{w}fenced", func(ctx context.Context) error {
			assert.Greater(e, lock.FromContext(ctx).Fence(), before.Fence())
			return nil
		})
	}))
}

func TestSentinelFailover(t *testing.T) {
	slow(t)
	e, s := ownSentinel(t)
	failOver(e, s.Servers[0], func() error { return s.AwaitMaster(s.Servers[1]) })
}

func TestClusterFailover(t *testing.T) {
	slow(t)
	e, cluster := ownCluster(t, true)
	master, _, err := cluster.Owner("{w}")
	e.ok(err)
	e.ok(master.AwaitReplica())
	failOver(e, master, func() error {
		replica := cluster.Servers[3+slices.Index(cluster.Servers, master)]
		return harness.Await(func() error {
			if !replica.IsMaster() {
				return fmt.Errorf("%s is still a replica", replica.Addr)
			}
			return nil
		})
	})
}

func TestEviction(t *testing.T) {
	slow(t)
	s := ownServer(t, harness.Redis8, "--maxmemory-policy", "allkeys-random")
	e := onServer(t, at(s.Addr))
	f, locks := bloom.New[string](e.c, "f", small), e.locker(lock.Options{TTL: 3 * time.Second})
	e.ok(f.Build(ctx, rows("x")))
	holder := must(locks.Lock(ctx, "l"))
	e.ok(s.Do("config", "set", "maxmemory", 1))
	require.Eventually(t, func() bool { return s.Admin.DBSize(ctx).Val() == 0 }, 5*time.Second, time.Millisecond)
	e.ok(s.Do("config", "set", "maxmemory", 0))

	allGive(e, f, bloom.ErrNoFilter, true)
	successor := must(locks.TryLock(ctx, "l"))
	assert.Greater(t, successor.Fence(), holder.Fence())
	<-holder.Context().Done()
	assert.ErrorContains(t, context.Cause(holder.Context()), "its key is gone", "the next renewal tells it, not the timer")

	// A server that is out of memory still releases, and keeps a filter that it cannot rebuild.
	e.ok(f.Build(ctx, rows("x")))
	e.ok(s.Do("config", "set", "maxmemory-policy", "noeviction", "maxmemory", 1))
	e.ok(successor.Unlock(ctx))
	assert.ErrorContains(t, f.Build(ctx, rows("y")), "OOM")
	e.is(true)(f.Contains(ctx, "x"))
}

func TestWhileASlotMigrates(t *testing.T) {
	slow(t)
	e, cluster := ownCluster(t, false)
	c := e.c.WithPrefix("{m}")
	h, fields := filled(e, c, 3000)
	f, locks := bloom.New[string](c, "f", small), lock.New(c, lock.Options{TTL: time.Second})
	must(f.Create(ctx))
	holder, waited := must(locks.Lock(ctx, "l")), make(chan error)
	go func() { waited <- locks.Do(ctx, "l", func(context.Context) error { return nil }) }()

	steps := 0
	e.ok(cluster.Migrate("{m}", func() {
		steps++
		items := numbered(fmt.Sprint(steps, ":"), 2000)
		must(f.AddMany(ctx, items))
		assert.Equal(t, len(items), trues(must(f.ContainsMany(ctx, items))))
		e.is(fields)(scanOnce(e, h, scan.Options{Count: 100}, nil))
		if steps <= 3 {
			e.ok(holder.Extend(ctx, time.Second))
		}
		if steps == 3 {
			e.ok(holder.Unlock(ctx))
		}
	}))
	e.ok(<-waited)

	// The hash moves in mid-scan.
	e.is(fields)(scanOnce(e, h, scan.Options{Count: 100}, func(seen map[string]int) {
		if len(seen) == 1000 {
			e.ok(cluster.Migrate("{m}", func() {}))
		}
	}))

	// Keys move from masters that are still to be scanned to ones that are done.
	plain := e.c.WithPrefix("plain:")
	for _, name := range numbered("", 300) {
		e.ok(bound.NewValue[int](plain, name).Set(ctx, 1))
	}
	var found []string
	for name, err := range scan.Keys(ctx, plain, scan.Options{Count: 10}) {
		e.ok(err)
		if found = append(found, name); len(found) == 120 {
			for _, other := range numbered("", 60) {
				e.ok(cluster.Migrate(plain.Key(other), func() {}))
			}
		}
	}
	require.Len(t, must(scan.Collect(scan.Keys(ctx, plain, scan.Options{}))), 300, "the migrations have lost keys")
	assert.ElementsMatch(t, numbered("", 300), found)

	cluster.Servers[2].Kill()
	assert.Error(t, dropped(scan.Collect(scan.Keys(ctx, plain, scan.Options{}))))
}

func TestARedirectedWriteThatIsCutIsAppliedOnce(t *testing.T) {
	slow(t)
	e, cluster := ownCluster(t, false)
	for i, newBatch := range []func(*client.Client) *pipeline.Batch{pipeline.NewBatch, pipeline.NewAtomicBatch} {
		c, proxy := e.proxied()
		h := bound.NewHash[int](c, fmt.Sprint("{r}", i))
		must(h.Len(ctx))
		e.ok(cluster.Migrate("{r}", func() {}))
		b := newBatch(c)
		pipeline.Queue(b, h.IncrByOp("a", 1))
		second := pipeline.Queue(b, h.IncrByOp("b", 1))
		proxy.Arm(harness.Stall, "hincrby").Release() // this one meets MOVED
		cut(e, proxy, "hincrby", func() { assert.Error(t, b.Exec(ctx)) })
		e.fails(client.ErrUnknownOutcome)(second.Result())
		e.is(map[string]int{"a": 1, "b": 1})(h.GetAll(ctx))
	}
}

func TestBloomLookupsNeverTrustAReplica(t *testing.T) {
	slow(t)
	e, cluster := ownCluster(t, true)
	reader := onServer(t, redis.UniversalOptions{Addrs: cluster.Addrs(), ReadOnly: true})
	f, items := bloom.New[string](client.New(reader.rdb), "f", small), numbered("i", 900)
	must(f.Create(ctx))
	master, _, err := cluster.Owner("f")
	e.ok(err)
	replica := cluster.Servers[3+slices.Index(cluster.Servers, master)]
	e.ok(replica.Do("client", "pause", 2000, "write")) // it stops applying what the master sends
	must(f.AddMany(ctx, items))
	assert.False(t, strings.Contains(replica.Admin.Info(ctx, "commandstats").Val(), "cmdstat_getrange"))
	assert.Equal(t, len(items), trues(must(f.ContainsMany(ctx, items))))
}
