package clienttest_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/client/clienttest"
	"github.com/rediskit/rediskit/lock"
	"github.com/rediskit/rediskit/pipeline"
)

func TestEverythingEndsWithTheTest(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	var value *bound.Value[int]
	t.Run("inner", func(t *testing.T) {
		c, server := clienttest.New(t)
		server.FastForward(time.Hour)
		value = bound.NewValue[int](c, "v")
		require.NoError(t, value.Set(t.Context(), 1))
	})
	require.ErrorIs(t, value.Set(t.Context(), 2), client.ErrClosed)
}

func TestKeysExpireByThemselvesBeforeAndAfterASkip(t *testing.T) {
	c, server := clienttest.New(t)
	for range 2 {
		require.NoError(t, bound.NewValue[int](c, "v").WithTTL(5*time.Millisecond).Set(t.Context(), 1))
		require.Eventually(t, func() bool { return !server.Exists("v") }, 10*time.Second, time.Millisecond)
		server.FastForward(time.Hour)
	}
}

func TestFastForwardMovesExpiriesAndLimitersAlike(t *testing.T) {
	c, server := clienttest.New(t)
	logins := lock.NewLimiter(c, lock.Rate{Count: 1, Per: time.Hour})
	allowed := func() bool {
		decision, err := logins.Allow(t.Context(), "ada")
		require.NoError(t, err)
		return decision.Allowed
	}
	require.NoError(t, bound.NewValue[int](c, "v").WithTTL(time.Hour).Set(t.Context(), 1))
	require.True(t, allowed())

	server.FastForward(40 * time.Minute)
	assert.True(t, server.Exists("v"))
	assert.False(t, allowed())
	server.FastForward(40 * time.Minute)
	assert.False(t, server.Exists("v"))
	assert.True(t, allowed())
	assert.WithinDuration(t, time.Now().Add(80*time.Minute), c.Redis().Time(t.Context()).Val(), time.Minute)
}

func TestSetTimeAddsUpWithFastForward(t *testing.T) {
	c, server := clienttest.New(t)
	noon := time.Date(2020, 2, 29, 12, 0, 0, 0, time.UTC)
	server.SetTime(noon)
	server.FastForward(time.Hour)
	assert.WithinDuration(t, noon.Add(time.Hour), c.Redis().Time(t.Context()).Val(), time.Minute)
}

func TestAWriteWhoseReplyIsLostHasRunOnce(t *testing.T) {
	for name, prepare := range map[string]func(*client.Client) *bound.Hash[int]{
		"command": func(c *client.Client) *bound.Hash[int] { return bound.NewHash[int](c, "h") },
		"script":  func(c *client.Client) *bound.Hash[int] { return bound.NewHash[int](c, "h").WithTTL(time.Hour) },
		"auto": func(c *client.Client) *bound.Hash[int] {
			return bound.NewHash[int](pipeline.Auto(c), "h").WithTTL(time.Hour)
		},
	} {
		t.Run(name, func(t *testing.T) {
			c, server := clienttest.New(t)
			hash := prepare(c)
			server.LoseNextReply()
			_, err := hash.IncrBy(t.Context(), "f", 1)
			require.ErrorIs(t, err, client.ErrUnknownOutcome)
			total, err := hash.IncrBy(t.Context(), "f", 1)
			require.NoError(t, err, "only one reply is lost")
			assert.EqualValues(t, 2, total)
		})
	}
}

func TestAPipelineWhoseReplyIsLostHasRunWhole(t *testing.T) {
	c, server := clienttest.New(t)
	batch := pipeline.NewBatch(c)
	for i := range 200 {
		pipeline.Queue(batch, bound.NewHash[int](c, string(rune('a'+i))).IncrByOp("f", 1))
	}
	server.LoseNextReply()
	require.ErrorIs(t, batch.Exec(t.Context()), client.ErrUnknownOutcome)
	assert.Len(t, server.Keys(), 200)
}

func TestAReadWhoseReplyIsLostIsSentAgain(t *testing.T) {
	c, server := clienttest.New(t)
	require.NoError(t, server.Set("v", "kept"))
	server.LoseNextReply()
	got, err := bound.NewValue[string](c, "v").Get(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "kept", got)
	assert.Equal(t, 2, server.TotalConnectionCount())
}

func TestLoseLeaseEndsTheWorkAndFreesTheLock(t *testing.T) {
	c, server := clienttest.New(t)
	locks := lock.New(c.WithPrefix("app:"), lock.Options{TTL: time.Hour})
	var lost *lock.Lease
	err := locks.Do(t.Context(), "job", func(ctx context.Context) error {
		lost = lock.FromContext(ctx)
		server.LoseLease(lost)
		require.ErrorIs(t, context.Cause(lost.Context()), lock.ErrLost)
		<-ctx.Done()
		return nil
	})
	require.ErrorIs(t, err, lock.ErrLost)

	next, err := locks.TryLock(t.Context(), "job")
	require.NoError(t, err)
	server.LoseLease(lost)
	require.NoError(t, next.Unlock(t.Context()), "an ended lease takes nothing from the next holder")
}

func TestLoseLeaseTakesAPermit(t *testing.T) {
	c, server := clienttest.New(t)
	permit, err := lock.NewSemaphore(c, 2, lock.Options{}).Acquire(t.Context(), "slots")
	require.NoError(t, err)
	server.LoseLease(permit)
	require.ErrorIs(t, context.Cause(permit.Context()), lock.ErrLost)
}
