package integration

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"go.uber.org/goleak"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/lock"
	"github.com/rediskit/rediskit/scan"
)

var (
	soakTime = flag.Duration("soak", 6*time.Second, "for how long the fault mix runs on each topology")
	soakSeed = flag.Uint64("seed", 1, "the seed of the fault mix")
)

// soakArgs returns args, and those that load RedisBloom if REDISBLOOM_MODULE names it.
func soakArgs(args ...string) []string {
	module, _ := harness.BloomModule() // without it, the filter is a bitmap
	return append(args, module...)
}

// endure runs a workload through a proxy during faults, and then checks the accounts and
// that nothing is left.
func endure(e *env, faults func(w *workload, proxy *harness.Proxy) int) {
	must(scan.Collect(scan.Keys(ctx, e.c, scan.Options{})))
	ignore := goleak.IgnoreCurrent()
	c, proxy := e.proxied()
	w := startWorkload(e, c, *soakSeed)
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
	for _, account := range slices.Concat(accounts, []string{"pops", "scans"}) {
		assert.True(e, w.succeeded[account], "nothing was acknowledged for %s", account)
	}
	assert.Equal(e, soakArgs() != nil, must(w.filter(c).Info(ctx)).Backend == bloom.Native)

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
		s := ownServer(t, harness.Redis8, soakArgs("--appendonly", "yes", "--appendfsync", "always")...)
		// The short timeout turns a swallowed reply into an unknown outcome.
		e := onServer(t, redis.UniversalOptions{Addrs: []string{s.Addr}, ReadTimeout: 300 * time.Millisecond, DialerRetries: 1})
		endure(e, func(_ *workload, proxy *harness.Proxy) int {
			during := func(begin, end func()) func() {
				return func() { begin(); time.Sleep(350 * time.Millisecond); end() }
			}
			limit := func(bytes int) func() { return func() { e.ok(s.Do("config", "set", "maxmemory", bytes)) } }
			return mix(proxy, proxy.CutAll, func() { e.ok(s.Do("script", "flush")) }, func() { e.ok(s.Restart()) },
				during(limit(1), limit(0)), during(func() { proxy.Swallow(true) }, func() { proxy.Swallow(false) }))
		})
	})
	t.Run("cluster", func(t *testing.T) {
		e, cluster := ownCluster(t, false, soakArgs()...)
		endure(e, func(_ *workload, proxy *harness.Proxy) int {
			migrate := func() { e.ok(cluster.Migrate("{w}", func() { time.Sleep(40 * time.Millisecond) })) }
			return mix(proxy, migrate, proxy.CutAll, migrate, func() { e.ok(e.rdb.ScriptFlush(ctx).Err()) })
		})
	})
	t.Run("rollbacks", func(t *testing.T) {
		s := ownServer(t, harness.Redis8, soakArgs()...)
		e := onServer(t, redis.UniversalOptions{Addrs: []string{s.Addr}, ReadTimeout: 300 * time.Millisecond, DialerRetries: 1})
		endure(e, func(w *workload, proxy *harness.Proxy) int {
			return mix(proxy, func() { rollBack(e, w, s) }, proxy.CutAll)
		})
	})
}

// rollBack takes a snapshot, lets the work go on, and restarts the server from the snapshot.
//
// A write that was acknowledged in between may be lost, an element popped then may be popped
// again, and a lease taken then may overlap the next. All else holds as without a rollback:
//   - A write acknowledged before the snapshot, or begun after the restart, is there.
//   - No write is applied twice, nor after it failed without ErrUnknownOutcome.
//   - No key is left without its expiry, and no fence is given twice.
//   - The filter stays readable, and a scan that ends without an error is complete.
func rollBack(e *env, w *workload, s *harness.Server) {
	w.atRisk(func() {
		e.ok(s.Do("save"))
		e.ok(s.Do("set", "after the snapshot", 1))
		time.Sleep(100 * time.Millisecond)
		e.ok(s.Restart())
	})
	e.is(0)(s.Admin.Exists(ctx, "after the snapshot").Result())
}
