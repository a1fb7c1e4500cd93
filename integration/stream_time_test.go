package integration

import (
	"context"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/stream"
)

func TestFollowFromATimeIncludesItsFirstEntry(t *testing.T) {
	everywhere(t, func(e *env) {
		s := parcelsOn(e.c)
		ids := []string{"6-9", "7-0", "7-1"}
		for _, id := range ids {
			e.ok(e.rdb.XAdd(ctx, &redis.XAddArgs{Stream: s.Key(), ID: id, Values: []string{"n", "1"}}).Err())
		}
		assert.Equal(e, ids[1:], followParcels(e, e.c, "7").await(e, 2))
		assert.Equal(e, ids[2:], followParcels(e, e.c, "7-0").await(e, 1))
	})
}

func TestFollowEndsWithItsContextInTheMiddleOfAPage(t *testing.T) {
	on(t, []string{"redis"}, func(e *env) {
		addParcels(e, 10)
		running, cancel := context.WithCancel(ctx)
		defer cancel()
		yielded := 0
		for _, err := range parcelsOn(e.c).Follow(running, stream.Start) {
			e.ok(err)
			yielded++
			cancel()
		}
		assert.Equal(e, 1, yielded)
	})
}

func TestAnInterceptorsDeadlineOnAQuietStreamIsNoFailure(t *testing.T) {
	on(t, []string{"redis"}, func(e *env) {
		outcomes := new(journal[error])
		c := e.c.WithInterceptor(func(ctx context.Context, _ client.Call, next func(context.Context) error) error {
			ctx, cancel := context.WithTimeout(ctx, 250*time.Millisecond)
			defer cancel()
			err := next(ctx)
			outcomes.add(err)
			return err
		})
		followed := followParcels(e, c, stream.Start)
		// On a loaded machine, a call can run out before the server has answered once.
		for n := 1; outcomes.await(e, n)[n-1] != nil; n++ {
			if n == 20 {
				e.Fatal("each wait has failed:", outcomes.all())
			}
		}
		assert.Equal(e, addParcels(e, 3), followed.await(e, 3))
	})
}

func TestAStreamThatConsumeMakesHasItsExpiry(t *testing.T) {
	everywhere(t, func(e *env) {
		s := parcelsOn(e.c).WithTTL(time.Hour)
		running, cancel := context.WithCancel(ctx)
		ended := make(chan error)
		go func() { ended <- s.Consume(running, "g", stream.GroupOptions{ClaimAfter: time.Second}, acceptParcel) }()
		for range 2 {
			awaitNoBacklog(e)
			assert.Positive(e, must(e.rdb.PTTL(ctx, s.Key()).Result()))
			// The group is there already, which is no error.
			e.ok(s.Consume(within(e, 50*time.Millisecond), "g", stream.GroupOptions{}, acceptParcel))
			e.is(true)(s.Delete(ctx))
		}
		cancel()
		e.ok(<-ended)
	})
}

func TestAConsumerBacksOffFromAStreamThatIsPastItsDeadline(t *testing.T) {
	on(t, []string{"redis"}, func(e *env) {
		c, interruptions := journalOf(e.c, stream.Interrupted)
		s := parcelsOn(c).WithDeadline(time.Now().Add(-time.Hour))
		e.ok(s.Consume(within(e, 500*time.Millisecond), "g", stream.GroupOptions{}, acceptParcel))
		assert.Less(e, len(interruptions.all()), 15)
		assert.Zero(e, must(e.rdb.Exists(ctx, s.Key()).Result()))
	})
}

func TestAStalledReadDoesNotProlongTheGrace(t *testing.T) {
	on(t, []string{"redis"}, func(e *env) {
		addParcels(e, 1)
		c, proxy := e.proxied()
		steps := new(journal[string])
		stop := consumeParcels(e, c, "g", stream.GroupOptions{Grace: time.Millisecond}, func(ctx context.Context, _ stream.Message[parcel]) error {
			steps.add("began")
			<-ctx.Done()
			steps.add("ended")
			return nil
		})
		steps.await(e, 1)
		stall := proxy.Arm(harness.Stall, "xreadgroup")
		defer stall.Release()
		<-stall.Sprung
		go stop()
		// go-redis gives the read up after 10 s.
		assert.Eventually(e, func() bool { return len(steps.all()) == 2 }, 8*time.Second, time.Millisecond)
	})
}
