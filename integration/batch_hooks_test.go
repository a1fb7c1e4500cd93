package integration

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/pipeline"
	"github.com/rediskit/rediskit/scan"
)

// prefixingTheFirstKey is a hook that knows only plain commands of one key, and scripts.
var prefixingTheFirstKey = around(func(cmds []redis.Cmder, send func() error) error {
	for _, cmd := range cmds {
		switch args := cmd.Args(); cmd.Name() {
		case "get", "set", "hget", "exists":
			args[1] = fmt.Sprint("tenant:", args[1])
		case "eval", "evalsha":
			args[3] = fmt.Sprint("tenant:", args[3])
		}
	}
	return send()
})

func TestMergingDoesNotEscapeAHookThatKnowsFewCommands(t *testing.T) {
	on(t, []string{"redis", "ring", "cluster"}, func(e *env) {
		for _, size := range []int{3, 300} {
			c := client.New(e.dial(nil)).WithPrefix(e.c.Key(fmt.Sprint("{t}", size)))
			c.Redis().AddHook(prefixingTheFirstKey)
			b, names := pipeline.NewBatch(c), numbered("k", size)
			for _, name := range names {
				pipeline.Queue(b, bound.NewValue[string](c, name).WithTTL(time.Hour).SetOp(name))
			}
			e.ok(b.Exec(ctx))
			for _, name := range names {
				e.is(name)(e.rdb.Get(ctx, "tenant:"+c.Key(name)).Result())
			}
		}
	})
}

func TestColdScriptsBehindAHookThatMovesKeys(t *testing.T) {
	slow(t)
	t.Parallel()
	e, _ := ownCluster(t, false)
	e.rdb.AddHook(prefixingTheFirstKey)
	b := pipeline.NewBatch(e.c)
	var reads []*pipeline.Future[int]
	for _, name := range numbered("h", 30) {
		h := bound.NewHash[int](e.c, name).WithTTL(time.Hour)
		pipeline.Queue(b, h.IncrByOp("f", 1))
		reads = append(reads, pipeline.Queue(b, h.GetOp("f")))
	}
	e.ok(b.Exec(ctx))
	for _, read := range reads {
		e.is(1)(read.Result())
	}
	e.fails(client.ErrUnsupported)(scan.Collect(scan.Keys(ctx, e.c, scan.Options{})))
	e.fails(client.ErrUnsupported)(client.Command(e.c, func(r redis.Cmdable) *redis.IntCmd { return r.DBSize(ctx) }).Run(ctx))
}

func TestAWriteDoesNotOvertakeAMergeThatTheServerLacks(t *testing.T) {
	on(t, []string{"redis", "redis6.2", "miniredis", "one-endpoint"}, func(e *env) {
		c := client.New(e.dial(nil)).WithPrefix(e.c.Key(""))
		jobs := bound.NewList[string](c, "jobs")
		must(jobs.Len(ctx))
		for _, size := range []int{2, 300} {
			payloads := numbered(fmt.Sprint(size, ":"), size)
			c.Redis().AddHook(around(func(_ []redis.Cmder, send func() error) error {
				err := send()
				if e.rdb.LIndex(ctx, jobs.Key(), -1).Val() == payloads[0] {
					e.is(1)(e.rdb.Exists(ctx, c.Key(payloads[0])).Result())
				}
				return err
			}))
			b := pipeline.NewBatch(c)
			for _, name := range payloads {
				pipeline.Queue(b, bound.NewValue[int](c, name).WithTTL(time.Hour).SetOp(1))
			}
			pipeline.Queue(b, jobs.PushOp(bound.Back, payloads[0]))
			e.ok(b.Exec(ctx))
		}
	})
}

func TestAHookThatRefusesOneCommandLeavesNoEmptyResult(t *testing.T) {
	refusal := errors.New("refused")
	on(t, []string{"redis", "ring", "cluster"}, func(e *env) {
		e.rdb.AddHook(around(func(cmds []redis.Cmder, send func() error) error {
			if last := cmds[len(cmds)-1]; last.Name() == "unlink" {
				last.SetErr(refusal)
				return refusal
			}
			return send()
		}))
		b := pipeline.NewBatch(e.c)
		value, members := pipeline.Queue(b, bound.NewValue[string](e.c, "v").GetOp()), pipeline.Queue(b, bound.NewSet[int](e.c, "s").MembersOp())
		pipeline.Queue(b, bound.NewValue[string](e.c, "w").DeleteOp())
		assert.ErrorIs(e, b.Exec(ctx), refusal)
		e.fails(refusal)(value.Result())
		e.fails(refusal)(members.Result())
	})
}

func TestAHookThatSetsErrorsAgainHidesNoDeadNode(t *testing.T) {
	slow(t)
	t.Parallel()
	_, cluster := ownCluster(t, false)
	e := onServer(t, redis.UniversalOptions{Addrs: cluster.Addrs(), DialerRetries: 1, MaxRedirects: 1})
	h := bound.NewHash[int](e.c, "h")
	must(h.Len(ctx))
	e.rdb.AddHook(around(func(cmds []redis.Cmder, send func() error) error {
		err := send()
		for _, cmd := range cmds {
			cmd.SetErr(cmd.Err())
		}
		return err
	}))
	owner, _, err := cluster.Owner(h.Key())
	e.ok(err)
	owner.Kill()
	b := pipeline.NewBatch(e.c)
	set := pipeline.Queue(b, h.SetOp("f", 1))
	pipeline.Queue(b, h.DeleteOp())
	assert.Error(t, b.Exec(ctx))
	assert.Error(t, dropped(set.Result()))
}

func TestAHookThatPanicsFailsAScan(t *testing.T) {
	on(t, []string{"redis"}, func(e *env) {
		e.rdb.AddHook(around(func([]redis.Cmder, func() error) error { panic("boom") }))
		for _, from := range []scan.Cursor{"", "0123456789abcdef:7"} {
			assert.ErrorContains(e, dropped(scan.Collect(scan.Hash(ctx, e.c, "h", scan.Options{From: from}))), "boom")
		}
	})
}
