package integration

import (
	"context"
	"io"
	"slices"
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
		cut(e, proxy, f.Key(), func() { e.fails(client.ErrUnknownOutcome)(f.Add(ctx, "new item")) })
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

		// The second increment has run, so the first may not follow it; go-redis would send both again.
		// Their signs differ, so that they are not summed.
		refusals.Store(1)
		b := pipeline.NewBatch(e.c)
		first, second := pipeline.Queue(b, n.IncrByOp(10)), pipeline.Queue(b, n.IncrByOp(-100))
		assert.ErrorContains(t, b.Exec(ctx), refusal)
		assert.NotErrorIs(t, dropped(first.Result()), client.ErrUnknownOutcome)
		e.is(-99)(second.Result())

		refusals.Store(1)
		first, second = pipeline.Queue(b, n.IncrByOp(10)), pipeline.Queue(b, bound.NewValue[int](e.c, "other").IncrByOp(1))
		e.ok(b.Exec(ctx))
		e.is(-89)(first.Result())
		e.is(1)(second.Result())

		refusals.Store(100)
		assert.ErrorContains(t, dropped(n.IncrBy(ctx, 1)), refusal)
		assert.EqualValues(t, 96, refusals.Load(), "four attempts, as go-redis makes")
	}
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

func TestAServerThatIsDownIsNoUnknownOutcome(t *testing.T) {
	s := ownServer(t, harness.Redis8)
	e := onServer(t, redis.UniversalOptions{Addrs: []string{s.Addr}, DialerRetries: 1})
	s.Kill()
	err := dropped(bound.NewValue[int](e.c, "n").IncrBy(ctx, 1))
	require.Error(t, err)
	assert.NotErrorIs(t, err, client.ErrUnknownOutcome)
}
