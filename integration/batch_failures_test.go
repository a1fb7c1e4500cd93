package integration

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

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

func TestABulkCallOnASlowLinkSendsNothingAfterAFailedRoundTrip(t *testing.T) {
	on(t, []string{"redis"}, func(e *env) {
		failure, trips := errors.New("the second trip fails"), 0
		c := client.New(e.dial(nil)).WithPrefix(e.c.Key(""))
		c.Redis().AddHook(around(func(cmds []redis.Cmder, send func() error) error {
			if cmds[0].Name() != "rpush" {
				return send()
			}
			trips++
			if trips == 2 {
				return failure
			}
			time.Sleep(150 * time.Millisecond)
			return send()
		}))
		values := numbered(strings.Repeat("x", 1000), 8000)

		e.fails(failure)(bound.NewList[string](c, "l").Push(ctx, bound.Back, values...))

		stored := must(bound.NewList[string](e.c, "l").Range(ctx, 0, -1))
		assert.Equal(e, 2, trips)
		assert.True(e, slices.Equal(values[:len(stored)], stored), "the list has a hole")
	})
}

func TestAnAtomicBatchWhoseMultiIsRefusedHasAnUnknownOutcome(t *testing.T) {
	slow(t)
	t.Parallel()
	denied := []string{"--user", "default", "on", "nopass", "~*", "+@all", "-multi"}
	unknown := []string{"--rename-command", "multi", ""}
	onCluster, _ := ownCluster(t, false, denied...)
	settings := []*env{onCluster}
	for _, program := range []harness.Program{harness.Redis8, harness.Redis6} {
		for _, args := range [][]string{denied, unknown} {
			settings = append(settings, onServer(t, at(ownServer(t, program, args...).Addr)))
		}
	}
	for _, e := range settings {
		counter := bound.NewValue[int](e.c, "n")
		b := pipeline.NewAtomicBatch(e.c)
		sum := pipeline.Queue(b, counter.IncrByOp(5))
		assert.ErrorIs(t, b.Exec(ctx), client.ErrUnknownOutcome)
		e.fails(client.ErrUnknownOutcome)(sum.Result())
		e.is(5)(counter.Get(ctx))
	}
}
