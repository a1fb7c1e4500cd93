package integration

import (
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/alicebob/miniredis/v2/server"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/codec"
	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/pipeline"
)

// cuttable names the targets whose traffic the proxy can read.
func cuttable() []string {
	return slices.DeleteFunc(targetNames(), func(name string) bool { return name == "tls" })
}

// cut runs call with the reply to its request cut off. The request contains match.
func cut(e *env, proxy *harness.Proxy, match string, call func()) {
	e.Helper()
	trap := proxy.Arm(harness.CutAfter, match)
	call()
	select {
	case <-trap.Sprung:
	default:
		e.Fatalf("no request contained %q", match)
	}
}

func TestACutIncrementIsAppliedOnce(t *testing.T) {
	on(t, cuttable(), func(e *env) {
		c, proxy := e.proxied()
		var unknown atomic.Int64
		c = c.WithObserver(func(_ context.Context, event client.Event) {
			if event.Kind == client.UnknownOutcome {
				unknown.Add(1)
			}
		})
		h := bound.NewHash[int](c, "h")
		cut(e, proxy, "hincrby", func() { e.fails(client.ErrUnknownOutcome)(h.IncrBy(ctx, "f", 1)) })
		e.is(1)(h.Get(ctx, "f"))
		assert.EqualValues(e, 1, unknown.Load())

		cut(e, proxy, "hincrby", func() {
			e.fails(client.ErrUnknownOutcome)(client.Raw(c, redis.NewIntCmd(ctx, "hincrby", h.Key(), "f", 1)).Run(ctx))
		})
		e.is(2)(h.Get(ctx, "f"))

		for i, b := range []*pipeline.Batch{pipeline.NewBatch(c), pipeline.NewAtomicBatch(c)} {
			var futures []*pipeline.Future[int64]
			for range 100 {
				futures = append(futures, pipeline.Queue(b, h.IncrByOp("f", 1)))
			}
			// The cut may come before the server has read them all; none may run twice.
			cut(e, proxy, "hincrby", func() { assert.ErrorIs(e, b.Exec(ctx), client.ErrUnknownOutcome) })
			for _, f := range futures {
				e.fails(client.ErrUnknownOutcome)(f.Result())
			}
			if e.Has(harness.RedisSketches) {
				e.is(2 + 100*(i+1))(h.Get(ctx, "f"))
			}
			assert.LessOrEqual(e, must(h.Get(ctx, "f")), 2+100*(i+1))
		}
	})
}

func TestACutAddIsNeverCalledAlreadyThere(t *testing.T) {
	on(t, cuttable(), func(e *env) {
		c, proxy := e.proxied()
		f, bits := bloom.New[string](c, "f", roomy), bound.NewBitSet(c, "bits")
		must(f.Create(ctx))
		must(f.Add(ctx, "warm"))
		cut(e, proxy, "new item", func() { e.fails(client.ErrUnknownOutcome)(f.Add(ctx, "new item")) })
		e.is(true)(f.Contains(ctx, "new item"))
		cut(e, proxy, f.Key(), func() { e.fails(client.ErrUnknownOutcome)(f.AddMany(ctx, []string{"a", "b"})) })
		cut(e, proxy, "setbit", func() { e.fails(client.ErrUnknownOutcome)(bits.Set(ctx, 7, true)) })
		e.is(true)(bits.Get(ctx, 7))
	})
}

func TestWhatIsHarmlessIsSentAgain(t *testing.T) {
	on(t, cuttable(), func(e *env) {
		c, proxy := e.proxied()
		h := bound.NewHash[int](c, "h")
		cut(e, proxy, "hset", func() { e.ok(h.Set(ctx, "f", 1)) })
		cut(e, proxy, "hget", func() { e.is(1)(h.Get(ctx, "f")) })

		// Neither the first read nor the first write may overtake the increment.
		b := pipeline.NewBatch(c)
		early, set := pipeline.Queue(b, h.GetOp("f")), pipeline.Queue(b, h.SetOp("f", 10))
		incr, late := pipeline.Queue(b, h.IncrByOp("f", 1)), pipeline.Queue(b, h.LenOp())
		cut(e, proxy, "hincrby", func() { assert.Error(e, b.Exec(ctx)) })
		assert.Error(e, dropped(early.Result()))
		assert.NotErrorIs(e, dropped(early.Result()), client.ErrUnknownOutcome)
		e.fails(client.ErrUnknownOutcome)(set.Result())
		e.fails(client.ErrUnknownOutcome)(incr.Result())
		e.is(1)(late.Result())
		assert.Eventually(e, func() bool { return must(h.Get(ctx, "f")) == 11 }, time.Second, time.Millisecond)
	})
}

func TestAReplayNeverMixesKeys(t *testing.T) {
	on(t, []string{"redis"}, func(e *env) {
		c, proxy := e.proxied()
		x, y, z := bound.NewHLL[int](c, "x"), bound.NewHLL[int](c, "y"), bound.NewHLL[int](c, "z")
		e.ok(z.Add(ctx, 1))
		b := pipeline.NewBatch(c)
		pipeline.Queue(b, x.MergeOp(y))
		pipeline.Queue(b, y.MergeOp(z))
		cut(e, proxy, "merge", func() { assert.ErrorIs(e, b.Exec(ctx), client.ErrUnknownOutcome) })
		e.is(0)(x.Count(ctx))
	})
}

func TestABadValueStopsABulkCallAtItsChunk(t *testing.T) {
	on(t, []string{"redis"}, func(e *env) {
		l, values := bound.NewList[*int](e.c, "l"), append(slices.Repeat([]*int{new(1)}, 2400), nil)
		e.fails(client.ErrInvalid)(l.Push(ctx, bound.Back, values...))
		e.is(2000)(l.Len(ctx))
	})
}

func TestARefusedChunkHidesNoUnknownOutcome(t *testing.T) {
	on(t, []string{"redis"}, func(e *env) {
		e.rdb.AddHook(around(func(cmds []redis.Cmder, send func() error) error {
			err := send()
			if cmds[0].Name() == "rpush" {
				cmds[1].SetErr(io.ErrUnexpectedEOF)
			}
			return err
		}))
		e.ok(bound.NewValue[int](e.c, "l").Set(ctx, 1))
		_, err := bound.NewList[int](e.c, "l").Push(ctx, bound.Back, make([]int, 2000)...)
		assert.ErrorIs(e, err, client.ErrWrongType)
		assert.ErrorIs(e, err, client.ErrUnknownOutcome)
	})
}

func TestACutBuildStillFits(t *testing.T) {
	on(t, []string{"redis"}, func(e *env) {
		c, proxy := e.proxied()
		f, items := bloom.New[string](c, "f", bloom.Config{Capacity: 5000, ErrorRate: 1e-6, Fixed: true}), numbered("i", 5000)
		e.ok(f.Build(ctx, rows(items...)))
		// The first script after the window is read writes it back.
		c.Redis().AddHook(around(func(cmds []redis.Cmder, send func() error) error {
			if cmds[0].Name() == "getrange" && items[0] == "i0" {
				items[0] = "armed"
				proxy.Arm(harness.CutAfter, "evalsha")
			}
			return send()
		}))
		e.ok(f.Build(ctx, rows(numbered("i", 5000)...)))
		assert.Equal(e, "armed", items[0])
		assert.EqualValues(e, 5000, must(f.Info(ctx)).Items)
	})
}

func TestWhatTheServerRefusedIsSentAgain(t *testing.T) {
	for _, refusal := range []string{"LOADING wait", "TRYAGAIN later", "CLUSTERDOWN now", "READONLY replica", "MASTERDOWN link"} {
		m := miniredis.RunT(t)
		e := onServer(t, at(m.Addr()))
		n := bound.NewValue[int](e.c, "n")
		var refusals atomic.Int64
		m.Server().SetPreHook(func(peer *server.Peer, command string, _ ...string) bool {
			refuse := command == "INCRBY" && refusals.Add(-1) >= 0
			if refuse {
				peer.WriteError(refusal)
			}
			return refuse
		})
		refusals.Store(2)
		e.is(1)(n.IncrBy(ctx, 1))

		// The second increment has run, so the first may not follow it; go-redis would send all three again.
		refusals.Store(1)
		b := pipeline.NewBatch(e.c)
		first, second := pipeline.Queue(b, n.IncrByOp(10)), pipeline.Queue(b, n.IncrByOp(100))
		assert.ErrorContains(t, b.Exec(ctx), refusal)
		assert.NotErrorIs(t, dropped(first.Result()), client.ErrUnknownOutcome)
		e.is(101)(second.Result())

		refusals.Store(1)
		first, second = pipeline.Queue(b, n.IncrByOp(10)), pipeline.Queue(b, bound.NewValue[int](e.c, "other").IncrByOp(1))
		e.ok(b.Exec(ctx))
		e.is(111)(first.Result())
		e.is(1)(second.Result())

		refusals.Store(100)
		assert.ErrorContains(t, dropped(n.IncrBy(ctx, 1)), refusal)
		assert.EqualValues(t, 96, refusals.Load(), "four attempts, as go-redis makes")
	}
}

func TestAServerThatIsDownIsNoUnknownOutcome(t *testing.T) {
	s := ownServer(t, harness.Redis8)
	e := onServer(t, redis.UniversalOptions{Addrs: []string{s.Addr}, DialerRetries: 1})
	s.Kill()
	err := dropped(bound.NewValue[int](e.c, "n").IncrBy(ctx, 1))
	require.Error(t, err)
	assert.NotErrorIs(t, err, client.ErrUnknownOutcome)
}

func TestARingThatIsDownIsNoUnknownOutcome(t *testing.T) {
	s := ownServer(t, harness.Redis8)
	ring := redis.NewRing(&redis.RingOptions{Addrs: map[string]string{"a": s.Addr}, HeartbeatFrequency: 10 * time.Millisecond, DialerRetries: 1, MaxRetries: -1})
	defer ring.Close()
	s.Kill()
	require.Eventually(t, func() bool { return ring.Len() == 0 }, 10*time.Second, 10*time.Millisecond)
	err := dropped(bound.NewValue[int](client.New(ring), "n").IncrBy(ctx, 1))
	require.Error(t, err)
	assert.NotErrorIs(t, err, client.ErrUnknownOutcome)
}

func TestAHookThatStopsOneShardLeavesNoEmptyResult(t *testing.T) {
	rejection := errors.New("rejected by a hook")
	on(t, []string{"ring"}, func(e *env) {
		ring := e.rdb.(*redis.Ring)
		stopped := must(ring.GetShardClientForKey(e.c.Key("h")))
		stopped.AddHook(around(func([]redis.Cmder, func() error) error { return rejection }))
		b := pipeline.NewBatch(e.c)
		all := pipeline.Queue(b, bound.NewHash[int](e.c, "h").GetAllOp())
		for _, name := range numbered("missing", 20) {
			pipeline.Queue(b, bound.NewValue[int](e.c, name).GetOp())
		}
		assert.Error(e, b.Exec(ctx))
		assert.Error(e, dropped(all.Result()))
	})
}

func TestAFailureInABatchStaysWithItsFuture(t *testing.T) {
	on(t, cuttable(), func(e *env) {
		c, _ := e.proxied()
		h, list := bound.NewHash[int](c, "h"), bound.NewHash[int](c, "list")
		e.ok(h.Set(ctx, "f", 5))
		e.ok(e.rdb.RPush(ctx, list.Key(), 1).Err())
		b := pipeline.NewBatch(c)
		missing, first := pipeline.Queue(b, h.GetOp("x")), pipeline.Queue(b, h.GetOp("f"))
		wrong, second := pipeline.Queue(b, list.GetOp("f")), pipeline.Queue(b, h.GetOp("f"))
		e.fails(client.ErrInvalid)(first.Result())
		err := b.Exec(ctx)
		assert.ErrorIs(e, err, client.ErrWrongType)
		assert.NotErrorIs(e, err, client.ErrNotFound)
		e.fails(client.ErrNotFound)(missing.Result())
		e.is(5)(first.Result())
		e.fails(client.ErrWrongType)(wrong.Result())
		e.is(5)(second.Result())
		assert.Zero(e, b.Len())
	})
}

func TestNoFutureIsLeftWithoutAnError(t *testing.T) {
	rejection := errors.New("rejected by a hook")
	on(t, cuttable(), func(e *env) {
		for want, breakIt := range map[error]func(*client.Client){
			client.ErrClosed: func(c *client.Client) { _ = c.Close() },
			redis.ErrClosed:  func(c *client.Client) { _ = c.Redis().Close() },
			rejection: func(c *client.Client) {
				c.Redis().AddHook(around(func([]redis.Cmder, func() error) error { return rejection }))
			},
		} {
			c, _ := e.proxied()
			if _, shared := c.Redis().(*redis.AutoPipeliner); shared && errors.Is(want, redis.ErrClosed) {
				continue // closing it leaves its pipelines working
			}
			breakIt(c)
			h := bound.NewHash[int](c, "h")
			for _, b := range []*pipeline.Batch{pipeline.NewBatch(c), pipeline.NewAtomicBatch(c)} {
				get, all, set := pipeline.Queue(b, h.GetOp("f")), pipeline.Queue(b, h.GetAllOp()), pipeline.Queue(b, h.SetOp("f", 1))
				assert.ErrorIs(e, b.Exec(ctx), want)
				e.fails(want)(get.Result())
				e.fails(want)(all.Result())
				e.fails(want)(set.Result())
			}
			e.fails(want)(h.Get(ctx, "f"))
		}

		b := pipeline.NewBatch(e.c)
		foreign := pipeline.Queue(b, bound.NewValue[int](client.New(e.dial(nil)), "v").GetOp())
		zero := pipeline.Queue(b, client.Op[int]{})
		assert.ErrorIs(e, b.Exec(ctx), client.ErrInvalid)
		e.fails(client.ErrInvalid)(foreign.Result())
		e.fails(client.ErrInvalid)(zero.Result())
	})
}

func TestScriptsAreReloadedInOrder(t *testing.T) {
	on(t, cuttable(), func(e *env) {
		c, _ := e.proxied()
		var filters []*bloom.Filter[string]
		for i, name := range numbered("f", 6) {
			filters = append(filters, bloom.New[string](c, name, bloom.Config{Capacity: 100, ErrorRate: 1e-6, Backend: bloom.Bitmap}))
			must(filters[i].Create(ctx))
		}
		flush := func() {
			if ring, ok := e.rdb.(*redis.Ring); ok {
				e.ok(ring.ForEachShard(ctx, func(ctx context.Context, shard *redis.Client) error { return shard.ScriptFlush(ctx).Err() }))
			} else {
				e.ok(e.rdb.ScriptFlush(ctx).Err())
			}
		}
		flush()
		b, n := pipeline.NewBatch(c), bound.NewValue[int](c, "n").WithTTL(time.Hour)
		var answers []*pipeline.Future[bool]
		for _, f := range filters {
			answers = append(answers, pipeline.Queue(b, f.AddOp("x")))
			pipeline.Queue(b, n.IncrByOp(1))
			answers = append(answers, pipeline.Queue(b, f.ContainsOp("x")))
		}
		e.ok(b.Exec(ctx))
		for _, answer := range answers {
			e.is(true)(answer.Result())
		}
		flush()
		e.is(7)(n.IncrBy(ctx, 1))
		flush()
		b = pipeline.NewAtomicBatch(c)
		pipeline.Queue(b, n.IncrByOp(1))
		last := pipeline.Queue(b, n.IncrByOp(1))
		e.ok(b.Exec(ctx))
		e.is(9)(last.Result())
	})
}

func TestAValueThatCannotBeEncodedFailsAlone(t *testing.T) {
	on(t, cuttable(), func(e *env) {
		c, _ := e.proxied()
		h := bound.NewHash[any](c, "h").WithCodec(codec.JSON[any]())
		fill := func(b *pipeline.Batch) (good []*pipeline.Future[struct{}]) {
			for i := range 5000 {
				good = append(good, pipeline.Queue(b, h.SetOp(strconv.Itoa(i), i)))
			}
			bad := pipeline.Queue(b, h.SetOp("bad", make(chan int)))
			raw := pipeline.Queue(b, client.Raw(c, redis.NewCmd(ctx, "hset", h.Key(), "raw", struct{}{})))
			good = append(good, pipeline.Queue(b, h.SetOp("last", 1)))
			assert.ErrorIs(e, b.Exec(ctx), client.ErrInvalid)
			e.fails(client.ErrInvalid)(bad.Result())
			e.fails(client.ErrInvalid)(raw.Result())
			return good
		}
		for _, f := range fill(pipeline.NewAtomicBatch(c)) {
			require.Error(e, dropped(f.Result()))
		}
		e.is(0)(h.Len(ctx))
		for _, f := range fill(pipeline.NewBatch(c)) {
			e.ok(dropped(f.Result()))
		}
		e.is(5001)(h.Len(ctx))
	})
}

func TestAnAtomicBatchIsNeverSplit(t *testing.T) {
	on(t, cuttable(), func(e *env) {
		c, _ := e.proxied()
		b := pipeline.NewAtomicBatch(c)
		for _, name := range numbered("n", 20) {
			pipeline.Queue(b, bound.NewValue[int](c, name).IncrByOp(1))
		}
		if err := b.Exec(ctx); e.Has(harness.OneKeyspace) {
			e.ok(err)
			assert.Len(e, e.keys(), 20)
		} else {
			assert.ErrorIs(e, err, client.ErrCrossSlot)
			assert.Empty(e, e.keys())
		}

		// Redis rolls nothing back.
		n := bound.NewValue[int](c, "{a}n")
		before, wrong := pipeline.Queue(b, n.IncrByOp(1)), pipeline.Queue(b, bound.NewHash[int](c, "{a}n").WithTTL(time.Hour).SetOp("f", 1))
		after := pipeline.Queue(b, n.IncrByOp(1))
		assert.ErrorIs(e, b.Exec(ctx), client.ErrWrongType)
		e.is(1)(before.Result())
		e.fails(client.ErrWrongType)(wrong.Result())
		e.is(2)(after.Result())
		e.is(client.NoExpiry)(n.TTL(ctx))
	})
}

func TestUserScriptsAndRawCommands(t *testing.T) {
	swap := client.NewScript(`local old = redis.call('GET', KEYS[1]) redis.call('SET', KEYS[1], ARGV[1]) return old`, (*redis.Cmd).Text)
	misleading := client.NewScript(`redis.call('INCR', KEYS[1]) return redis.error_reply(ARGV[1])`, (*redis.Cmd).Int64)
	conform(t, func(e *env) {
		e.fails(client.ErrNotFound)(swap.Run(ctx, e.c, []string{"v"}, "a"))
		b := pipeline.NewBatch(e.c)
		old := pipeline.Queue(b, swap.Op(e.c, []string{"v"}, "b"))
		raw := pipeline.Queue(b, client.Raw(e.c, redis.NewStringCmd(ctx, "get", e.c.Key("v"))))
		missing := pipeline.Queue(b, client.Raw(e.c, redis.NewStringCmd(ctx, "get", e.c.Key("x"))))
		e.ok(b.Exec(ctx))
		e.is("a")(old.Result())
		assert.Equal(e, "b", must(raw.Result()).Val())
		e.fails(client.ErrNotFound)(missing.Result())

		for _, text := range []string{"TRYAGAIN my own", "LOADING my own", "NOSCRIPT my own"} {
			assert.ErrorContains(e, dropped(misleading.Run(ctx, e.c, []string{"n"}, text)), text)
		}
		e.is(3)(bound.NewValue[int](e.c, "n").Get(ctx))
	})
}
