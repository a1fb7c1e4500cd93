package integration

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/lock"
	"github.com/rediskit/rediskit/pipeline"
)

var hourly = lock.Rate{Count: 1, Per: time.Hour, Burst: 5}

func TestLimiter(t *testing.T) {
	conform(t, func(e *env) {
		limiter := lock.NewLimiter(e.c, hourly)
		e.is(lock.Decision{Allowed: true, Remaining: 5})(limiter.AllowN(ctx, "r", 0))
		assert.Empty(e, e.keys())
		e.is(lock.Decision{Allowed: true, Remaining: 4})(limiter.Allow(ctx, "r"))
		e.is(lock.Decision{Allowed: true, Remaining: 1})(limiter.AllowN(ctx, "r", 3))
		refused := must(limiter.AllowN(ctx, "r", 3))
		assert.Equal(e, lock.Decision{Remaining: 1, RetryAfter: refused.RetryAfter}, refused)
		assert.InDelta(e, 2*time.Hour, refused.RetryAfter, float64(time.Minute))
		e.is(lock.Decision{Allowed: true})(limiter.Allow(ctx, "r"))
		assert.Equal(e, []string{"r"}, e.keys())
		e.near(float64(5*time.Hour), float64(time.Minute))(e.rdb.PTTL(ctx, e.c.Key("r")).Result())

		e.fails(client.ErrInvalid)(limiter.AllowN(ctx, "r", 6))
		e.fails(client.ErrInvalid)(limiter.AllowN(ctx, "r", -1))
		e.fails(client.ErrInvalid)(lock.NewLimiter(e.c, lock.Rate{Count: 5, Per: 60}).Allow(ctx, "r"))
		e.ok(e.rdb.Set(ctx, e.c.Key("text"), "17", 0).Err())
		e.fails(client.ErrWrongType)(limiter.Allow(ctx, "text"))
		e.is("17")(e.rdb.Get(ctx, e.c.Key("text")).Result())

		for i, rate := range []lock.Rate{{Count: 1e12, Per: time.Millisecond}, {Count: 3, Per: 99 * 365 * 24 * time.Hour}} {
			e.is(lock.Decision{Allowed: true, Remaining: rate.Count - 1})(lock.NewLimiter(e.c, rate).Allow(ctx, fmt.Sprint("extreme", i)))
		}
	})
}

func TestMergedRequestsAreCountedAsIfAlone(t *testing.T) {
	everywhere(t, func(e *env) {
		e.ok(e.rdb.HSet(ctx, e.c.Key("{t}hash"), "a", "b").Err())
		b, limiter := pipeline.NewBatch(e.c), lock.NewLimiter(e.c, hourly)
		must(limiter.AllowN(ctx, "{t}r", 0)) // scripts merge only once a key has come through the hooks unchanged
		sent := watch(e.c)
		var decisions []*pipeline.Future[lock.Decision]
		for range 7 {
			decisions = append(decisions, pipeline.Queue(b, limiter.AllowOp("{t}r")))
		}
		wrong := pipeline.Queue(b, limiter.AllowNOp("{t}hash", 2))
		assert.ErrorIs(e, b.Exec(ctx), client.ErrWrongType)
		e.fails(client.ErrWrongType)(wrong.Result())
		for i, future := range decisions {
			d := must(future.Result())
			assert.Equal(e, i < 5, d.Allowed)
			assert.Equal(e, max(4-i, 0), d.Remaining)
		}
		if e.Target.Name == "redis" {
			assert.LessOrEqual(e, sent.commands.Load(), int64(2), "one script, and perhaps its source")
		}

		shared, names := lock.NewLimiter(pipeline.Auto(e.c), hourly), numbered("name", 20)
		var allowed atomic.Int64
		sideBySide(200, 200, func(i int) {
			if must(shared.Allow(ctx, names[i%20])).Allowed {
				allowed.Add(1)
			}
		})
		assert.EqualValues(e, 20*5, allowed.Load())
	})
}

func TestACutRequestIsCountedOnce(t *testing.T) {
	onRealRedis(t, func(e *env) {
		c, proxy := e.proxied()
		limiter := lock.NewLimiter(c, hourly)
		must(limiter.Allow(ctx, "r"))
		cut(e, proxy, "evalsha", func() { e.fails(client.ErrUnknownOutcome)(limiter.Allow(ctx, "r")) })
		e.is(lock.Decision{Allowed: true, Remaining: 2})(limiter.Allow(ctx, "r"))
	})
}

func TestTheBurstComesBackAtTheRateByTheServersClock(t *testing.T) {
	on(t, []string{"redis"}, func(e *env) {
		limiter := lock.NewLimiter(e.c, hourly)
		usedUpAt := func(offset time.Duration) int64 {
			at := must(e.rdb.Time(ctx).Result()).Add(offset).UnixMicro()
			e.ok(e.rdb.Set(ctx, e.c.Key("r"), fmt.Sprint(at, " 5.000000000"), time.Hour).Err())
			return at
		}
		usedUpAt(-150 * time.Minute)
		e.is(lock.Decision{Allowed: true, Remaining: 1})(limiter.Allow(ctx, "r"))
		usedUpAt(-100 * time.Hour)
		e.is(lock.Decision{Allowed: true, Remaining: 4})(limiter.Allow(ctx, "r"))

		// The clock has stepped back by a day, which must not add a day to the wait.
		ahead := usedUpAt(24 * time.Hour)
		assert.Equal(e, lock.Decision{RetryAfter: time.Hour}, must(limiter.Allow(ctx, "r")))
		var stored int64
		must(fmt.Sscan(e.rdb.Get(ctx, e.c.Key("r")).Val(), &stored))
		assert.Less(e, stored, ahead)
	})
}

func TestWaitKeepsToTheRate(t *testing.T) {
	onRealRedis(t, func(e *env) {
		limiter := lock.NewLimiter(e.c, lock.Rate{Count: 100, Per: time.Second, Burst: 10})
		began := time.Now()
		// The last of them are further ahead than a turn is booked.
		sideBySide(130, 130, func(int) { assert.NoError(e, limiter.Wait(within(e, time.Minute), "r")) })
		assert.GreaterOrEqual(e, time.Since(began), 1190*time.Millisecond)

		rare := lock.NewLimiter(e.c, lock.Rate{Count: 1, Per: time.Hour})
		e.ok(rare.Wait(ctx, "rare"))
		assert.ErrorIs(e, rare.Wait(within(e, 50*time.Millisecond), "rare"), context.DeadlineExceeded)
		assert.LessOrEqual(e, must(rare.Allow(ctx, "rare")).RetryAfter, time.Hour, "a wait that gave up was not counted")
	})
}
