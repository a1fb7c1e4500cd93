package integration

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/lock"
)

// tenantHook puts "tenant:" before each key, by editing the command's arguments in place.
// Outside scripts it knows a key by the prefix of an env.
var tenantHook = around(func(cmds []redis.Cmder, send func() error) error {
	for _, cmd := range cmds {
		candidates := cmd.Args()[1:]
		if strings.HasPrefix(cmd.Name(), "eval") {
			count := must(strconv.Atoi(fmt.Sprint(candidates[1])))
			candidates = candidates[2 : 2+count]
		}
		for i, arg := range candidates {
			key, _ := arg.(string)
			if strings.Contains(key, "app:") {
				candidates[i] = "tenant:" + key
			}
		}
	}
	return send()
})

// wrappingHook wraps every error, redis.Nil too, in the manner of go-redis's README.
var wrappingHook = around(func(cmds []redis.Cmder, send func() error) error {
	err := send()
	if err == nil || cmds[0].Name() == "hello" || cmds[0].Name() == "client" {
		return err
	}
	if len(cmds) == 1 {
		cmds[0].SetErr(err)
	}
	for _, cmd := range cmds {
		if cmd.Err() != nil {
			cmd.SetErr(fmt.Errorf("traced: %w", cmd.Err()))
		}
	}
	return fmt.Errorf("traced: %w", err)
})

func TestAHookThatPrefixesKeysSeesEachKeyOnce(t *testing.T) {
	t.Parallel()
	e, s := onOwnRedis(t, redis.UniversalOptions{})
	cold := func(name string, test func(e *env, c *client.Client, proxy *harness.Proxy)) {
		subtest(e, name, func(e *env) {
			e.ok(s.Do("flushall"))
			e.ok(s.Do("script", "flush"))
			c, proxy := e.proxied()
			c.Redis().AddHook(tenantHook)
			test(e, c, proxy)
			assert.Empty(e, must(s.Admin.Keys(ctx, "tenant:tenant:*").Result()))
		})
	}
	cold("two TryLocks", func(e *env, c *client.Client, _ *harness.Proxy) {
		locks := lock.New(c, lock.Options{NoRenewal: true})
		holder := must(locks.TryLock(ctx, "l"))
		e.fails(lock.ErrNotAcquired)(locks.TryLock(ctx, "l"))
		assert.NoError(e, holder.Unlock(ctx))
	})
	cold("a read that is resent", func(e *env, c *client.Client, proxy *harness.Proxy) {
		h := bound.NewHash[int](c, "h")
		e.ok(h.Set(ctx, "f", 1))
		cut(e, proxy, "hget", func() { e.is(1)(h.Get(ctx, "f")) })
	})
	for _, way := range sendingWays {
		for _, ttl := range []time.Duration{0, time.Hour} {
			cold(fmt.Sprint("an Op run twice ", way, " with a TTL of ", ttl), func(e *env, c *client.Client, _ *harness.Proxy) {
				op := bound.NewHash[int](c, "h").WithTTL(ttl).IncrByOp("f", 1)
				e.is(1)(sendOp(way, c, op))
				e.is(2)(sendOp(way, c, op))
			})
		}
	}
	for _, call := range expiringCalls {
		cold(call.name, func(e *env, c *client.Client, _ *harness.Proxy) {
			c = seedFor(e, c, call)
			e.ok(s.Do("script", "flush"))
			assert.NoError(e, dropped(call.run(bindEvery(c, expiry{renew: time.Hour}))))
		})
	}
}

func TestScansOnAClusterPassThroughAHookThatPrefixesKeys(t *testing.T) {
	slow(t)
	t.Parallel()
	e, _ := ownCluster(t, false)
	e.rdb.AddHook(tenantHook)
	for _, kind := range keyScans {
		// With several keys, the prefix moves some of them to another master.
		for _, prefix := range numbered(kind.name, 4) {
			c := e.c.WithPrefix(prefix)
			e.ok(kind.fill(c, 600))
			found, err := kind.count(ctx, c, func(int) {})
			assert.NoError(t, err, kind.name)
			assert.Equal(t, 600, found, kind.name)
		}
	}
}

func TestAHookThatWrapsErrorsChangesNoResult(t *testing.T) {
	t.Parallel()
	e, _ := onOwnRedis(t, redis.UniversalOptions{})
	e.rdb.AddHook(wrappingHook)
	subtest(e, "misses", func(sub *env) { everyMissIsNil(sub, e.c) })
	subtest(e, "a nil that is a result", func(sub *env) {
		v := bound.NewValue[int](e.c, "v")
		sub.is(false)(v.SetIfPresent(ctx, 1))
		sub.is(true)(v.SetIfAbsent(ctx, 1))
		sub.is(false)(v.SetIfAbsent(ctx, 1))
	})
	subtest(e, "WaitPop", func(sub *env) {
		jobs := bound.NewList[int](e.c, "jobs")
		push := time.AfterFunc(500*time.Millisecond, func() { _, _ = jobs.Push(ctx, bound.Back, 7) })
		defer push.Stop()
		sub.is(7)(jobs.WaitPop(within(sub, 30*time.Second), bound.Front))
	})
}

// callsServed returns how often s has run one of the commands that keep data.
func callsServed(s *harness.Server) (calls int) {
	stats := must(s.Admin.Info(ctx, "commandstats").Result())
	for _, match := range regexp.MustCompile(`cmdstat_(\w+):calls=(\d+)`).FindAllStringSubmatch(stats, -1) {
		if !slices.Contains([]string{"info", "hello", "ping", "command"}, match[1]) {
			calls += must(strconv.Atoi(match[2]))
		}
	}
	return calls
}

func TestReadsUseTheClientSideCacheOfGoRedis(t *testing.T) {
	t.Parallel()
	e, s := onOwnRedis(t, redis.UniversalOptions{})
	rdb := redis.NewClient(&redis.Options{Addr: s.Addr, ClientSideCacheConfig: &redis.ClientSideCacheConfig{MaxEntries: 1000}})
	defer rdb.Close()
	served := func(call handleCall, times int) int {
		c := client.New(rdb).WithPrefix(seedFor(e, e.c, call).Key(""))
		h := bindEvery(c, expiry{})
		before := callsServed(s)
		for range times {
			must(call.run(h))
		}
		return callsServed(s) - before
	}

	cached := []string{"Value.Get", "Hash.Get", "Hash.GetAll", "Struct.Get", "Set.Contains", "Set.Members", "SortedSet.Score", "List.Range", "BitSet.Get"}
	fresh := []string{"bloom.Contains", "bloom.ContainsMany", "bloom.Info", "bloom.Rolling.Contains"}
	for _, call := range otherCalls {
		if slices.Contains(cached, call.name) {
			assert.Equal(t, 1, served(call, 1000), call.name)
		}
		if slices.Contains(fresh, call.name) {
			assert.GreaterOrEqual(t, served(call, 100), 100, call.name)
		}
	}

	locks := lock.New(client.New(rdb), lock.Options{})
	before := callsServed(s)
	for range 100 {
		must(locks.Inspect(ctx, "l"))
	}
	assert.GreaterOrEqual(t, callsServed(s)-before, 100, "lock.Inspect")
}
