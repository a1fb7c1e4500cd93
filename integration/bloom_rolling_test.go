package integration

import (
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/client"
)

func TestRollingAddsInABatchShareAScript(t *testing.T) {
	conformBloom(t, func(e *env, cfg bloom.Config) {
		at := func(hour, minute int, cfg bloom.Config) *bloom.Rolling[string] {
			now := func() time.Time { return time.Date(2026, 7, 1, hour, minute, 0, 0, time.UTC) }
			return bloom.NewRolling[string](e.c, "{seen}", cfg, bloom.Window{Period: time.Hour, Keep: 2, Now: now})
		}
		must(at(11, 30, cfg).Add(ctx, "old"))
		r, sent := at(12, 30, cfg), watch(e.c)
		assert.Equal(e, []any{true, false, false, true}, inOneBatch(e.c, r.AddOp("a"), r.AddOp("old"), r.AddOp("a"), r.AddOp("b")))
		if e.Target.Name == "redis" {
			assert.LessOrEqual(e, sent.commands.Load(), int64(2), "one script, and again with its source if that is new")
		}
		e.is([]bool{true, true, true, false})(at(13, 30, cfg).ContainsMany(ctx, []string{"a", "b", "old", "c"}))

		// An add that wants the period to last longer is not swallowed by the one before it.
		inOneBatch(e.c, at(15, 50, cfg).AddOp("a"), at(15, 10, cfg).AddOp("b"))
		var longest time.Duration
		for _, key := range e.keys() {
			longest = max(longest, must(e.rdb.TTL(ctx, e.c.Key(key)).Result()))
		}
		assert.InDelta(e, 110, longest.Minutes(), 5)
	})
}

// Each item of a script visits every period, and the server does nothing else meanwhile.
func TestALongWindowMergesFewerOpsIntoAScript(t *testing.T) {
	on(t, []string{"redis"}, func(e *env) {
		noon := func() time.Time { return time.Date(2026, 7, 1, 12, 0, 0, 0, time.UTC) }
		year := bloom.NewRolling[int](e.c, "{seen}", small, bloom.Window{Period: 24 * time.Hour, Keep: 365, Now: noon})
		sent := watch(e.c)
		for _, op := range []func(int) client.Op[bool]{year.AddOp, year.ContainsOp} {
			ops := make([]client.Op[bool], 100)
			for i := range ops {
				ops[i] = op(i)
			}
			sent.commands.Store(0)
			assert.Equal(e, slices.Repeat([]any{true}, 100), inOneBatch(e.c, ops...))
			assert.InDelta(e, 25, sent.commands.Load(), 5)
		}
	})
}

// multiDatabase hides what it wraps, as go-redis's client for several databases does.
type multiDatabase struct{ redis.UniversalClient }

func (multiDatabase) ActiveDatabaseID() int { return 0 }

func TestRollingDeleteRemovesItsPeriodsAndNothingElse(t *testing.T) {
	conform(t, func(e *env) {
		noon := func() time.Time { return time.Date(2026, 7, 1, 12, 30, 0, 0, time.UTC) }
		// On a Ring, some of these names lie on another shard than their periods would by themselves.
		clients := []*client.Client{e.c, client.New(multiDatabase{e.rdb}).WithPrefix(e.c.Key(""))}
		for n, name := range numbered("seen", 16) {
			r := bloom.NewRolling[string](clients[n%2], name, small, bloom.Window{Period: time.Hour, Keep: 3, Now: noon})
			e.ok(e.rdb.Set(ctx, r.Key(), "another's", 0).Err())
			must(r.Add(ctx, "a"))
			assert.Equal(e, []any{true, false}, inOneBatch(clients[n%2], r.DeleteOp(), r.DeleteOp()))
			e.is(false)(r.Contains(ctx, "a"))
			e.is("another's")(e.rdb.Get(ctx, r.Key()).Result())
		}
	})
}
