package integration

import (
	"runtime"
	"runtime/metrics"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/integration/harness"
)

// shareFound returns the share of n items that were never added, and that f calls present.
func shareFound(f *bloom.Filter[string], n int) float64 {
	return float64(trues(must(f.ContainsMany(ctx, numbered("stranger:", n))))) / float64(n)
}

// atWindowRead calls do before the nth round trip that reads windows.
func atWindowRead(c *client.Client, n int64, do func()) {
	var reads atomic.Int64
	c.Redis().AddHook(around(func(cmds []redis.Cmder, send func() error) error {
		if cmds[0].Name() == "getrange" && reads.Add(1) == n {
			do()
		}
		return send()
	}))
}

func TestARollbackInABulkAddLeavesTheFilterReadable(t *testing.T) {
	s := ownServer(t, harness.Redis8)
	e := onServer(t, at(s.Addr))
	f, items := bloom.New[string](e.c, "f", bloom.Config{Capacity: 50_000, ErrorRate: 0.01}), numbered("i", 10_000)
	must(f.Create(ctx))
	must(f.Add(ctx, "before"))
	saved := dumpAll(s)
	atWindowRead(e.c, 1, func() { loadAll(e, s, saved) })
	e.ok(dropped(f.AddMany(ctx, slices.Concat(items, items))))
	e.is(true)(f.Contains(ctx, "before"))
	assert.Equal(t, len(items), trues(must(f.ContainsMany(ctx, items))))
}

var fixedMillion = bloom.Config{Capacity: 1_000_000, ErrorRate: 0.01, Fixed: true, Backend: bloom.Bitmap}

// cutBulkAdd adds items to a new filter, and loses a reply when some windows are written.
func cutBulkAdd(e *env, items []string) *bloom.Filter[string] {
	c, proxy := e.proxied()
	f := bloom.New[string](c, "f", fixedMillion)
	must(f.Create(ctx))
	atWindowRead(c, 4, func() { proxy.Arm(harness.CutAfter, "eval") })
	e.fails(client.ErrUnknownOutcome)(f.AddMany(ctx, items))
	present := trues(must(f.ContainsMany(ctx, items)))
	require.True(e, present > len(items)/10 && present < len(items)*9/10, "%d are present", present)
	return f
}

func TestACutBulkAddCanBeCalledAgain(t *testing.T) {
	on(t, []string{"redis"}, func(e *env) {
		items := numbered("i", 900_000)
		f := cutBulkAdd(e, items)
		e.ok(dropped(f.AddMany(ctx, items)))
		assert.Equal(e, len(items), trues(must(f.ContainsMany(ctx, items))))
		assert.Greater(e, trues(must(f.AddMany(ctx, numbered("more", 100_000)))), 99_000)
	})
}

func TestAnAbandonedBulkAddDoesNotRaiseTheRate(t *testing.T) {
	slow(t)
	on(t, []string{"redis"}, func(e *env) {
		f := cutBulkAdd(e, numbered("i", 980_000))
		for page := range slices.Chunk(numbered("page", 100_000), 250) {
			if _, err := f.AddMany(ctx, page); err != nil {
				require.ErrorIs(e, err, bloom.ErrFull)
				break
			}
		}
		e.fails(bloom.ErrFull)(f.AddMany(ctx, numbered("other", 1_000_000)))
		assert.Greater(e, must(f.Info(ctx)).Items, int64(950_000))
		assert.LessOrEqual(e, shareFound(f, 500_000), fixedMillion.ErrorRate)
	})
}

func TestAddersOfTheSameItemsNeedRoomOnce(t *testing.T) {
	on(t, []string{"redis"}, func(e *env) {
		for _, cfg := range []bloom.Config{{Capacity: 300_000, ErrorRate: 0.01, Fixed: true}, {Capacity: 300_000, ErrorRate: 0.01}, fixedMillion} {
			f, items := bloom.New[string](e.c, "f", cfg), numbered("i", 250_000)
			must(f.Delete(ctx))
			must(f.Create(ctx))
			// All are under way before any of them reads a window.
			var adders, begun sync.WaitGroup
			begun.Add(4)
			proceed := make(chan struct{})
			for range 4 {
				c, arrive := client.New(e.dial(nil)), sync.OnceFunc(begun.Done)
				atWindowRead(c, 1, func() {
					arrive()
					<-proceed
				})
				adders.Go(func() {
					defer arrive()
					assert.NoError(e, dropped(bloom.New[string](c, f.Key(), cfg).AddMany(ctx, items)))
				})
			}
			begun.Wait()
			e.is(true)(f.Add(ctx, "meanwhile"))
			close(proceed)
			adders.Wait()
			assert.Equal(e, len(items), trues(must(f.ContainsMany(ctx, items))))
			assert.Equal(e, 1, must(f.Info(ctx)).Layers)
			assert.InDelta(e, len(items), must(f.Info(ctx)).Items, 1000)
		}
	})
}

func TestRacingBulkAddsThatOverflowKeepTheRate(t *testing.T) {
	slow(t)
	on(t, []string{"redis"}, func(e *env) {
		// The tighter the rate, the more it suffers from windows that fill unevenly.
		for _, rate := range []float64{0.01, 0.001} {
			cfg := fixedMillion
			cfg.ErrorRate = rate
			f := bloom.New[string](e.c, "f", cfg)
			must(f.Delete(ctx))
			must(f.Create(ctx))
			var adders sync.WaitGroup
			for _, prefix := range numbered("adder", 4) {
				adders.Go(func() { e.fails(bloom.ErrFull)(f.AddMany(ctx, numbered(prefix+":", 1_050_000))) })
			}
			adders.Wait()
			assert.InDelta(e, 990_000, must(f.Info(ctx)).Items, 10_000)
			assert.LessOrEqual(e, shareFound(f, int(10_000/rate)), rate)
		}
	})
}

func TestAServerOutOfMemoryIsNoFullFilter(t *testing.T) {
	s := ownServer(t, harness.Redis8)
	e := onServer(t, at(s.Addr))
	f := bloom.New[string](e.c, "f", bloom.Config{Capacity: 100, ErrorRate: 1e-6})
	must(f.Create(ctx))
	assert.Equal(t, 100, trues(must(f.AddMany(ctx, numbered("i", 100)))))
	e.ok(s.Do("config", "set", "maxmemory", 1))
	for _, err := range []error{dropped(f.Add(ctx, "x")), dropped(f.AddMany(ctx, numbered("x", 10))), dropped(f.AddMany(ctx, numbered("x", 5000)))} {
		assert.ErrorContains(t, err, "OOM")
		assert.NotErrorIs(t, err, bloom.ErrFull)
	}
	e.ok(s.Do("config", "set", "maxmemory", 0))
	e.is(true)(f.Add(ctx, "x"))
}

func TestABulkAddReplicatesNoMoreThanSingleAdds(t *testing.T) {
	slow(t)
	s := ownServer(t, harness.Redis8, "--appendonly", "yes", "--appendfsync", "no", "--auto-aof-rewrite-percentage", "0")
	e := onServer(t, at(s.Addr))
	f := bloom.New[string](e.c, "f", bloom.Config{Capacity: 100_000_000, ErrorRate: 0.01})
	must(f.Create(ctx))
	logged := func() int {
		return must(strconv.Atoi(s.Admin.InfoMap(ctx, "persistence").Item("Persistence", "aof_current_size")))
	}
	bytesEach := func(prefix string, items, page int) int {
		before := logged()
		for some := range slices.Chunk(numbered(prefix, items), page) {
			must(f.AddMany(ctx, some))
		}
		return (logged() - before) / items
	}
	bulk, pages := bytesEach("bulk", 160_000, 160_000), bytesEach("page", 2000, 200)
	t.Logf("bytes for each item: %d in bulk, %d item by item", bulk, pages)
	assert.Positive(t, bulk)
	assert.LessOrEqual(t, bulk, pages)
}

// heapPeak returns the most by which the heap grows during work. It stops the client every few
// round trips to collect, so what it reads is all that was held and all garbage of those trips,
// however busy the machine is.
func heapPeak(c *client.Client, work func()) int64 {
	heap := func() int64 {
		sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
		metrics.Read(sample)
		return int64(sample[0].Value.Uint64())
	}
	var stopped sync.Mutex
	var reads, peak int64
	c.Redis().AddHook(around(func(cmds []redis.Cmder, send func() error) error {
		stopped.Lock()
		peak = max(peak, heap())
		if cmds[0].Name() == "getrange" {
			reads++
			if reads%16 == 0 {
				runtime.GC()
			}
		}
		stopped.Unlock()
		return send()
	}))
	runtime.GC()
	before := heap()
	work()
	return peak - before
}

func TestABulkAddToAGrowingFilterHoldsWhatTheDocsState(t *testing.T) {
	slow(t)
	on(t, []string{"redis"}, func(e *env) {
		const pass, stated = 1 << 21, 55 // items, and bytes for each
		all := numbered("", 10_000_000)
		for shards, items := range map[int][]string{1: all, 2: all[:pass*5/4]} {
			c := client.New(e.dial(nil))
			cfg := bloom.Config{Capacity: int64(len(items) / 1000), ErrorRate: 0.01, Shards: shards}
			f := bloom.New[string](c, e.c.Key(strconv.Itoa(shards)), cfg)
			must(f.Create(ctx))
			var added []bool
			peak := heapPeak(c, func() { added = must(f.AddMany(ctx, items)) })
			e.Logf("%d items in %d keys took %d MB", len(items), shards, peak/1e6)
			assert.LessOrEqual(e, peak, int64(pass*stated+len(items)))
			assert.InEpsilon(e, len(items), trues(added), cfg.ErrorRate)
		}
		runtime.KeepAlive(all)
	})
}
