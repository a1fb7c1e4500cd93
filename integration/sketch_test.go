package integration

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/integration/harness"
)

// withModule runs test on a server with RedisBloom, in RESP2 and RESP3.
func withModule(t *testing.T, test func(e *env)) {
	module, err := harness.BloomModule()
	if err != nil {
		t.Skip(err)
	}
	o := at(ownServer(t, harness.Redis8, module...).Addr)
	for _, protocol := range []int{2, 3} {
		o.Protocol = protocol
		t.Run("resp"+strconv.Itoa(protocol), func(t *testing.T) { test(onServer(t, o)) })
	}
}

func TestSketchesOnTheModule(t *testing.T) {
	withModule(t, func(e *env) {
		for _, ttl := range []time.Duration{0, time.Hour} {
			sketchTour(newEnv(e.T, e.Target), ttl)
			inBatches := newEnv(e.T, e.Target)
			inBatches.c = batched(inBatches.c)
			sketchTour(inBatches, ttl)
		}
	})
}

func TestSketchesOnAClusterWithTheModule(t *testing.T) {
	module, err := harness.BloomModule()
	if err != nil {
		t.Skip(err)
	}
	e, cluster := ownCluster(t, false, module...)
	sketchTour(e, 0)

	// A replica that lags would give counts that are too low, so reads stay in a script.
	rdb := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{cluster.Servers[0].Addr}, ReadOnly: true})
	defer rdb.Close()
	s := newSketchSet(client.New(rdb), 0)
	assert.Empty(t, bareSketchCommands(e, rdb, s))
}

// bareSketchCommands creates s, writes and reads, and returns the module's commands that were sent.
func bareSketchCommands(e *env, rdb redis.UniversalClient, s sketchSet, writes ...sketchUse) (names []string) {
	rdb.AddHook(around(func(cmds []redis.Cmder, send func() error) error {
		if strings.Contains(cmds[0].Name(), ".") {
			names = append(names, cmds[0].Name())
		}
		return send()
	}))
	for _, use := range slices.Concat(s.creates(), writes, s.reads()) {
		e.ok(use.run())
	}
	return slices.Compact(names)
}

func TestDirectSketchCallsSendTheModulesOwnCommands(t *testing.T) {
	withModule(t, func(e *env) {
		s := newSketchSet(e.c, 0)
		want := []string{"cf.insert", "topk.add", "topk.incrby", "cms.incrby", "topk.query", "topk.list", "cms.query"}
		assert.Equal(e, want, bareSketchCommands(e, e.rdb, s, s.writes()...))

		sent := watch(e.c)
		inOneBatch(e.c, s.top.AddOp("a"), s.top.AddOp("b"), s.top.AddOp("c"))
		assert.EqualValues(e, 1, sent.commands.Load())
	})
}

func TestSketchesWithoutTheModuleAreUnsupported(t *testing.T) {
	conform(t, func(e *env) {
		if e.rdb.Do(ctx, "cms.initbydim", e.c.Key("probe"), 1, 1).Err() == nil {
			e.Skip("it has the module")
		}
		for _, ttl := range []time.Duration{0, time.Hour} {
			s := newSketchSet(e.c, ttl)
			allUsesGive(e, client.ErrUnsupported, s.creates(), s.writes(), s.reads(), s.ops())
		}
	})
}

func TestSketchesRefuseBadInputUnsent(t *testing.T) {
	e := onServer(t, redis.UniversalOptions{Addrs: []string{ownServer(t, harness.Redis8).Addr}})
	s, sent, invalid := newSketchSet(e.c, 0), watch(e.c), e.fails(client.ErrInvalid)
	invalid(bloom.NewCuckoo[int](e.c, "k", bloom.CuckooConfig{}).Create(ctx))
	invalid(bloom.NewCuckoo[int](client.New(e.rdb), "Expansion", bloom.CuckooConfig{Capacity: 9}).Create(ctx))
	invalid(bloom.NewCuckoo[struct{ A int }](e.c, "k", bloom.CuckooConfig{}).ContainsMany(ctx, nil))
	invalid(bloom.NewTopK[int](e.c, "k", bloom.TopKConfig{}).Create(ctx))
	invalid(bloom.NewCountMin[int](e.c, "k", bloom.CountMinConfig{Overcount: math.NaN()}).Create(ctx))
	invalid(bloom.NewCountMin[int](e.c, "k", bloom.CountMinConfig{Overcount: 0.1, ErrorRate: 1}).Create(ctx))
	invalid(nil, s.top.Add(ctx, ""))
	invalid(nil, s.top.AddMany(ctx, []string{"a", "b\x00c"}))
	invalid(nil, s.top.IncrBy(ctx, "a", 0))
	invalid(nil, s.top.IncrBy(ctx, "a", 100_001))
	invalid(s.counts.IncrBy(ctx, "a", -1))
	invalid(s.counts.IncrBy(ctx, "a", 1<<32))
	invalid(s.counts.IncrByMany(ctx, append(make([]counted, 2500), counted{Count: -1})))
	e.has()(s.counts.CountMany(ctx, nil))
	assert.Zero(t, sent.commands.Load())
}

// Another shard would make a second sketch, whose counts are lost when the first one is back.
func TestNoRingShardStandsInForASketch(t *testing.T) {
	t.Parallel()
	home, other := ownServer(t, harness.Redis8), ownServer(t, harness.Redis8)
	ring := watchfulRing(t, map[string]string{"home": home.Addr, "other": other.Addr})
	prefixes := numbered("{tag", 20)
	atHome := slices.IndexFunc(prefixes, func(prefix string) bool {
		return must(ring.GetShardClientForKey(prefix+"}")).Options().Addr == home.Addr
	})
	s := newSketchSet(client.New(ring).WithPrefix(prefixes[atHome]+"}"), 0)
	home.Kill()
	require.Eventually(t, func() bool { return ring.Len() == 1 }, 30*time.Second, 10*time.Millisecond)
	for _, use := range slices.Concat(s.creates(), s.writes(), s.reads(), s.ops()) {
		assert.ErrorContains(t, use.run(), "is down", use.name)
	}
}

func TestOnlyWritesRenewTheExpiryOfASketch(t *testing.T) {
	withModule(t, func(e *env) {
		s := newSketchSet(e.c, time.Hour)
		for _, use := range slices.Concat(s.creates(), s.writes()) {
			e.ok(use.run())
			e.near(60*minute, minute)(use.handle.TTL(ctx))
			e.is(true)(use.handle.Persist(ctx))
		}
		stored, _ := s.cuckoo.WithTTL(0).AddMany(ctx, slices.Repeat([]string{"same"}, 9))
		require.Contains(e, stored, false)
		assert.ErrorIs(e, s.cuckoo.Add(ctx, "same"), bloom.ErrFull)
		for _, use := range slices.Concat(s.reads(), s.creates()) {
			e.ok(use.run())
			e.is(client.NoExpiry)(use.handle.TTL(ctx))
		}
	})
}

func TestASketchWriteWhoseReplyIsLostIsAppliedOnce(t *testing.T) {
	withModule(t, func(e *env) {
		for _, ttl := range []time.Duration{0, time.Hour} {
			c, proxy := newEnv(e.T, e.Target).proxied()
			s := newSketchSet(c, ttl)
			for _, use := range s.creates() {
				e.ok(use.run())
			}
			for _, use := range s.writes() {
				trap := proxy.Arm(harness.CutAfter, "item")
				assert.ErrorIs(e, use.run(), client.ErrUnknownOutcome, use.name)
				<-trap.Done
			}
			for _, use := range s.reads() {
				proxy.Arm(harness.CutAfter, use.handle.Key())
				assert.NoError(e, use.run(), use.name)
			}
			e.is([]bool{true, false})(s.cuckoo.RemoveMany(ctx, []string{"item", "item"}))
			e.is([]counted{{Item: "item", Count: 4}})(s.top.List(ctx))
			e.is(3)(s.counts.Count(ctx, "item"))
		}
	})
}

func TestACuckooFilterKeepsItsCapacityAndRate(t *testing.T) {
	withModule(t, func(e *env) {
		// The module rounds its slots up to a power of two, so these leave the fewest spare.
		for _, capacity := range []int{51, 768, 52_377} {
			f := bloom.NewCuckoo[string](e.c, strconv.Itoa(capacity), bloom.CuckooConfig{Capacity: int64(capacity)})
			items := numbered("i", capacity)
			must(f.Create(ctx))
			must(f.AddMany(ctx, items))
			assert.Less(e, trues(must(f.ContainsMany(ctx, numbered("absent", 20_000)))), 560, "2.5%, and three standard deviations")

			_, err := f.AddMany(ctx, numbered("more", capacity/3+100))
			require.ErrorIs(e, err, bloom.ErrFull)
			assert.NotContains(e, must(f.RemoveMany(ctx, items[:capacity/2])), false)
			assert.NotContains(e, must(f.ContainsMany(ctx, items[capacity/2:])), false)
		}
	})
}

func TestTopKAndCountMinEstimateASkewedStream(t *testing.T) {
	withModule(t, func(e *env) {
		zipf, truth := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 1, 9999), make([]int64, 10_000)
		stream, increments := make([]int, 50_000), make([]bloom.Counted[int], 50_000)
		for i := range stream {
			stream[i] = int(zipf.Uint64())
			increments[i] = bloom.Counted[int]{Item: stream[i], Count: 1}
			truth[stream[i]]++
		}
		top := bloom.NewTopK[int](e.c, "top", bloom.TopKConfig{K: 20})
		must(top.Create(ctx))
		e.ok(top.AddMany(ctx, stream))
		list := must(top.List(ctx))
		require.Len(e, list, 20)
		for _, entry := range list {
			assert.Less(e, entry.Item, 25)
			assert.InEpsilon(e, truth[entry.Item], entry.Count, 0.1)
		}

		counts := bloom.NewCountMin[int](e.c, "counts", bloom.CountMinConfig{Overcount: 0.001})
		must(counts.Create(ctx))
		must(counts.IncrByMany(ctx, increments))
		for i, count := range must(counts.CountMany(ctx, stream[:2500])) {
			require.GreaterOrEqual(e, count, truth[stream[i]])
			require.LessOrEqual(e, count, truth[stream[i]]+50)
		}
	})
}
