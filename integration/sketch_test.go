package integration

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/integration/harness"
)

type counted = bloom.Counted[string]

// sketchSet has a handle of each type, at the keys "cuckoo", "top" and "counts".
type sketchSet struct {
	cuckoo *bloom.Cuckoo[string]
	top    *bloom.TopK[string]
	counts *bloom.CountMin[string]
}

func newSketchSet(c *client.Client, ttl time.Duration) sketchSet {
	return sketchSet{
		bloom.NewCuckoo[string](c, "cuckoo", bloom.CuckooConfig{Capacity: 1000}).WithTTL(ttl),
		bloom.NewTopK[string](c, "top", bloom.TopKConfig{K: 2}).WithTTL(ttl),
		bloom.NewCountMin[string](c, "counts", bloom.CountMinConfig{Overcount: 0.001}).WithTTL(ttl),
	}
}

func (s sketchSet) handles() []*client.Handle {
	return []*client.Handle{&s.cuckoo.Handle, &s.top.Handle, &s.counts.Handle}
}

// sketchUse is a call on one of a set's handles.
type sketchUse struct {
	name   string
	handle *client.Handle
	run    func() error
}

func (s sketchSet) creates() []sketchUse {
	return []sketchUse{
		{"Cuckoo.Create", &s.cuckoo.Handle, func() error { return dropped(s.cuckoo.Create(ctx)) }},
		{"TopK.Create", &s.top.Handle, func() error { return dropped(s.top.Create(ctx)) }},
		{"CountMin.Create", &s.counts.Handle, func() error { return dropped(s.counts.Create(ctx)) }},
	}
}

func (s sketchSet) writes() []sketchUse {
	return []sketchUse{
		{"Cuckoo.Add", &s.cuckoo.Handle, func() error { return s.cuckoo.Add(ctx, "item") }},
		{"Cuckoo.AddMany", &s.cuckoo.Handle, func() error { return dropped(s.cuckoo.AddMany(ctx, []string{"item", "item"})) }},
		{"Cuckoo.Remove", &s.cuckoo.Handle, func() error { return dropped(s.cuckoo.Remove(ctx, "item")) }},
		{"Cuckoo.RemoveMany", &s.cuckoo.Handle, func() error { return dropped(s.cuckoo.RemoveMany(ctx, []string{"item"})) }},
		{"TopK.Add", &s.top.Handle, func() error { return s.top.Add(ctx, "item") }},
		{"TopK.AddMany", &s.top.Handle, func() error { return s.top.AddMany(ctx, []string{"item"}) }},
		{"TopK.IncrBy", &s.top.Handle, func() error { return s.top.IncrBy(ctx, "item", 2) }},
		{"CountMin.IncrBy", &s.counts.Handle, func() error { return dropped(s.counts.IncrBy(ctx, "item", 1)) }},
		{"CountMin.IncrByMany", &s.counts.Handle, func() error { return dropped(s.counts.IncrByMany(ctx, []counted{{Item: "item", Count: 2}})) }},
	}
}

func (s sketchSet) reads() []sketchUse {
	return []sketchUse{
		{"Cuckoo.Contains", &s.cuckoo.Handle, func() error { return dropped(s.cuckoo.Contains(ctx, "item")) }},
		{"Cuckoo.ContainsMany", &s.cuckoo.Handle, func() error { return dropped(s.cuckoo.ContainsMany(ctx, []string{"item"})) }},
		{"TopK.Contains", &s.top.Handle, func() error { return dropped(s.top.Contains(ctx, "item")) }},
		{"TopK.ContainsMany", &s.top.Handle, func() error { return dropped(s.top.ContainsMany(ctx, []string{"item"})) }},
		{"TopK.List", &s.top.Handle, func() error { return dropped(s.top.List(ctx)) }},
		{"CountMin.Count", &s.counts.Handle, func() error { return dropped(s.counts.Count(ctx, "item")) }},
		{"CountMin.CountMany", &s.counts.Handle, func() error { return dropped(s.counts.CountMany(ctx, []string{"item"})) }},
	}
}

func allUsesGive(e *env, want error, uses ...[]sketchUse) {
	e.Helper()
	for _, use := range slices.Concat(uses...) {
		assert.ErrorIs(e, use.run(), want, use.name)
	}
}

// sketchTour meets every kind of reply that the module has for the three types.
func sketchTour(e *env, ttl time.Duration) {
	s := newSketchSet(e.c, ttl)
	allUsesGive(e, bloom.ErrNoSketch, s.writes(), s.reads())
	for _, create := range []client.Op[bool]{s.cuckoo.CreateOp(), s.top.CreateOp(), s.counts.CreateOp()} {
		e.is(true)(create.Run(ctx)) // so nothing has made the key
		e.is(false)(create.Run(ctx))
	}

	e.ok(s.cuckoo.Add(ctx, "a"))
	e.is([]bool{true, true})(s.cuckoo.AddMany(ctx, []string{"a", "nocreate"}))
	e.is([]bool{true, false, true})(s.cuckoo.ContainsMany(ctx, []string{"a", "b", "nocreate"}))
	e.is(true)(s.cuckoo.Remove(ctx, "a"))
	e.is(true)(s.cuckoo.Contains(ctx, "a"))
	e.is([]bool{true, false})(s.cuckoo.RemoveMany(ctx, []string{"a", "a"}))
	e.is(false)(s.cuckoo.Contains(ctx, "a"))
	stored, err := s.cuckoo.AddMany(ctx, append(slices.Repeat([]string{"same"}, 9), "other"))
	assert.ErrorIs(e, err, bloom.ErrFull)
	assert.Equal(e, append(slices.Repeat([]bool{true}, 8), false, true), stored)
	assert.ErrorIs(e, s.cuckoo.Add(ctx, "same"), bloom.ErrFull)

	e.has()(s.top.List(ctx))
	e.ok(s.top.AddMany(ctx, []string{"rare", "b", "b"}))
	e.ok(s.top.IncrBy(ctx, "a", 5))
	e.ok(s.top.Add(ctx, "b"))
	e.is([]counted{{Item: "a", Count: 5}, {Item: "b", Count: 3}})(s.top.List(ctx))
	e.is(true)(s.top.Contains(ctx, "a"))
	e.is([]bool{false, true})(s.top.ContainsMany(ctx, []string{"rare", "b"}))

	e.is(3)(s.counts.IncrBy(ctx, "a", 3))
	e.is([]int64{4, math.MaxUint32 - 1})(s.counts.IncrByMany(ctx, []counted{{Item: "a", Count: 1}, {Item: "big", Count: math.MaxUint32 - 1}}))
	e.fails(client.ErrOverflow)(s.counts.IncrBy(ctx, "big", 5))
	e.is(4)(s.counts.Count(ctx, "a"))
	e.is([]int64{math.MaxUint32, 0})(s.counts.CountMany(ctx, []string{"big", "none"}))

	for _, h := range s.handles() {
		e.ok(e.rdb.Set(ctx, h.Key(), "text", 0).Err())
	}
	allUsesGive(e, client.ErrWrongType, s.creates(), s.writes(), s.reads())
}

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
	e, _ := ownCluster(t, false, module...)
	sketchTour(e, 0)
}

func TestSketchesWithoutTheModuleAreUnsupported(t *testing.T) {
	conform(t, func(e *env) {
		if e.rdb.Do(ctx, "cms.initbydim", e.c.Key("probe"), 1, 1).Err() == nil {
			e.Skip("it has the module")
		}
		for _, ttl := range []time.Duration{0, time.Hour} {
			s := newSketchSet(e.c, ttl)
			allUsesGive(e, client.ErrUnsupported, s.creates(), s.writes(), s.reads())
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
	e.has()(s.counts.CountMany(ctx, nil))
	assert.Zero(t, sent.commands.Load())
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
