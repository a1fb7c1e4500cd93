package integration

import (
	"context"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/pipeline"
)

func TestASingleCallOnAKnownNativeFilter(t *testing.T) {
	on(t, []string{"redisbloom", "kvrocks"}, func(e *env) {
		f := bloom.New[string](e.c, "f", roomy)
		known := func() {
			must(f.Delete(ctx))
			must(f.Create(ctx))
			must(f.Add(ctx, "a"))
			must(f.Contains(ctx, "a"))
		}
		known()
		var sent []string
		e.rdb.AddHook(around(func(cmds []redis.Cmder, send func() error) error {
			sent = append(sent, cmds[0].Name())
			return send()
		}))
		e.is(true)(f.Add(ctx, "b"))
		e.is(true)(f.Contains(ctx, "b"))
		e.is(false)(f.Contains(ctx, "c"))
		assert.Equal(e, []string{"bf.insert", "evalsha", "evalsha"}, sent)

		// Another process changes the key, and this one still takes it for native.
		other := client.New(e.dial(nil))
		for _, call := range []func(context.Context, string) (bool, error){f.Add, f.Contains} {
			known()
			must(f.Delete(ctx))
			e.fails(bloom.ErrNoFilter)(call(ctx, "a"))
			known()
			must(f.Delete(ctx))
			e.ok(e.rdb.Set(ctx, f.Key(), "text", 0).Err())
			e.fails(client.ErrWrongType)(call(ctx, "a"))
		}
		known()
		e.ok(bloom.New[string](other, f.Key(), small).Build(ctx, rows("row")))
		e.is(true)(f.Contains(ctx, "row"))
		known()
		e.ok(bloom.New[string](other, f.Key(), roomy).Build(ctx, func(func(string, error) bool) {
			e.is(true)(f.Add(ctx, "meanwhile"))
			e.fails(bloom.ErrLoading)(f.Contains(ctx, "a"))
		}))
		e.is(true)(f.Contains(ctx, "meanwhile"))
	})
}

func TestMergedAddsToAFullFilterEachGetTheirOwnResult(t *testing.T) {
	on(t, []string{"redis", "redisbloom", "kvrocks"}, func(e *env) {
		backends(e, func(e *env, cfg bloom.Config) {
			cfg.Capacity, cfg.Fixed = 100, true
			f := bloom.New[string](pipeline.Auto(e.c), "f", cfg)
			must(f.Create(ctx))
			assert.Equal(e, 100, trues(must(f.AddMany(ctx, numbered("old", 100)))))
			fresh := numbered("new", 100)
			found := must(f.ContainsMany(ctx, fresh))
			var callers sync.WaitGroup
			for i, old := range numbered("old", 100) {
				callers.Go(func() { e.is(false)(f.Add(ctx, old)) })
				callers.Go(func() { e.is(true)(f.Contains(ctx, old)) })
				callers.Go(func() { e.is(found[i])(f.Contains(ctx, fresh[i])) })
				if !found[i] {
					callers.Go(func() { e.fails(bloom.ErrFull)(f.Add(ctx, fresh[i])) })
				}
			}
			callers.Wait()
		})
	})
}
