package integration

import (
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/scan"
)

func watchfulRing(t *testing.T, addrs map[string]string) *redis.Ring {
	ring := redis.NewRing(&redis.RingOptions{Addrs: addrs, HeartbeatFrequency: 20 * time.Millisecond, DialerRetries: 1})
	t.Cleanup(func() { _ = ring.Close() })
	return ring
}

func TestAShardThatSetAddrsHasRemovedIsNotDown(t *testing.T) {
	t.Parallel()
	a := ownServer(t, harness.Redis8)
	b := ownServer(t, harness.Redis8)
	ring := watchfulRing(t, map[string]string{"a": a.Addr, "b": b.Addr})
	before := client.New(ring)
	must(scan.Collect(scan.Keys(ctx, before, scan.Options{})))
	ring.SetAddrs(map[string]string{"a": a.Addr})

	for _, c := range []*client.Client{before.WithPrefix("before:"), client.New(ring).WithPrefix("after:")} {
		for _, name := range numbered("k", 20) {
			filter := bloom.New[int](c, name+":filter", bloom.Config{Capacity: 100, ErrorRate: 0.01})
			require.NoError(t, dropped(filter.Create(ctx)))
			require.NoError(t, dropped(filter.Add(ctx, 1)))
			set := bound.NewSet[int](c, name)
			must(set.Add(ctx, 1))
			require.NoError(t, dropped(scan.Collect(set.Scan(ctx, scan.Options{}))))
		}
		assert.Len(t, must(scan.Collect(scan.Keys(ctx, c, scan.Options{}))), 40)
	}
}

func TestAShardThatSetAddrsHasAddedCanBeDown(t *testing.T) {
	t.Parallel()
	a := ownServer(t, harness.Redis8)
	b := ownServer(t, harness.Redis8)
	ring := watchfulRing(t, map[string]string{"a": a.Addr})
	c := client.New(ring)
	must(scan.Collect(scan.Keys(ctx, c, scan.Options{})))
	ring.SetAddrs(map[string]string{"a": a.Addr, "b": b.Addr})
	for i := range 20 {
		must(bound.NewSet[int](c, strconv.Itoa(i)).Add(ctx, i))
	}
	lost := must(b.Admin.Keys(ctx, "*").Result())
	require.NotEmpty(t, lost)
	b.Kill()
	require.Eventually(t, func() bool { return ring.Len() == 1 }, 30*time.Second, 10*time.Millisecond)

	scanOf := func(name string) error {
		return dropped(scan.Collect(bound.NewSet[int](c, name).Scan(ctx, scan.Options{})))
	}
	assert.ErrorContains(t, dropped(scan.Collect(scan.Keys(ctx, c, scan.Options{}))), "1 of the Ring's 2 shards")
	for _, name := range lost {
		assert.ErrorContains(t, scanOf(name), "is down")
	}
	for _, name := range must(a.Admin.Keys(ctx, "*").Result()) {
		assert.NoError(t, scanOf(name))
	}

	ring.SetAddrs(map[string]string{"a": a.Addr})
	assert.NoError(t, scanOf(lost[0]))
}
