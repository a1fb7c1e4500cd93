package integration

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/integration/harness"
)

// These tests check the suite itself: that its targets and helpers do what they claim.

func TestTheHookedTargetPrefixesKeysAndWrapsErrors(t *testing.T) {
	on(t, []string{"hooked"}, func(e *env) {
		a, b := e.c.Key("a"), e.c.Key("b")
		e.ok(e.rdb.MSet(ctx, a, "1", b, "2").Err())
		e.ok(e.rdb.Do(ctx, "msetex", 2, a, "3", b, "4", "ex", 60).Err())
		e.is([]any{"3", "4"})(e.rdb.MGet(ctx, a, b).Result())
		e.is(2)(e.rdb.Exists(ctx, a, b).Result())
		e.is([]any{harness.TenantPrefix + a, b})(e.rdb.Eval(ctx, "return {KEYS[1], ARGV[1]}", []string{a}, b).Result())
		names, _, err := e.rdb.Scan(ctx, 0, e.c.Key("*"), math.MaxInt32).Result()
		e.has(a, b)(names, err)

		err = e.rdb.Get(ctx, e.c.Key("missing")).Err()
		assert.ErrorIs(e, err, redis.Nil)
		assert.NotEqual(e, redis.Nil, err)
	})
}

func TestTheCachedTargetAnswersFromItsCacheAndSeesWrites(t *testing.T) {
	on(t, []string{"cached"}, func(e *env) {
		key, writer := e.c.Key("k"), e.dial(nil)
		for i := range 100 {
			e.ok(writer.Set(ctx, key, i, 0).Err())
			e.is(i)(e.rdb.Get(ctx, key).Int())
		}
		stats := e.rdb.(*redis.Client).CSCStats
		before := stats().Hits
		assert.Eventually(e, func() bool { return e.rdb.Get(ctx, key).Val() == "99" && stats().Hits > before }, 10*time.Second, time.Millisecond)
	})
}

func TestTheOneEndpointTargetEnforcesSlots(t *testing.T) {
	on(t, []string{"one-endpoint"}, func(e *env) {
		assert.IsType(e, new(redis.Client), e.rdb)
		e.fails(redis.ErrCrossSlot)(e.rdb.MGet(ctx, "{a}", "{b}").Result())
	})
}

func TestTheBatchedModeGivesAnOperationTwoNeighbours(t *testing.T) {
	on(t, []string{"redis"}, func(e *env) {
		var trips []string
		e.rdb.AddHook(around(func(cmds []redis.Cmder, send func() error) error {
			var names []string
			for _, cmd := range cmds {
				names = append(names, cmd.Name())
			}
			trips = append(trips, strings.Join(names, " "))
			return send()
		}))
		e.is(1)(bound.NewHash[int](batched(e.c), "h").IncrBy(ctx, "f", 1))
		assert.Contains(e, trips, "exists hincrby exists")
	})
}

func TestAMisspeltTargetIsAnError(t *testing.T) {
	assert.NoError(t, harness.CheckNames(harness.Names(true)))
	assert.ErrorContains(t, harness.CheckNames([]string{"redis", "clutser"}), "clutser")
}

func TestResultsAreComparedExactly(t *testing.T) {
	for _, c := range []struct {
		want, got any
		same      bool
	}{
		{3, int64(3), true},
		{3, 3.0, true},
		{-1, time.Duration(-1), true},
		{[]int{1}, []int{1}, true},
		{3, 3.9, false},
		{3.9, 3, false},
		{-1, uint64(math.MaxUint64), false},
		{int64(1<<62 + 1), float64(1 << 62), false},
		{65, "A", false},
		{0, nil, false},
	} {
		assert.Equal(t, c.same, sameValue(c.want, c.got), "%#v and %#v", c.want, c.got)
	}
}
