package integration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/geo"
	"github.com/rediskit/rediskit/lock"
	"github.com/rediskit/rediskit/pipeline"
)

// callLog records what an interceptor sees.
type callLog struct {
	mu      sync.Mutex
	entries []loggedCall
}

type loggedCall struct {
	client.Call
	caller any // the value of callerMark in its context
	err    error
}

type callerMark struct{}

var markedCtx = context.WithValue(ctx, callerMark{}, "the caller")

// logged returns a copy of c that reports to a new log.
func logged(c *client.Client) (*client.Client, *callLog) {
	log := new(callLog)
	return c.WithInterceptor(func(ctx context.Context, call client.Call, next func(context.Context) error) error {
		err := next(ctx)
		log.mu.Lock()
		defer log.mu.Unlock()
		log.entries = append(log.entries, loggedCall{call, ctx.Value(callerMark{}), err})
		return err
	}), log
}

// take empties the log, and returns what it held.
func (l *callLog) take() []loggedCall {
	l.mu.Lock()
	defer l.mu.Unlock()
	entries := l.entries
	l.entries = nil
	return entries
}

// takeOne empties the log, which must hold one call with the context markedCtx.
func (l *callLog) takeOne(e *env) loggedCall {
	e.Helper()
	entries := l.take()
	require.Len(e, entries, 1)
	assert.Equal(e, "the caller", entries[0].caller)
	return entries[0]
}

// sharedCallNames has the calls that may go by the name of a sibling.
var sharedCallNames = map[string]string{
	"Hash.SetMany":               "Hash.Set",
	"Hash.SetSeq":                "Hash.Set",
	"Set.AddSeq":                 "Set.Add",
	"SortedSet.AddSeq":           "SortedSet.AddMany",
	"List.PushSeq":               "List.Push",
	"HLL.AddSeq":                 "HLL.Add",
	"BitSet.SetSeq":              "BitSet.SetMany",
	"geo.AddMany":                "geo.Add",
	"geo.AddSeq":                 "geo.Add",
	"geo.Within":                 "geo.Search",
	"geo.SearchAround":           "geo.Search",
	"geo.Inside":                 "geo.Search",
	"geo.Nearest":                "geo.Search",
	"geo.StoreSearchAround":      "geo.StoreSearch",
	"bloom.AddMany":              "bloom.Add",
	"bloom.ContainsMany":         "bloom.Contains",
	"bloom.Delete":               "Delete",
	"bloom.Rolling.AddMany":      "bloom.Rolling.Add",
	"bloom.Rolling.ContainsMany": "bloom.Rolling.Contains",
}

// checkLoggedCall checks the name and key under which call was seen on h.
func checkLoggedCall(e *env, call handleCall, h *everyHandle, seen loggedCall) {
	e.Helper()
	name, _, _ := strings.Cut(call.name, ",")
	names := []string{name, strings.TrimPrefix(name, "Handle."), cmp.Or(sharedCallNames[name], name)}
	assert.Contains(e, names, seen.Name)
	keys := []string{h.value.Key()}
	if strings.HasSuffix(name, ".Move") {
		keys = append(keys, h.other.value.Key())
	}
	assert.Contains(e, keys, seen.Key)
}

func TestTheInterceptorSeesEachCallOnce(t *testing.T) {
	t.Parallel()
	e, s := onOwnRedis(t, redis.UniversalOptions{})
	same := func(c *client.Client) *client.Client { return c }
	for _, use := range []struct {
		name  string
		size  int
		ttl   time.Duration
		route func(*client.Client) *client.Client
	}{
		{"plain", 3, 0, same},
		{"with a TTL", 3, time.Hour, same},
		{"of no elements", 0, 0, same},
		{"of several commands", 12_000, time.Hour, same},
		{"through Auto", 3, 0, pipeline.Auto},
	} {
		for _, call := range slices.Concat(expiringCalls, otherCalls) {
			subtest(e, call.name+" "+use.name, func(e *env) {
				c, log := logged(seedFor(e, e.c, call))
				e.ok(s.Do("script", "flush"))
				h := bindEvery(use.route(c), expiry{renew: use.ttl})
				h.ctx = markedCtx
				h.size = use.size
				e.ok(dropped(call.run(h)))
				seen := log.takeOne(e)
				assert.NoError(e, seen.err)
				if use.size > 0 {
					checkLoggedCall(e, call, h, seen)
				}
			})
		}
	}
}

func TestTheInterceptorSeesACallThatFails(t *testing.T) {
	t.Parallel()
	e, _ := onOwnRedis(t, redis.UniversalOptions{})
	c, log := logged(e.c)
	for _, call := range expiringCalls {
		subtest(e, call.name+" with a bad TTL", func(e *env) {
			h := bindEvery(c, expiry{renew: -time.Second})
			h.ctx = markedCtx
			_, err := call.run(h)
			seen := log.takeOne(e)
			assert.ErrorIs(e, err, client.ErrInvalid)
			assert.ErrorIs(e, seen.err, client.ErrInvalid)
			checkLoggedCall(e, call, h, seen)
		})
	}

	h := bindEvery(c, expiry{})
	fails := func(want error) func(any, error) {
		return func(_ any, err error) {
			t.Helper()
			assert.ErrorIs(t, err, want)
			assert.ErrorIs(t, log.takeOne(e).err, want)
		}
	}
	fails(redis.Nil)(h.value.Get(markedCtx))
	fails(client.ErrInvalid)(h.bits.Get(markedCtx, -1))
	fails(client.ErrInvalid)(h.places.Nearest(markedCtx, geo.Point{Lat: 99}, 1))
	fails(client.ErrInvalid)(bloom.New[int](c, "f", bloom.Config{}).Create(markedCtx))
	fails(client.ErrInvalid)(lock.New(c, lock.Options{TTL: -time.Second}).TryLock(markedCtx, "l"))
}

func TestTheInterceptorSeesAWaitOnce(t *testing.T) {
	t.Parallel()
	e, _ := onOwnRedis(t, redis.UniversalOptions{})
	c, log := logged(e.c)
	const wait = 500 * time.Millisecond

	time.AfterFunc(wait, func() { _, _ = bound.NewList[int](e.c, "jobs").Push(ctx, bound.Back, 7) })
	e.is(7)(bound.NewList[int](c, "jobs").WaitPop(markedCtx, bound.Front))
	assert.Equal(t, "List.WaitPop", log.takeOne(e).Name)

	saw := func(name string) {
		t.Helper()
		seen := log.takeOne(e)
		assert.Equal(t, name, seen.Name)
		assert.Equal(t, c.Key("l"), seen.Key)
	}
	locks := lock.New(c, lock.Options{})
	rival := must(e.locker(lock.Options{}).Lock(ctx, "l"))
	e.fails(lock.ErrNotAcquired)(locks.TryLock(markedCtx, "l"))
	saw("lock.TryLock")
	time.AfterFunc(wait, func() { _ = rival.Unlock(ctx) })
	lease := must(locks.Lock(markedCtx, "l"))
	saw("lock.Lock")
	e.ok(lease.Extend(markedCtx, time.Minute))
	saw("lock.Extend")
	must(locks.Inspect(markedCtx, "l"))
	saw("lock.Inspect")
	e.ok(lease.Unlock(markedCtx))
	saw("lock.Unlock")

	for _, do := range []func(context.Context, string, func(context.Context) error) error{locks.Do, locks.TryDo} {
		e.ok(do(markedCtx, "l", func(ctx context.Context) error {
			assert.Equal(t, c.Key("l"), log.takeOne(e).Key, "the wait has ended")
			e.is(false)(bound.NewValue[int](c, "v").Exists(ctx))
			assert.Equal(t, c.Key("v"), log.takeOne(e).Key, "a call under the lock is one of its own")
			return nil
		}))
		saw("lock.Unlock")
	}
}

func TestTheInterceptorSeesEachBatchOnce(t *testing.T) {
	t.Parallel()
	e, _ := onOwnRedis(t, redis.UniversalOptions{})
	c, log := logged(e.c)
	increment := bound.NewValue[int](c, "n").WithTTL(time.Hour).IncrByOp(1)
	for _, b := range []*pipeline.Batch{pipeline.NewBatch(c), pipeline.NewAtomicBatch(c)} {
		for range 10_000 {
			pipeline.Queue(b, increment)
		}
		e.ok(b.Exec(markedCtx))
		assert.NoError(t, log.takeOne(e).err)

		pipeline.Queue(b, bound.NewSet[int](c, "n").AddOp(1))
		assert.ErrorIs(t, b.Exec(markedCtx), client.ErrWrongType)
		assert.ErrorIs(t, log.takeOne(e).err, client.ErrWrongType)
	}

	batcher := pipeline.NewBatcher(c, pipeline.BatcherOptions{MaxOps: 10, MaxDelay: time.Hour})
	for range 25 {
		must(pipeline.Submit(ctx, batcher, increment))
	}
	e.ok(batcher.Close(ctx))
	assert.Len(t, log.take(), 3)
}

func TestTheInterceptorSeesEachScanPageOnce(t *testing.T) {
	t.Parallel()
	e, s := onOwnRedis(t, redis.UniversalOptions{})
	for _, kind := range everyScan {
		subtest(e, kind.name, func(e *env) {
			e.ok(kind.fill(e.c, 1000))
			e.ok(s.Do("config", "resetstat"))
			c, log := logged(e.c)
			e.is(1000)(kind.count(markedCtx, c, func(int) {}))

			stats := must(s.Admin.Info(ctx, "commandstats").Result())
			pages := regexp.MustCompile(`cmdstat_[hsz]?scan:calls=(\d+)`).FindStringSubmatch(stats)[1]
			entries := log.take()
			assert.Len(e, entries, must(strconv.Atoi(pages)))
			for _, seen := range entries {
				assert.Equal(e, "the caller", seen.caller)
				assert.Regexp(e, `(?i)scan`, seen.Name)
				if kind.name != "Keys" {
					assert.Equal(e, c.Key("k"), seen.Key)
				}
			}
		})
	}
}

func TestTheInterceptorGetsEachCallersContextThroughAuto(t *testing.T) {
	t.Parallel()
	e, _ := onOwnRedis(t, redis.UniversalOptions{})
	inner, before := logged(e.c)
	auto, after := logged(pipeline.Auto(inner))
	var callers sync.WaitGroup
	for _, name := range numbered("k", 50) {
		callers.Go(func() {
			own := context.WithValue(ctx, callerMark{}, auto.Key(name))
			for i := range 20 {
				e.is(i + 1)(bound.NewHash[int](auto, name).IncrBy(own, "f", 1))
			}
		})
	}
	callers.Wait()
	for _, log := range []*callLog{before, after} {
		entries := log.take()
		assert.Len(t, entries, 1000)
		for _, seen := range entries {
			require.Equal(t, "Hash.IncrBy", seen.Name)
			require.Equal(t, seen.Key, seen.caller)
		}
	}
}

func TestInterceptorsChainWithTheFirstOutermost(t *testing.T) {
	t.Parallel()
	e, _ := onOwnRedis(t, redis.UniversalOptions{})
	var steps []string
	named := func(c *client.Client, name string) *client.Client {
		return c.WithInterceptor(func(ctx context.Context, _ client.Call, next func(context.Context) error) error {
			steps = append(steps, fmt.Sprint(name, " after ", ctx.Value(callerMark{})))
			err := next(context.WithValue(ctx, callerMark{}, name))
			steps = append(steps, name+" ends")
			return err
		})
	}
	first := named(e.c, "first")
	second := named(first.WithPrefix("p:"), "second")
	named(first, "a sibling")

	e.ok(bound.NewValue[int](second, "v").Set(markedCtx, 1))
	assert.Equal(t, []string{"first after the caller", "second after first", "second ends", "first ends"}, steps)
	steps = nil
	e.ok(bound.NewValue[int](first, "v").Set(markedCtx, 1))
	e.ok(bound.NewValue[int](e.c, "v").Set(markedCtx, 1))
	assert.Equal(t, []string{"first after the caller", "first ends"}, steps)

	// The call runs under the context that is passed on.
	cancelling := e.c.WithInterceptor(func(ctx context.Context, _ client.Call, next func(context.Context) error) error {
		ended, cancel := context.WithCancel(ctx)
		cancel()
		return next(ended)
	})
	e.fails(context.Canceled)(bound.NewValue[int](cancelling, "v").Get(ctx))
}

func TestAnInterceptorStopsACall(t *testing.T) {
	t.Parallel()
	e, _ := onOwnRedis(t, redis.UniversalOptions{})
	errStopped := errors.New("stopped")
	c := e.c.WithInterceptor(func(context.Context, client.Call, func(context.Context) error) error { return errStopped })
	sent := watch(c)
	for _, call := range slices.Concat(expiringCalls, otherCalls) {
		assert.ErrorIs(t, dropped(call.run(bindEvery(c, expiry{}))), errStopped, call.name)
		assert.ErrorIs(t, dropped(call.run(bindEvery(pipeline.Auto(c), expiry{}))), errStopped, call.name)
	}
	for _, way := range sendingWays {
		assert.ErrorIs(t, dropped(sendOp(way, c, bound.NewValue[int](c, "v").SetOp(1))), errStopped, way)
	}
	for _, kind := range everyScan {
		assert.ErrorIs(t, dropped(kind.count(ctx, c, func(int) {})), errStopped, kind.name)
	}
	locks := lock.New(c, lock.Options{})
	e.fails(errStopped)(locks.TryLock(ctx, "l"))
	assert.ErrorIs(t, locks.Do(ctx, "l", func(context.Context) error { return nil }), errStopped)
	assert.Zero(t, sent.commands.Load())
}
