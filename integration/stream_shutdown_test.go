package integration

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/stream"
)

func TestAtTheEndRunningHandlersFinishAndNoTryIsUsedUp(t *testing.T) {
	on(t, groupTargets, func(e *env) {
		ids := addParcels(e, 200)
		handled := new(journal[string])
		o := stream.GroupOptions{Concurrency: 1, MaxTries: 1, ClaimAfter: time.Hour}
		for range 4 {
			running, cancel := context.WithCancel(ctx)
			e.ok(parcelsOn(e.c).Consume(running, "g", o, func(ctx context.Context, m stream.Message[parcel]) error {
				if m.Value.N%30 == 29 {
					cancel()
				}
				handled.add(m.ID)
				return ctx.Err()
			}))
			cancel()
			for _, pending := range pendingParcels(e) {
				assert.NotContains(e, handled.all(), pending.ID)
				assert.Zero(e, pending.RetryCount)
			}
			assert.Subset(e, []string{"rediskit:waiting"}, consumerNames(e))
		}
		stop := consumeParcels(e, e.c, "g", o, notingParcels(handled))
		awaitNoBacklog(e)
		stop()
		assert.Equal(e, ids, handled.all())
		assert.Empty(e, consumerNames(e))
	})
}

func TestAHandlerThatOutlastsItsGraceIsCancelledAndKeepsItsTry(t *testing.T) {
	on(t, groupTargets, func(e *env) {
		ids := addParcels(e, 1)
		for range 3 {
			running, cancel := context.WithCancel(ctx)
			o := stream.GroupOptions{MaxTries: 1, Grace: time.Millisecond}
			e.ok(parcelsOn(e.c).Consume(running, "g", o, func(ctx context.Context, _ stream.Message[parcel]) error {
				cancel()
				<-ctx.Done()
				return ctx.Err()
			}))
			cancel()
		}
		pending := pendingParcels(e)
		require.Len(e, pending, 1)
		assert.Equal(e, ids[0], pending[0].ID)
		assert.Zero(e, pending[0].RetryCount)
		e.is(0)(parcelsOn(e.c).SetAside("g").Len(ctx))
	})
}

func TestAConsumerThatTurnsSlowGivesBackWhatItHasReadAhead(t *testing.T) {
	on(t, []string{"redis"}, func(e *env) {
		addParcels(e, 300)
		o := stream.GroupOptions{Concurrency: 1, ClaimAfter: time.Hour}
		handled := new(journal[string])
		var stuck atomic.Bool
		finish := make(chan struct{})
		defer close(finish)
		consumeParcels(e, e.c, "g", o, func(_ context.Context, m stream.Message[parcel]) error {
			handled.add(m.ID)
			if m.Value.N == 100 {
				stuck.Store(true)
				<-finish
			}
			return nil
		})
		require.Eventually(e, stuck.Load, 30*time.Second, time.Millisecond)
		consumeParcels(e, e.c, "g", o, notingParcels(handled))
		assert.Len(e, handled.await(e, 300), 300)
	})
}

// No command ever times out, so only Consume itself can end the wait.
func TestConsumeDoesNotWaitForAStalledServer(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"xgroup", "xreadgroup", "xack"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			e, _ := onOwnRedis(t, redis.UniversalOptions{ReadTimeout: time.Hour})
			ids := addParcels(e, 1)
			c, proxy := e.proxied()
			stall := proxy.Arm(harness.Stall, command)
			defer stall.Release()
			running, cancel := context.WithCancel(ctx)
			defer cancel()
			handled := new(journal[string])
			o := stream.GroupOptions{Grace: time.Second, ClaimAfter: time.Hour}
			returned := make(chan error, 1)
			go func() { returned <- parcelsOn(c).Consume(running, "g", o, notingParcels(handled)) }()
			received(e, stall.Sprung)
			cancel()
			select {
			case err := <-returned:
				e.ok(err)
			case <-time.After(8 * time.Second):
				require.Fail(e, "Consume has not returned")
			}

			// What the server answers later starts no handler, and loses no entry.
			before := handled.all()
			stall.Release()
			received(e, stall.Done)
			later := new(journal[string])
			consumeParcels(e, e.c, "g", o, notingParcels(later))
			awaitNoBacklog(e)
			assert.Equal(e, before, handled.all())
			assert.Equal(e, ids, append(before, later.all()...))
		})
	}
}

func TestConsumeWaitsForAHandlerThatIgnoresItsContext(t *testing.T) {
	t.Parallel()
	on(t, []string{"redis"}, func(e *env) {
		addParcels(e, 1)
		running, cancel := context.WithCancel(ctx)
		defer cancel()
		e.ok(parcelsOn(e.c).Consume(running, "g", stream.GroupOptions{Grace: time.Millisecond}, func(context.Context, stream.Message[parcel]) error {
			cancel()
			time.Sleep(1500 * time.Millisecond) // longer than Consume waits for the server
			return nil
		}))
		assert.Empty(e, pendingParcels(e))
	})
}
