package integration

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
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
)

func TestAutoMergesWithoutMixingUpResults(t *testing.T) {
	on(t, append(realRedis, "kvrocks", "redisbloom", "ring"), func(e *env) {
		c, proxy := e.proxied()
		proxy.SetLatency(time.Millisecond)
		sent, auto := watch(c), pipeline.Auto(c)
		h, f := bound.NewHash[int](auto, "h"), bloom.New[int](auto, "f", roomy)
		must(f.Create(ctx))
		var (
			wg   sync.WaitGroup
			news atomic.Int64
		)
		for i := range 200 {
			wg.Go(func() {
				field := strconv.Itoa(i)
				e.fails(client.ErrNotFound)(h.Get(ctx, field))
				assert.NoError(e, h.Set(ctx, field, i))
				e.is(i)(h.Get(ctx, field))
				if must(f.Add(ctx, i/2)) {
					news.Add(1)
				}
				e.is(i%2 == 0)(f.Contains(ctx, i/2+1000*(i%2)))
			})
		}
		wg.Wait()
		assert.EqualValues(e, 100, news.Load())
		assert.Less(e, sent.commands.Load(), int64(500), "of 1000 calls")
	})
}

func TestABatchMergesAndChunks(t *testing.T) {
	everywhere(t, func(e *env) {
		sent, b := watch(e.c), pipeline.NewBatch(e.c)
		setAll := func() {
			for i := range 10_000 {
				pipeline.Queue(b, bound.NewValue[int](e.c, "abc"+strconv.Itoa(i)).SetOp(i))
			}
			e.ok(b.Exec(ctx))
		}
		// A client's first batch finds out what its hooks and its server do with a merge.
		setAll()
		assert.LessOrEqual(e, sent.trips.Swap(0), int64(4))
		sent.commands.Store(0)
		setAll()
		assert.EqualValues(e, 1, sent.trips.Load())
		if e.Has(harness.OneKeyspace) && e.Target.Name != "hooked" {
			assert.EqualValues(e, 20, sent.commands.Load(), "ten MSETs, each after its witness")
		}
		assert.Len(e, e.keys(), 10_000)

		sent.trips.Store(0)
		for i := range 8 {
			pipeline.Queue(b, bound.NewValue[[]byte](e.c, "abc"+strconv.Itoa(i)).SetOp(make([]byte, 512<<10)))
		}
		e.ok(b.Exec(ctx))
		// Trips of 1 MiB, or after a quick one of 4 MiB; the engine's own test has the clock.
		assert.Contains(e, []int64{2, 3, 4}, sent.trips.Load())
	})
}

func TestAMergeThatTheACLRefusesChangesNoResult(t *testing.T) {
	s := ownServer(t, harness.Redis8, "--user", "nomerge", "on", "nopass", "~app:*", "+@all", "-mset", "-hmget", "--user", "app", "on", "nopass", "~app:*", "+@all")
	for _, user := range []string{"nomerge", "app"} {
		e := onServer(t, redis.UniversalOptions{Addrs: []string{s.Addr}, Username: user, Password: "x"})
		b, h := pipeline.NewBatch(e.c), bound.NewHash[int](e.c, "h")
		value := func(name string) *bound.Value[int] { return bound.NewValue[int](e.c, name) }
		pipeline.Queue(b, value("a").SetOp(1))
		pipeline.Queue(b, value("b").SetOp(2))
		sum := pipeline.Queue(b, value("a").IncrByOp(10))
		pipeline.Queue(b, h.SetOp("f", 1))
		before := pipeline.Queue(b, h.GetOp("f"))
		pipeline.Queue(b, h.GetOp("g"))
		pipeline.Queue(b, h.IncrByOp("f", 1))
		pipeline.Queue(b, value("c").SetOp(3))
		outside := pipeline.Queue(b, bound.NewValue[int](client.New(e.rdb), "outside").SetOp(4))
		assert.True(t, redis.IsPermissionError(b.Exec(ctx)))
		assert.True(t, redis.IsPermissionError(dropped(outside.Result())))
		e.is(11)(sum.Result())
		e.is(1)(before.Result())
		e.is(3)(value("c").Get(ctx))
	}
}

// tripsOfAuto is how many round trips the docs let Auto have under way to a node.
func tripsOfAuto(node *redis.Client) int { return min(max(node.Options().PoolSize/2, 4), 12) }

func TestACallerLeavesAutoAtOnce(t *testing.T) {
	on(t, []string{"redis"}, func(e *env) {
		c, proxy := e.proxied()
		auto := pipeline.Auto(c)
		incr := func(ctx context.Context, name string) <-chan error {
			result := make(chan error, 1)
			go func() { result <- dropped(bound.NewValue[int](auto, name).IncrBy(ctx, 1)) }()
			return result
		}
		lease := must(lock.New(auto, lock.Options{}).Lock(ctx, "l"))
		// Stalled round trips fill the lane; the first is its caller's own.
		var traps []*harness.Trap
		var results []<-chan error
		cancelled, cancel := context.WithCancel(ctx)
		contexts := slices.Repeat([]context.Context{ctx}, tripsOfAuto(c.Redis().(*redis.Client)))
		contexts[1] = cancelled
		for i, ctx := range contexts {
			name := fmt.Sprintf("stalled%02d", i)
			traps, results = append(traps, proxy.Arm(harness.Stall, name)), append(results, incr(ctx, name))
			<-traps[i].Sprung
		}
		patient := incr(ctx, "patient")
		short, stop := context.WithTimeout(ctx, 50*time.Millisecond)
		defer stop()
		unsent := <-incr(short, "unsent")
		assert.ErrorIs(e, unsent, context.DeadlineExceeded)
		assert.NotErrorIs(e, unsent, client.ErrUnknownOutcome)
		cancel()
		sent := <-results[1]
		assert.ErrorIs(e, sent, client.ErrUnknownOutcome)
		assert.ErrorIs(e, sent, context.Canceled)

		// A renewal does not wait behind them.
		e.ok(lease.Extend(ctx, time.Minute))
		for _, trap := range traps {
			trap.Release()
		}
		e.ok(<-results[0])
		e.ok(<-patient)
		e.ok(lease.Unlock(ctx))
		e.is(0)(e.rdb.Exists(ctx, c.Key("unsent")).Result())
	})
}

func TestASlowNodeDoesNotStallAutoForTheOthers(t *testing.T) {
	on(t, []string{"cluster"}, func(e *env) {
		c, proxy := e.proxied()
		auto, cluster := pipeline.Auto(c), c.Redis().(*redis.ClusterClient)
		var wg sync.WaitGroup
		defer wg.Wait()
		for range tripsOfAuto(must(cluster.MasterForKey(ctx, c.Key("slow")))) {
			trap := proxy.Arm(harness.Stall, "slow")
			defer trap.Release()
			wg.Go(func() { must(bound.NewValue[int](auto, "slow").IncrBy(ctx, 1)) })
			<-trap.Sprung
		}
		short, cancel := context.WithTimeout(ctx, 3*time.Second)
		defer cancel()
		answered := 0
		for _, name := range numbered("k", 30) {
			if must(cluster.MasterForKey(ctx, c.Key(name))) != must(cluster.MasterForKey(ctx, c.Key("slow"))) {
				e.is(1)(bound.NewValue[int](auto, name).IncrBy(short, 1))
				answered++
			}
		}
		assert.Positive(e, answered)
	})
}

func heapInUse() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func TestBatcherMemoryStaysFlat(t *testing.T) {
	total := 100_000
	if everything {
		total = 10_000_000
	}
	on(t, []string{"redis"}, func(e *env) {
		ignore := goleak.IgnoreCurrent()
		c, proxy := e.proxied()
		b, uv := pipeline.NewBatcher(c, pipeline.BatcherOptions{}), bound.NewHLL[int](c, "uv")
		base, peak := heapInUse(), uint64(0)
		for i := range total {
			if i%(total/10) == total/20 {
				// While the server stalls, submitters wait, and can give up.
				trap := proxy.Arm(harness.Stall, "pfadd")
				short, cancel := context.WithTimeout(ctx, 60*time.Millisecond)
				var err error
				for err == nil {
					_, err = pipeline.Submit(short, b, uv.AddOp(i))
				}
				cancel()
				require.ErrorIs(e, err, context.DeadlineExceeded)
				peak = max(peak, heapInUse())
				trap.Release()
			}
			must(pipeline.Submit(ctx, b, uv.AddOp(i)))
		}
		e.ok(b.Close(ctx))
		stats := b.Stats()
		e.Logf("%+v; the heap grew by %d KB at most", stats, (max(peak, base)-base)>>10)
		assert.Less(e, peak, base+8<<20)
		assert.GreaterOrEqual(e, stats.Operations, int64(total))
		assert.Less(e, stats.Commands, stats.Operations/10)
		e.near(float64(total), float64(total)/40)(uv.Count(ctx))
		e.ok(c.Redis().Close())
		proxy.Close()
		goleak.VerifyNone(e, ignore)
	})
}
