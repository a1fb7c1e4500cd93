package integration

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/cache"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/pipeline"
)

type rowLoader = func(context.Context, []int) (map[int]string, error)

func rowCache(c *client.Client, load rowLoader) *cache.Cache[int, string] {
	return cache.New(bound.NewValues[int, string](c, "row:"), load, cache.Options{TTL: time.Hour})
}

// table has the rows of rowsOf for the ids from 0 up, and records the calls of its loader.
type table struct {
	mu    sync.Mutex
	calls [][]int
}

func (t *table) load(_ context.Context, ids []int) (map[int]string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.calls = append(t.calls, slices.Sorted(slices.Values(ids)))
	return rowsOf(slices.DeleteFunc(ids, func(id int) bool { return id < 0 })), nil
}

// heldLoads is a loader whose calls the test answers, for one id each.
type heldLoads chan chan<- func() (string, error)

func (h heldLoads) load(_ context.Context, ids []int) (map[int]string, error) {
	answer := make(chan func() (string, error), 1)
	h <- answer
	row, err := (<-answer)()
	return map[int]string{ids[0]: row}, err
}

// next waits for a call of the loader, and returns what answers it with a row.
func (h heldLoads) next(e *env) func(row string) {
	answer := received(e, h)
	return func(row string) { answer <- func() (string, error) { return row, nil } }
}

func received[T any](e *env, from <-chan T) (v T) {
	e.Helper()
	select {
	case v = <-from:
	case <-time.After(30 * time.Second):
		require.Fail(e, "nothing came")
	}
	return v
}

// getAside starts a Get of the id 1, and returns what waits for its result.
func getAside(ctx context.Context, e *env, rows *cache.Cache[int, string]) func() (string, error) {
	result := make(chan func() (string, error), 1)
	go func() {
		row, err := rows.Get(ctx, 1)
		result <- func() (string, error) { return row, err }
	}()
	return func() (string, error) { return received(e, result)() }
}

func (e *env) eventually(condition func() bool) {
	e.Helper()
	require.Eventually(e, condition, 30*time.Second, time.Millisecond)
}

// another returns a client like that of another process.
func (e *env) another() *client.Client { return client.New(e.dial(nil)).WithPrefix(e.c.Key("")) }

// eventCounts counts events by their kind.
type eventCounts struct {
	mu     sync.Mutex
	counts map[client.EventKind]int64
}

func countEvents(c *client.Client) (*client.Client, *eventCounts) {
	seen := &eventCounts{counts: map[client.EventKind]int64{}}
	return c.WithObserver(func(_ context.Context, event client.Event) {
		seen.mu.Lock()
		defer seen.mu.Unlock()
		seen.counts[event.Kind]++
	}), seen
}

func (s *eventCounts) of(kind client.EventKind) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.counts[kind]
}

func TestCacheLoadsWhatIsMissingInOneCall(t *testing.T) {
	everywhere(t, func(e *env) {
		db := new(table)
		rows := rowCache(e.c, db.load)
		ids := idsBelow(100)
		e.ok(bound.NewValues[int, string](e.c, "row:").SetMany(ctx, rowsOf(ids[30:])))
		e.is(rowsOf(ids))(rows.GetMany(ctx, append(ids, 0)))
		e.is(rowsOf(ids))(rows.GetMany(ctx, ids))
		e.is("row 7")(rows.Get(ctx, 7))
		e.is("row 7")(e.rdb.Get(ctx, e.c.Key("row:7")).Result())
		assert.Equal(e, [][]int{ids[:30]}, db.calls)
		assert.Equal(e, cache.Stats{Hits: 171, Misses: 31, Loads: 1}, rows.Stats())
		assert.Len(e, e.keys(), 100, "no helper key stays")

		e.ok(rows.Invalidate(ctx, ids...))
		assert.Empty(e, e.keys())
	})
}

// Where reads may be stale, those that follow an Invalidate take another way.
func TestCacheCountsHitsAfterAnInvalidate(t *testing.T) {
	t.Parallel()
	e, server := onOwnRedis(t, redis.UniversalOptions{})
	rdb := redis.NewClient(&redis.Options{Addr: server.Addr, ClientSideCacheConfig: &redis.ClientSideCacheConfig{}})
	e.Cleanup(func() { _ = rdb.Close() })
	rows := rowCache(client.New(rdb), new(table).load)
	e.ok(rows.Invalidate(ctx, 1, 2, -1))
	e.is("row 1")(rows.Get(ctx, 1))
	e.is("row 1")(rows.Get(ctx, 1))
	e.is(rowsOf([]int{1, 2}))(rows.GetMany(ctx, []int{1, 1, 2, -1}))
	e.fails(client.ErrNotFound)(rows.Get(ctx, -1))
	assert.Equal(e, cache.Stats{Hits: 3, Misses: 4, Loads: 2}, rows.Stats())
}

func TestCacheHitsAreOneGetAndMerge(t *testing.T) {
	on(t, []string{"redis"}, func(e *env) {
		c, log := logged(e.c)
		rows := rowCache(c, new(table).load).WithFilter(bloom.New[int](c, "ids", bloom.Config{Capacity: 10, ErrorRate: 0.1}))
		must(rows.Get(markedCtx, 1))
		assert.Equal(e, client.Call{Name: "Cache.Get", Key: e.c.Key("row:1")}, log.takeOne(e).Call)
		must(rows.GetMany(markedCtx, idsBelow(100)))
		assert.Equal(e, "Cache.GetMany", log.takeOne(e).Name)

		var sent sync.Map
		e.rdb.AddHook(around(func(cmds []redis.Cmder, send func() error) error {
			sent.Store(cmds[0].Name(), true)
			return send()
		}))
		count := watch(e.c)
		e.is("row 1")(rows.Get(ctx, 1))
		_, plain := sent.Load("get")
		assert.True(e, plain)
		assert.EqualValues(e, 1, count.commands.Load())

		shared := rowCache(pipeline.Auto(e.c), new(table).load)
		e.eventually(func() bool {
			var callers sync.WaitGroup
			for id := range 100 {
				callers.Go(func() { e.is(rowsOf([]int{id})[id])(shared.Get(ctx, id)) })
			}
			callers.Wait()
			_, merged := sent.Load("mget")
			return merged
		})
	})
}

func TestCacheDropsALoadThatInvalidateOvertakes(t *testing.T) {
	everywhere(t, func(e *env) {
		for _, from := range []string{"this process", "another"} {
			held := make(heldLoads)
			here, there := rowCache(e.c, held.load), rowCache(e.another(), held.load)
			writer := map[string]*cache.Cache[int, string]{"this process": here, "another": there}[from]

			before := getAside(ctx, e, here)
			endOld := held.next(e)
			e.ok(writer.Invalidate(ctx, 1))
			after, elsewhere := getAside(ctx, e, here), getAside(ctx, e, there)
			endNew := held.next(e) // the old load still runs

			endOld("old")
			e.is("old")(before())
			e.is(0)(e.rdb.Exists(ctx, e.c.Key("row:1")).Result())
			endNew("new")
			e.is("new")(after())
			e.is("new")(elsewhere())
			e.ok(writer.Invalidate(ctx, 1))
		}
	})
}

func TestCacheKeepsAValueThatIsSetDuringALoad(t *testing.T) {
	on(t, []string{"redis"}, func(e *env) {
		held := make(heldLoads)
		rows := rowCache(e.c, held.load)
		result := getAside(ctx, e, rows)
		end := held.next(e)
		e.ok(e.rdb.Set(ctx, e.c.Key("row:1"), "new", 0).Err())
		end("old")
		e.is("old")(result())
		e.is("new")(rows.Get(ctx, 1))
	})
}

func TestCacheLoadOutlivesItsFirstCaller(t *testing.T) {
	everywhere(t, func(e *env) {
		held := make(heldLoads)
		rows := rowCache(e.c, func(ctx context.Context, ids []int) (map[int]string, error) {
			loaded, _ := held.load(ctx, ids)
			return loaded, ctx.Err()
		})
		leaving, leave := context.WithCancel(ctx)
		first := getAside(leaving, e, rows)
		end := held.next(e)
		second := getAside(ctx, e, rows)
		leave()
		e.fails(context.Canceled)(first())
		end("row")
		e.is("row")(second())
		assert.EqualValues(e, 1, rows.Stats().Loads)
	})
}

func TestCacheSharesAFailedLoadAndDoesNotKeepIt(t *testing.T) {
	broken := errors.New("broken")
	for name, fail := range map[string]func() (string, error){
		"broken": func() (string, error) { return "half", broken },
		"panic":  func() (string, error) { panic(broken) },
		"exited": func() (string, error) { runtime.Goexit(); return "", nil },
	} {
		on(t, []string{"redis", "miniredis"}, func(e *env) {
			held := make(heldLoads)
			c, seen := countEvents(e.c)
			waiting := &awaitedContext{Context: ctx}
			e.rdb.AddHook(afterCommand(func(ctx context.Context, cmd redis.Cmder) {
				if ctx == waiting && cmd.Name() == "evalsha" {
					waiting.claimed.Store(true)
				}
			}))
			rows := rowCache(c, held.load)
			first := getAside(ctx, e, rows)
			answer := received(e, held)
			second := getAside(waiting, e, rows)
			e.eventually(waiting.awaited.Load)
			answer <- fail
			assert.ErrorContains(e, dropped(first()), name)
			assert.ErrorContains(e, dropped(second()), name)
			assert.EqualValues(e, 1, seen.of(cache.LoadFailed))
			assert.EqualValues(e, 1, rows.Stats().LoadFailures)

			third := getAside(ctx, e, rows)
			held.next(e)("row")
			e.is("row")(third())
		})
	}
}

// A loader may pass on the miss of something else that it reads. That says nothing about its ids.
func TestCacheDoesNotTakeALoadersErrorForAMissingRow(t *testing.T) {
	on(t, []string{"redis"}, func(e *env) {
		rows := rowCache(e.c, func(ctx context.Context, _ []int) (map[int]string, error) {
			return nil, dropped(bound.NewValue[string](e.c, "database-address").Get(ctx))
		})
		err := dropped(rows.Get(ctx, 1))
		assert.ErrorContains(e, err, "the loader failed")
		assert.NotErrorIs(e, err, client.ErrNotFound)
	})
}

// awaitedContext tells when a caller whose claim was answered has begun to wait.
type awaitedContext struct {
	context.Context
	claimed, awaited atomic.Bool
}

func (c *awaitedContext) Done() <-chan struct{} {
	if c.claimed.Load() {
		c.awaited.Store(true)
	}
	return c.Context.Done()
}

func TestCacheEndsALoadAtItsTimeoutAndAtClose(t *testing.T) {
	on(t, []string{"redis"}, func(e *env) {
		held := make(heldLoads, 1)
		hasty := cache.New(bound.NewValues[int, string](e.c, "hasty:"), held.load, cache.Options{TTL: time.Hour, LoadTimeout: time.Millisecond})
		e.fails(context.DeadlineExceeded)(hasty.Get(ctx, 1))
		held.next(e)("late")
		e.eventually(func() bool { return len(e.keys()) == 0 })

		rows := rowCache(e.c, held.load)
		result := getAside(ctx, e, rows)
		defer held.next(e)("late")
		e.ok(e.c.Close())
		e.fails(client.ErrClosed)(result())
		e.fails(client.ErrClosed)(rows.Get(ctx, 2))
	})
}

func TestCacheRemembersThatThereIsNoRow(t *testing.T) {
	everywhere(t, func(e *env) {
		requests := 20
		if e.Target.Name == "redis" {
			requests = 10_000
		}
		rows := rowCache(e.c, new(table).load)
		for range requests {
			require.Equal(e, client.ErrNotFound, dropped(rows.Get(ctx, -1)))
		}
		e.is(map[int]string{})(rows.GetMany(ctx, []int{-1}))
		assert.EqualValues(e, 1, rows.Stats().Loads)
		e.fails(redis.Nil)(e.rdb.Get(ctx, e.c.Key("row:-1")).Result())

		helpers := e.keys()
		require.Len(e, helpers, 1)
		assert.Regexp(e, `^row:-1:cache-claim:[a-z]{4}$`, helpers[0])
		both := []string{e.c.Key("row:-1"), e.c.Key(helpers[0])} // on a Ring, a helper lies with its key
		e.is("-")(e.rdb.Eval(ctx, "return redis.call('GET', KEYS[2])", both).Text())
		e.near(15_000, 15_000)(e.rdb.Eval(ctx, "return redis.call('PTTL', KEYS[2])", both).Int64())

		e.ok(rows.Invalidate(ctx, -1))
		e.fails(client.ErrNotFound)(rows.Get(ctx, -1))
		assert.EqualValues(e, 2, rows.Stats().Loads)
	})
}

func TestCacheForgetsAMissingRowAfterItsTTL(t *testing.T) {
	on(t, []string{"redis"}, func(e *env) {
		rows := cache.New(bound.NewValues[int, string](e.c, "row:").WithTTL(time.Hour), new(table).load, cache.Options{MissingTTL: 20 * time.Millisecond})
		e.eventually(func() bool {
			return errors.Is(dropped(rows.Get(ctx, -1)), client.ErrNotFound) && rows.Stats().Loads > 1
		})
	})
}

func TestCacheWithAFilter(t *testing.T) {
	everywhere(t, func(e *env) {
		db := new(table)
		c, seen := countEvents(e.c)
		ids := bloom.New[int](c, "ids", bloom.Config{Capacity: 100, ErrorRate: 1e-6})
		rows := rowCache(c, db.load).WithFilter(ids)
		e.is("row 1")(rows.Get(ctx, 1)) // the filter is missing
		e.ok(ids.Build(ctx, func(yield func(int, error) bool) {
			e.is("row 2")(rows.Get(ctx, 2)) // it is loading
			yield(3, nil)
		}))
		assert.EqualValues(e, 2, seen.of(cache.FilterFailed))

		unknown := 20
		if e.Target.Name == "redis" {
			unknown = 10_000
		}
		for range unknown {
			require.Equal(e, client.ErrNotFound, dropped(rows.Get(ctx, -1)))
		}
		e.is(rowsOf([]int{3}))(rows.GetMany(ctx, []int{-2, 3, -3}))
		assert.Equal(e, [][]int{{1}, {2}, {3}}, db.calls)
		assert.EqualValues(e, unknown+2, rows.Stats().Filtered)
		e.has("ids", "row:1", "row:2", "row:3")(e.keys(), nil)
	})
}

func TestCacheReplacesBytesThatDoNotDecode(t *testing.T) {
	everywhere(t, func(e *env) {
		c, seen := countEvents(e.c)
		numbers := cache.New(bound.NewValues[int, int](c, "n:"), func(_ context.Context, ids []int) (map[int]int, error) {
			return map[int]int{ids[0]: 7}, nil
		}, cache.Options{TTL: time.Hour})
		e.ok(e.rdb.Set(ctx, e.c.Key("n:1"), "garbled", 0).Err())
		var callers sync.WaitGroup
		for range 20 {
			callers.Go(func() { e.is(7)(numbers.Get(ctx, 1)) })
		}
		callers.Wait()
		assert.EqualValues(e, 1, numbers.Stats().Loads)
		assert.Positive(e, seen.of(cache.Undecodable))
		e.is("7")(e.rdb.Get(ctx, e.c.Key("n:1")).Result())

		// A key of another type is not the cache's to replace.
		must(bound.NewSet[int](e.c, "n:2").Add(ctx, 1))
		e.is(7)(numbers.Get(ctx, 2))
		e.is(map[int]int{1: 7, 2: 7})(numbers.GetMany(ctx, []int{1, 2}))
		assert.EqualValues(e, 2, seen.of(cache.RedisFailed))
		e.is("set")(bound.NewKey(e.c, "n:2").Type(ctx))
	})
}

func TestCacheSpreadsExpiries(t *testing.T) {
	on(t, []string{"redis", "cluster"}, func(e *env) {
		ids := idsBelow(10_000)
		rows := rowCache(e.c, new(table).load)
		e.is(rowsOf(ids))(rows.GetMany(ctx, ids))
		assert.EqualValues(e, 10, rows.Stats().Loads)

		pipe := e.rdb.Pipeline()
		for _, name := range numbered("row:", len(ids)) {
			pipe.PTTL(ctx, e.c.Key(name))
		}
		byMinute := map[int]int{}
		for _, cmd := range must(pipe.Exec(ctx)) {
			ttl := cmd.(*redis.DurationCmd).Val()
			require.LessOrEqual(e, ttl, time.Hour)
			require.Greater(e, ttl, 53*time.Minute)
			byMinute[int(ttl.Minutes())]++
		}
		for minute := 54; minute < 59; minute++ {
			assert.InDelta(e, len(ids)/6, byMinute[minute], 400, "minute %d", minute)
		}
	})
}

func TestCacheRefusesBadInput(t *testing.T) {
	on(t, []string{"redis"}, func(e *env) {
		values := bound.NewValues[int, string](e.c, "row:")
		load := new(table).load
		for _, bad := range []*cache.Cache[int, string]{
			cache.New(values, load, cache.Options{}),
			cache.New(values, load, cache.Options{TTL: 3600}),
			cache.New(values, load, cache.Options{TTL: time.Hour, MissingTTL: -time.Second}),
			cache.New(values, load, cache.Options{TTL: time.Hour, LoadTimeout: 5}),
			cache.New(values, nil, cache.Options{TTL: time.Hour}),
			cache.New(values.WithCodec(nil), load, cache.Options{TTL: time.Hour}),
		} {
			e.fails(client.ErrInvalid)(bad.Get(ctx, 1))
			e.fails(client.ErrInvalid)(bad.GetMany(ctx, nil))
			assert.ErrorIs(e, bad.Invalidate(ctx, 1), client.ErrInvalid)
		}

		// No id reaches the helper key of another, and a row that cannot be stored fails alone.
		pointers := cache.New(bound.NewValues[string, *string](e.c, "{p}"), func(context.Context, []string) (map[string]*string, error) {
			return map[string]*string{"nil": nil, "good": new("row")}, nil
		}, cache.Options{TTL: time.Hour})
		e.fails(client.ErrInvalid)(pointers.Get(ctx, "good:cache-claim"))
		e.fails(client.ErrInvalid)(pointers.GetMany(ctx, []string{"nil", "good"}))
		e.eventually(func() bool { return slices.Equal(e.keys(), []string{"{p}good"}) })
	})
}
