package integration

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/pipeline"
)

// tenantOfPlainCommands is a hook that prefixes the keys of a few commands.
type tenantOfPlainCommands struct {
	fixed    string // for a context that names no tenant
	restores bool   // it puts the keys back before it returns
}

func (h tenantOfPlainCommands) prefixed(ctx context.Context, cmds []redis.Cmder, send func() error) error {
	tenant, named := ctx.Value(tenantKey{}).(string)
	if !named {
		tenant = h.fixed
	}
	for _, cmd := range cmds {
		if !slices.Contains([]string{"get", "set", "hget", "hset", "sadd", "smembers"}, cmd.Name()) {
			continue
		}
		args := cmd.Args()
		key := args[1].(string)
		args[1] = tenant + key
		if h.restores {
			defer func() { args[1] = key }()
		}
	}
	return send()
}

func (tenantOfPlainCommands) DialHook(next redis.DialHook) redis.DialHook { return next }

func (h tenantOfPlainCommands) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		return h.prefixed(ctx, []redis.Cmder{cmd}, func() error { return next(ctx, cmd) })
	}
}

func (h tenantOfPlainCommands) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		return h.prefixed(ctx, cmds, func() error { return next(ctx, cmds) })
	}
}

func TestMergingDoesNotEscapeAHookThatEditsOnlyForSomeContexts(t *testing.T) {
	names := numbered("k", 5)
	value := func(c *client.Client, name string) *bound.Value[string] { return bound.NewValue[string](c, name) }
	jobs := map[string]func(e *env, c *client.Client, tenant context.Context){
		"sets": func(e *env, c *client.Client, tenant context.Context) {
			b := pipeline.NewBatch(c)
			for _, name := range names {
				pipeline.Queue(b, value(c, name).SetOp("the tenant's"))
			}
			e.ok(b.Exec(tenant))
			for _, name := range names {
				e.is("the tenant's")(value(c, name).Get(tenant))
				e.is("nobody's")(value(c, name).Get(ctx))
			}
		},
		"gets": func(e *env, c *client.Client, tenant context.Context) {
			b := pipeline.NewBatch(c)
			var reads []*pipeline.Future[string]
			for _, name := range names {
				reads = append(reads, pipeline.Queue(b, value(c, name).GetOp()))
			}
			e.ok(b.Exec(tenant))
			for _, read := range reads {
				e.fails(client.ErrNotFound)(read.Result())
			}
		},
		"members": func(e *env, c *client.Client, tenant context.Context) {
			b, set := pipeline.NewBatch(c), bound.NewSet[string](c, "set")
			for _, name := range names {
				pipeline.Queue(b, set.AddOp(name))
			}
			e.ok(b.Exec(tenant))
			assert.ElementsMatch(e, names, must(set.Members(tenant)))
			assert.Empty(e, must(set.Members(ctx)))
		},
	}
	on(t, []string{"redis", "ring", "cluster"}, func(e *env) {
		for name, job := range jobs {
			for _, restores := range []bool{false, true} {
				c := client.New(e.dial(nil)).WithPrefix(e.c.Key(fmt.Sprint("{t}", name, restores)))
				c.Redis().AddHook(tenantOfPlainCommands{restores: restores})
				for _, name := range names {
					e.ok(value(c, name).Set(ctx, "nobody's"))
				}
				job(e, c, context.WithValue(ctx, tenantKey{}, "tenant:"))
			}
		}
	})
}

func TestAutoDoesNotEscapeAHookThatRestoresItsKeys(t *testing.T) {
	on(t, []string{"redis"}, func(e *env) {
		e.editKeys(tenantOfPlainCommands{fixed: "tenant:", restores: true})
		fast := pipeline.Auto(e.c)
		names := numbered("k", 64)
		var callers sync.WaitGroup
		for _, name := range names {
			callers.Go(func() {
				for round := range 20 {
					v := bound.NewValue[int](fast, name)
					assert.NoError(e, v.Set(ctx, round))
					e.is(round)(v.Get(ctx))
				}
			})
		}
		callers.Wait()
		assert.Empty(e, must(e.rdb.Keys(ctx, e.c.Key("*")).Result()))
	})
}

func TestMergingDoesNotEscapeAHookOnEachShard(t *testing.T) {
	first, second := ownServer(t, harness.Redis8), ownServer(t, harness.Redis8)
	ring := redis.NewRing(&redis.RingOptions{
		Addrs: map[string]string{"first": first.Addr, "second": second.Addr},
		NewClient: func(o *redis.Options) *redis.Client {
			shard := redis.NewClient(o)
			shard.AddHook(tenantOfPlainCommands{})
			return shard
		},
	})
	t.Cleanup(func() { _ = ring.Close() })
	fill := func(ctx context.Context, c *client.Client) {
		b := pipeline.NewBatch(c)
		for tag := range 6 {
			for _, name := range numbered(fmt.Sprintf("{%d}", tag), 3) {
				pipeline.Queue(b, bound.NewValue[int](c, name).SetOp(1))
			}
		}
		assert.NoError(t, b.Exec(ctx))
	}
	for range 20 {
		c := client.New(ring)
		for range 2 { // the client learns that keys stay as they are, and that MSET works
			fill(ctx, c.WithPrefix("nobody:"))
		}
		fill(context.WithValue(ctx, tenantKey{}, "tenant:"), c.WithPrefix("job:"))
	}
	for _, s := range []*harness.Server{first, second} {
		assert.Empty(t, must(s.Admin.Keys(ctx, "job:*").Result()))
		assert.NotEmpty(t, must(s.Admin.Keys(ctx, "tenant:job:*").Result()))
	}
}
