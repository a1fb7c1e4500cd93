package integration

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/client"
)

func TestRollingRemembersForItsWindow(t *testing.T) {
	conformBloom(t, func(e *env, cfg bloom.Config) {
		zone := must(time.LoadLocation("Asia/Shanghai"))
		now := time.Date(2020, 12, 28, 23, 0, 0, 0, zone)
		cfg.Capacity = 300
		week := bloom.NewRolling[string](e.c, "{seen}", cfg, bloom.Window{Period: 24 * time.Hour, Keep: 7, Location: zone, Now: func() time.Time { return now.UTC() }})
		e.is(false)(week.Contains(ctx, "a"))
		e.is([]bool{false, false})(week.ContainsMany(ctx, []string{"a", "b"}))
		assert.Empty(e, e.keys(), "reads create nothing")

		e.is([]bool{true, true, false})(week.AddMany(ctx, []string{"a", "b", "a"}))
		period := e.c.Key(e.keys()[0])
		assert.True(e, strings.HasPrefix(period, week.Key()))
		e.near(float64(6*24*time.Hour+time.Hour), minute)(e.rdb.PTTL(ctx, period).Result())
		assert.LessOrEqual(e, must(bloom.New[string](client.New(e.rdb), period, cfg).Info(ctx)).Bytes, int64(4096))

		now = time.Date(2021, 1, 3, 23, 0, 0, 0, zone)
		e.is([]bool{true, true, false})(week.ContainsMany(ctx, []string{"a", "b", "c"}))
		e.is(false)(week.Add(ctx, "b"))
		assert.Equal(e, 1000, trues(must(week.AddMany(ctx, numbered("c", 1000)))))
		now = now.Add(time.Hour)
		e.is([]bool{false, true, true})(week.ContainsMany(ctx, []string{"a", "b", "c999"}))
		e.is(true)(week.Add(ctx, "a"))

		now = now.Add(-time.Second)
		e.is(true)(week.Delete(ctx))
		assert.Empty(e, e.keys(), "a clock that is a second behind sees the next period too")

		for _, w := range []bloom.Window{{}, {Period: time.Hour}, {Period: 1500 * time.Millisecond, Keep: 1}, {Period: time.Hour, Keep: 401}} {
			e.fails(client.ErrInvalid)(bloom.NewRolling[string](e.c, "bad", cfg, w).Add(ctx, "a"))
		}
	})
}

func TestRollingTakesOneRoundTripAndExpires(t *testing.T) {
	on(t, append(realRedis, "kvrocks", "redisbloom"), func(e *env) {
		e.Parallel()
		must(bloom.NewRolling[string](e.c, "{seen}brief", small, bloom.Window{Period: time.Second, Keep: 2}).Add(ctx, "a"))
		require.Eventually(e, func() bool { return len(e.keys()) == 0 }, 20*time.Second, 50*time.Millisecond)

		fresh := func(user string) *bloom.Rolling[string] {
			return bloom.NewRolling[string](e.c, "{seen}"+user, small, bloom.Window{Period: time.Hour, Keep: 2})
		}
		sent, page := watch(e.c), numbered("p", 1000)
		e.is(true)(fresh("1").Add(ctx, "a"))
		e.is(true)(fresh("1").Contains(ctx, "a"))
		assert.Equal(e, 1000, trues(must(fresh("2").AddMany(ctx, page))))
		assert.Equal(e, 1000, trues(must(fresh("2").ContainsMany(ctx, page))))
		assert.EqualValues(e, 4, sent.trips.Load())
	})
}

func TestARollingPeriodLastsForTheLargestKeepThatAddedToIt(t *testing.T) {
	on(t, []string{"redis", "cluster", "redisbloom"}, func(e *env) {
		noon := func() time.Time { return time.Date(2026, 7, 1, 12, 0, 0, 0, time.UTC) }
		for _, keep := range []int{1, 7, 2} {
			window := bloom.Window{Period: time.Hour, Keep: keep, Now: noon}
			must(bloom.NewRolling[int](e.c, "r", roomy, window).Add(ctx, keep))
		}
		keys := e.keys()
		require.Len(e, keys, 1)
		assert.InDelta(e, 7, must(e.rdb.TTL(ctx, e.c.Key(keys[0])).Result()).Hours(), 0.1)
	})
}

func TestRollingPeriodsFollowTheLocalClock(t *testing.T) {
	on(t, []string{"redis", "cluster", "redisbloom"}, func(e *env) {
		zone := must(time.LoadLocation("Europe/Berlin"))
		inJuly := func(name string, in *time.Location, hour, minute int) *bloom.Rolling[string] {
			now := func() time.Time { return time.Date(2026, 7, 1, hour, minute, 0, 0, zone) }
			return bloom.NewRolling[string](e.c, name, roomy, bloom.Window{Period: 12 * time.Hour, Keep: 1, Location: in, Now: now})
		}
		must(inJuly("r", zone, 11, 30).Add(ctx, "morning"))
		must(inJuly("r", zone, 12, 30).Add(ctx, "noon"))
		for _, hour := range []int{12, 13, 23} {
			e.is([]bool{false, true})(inJuly("r", zone, hour, 40).ContainsMany(ctx, []string{"morning", "noon"}))
		}

		// The first release cut periods as the zone's winter time does. Both share a window.
		winter := time.FixedZone("CET", 3600)
		must(inJuly("shared", winter, 14, 0).Add(ctx, "theirs"))
		e.is([]bool{false, true})(inJuly("shared", zone, 15, 0).AddMany(ctx, []string{"theirs", "ours"}))
		e.is(true)(inJuly("shared", winter, 16, 0).Contains(ctx, "ours"))
	})
}

func TestRollingTakesOneRoundTripAtTheStatedKeep(t *testing.T) {
	on(t, []string{"redis"}, func(e *env) {
		month := bloom.NewRolling[string](e.c, "seen", small, bloom.Window{Period: 24 * time.Hour, Keep: 30})
		sent, page := watch(e.c), numbered("p", 1000)
		must(month.AddMany(ctx, page))
		assert.Equal(e, 1000, trues(must(month.ContainsMany(ctx, page))))
		assert.EqualValues(e, 2, sent.trips.Load())
	})
}
