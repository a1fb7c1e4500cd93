package integration

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/lock"
)

func slow(t *testing.T) {
	if !everything {
		t.Skip("it runs in `make test-all`")
	}
}

func ownSentinel(t *testing.T, args ...string) (*env, *harness.Sentinel) {
	s, err := harness.StartSentinel(args...)
	available(t, err)
	t.Cleanup(s.Stop)
	return onServer(t, redis.UniversalOptions{Addrs: []string{s.Watcher.Addr}, MasterName: harness.MasterName}), s
}

func ownCluster(t *testing.T, replicas bool, args ...string) (*env, *harness.Cluster) {
	c, err := harness.StartCluster(replicas, args...)
	available(t, err)
	t.Cleanup(c.Stop)
	return onServer(t, at(c.Addrs()...)), c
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
