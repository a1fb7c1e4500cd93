package integration

import (
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/integration/harness"
)

func TestBloomPicksItsBackEnd(t *testing.T) {
	conform(t, func(e *env) {
		tight := bloom.New[string](e.c, "tight", small)
		must(tight.Create(ctx))
		assert.Equal(e, bloom.Bitmap, must(tight.Info(ctx)).Backend)

		f := bloom.New[string](e.c, "f", roomy)
		e.ok(f.Build(ctx, rows("a")))
		assert.Equal(e, e.Has(harness.NativeBloom), must(f.Info(ctx)).Backend == bloom.Native)
		if !e.Has(harness.NativeBloom) {
			forced := bloom.New[string](e.c, "f", bloom.Config{Capacity: 10, ErrorRate: 0.1, Backend: bloom.Native})
			assert.ErrorIs(e, forced.Build(ctx, rows("b")), client.ErrUnsupported)
			e.is(true)(f.Contains(ctx, "a"))
			return
		}
		byHand := bloom.New[string](e.c, "hand", small)
		e.ok(e.rdb.BFReserve(ctx, byHand.Key(), 0.001, 100).Err())
		e.ok(e.rdb.BFAdd(ctx, byHand.Key(), "a").Err())
		e.is([]bool{false, true})(byHand.AddMany(ctx, []string{"a", "b"}))
		e.is(true)(e.rdb.BFExists(ctx, byHand.Key(), "b").Result())
	})
}

func TestABloomKeyIsNeverReadAsAnOption(t *testing.T) {
	on(t, []string{"redis", "redisbloom", "kvrocks"}, func(e *env) {
		for _, key := range []string{"NonScaling", "expansion"} {
			cfg := bloom.Config{Capacity: 300, ErrorRate: 0.01}
			f := bloom.New[string](client.New(e.rdb), key, cfg)
			e.is(true)(f.Create(ctx))
			assert.Greater(e, trues(must(f.AddMany(ctx, numbered("i", 1000)))), 980)
			e.is(true)(f.Delete(ctx))
			cfg.Backend = bloom.Native
			e.fails(client.ErrInvalid)(bloom.New[string](client.New(e.rdb), key, cfg).Create(ctx))
		}
	})
}

func TestBitmapFilterSurvivesInstallingTheModule(t *testing.T) {
	on(t, []string{"redisbloom", "kvrocks"}, func(e *env) {
		plain := onServer(t, at(ownServer(t, harness.Redis8).Addr))
		before, probes := bloom.New[string](plain.c, "f", bloom.Config{Capacity: 100, ErrorRate: 0.1}), numbered("i", 2000)
		e.ok(before.Build(ctx, rows(probes[:500]...)))
		after := bloom.New[string](e.c, "f", bloom.Config{Capacity: 100, ErrorRate: 0.1})
		e.ok(e.rdb.Set(ctx, after.Key(), must(plain.rdb.Get(ctx, before.Key()).Result()), 0).Err())
		e.is(false)(after.Create(ctx))
		e.is(must(before.ContainsMany(ctx, probes)))(after.ContainsMany(ctx, probes))
	})
}

func TestOnlyAMissingCommandMeansThatTheModuleIsMissing(t *testing.T) {
	users := []string{
		"--user", "narrow", "on", "nopass", "~app:*", "+@all", "-module", "-info", "-config", "-command",
		"--user", "noscripts", "on", "nopass", "~app:*", "+@all", "-@scripting",
	}
	check := func(t *testing.T, want bloom.Backend, args []string) *harness.Server {
		s := ownServer(t, harness.Redis8, append(args, users...)...)
		e := onServer(t, redis.UniversalOptions{Addrs: []string{s.Addr}, Username: "noscripts", Password: "x"})
		assert.True(t, redis.IsPermissionError(dropped(bloom.New[string](e.c, "f", small).Create(ctx))))

		e = onServer(t, redis.UniversalOptions{Addrs: []string{s.Addr}, Username: "narrow", Password: "x", ReadTimeout: time.Second})
		c, proxy := e.proxied()
		f, trap := bloom.New[string](c, "f", roomy), proxy.Arm(harness.Stall, "evalsha")
		e.fails(client.ErrUnknownOutcome)(f.Create(ctx))
		trap.Release()
		must(f.Create(ctx))
		assert.Equal(t, want, must(f.Info(ctx)).Backend)
		return s
	}
	t.Run("without", func(t *testing.T) { check(t, bloom.Bitmap, nil) })
	on(t, []string{"redisbloom"}, func(e *env) {
		s := check(e.T, bloom.Native, must(harness.BloomModule()))
		e.ok(s.Do("acl", "setuser", "narrow", "-bf.reserve"))
		denied := onServer(e.T, redis.UniversalOptions{Addrs: []string{s.Addr}, Username: "narrow", Password: "x"})
		assert.Error(e, dropped(bloom.New[string](denied.c, "f", roomy).Create(ctx)))
		assert.Empty(e, denied.keys())
	})
}
