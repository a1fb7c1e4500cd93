package integration

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/codec"
	"github.com/rediskit/rediskit/lock"
	"github.com/rediskit/rediskit/pipeline"
)

// It measures the heap, and so runs alone.
func TestAutoHoldsOnlyWhatIsInFlight(t *testing.T) {
	slow(t)
	e, s := onOwnRedis(t, redis.UniversalOptions{ContextTimeoutEnabled: true, ReadTimeout: time.Minute})
	auto := pipeline.Auto(e.c)
	e.ok(s.Do("client", "pause", 60_000, "write"))
	before := heapInUse()
	var callers sync.WaitGroup
	for _, name := range numbered("k", 100) {
		callers.Go(func() {
			for range 50 {
				short, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
				assert.Error(t, bound.NewValue[string](auto, name).Set(short, strings.Repeat("x", 32<<10)))
				cancel()
			}
		})
	}
	callers.Wait()
	// The callers have written 156 MB, and one write of each is 3 MB.
	assert.Less(t, (int64(heapInUse())-int64(before))>>20, int64(50), "MB held")
	e.ok(s.Do("client", "unpause"))
}

// It measures time, and so runs alone.
func TestIdleWaitPopsLeaveConnectionsToOtherCalls(t *testing.T) {
	slow(t)
	e, s := onOwnRedis(t, redis.UniversalOptions{PoolSize: 20})
	lease := must(e.locker(lock.Options{TTL: 2 * time.Second}).Lock(ctx, "l"))
	waiting, cancel := context.WithCancel(ctx)
	defer cancel()
	var started, waiters sync.WaitGroup
	started.Add(200)
	for _, name := range numbered("jobs", 200) {
		waiters.Go(func() {
			started.Done()
			e.fails(context.Canceled)(bound.NewList[int](e.c, name).WaitPop(waiting, bound.Front))
		})
	}
	started.Wait()
	require.Eventually(t, func() bool {
		return !strings.Contains(s.Admin.Info(ctx, "clients").Val(), "blocked_clients:0")
	}, 30*time.Second, 10*time.Millisecond)

	var slowest time.Duration
	for end := time.Now().Add(2500 * time.Millisecond); time.Now().Before(end); time.Sleep(50 * time.Millisecond) {
		start := time.Now()
		e.fails(client.ErrNotFound)(bound.NewValue[int](e.c, "v").Get(ctx))
		slowest = max(slowest, time.Since(start))
	}
	assert.Less(t, slowest, time.Second, "the slowest Get")
	assert.NoError(t, context.Cause(lease.Context()))

	start := time.Now()
	cancel()
	waiters.Wait()
	assert.Less(t, time.Since(start), 1200*time.Millisecond, "the cancel")
	assert.NoError(t, lease.Unlock(ctx))
}

func TestAValueTooLargeForTheServerFailsAlone(t *testing.T) {
	slow(t)
	e, _ := onOwnRedis(t, redis.UniversalOptions{})
	huge := strings.Repeat("x", 513<<20)
	counter := bound.NewValue[int](e.c, "counter")

	b := pipeline.NewBatch(e.c)
	before := pipeline.Queue(b, counter.IncrByOp(1))
	set := pipeline.Queue(b, bound.NewValue[string](e.c, "v").SetOp(huge))
	after := pipeline.Queue(b, counter.IncrByOp(1))
	assert.ErrorIs(t, b.Exec(ctx), client.ErrInvalid)
	e.is(1)(before.Result())
	e.fails(client.ErrInvalid)(set.Result())
	e.is(2)(after.Result())

	assert.ErrorIs(t, bound.NewHash[string](e.c, "h").WithTTL(time.Hour).Set(ctx, "f", huge), client.ErrInvalid)
	e.fails(client.ErrInvalid)(bound.NewValue[string](e.c, "v").Append(ctx, huge))
	e.fails(client.ErrInvalid)(bound.NewList[string](e.c, "l").Push(ctx, bound.Back, huge))
	e.fails(client.ErrInvalid)(bound.NewSet[string](e.c, "s").Add(ctx, huge))
	e.has("counter")(e.keys(), nil)
}

func TestABatcherSurvivesAPanic(t *testing.T) {
	t.Parallel()
	e, _ := onOwnRedis(t, redis.UniversalOptions{})
	// survives submits bad between two increments, and one more after their flush.
	survives := func(e *env, o pipeline.BatcherOptions, bad client.Op[string]) {
		o.MaxDelay = time.Hour
		b := pipeline.NewBatcher(e.c, o)
		increment := bound.NewValue[int](e.c, "counter").IncrByOp(1)
		patience := within(e, 30*time.Second)
		before := must(pipeline.Submit(ctx, b, increment))
		failed := must(pipeline.Submit(ctx, b, bad))
		after := must(pipeline.Submit(ctx, b, increment))
		assert.NotErrorIs(e, b.Flush(patience), context.DeadlineExceeded)
		assert.Error(e, dropped(failed.Result()))
		e.is(1)(before.Result())
		e.is(2)(after.Result())

		later := must(pipeline.Submit(ctx, b, increment))
		e.ok(b.Close(patience))
		e.is(3)(later.Result())
	}
	subtest(e, "in a codec", func(e *env) {
		broken := codec.Funcs(func(s string) (string, error) { return s, nil }, func(string) (string, error) { panic("a bug") })
		v := bound.NewValue[string](e.c, "v").WithCodec(broken)
		e.ok(v.Set(ctx, "x"))
		survives(e, pipeline.BatcherOptions{}, v.GetOp())
	})
	subtest(e, "in OnError", func(e *env) {
		must(bound.NewSet[int](e.c, "set").Add(ctx, 1))
		survives(e, pipeline.BatcherOptions{OnError: func(error) { panic("a bug") }}, bound.NewValue[string](e.c, "set").GetOp())
	})
}
