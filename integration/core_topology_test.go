package integration

import (
	"context"
	"fmt"
	"slices"
	"strings"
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

// These stand for an application's own type around its go-redis client.
type (
	embedsCluster   struct{ *redis.ClusterClient }
	embedsRing      struct{ *redis.Ring }
	embedsMultiDB   struct{ *redis.MultiDBClient }
	embedsUniversal struct{ redis.UniversalClient }
)

// replicatedHash stores a hash, waits until its master's replica has it, and returns both nodes.
func replicatedHash(e *env, cluster *harness.Cluster) (master, replica *harness.Server) {
	e.ok(e.rdb.HSet(ctx, "h", "f", 1).Err())
	master, _, err := cluster.Owner("h")
	e.ok(err)
	replica = cluster.Servers[3+slices.Index(cluster.Servers, master)]
	require.Eventually(e, func() bool { return replica.Admin.DBSize(ctx).Val() == 1 }, 30*time.Second, 10*time.Millisecond)
	return master, replica
}

func TestReadsSurviveTheDeathOfAReplica(t *testing.T) {
	slow(t)
	t.Parallel()
	e, cluster := ownCluster(t, true)
	_, replica := replicatedHash(e, cluster)
	// Every node lists the replica and, as with the default timeout, goes on doing so for a while.
	for _, s := range cluster.Servers {
		require.Eventually(t, func() bool {
			return strings.Contains(fmt.Sprint(s.Admin.Do(ctx, "cluster", "slots").Val()), "127.0.0.1 "+replica.Port())
		}, 30*time.Second, 10*time.Millisecond)
	}
	for _, s := range cluster.Servers {
		e.ok(s.Do("config", "set", "cluster-node-timeout", 60_000))
	}
	reader := onServer(t, redis.UniversalOptions{Addrs: cluster.Addrs(), ReadOnly: true})
	h := bound.NewHash[int](client.New(reader.rdb), "h")
	e.is(1)(h.Get(ctx, "f"))
	require.Contains(t, replica.Admin.Info(ctx, "commandstats").Val(), "cmdstat_hget:calls=1,")

	replica.Kill()
	for range 20 {
		e.ok(dropped(h.Get(ctx, "f")))
		e.is(map[string]int{"f": 1})(h.GetAll(ctx))
	}
}

func TestAWrappedClusterClientFollowsAFailover(t *testing.T) {
	slow(t)
	t.Parallel()
	e, cluster := ownCluster(t, true)
	master, replica := replicatedHash(e, cluster)
	h := bound.NewHash[int](client.New(embedsCluster{e.dial(nil).(*redis.ClusterClient)}), "h")
	e.is(1)(h.Get(ctx, "f"))

	master.Kill()
	require.Eventually(t, replica.IsMaster, 30*time.Second, 10*time.Millisecond)
	e.ok(harness.Await(func() error { return e.rdb.HGet(ctx, "h", "f").Err() }))
	// go-redis's own reads are back. Without help, it reloads the slots only after a minute.
	assert.Eventually(t, func() bool { return dropped(h.Get(ctx, "f")) == nil }, 15*time.Second, 10*time.Millisecond)
}

// ringOfTwo returns a Ring that soon notices a dead shard, and a function that kills the
// shard with data and waits until the Ring has dropped it.
func ringOfTwo(t *testing.T) (ring *redis.Ring, killUsedShard func()) {
	a := ownServer(t, harness.Redis8)
	b := ownServer(t, harness.Redis8)
	ring = redis.NewRing(&redis.RingOptions{
		Addrs:              map[string]string{"a": a.Addr, "b": b.Addr},
		HeartbeatFrequency: 20 * time.Millisecond,
		DialerRetries:      1,
	})
	t.Cleanup(func() { _ = ring.Close() })
	return ring, func() {
		used := a
		if must(a.Admin.DBSize(ctx).Result()) == 0 {
			used = b
		}
		used.Kill()
		require.Eventually(t, func() bool { return ring.Len() == 1 }, 30*time.Second, 10*time.Millisecond)
	}
}

func TestLocksRefuseAClientThatMovesKeys(t *testing.T) {
	t.Parallel()
	ring, _ := ringOfTwo(t)
	multi := must(redis.NewMultiDBClient(ctx, &redis.MultiDBOptions{Clients: []redis.MultiDBClientConfig{
		{Options: &redis.Options{Addr: ownServer(t, harness.Redis8).Addr}, Weight: 1},
		{Options: &redis.Options{Addr: ownServer(t, harness.Redis8).Addr}, Weight: 0.5},
	}}))
	defer multi.Close()
	for name, rdb := range map[string]redis.UniversalClient{
		"an embedded Ring":                embedsRing{ring},
		"a Ring in an embedded interface": &embedsUniversal{ring},
		"a MultiDBClient":                 multi,
		"an embedded MultiDBClient":       &embedsMultiDB{multi},
	} {
		t.Run(name, func(t *testing.T) {
			locks := lock.New(client.New(rdb).WithPrefix(name), lock.Options{NoRenewal: true})
			assert.ErrorIs(t, dropped(locks.TryLock(ctx, "a")), client.ErrUnsupported)
			assert.ErrorIs(t, dropped(locks.Lock(ctx, "b")), client.ErrUnsupported)
			assert.ErrorIs(t, locks.Do(ctx, "c", func(context.Context) error { return nil }), client.ErrUnsupported)
		})
	}
}

func TestADeadRingShardIsAnError(t *testing.T) {
	slow(t)
	t.Parallel()
	for _, kind := range keyScans {
		t.Run("during a scan of a "+kind.name, func(t *testing.T) {
			ring, killUsedShard := ringOfTwo(t)
			c := client.New(ring)
			require.NoError(t, kind.fill(c, 20_000))
			found, err := kind.count(ctx, c, func(found int) {
				if found == 3000 {
					killUsedShard()
				}
			})
			assert.Error(t, err, "the scan gave %d of 20000", found)
		})
	}
	t.Run("before a lookup in a Rolling", func(t *testing.T) {
		ring, killUsedShard := ringOfTwo(t)
		seen := bindEvery(client.New(ring), expiry{}).rolling
		must(seen.Add(ctx, 1))
		killUsedShard()
		assert.Error(t, dropped(seen.Contains(ctx, 1)))
		assert.Error(t, dropped(seen.ContainsMany(ctx, []int{1, 2})))
	})
}

// clusterOfOne starts a Cluster node that owns every slot.
func clusterOfOne(t *testing.T, p harness.Program) *harness.Server {
	args := []string{"--cluster-enabled", "yes", "--cluster-announce-ip", "127.0.0.1"}
	if p != harness.Redis6 {
		args = append(args, "--cluster-port", harness.FreePort())
	}
	s := ownServer(t, p, args...)
	require.NoError(t, s.Admin.ClusterAddSlotsRange(ctx, 0, 16383).Err())
	require.NoError(t, harness.Await(func() error { return s.Do("exists", "k") }))
	return s
}

func TestAPlainClientOnOneEndpointThatEnforcesSlots(t *testing.T) {
	slow(t)
	t.Parallel()
	e := onServer(t, at(clusterOfOne(t, harness.Redis8).Addr))
	names := numbered("k", 1000)
	for _, ttl := range []time.Duration{0, time.Hour} {
		subtest(e, fmt.Sprint("a batch with a TTL of ", ttl), func(e *env) {
			b := pipeline.NewBatch(e.c)
			for _, name := range names {
				pipeline.Queue(b, bound.NewValue[string](e.c, name).WithTTL(ttl).SetOp(name))
			}
			pipeline.Queue(b, bound.NewValue[string](e.c, "k7").WithTTL(ttl).SetOp("again"))
			e.ok(b.Exec(ctx))

			futures := map[string]*pipeline.Future[string]{}
			for _, name := range names {
				futures[name] = pipeline.Queue(b, bound.NewValue[string](e.c, name).GetOp())
			}
			e.ok(b.Exec(ctx))
			e.is("again")(futures["k7"].Result())
			delete(futures, "k7")
			for name, future := range futures {
				e.is(name)(future.Result())
			}
		})
	}
	subtest(e, "HLL", func(e *env) {
		a := bound.NewHLL[int](e.c, "a")
		b := bound.NewHLL[int](e.c, "b")
		e.ok(a.Add(ctx, 1, 2))
		e.ok(b.Add(ctx, 2, 3))
		e.is(3)(a.CountUnion(ctx, b))
		e.ok(a.Merge(ctx, b))
		e.is(3)(a.Count(ctx))
	})
}
