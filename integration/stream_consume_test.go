package integration

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/stream"
)

type parcelHandler = func(context.Context, stream.Message[parcel]) error

func acceptParcel(context.Context, stream.Message[parcel]) error { return nil }

// notingParcels returns a handler that notes each ID.
func notingParcels(ids *journal[string]) parcelHandler {
	return func(_ context.Context, m stream.Message[parcel]) error {
		ids.add(m.ID)
		return nil
	}
}

// consumeParcels runs Consume until stop is called or the test ends.
func consumeParcels(e *env, c *client.Client, group string, o stream.GroupOptions, handler parcelHandler) (stop func()) {
	running, cancel := context.WithCancel(ctx)
	var consumer sync.WaitGroup
	consumer.Go(func() { assert.NoError(e, parcelsOn(c).Consume(running, group, o, handler)) })
	stop = func() {
		cancel()
		consumer.Wait()
	}
	e.Cleanup(stop)
	return stop
}

// awaitNoBacklog waits until the group "g" has nothing left to do.
func awaitNoBacklog(e *env) {
	e.Helper()
	e.ok(harness.Await(func() error {
		b, err := parcelsOn(e.c).Backlog(ctx, "g")
		if err == nil && b.Lag+b.Pending > 0 {
			err = fmt.Errorf("%+v", b)
		}
		return err
	}))
}

// deliverToDead hands n entries to a consumer of the group "g" that will never be heard of again.
func deliverToDead(e *env, n int64) {
	key := parcelsOn(e.c).Key()
	e.ok(e.rdb.XGroupCreate(ctx, key, "g", "0").Err())
	e.ok(e.rdb.XReadGroup(ctx, &redis.XReadGroupArgs{Group: "g", Consumer: "dead", Streams: []string{key, ">"}, Count: n, Block: -1}).Err())
}

func pendingParcels(e *env) []redis.XPendingExt {
	return must(e.rdb.XPendingExt(ctx, &redis.XPendingExtArgs{Stream: parcelsOn(e.c).Key(), Group: "g", Start: "-", End: "+", Count: 10000}).Result())
}

// consumerNames reads the reply by hand, since its fields differ among servers.
func consumerNames(e *env) (names []string) {
	const script = `local names = {}
		for i, consumer in ipairs(redis.call('XINFO', 'CONSUMERS', KEYS[1], 'g')) do names[i] = consumer[2] end
		return names`
	return must(e.rdb.Eval(ctx, script, []string{parcelsOn(e.c).Key()}).StringSlice())
}

// groupTargets names one target for each kind of server, for tests that take a while.
var groupTargets = []string{"miniredis", "redis", "kvrocks", "redis6.2", "valkey", "cluster", "sentinel", "hooked"}

var hastyGroup = stream.GroupOptions{ClaimAfter: 100 * time.Millisecond, MaxTries: 3}

func TestConsumersShareAGroupsEntriesWithinTheirConcurrency(t *testing.T) {
	everywhere(t, func(e *env) {
		ids := addParcels(e, 300) // from before the group
		handled := new(journal[string])
		var stops []func()
		for range 2 {
			var running atomic.Int64
			stops = append(stops, consumeParcels(e, e.c, "g", stream.GroupOptions{Concurrency: 3}, func(_ context.Context, m stream.Message[parcel]) error {
				assert.LessOrEqual(e, running.Add(1), int64(3))
				defer running.Add(-1)
				runtime.Gosched()
				handled.add(m.ID)
				return nil
			}))
		}
		ids = append(ids, addParcels(e, 300)...)
		awaitNoBacklog(e)
		var stopping sync.WaitGroup
		for _, stop := range stops {
			stopping.Go(stop)
		}
		stopping.Wait()
		assert.ElementsMatch(e, ids, handled.all())
		assert.Empty(e, consumerNames(e))
	})
}

func TestAStreamAndGroupThatAreMissingOrVanishAreMade(t *testing.T) {
	on(t, groupTargets, func(e *env) {
		s := parcelsOn(e.c)
		e.fails(client.ErrNotFound)(s.Backlog(ctx, "g"))
		c, interruptions := journalOf(e.c, stream.Interrupted)
		handled := new(journal[string])
		defer consumeParcels(e, c, "g", stream.GroupOptions{Concurrency: 1, ClaimAfter: 4 * time.Second}, notingParcels(handled))()
		awaitNoBacklog(e)
		first := addParcels(e, 3)
		awaitNoBacklog(e)
		assert.Equal(e, first, handled.all())

		e.ok(e.rdb.XGroupDestroy(ctx, s.Key(), "g").Err())
		if e.Target.Name == "kvrocks" { // it does not deliver the old entries to the new group
			assert.ErrorContains(e, interruptions.await(e, 1)[0], "made anew")
			return
		}
		assert.Equal(e, first, handled.await(e, 6)[3:])
		awaitNoBacklog(e)
		e.is(true)(s.Delete(ctx))
		assert.Equal(e, addParcels(e, 3), handled.await(e, 9)[6:])
		for _, err := range interruptions.await(e, 2) {
			assert.NotContains(e, err.Error(), "parcels")
		}
	})
}

func TestAnEntryThatKeepsFailingIsSetAside(t *testing.T) {
	everywhere(t, func(e *env) {
		s := parcelsOn(e.c)
		ids := addParcels(e, 20)
		undecodable := must(s.Fields().Add(ctx, map[string]string{"n": "many"}))
		c, events := journalOf(e.c, stream.EntrySetAside)
		var tries [20]atomic.Int64
		defer consumeParcels(e, c, "g", stream.GroupOptions{ClaimAfter: time.Second, MaxTries: 3}, func(_ context.Context, m stream.Message[parcel]) error {
			switch try := tries[m.Value.N].Add(1); {
			case m.Value.N == 1, m.Value.N == 4 && try < 3:
				return errors.New("no luck")
			case m.Value.N == 2:
				panic("worse luck")
			case m.Value.N == 3:
				runtime.Goexit()
			}
			return nil
		})()
		awaitNoBacklog(e)

		reasons := map[string]string{}
		for _, m := range entriesOf(s.SetAside("g").Fields().Range(ctx, stream.Start, stream.End)) {
			reasons[m.Value[stream.IDField]] = m.Value["n"] + " " + m.Value[stream.ErrorField]
		}
		assert.Len(e, reasons, 4)
		assert.Regexp(e, "^1 .*no luck", reasons[ids[1]])
		assert.Regexp(e, "^2 .*panic: worse luck", reasons[ids[2]])
		assert.Regexp(e, "^3 .*ended its goroutine", reasons[ids[3]])
		assert.Regexp(e, "^many .*cannot decode", reasons[undecodable])
		for n := 1; n <= 4; n++ {
			assert.EqualValues(e, 3, tries[n].Load())
		}
		var failure *stream.EntryError
		require.ErrorAs(e, events.await(e, 4)[0], &failure)
		assert.Equal(e, 3, failure.Tries)
		assert.Contains(e, reasons, failure.ID)
	})
}

func TestNobodyTakesTheEntryOfASlowHandler(t *testing.T) {
	on(t, []string{"miniredis", "redis", "redis6.2", "cluster"}, func(e *env) {
		o := stream.GroupOptions{ClaimAfter: time.Second}
		addParcels(e, 1)
		handled := new(journal[string])
		finish := make(chan struct{})
		for range 2 {
			defer consumeParcels(e, e.c, "g", o, func(_ context.Context, m stream.Message[parcel]) error {
				handled.add(m.ID)
				<-finish
				return nil
			})()
		}
		defer close(finish)
		handled.await(e, 1)
		assert.Never(e, func() bool { return len(handled.all()) > 1 }, o.ClaimAfter*3/2, 10*time.Millisecond)
		assert.EqualValues(e, 1, pendingParcels(e)[0].RetryCount, "to keep it claimed is no delivery")
	})
}

func TestTheEntriesOfADeadConsumerAreTakenOverAndItsNameDeleted(t *testing.T) {
	on(t, groupTargets, func(e *env) {
		ids := addParcels(e, 130)
		deliverToDead(e, 120)
		handled := new(journal[string])
		// One try is enough, since the first delivery does not show that a handler ran.
		defer consumeParcels(e, e.c, "g", stream.GroupOptions{ClaimAfter: 100 * time.Millisecond, MaxTries: 1}, notingParcels(handled))()
		awaitNoBacklog(e)
		assert.Subset(e, handled.all(), ids)
		if !strings.HasPrefix(e.Target.Name, "miniredis") { // it does not know how long a reader has been idle
			assert.Eventually(e, func() bool { return !slices.Contains(consumerNames(e), "dead") }, 30*time.Second, 5*time.Millisecond)
		}
	})
}

func TestAnEntryThatKillsItsConsumersIsSetAside(t *testing.T) {
	on(t, groupTargets, func(e *env) {
		s := parcelsOn(e.c)
		ids := addParcels(e, 1)
		deliverToDead(e, 1)
		e.ok(e.rdb.Do(ctx, "xclaim", s.Key(), "g", "dead", 0, ids[0], "retrycount", 3, "justid").Err())
		handled := new(journal[string])
		defer consumeParcels(e, e.c, "g", hastyGroup, notingParcels(handled))()
		awaitNoBacklog(e)
		assert.Empty(e, handled.all())
		assert.Equal(e, parcel{}, entriesOf(s.SetAside("g").Range(ctx, stream.Start, stream.End))[0].Value)
	})
}

func TestPendingEntriesThatAreGoneAreSkippedAndReported(t *testing.T) {
	on(t, groupTargets, func(e *env) {
		s := parcelsOn(e.c)
		ids := addParcels(e, 6)
		deliverToDead(e, 6)
		e.is(2)(s.Trim(ctx, 4))
		e.is(1)(s.Remove(ctx, ids[3]))
		c, events := journalOf(e.c, stream.EntryLost)
		handled := new(journal[string])
		stop := consumeParcels(e, c, "g", hastyGroup, notingParcels(handled))
		events.await(e, 3)
		awaitNoBacklog(e)
		stop()
		var lost []string
		for _, err := range events.all() {
			failure, _ := errors.AsType[*stream.EntryError](err)
			lost = append(lost, failure.ID)
		}
		assert.ElementsMatch(e, []string{ids[0], ids[1], ids[3]}, lost)
		assert.Equal(e, []string{ids[2], ids[4], ids[5]}, slices.Compact(slices.Sorted(slices.Values(handled.all()))))
		assert.Empty(e, pendingParcels(e), "nothing is left to spin on")
	})
}

func TestBacklogCountsLagAndPendingEntries(t *testing.T) {
	everywhere(t, func(e *env) {
		s := parcelsOn(e.c)
		ids := addParcels(e, 1200)
		e.fails(client.ErrNotFound)(s.Backlog(ctx, "g"))
		deliverToDead(e, 10)
		e.ok(e.rdb.XAck(ctx, s.Key(), "g", ids[:4]...).Err())
		if e.Target.Name != "kvrocks" && e.Target.Name != "kvrocks-resp2" { // its own count of a large lag is one too high
			e.is(stream.Backlog{Lag: 1190, Pending: 6, Oldest: ids[4]})(s.Backlog(ctx, "g"))
		}
		e.is(1)(s.Remove(ctx, ids[700]))
		e.is(stream.Backlog{Lag: 1189, Pending: 6, Oldest: ids[4]})(s.Backlog(ctx, "g"))

		e.ok(e.rdb.XAck(ctx, s.Key(), "g", ids[4:10]...).Err())
		e.is(10)(s.TrimBefore(ctx, must(s.Backlog(ctx, "g")).Oldest))
		must(s.Trim(ctx, 100))
		assert.EqualValues(e, 100, must(s.Backlog(ctx, "g")).Lag)
	})
}

func TestTheInterceptorSeesTheStartOfConsumeAndEachTry(t *testing.T) {
	type span struct{}
	on(t, []string{"miniredis", "redis"}, func(e *env) {
		addParcels(e, 2)
		calls := new(journal[string])
		c := e.c.WithInterceptor(func(ctx context.Context, call client.Call, next func(context.Context) error) error {
			err := next(context.WithValue(ctx, span{}, call.Name))
			calls.add(fmt.Sprint(call.Name, " ", err))
			return err
		}).WithObserver(func(context.Context, client.Event) { panic("in the observer") })
		stop := consumeParcels(e, c, "g", stream.GroupOptions{Concurrency: 1, MaxTries: 1}, func(ctx context.Context, m stream.Message[parcel]) error {
			assert.Equal(e, "Stream.Handle", ctx.Value(span{}))
			if m.Value.N == 1 {
				panic("oh")
			}
			return nil
		})
		awaitNoBacklog(e)
		stop()
		assert.Equal(e, []string{"Stream.Consume <nil>", "Stream.Handle <nil>", "Stream.Handle rediskit: Stream.Handle: panic: oh"}, calls.all())

		refused := errors.New("refused")
		s := parcelsOn(e.c.WithInterceptor(func(context.Context, client.Call, func(context.Context) error) error { return refused }))
		e.fails(refused)(nil, s.Consume(ctx, "g", stream.GroupOptions{}, acceptParcel))
		e.fails(refused)(nil, loopError(e, s.Follow(ctx, stream.Start)))
	})
}
