package integration

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/stream"
)

// parcel is the entry of the streams in these tests.
type parcel struct {
	N    int    `redis:"n"`
	Note string `redis:"note,omitempty"`
}

func parcelsOn(c *client.Client) *stream.Stream[parcel] { return stream.New[parcel](c, "parcels") }

// addParcels adds the parcels 0 to n-1, and returns their IDs.
func addParcels(e *env, n int) []string {
	parcels := make([]parcel, n)
	for i := range parcels {
		parcels[i].N = i
	}
	return must(parcelsOn(e.c).AddMany(ctx, parcels))
}

func entriesOf[T any](messages iter.Seq2[stream.Message[T], error]) (all []stream.Message[T]) {
	for m, err := range messages {
		all = append(all, must(m, err))
	}
	return all
}

func entryIDs[T any](messages iter.Seq2[stream.Message[T], error]) (ids []string) {
	for _, m := range entriesOf(messages) {
		ids = append(ids, m.ID)
	}
	return ids
}

// loopError returns the one error that a loop yields before it ends.
func loopError[T any](e *env, loop iter.Seq2[T, error]) error {
	e.Helper()
	var all []error
	for _, err := range loop {
		all = append(all, err)
	}
	require.Len(e, all, 1)
	return all[0]
}

// journal is a list that goroutines add to.
type journal[T any] struct {
	mu    sync.Mutex
	items []T
}

func (j *journal[T]) add(item T) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.items = append(j.items, item)
}

func (j *journal[T]) all() []T {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.items)
}

// await returns the items once there are at least n.
func (j *journal[T]) await(e *env, n int) []T {
	e.Helper()
	require.Eventually(e, func() bool { return len(j.all()) >= n }, 20*time.Second, 2*time.Millisecond)
	return j.all()
}

// journalOf returns a copy of c that notes the errors of the events of one kind.
func journalOf(c *client.Client, kind client.EventKind) (*client.Client, *journal[error]) {
	events := new(journal[error])
	return c.WithObserver(func(_ context.Context, event client.Event) {
		if event.Kind == kind {
			events.add(event.Err)
		}
	}), events
}

func TestStreamEntriesArePlainFields(t *testing.T) {
	conform(t, func(e *env) {
		s := parcelsOn(e.c)
		ours := must(s.Add(ctx, parcel{N: 1, Note: "a\x00\xff"}))
		theirs := must(e.rdb.XAdd(ctx, &redis.XAddArgs{Stream: s.Key(), Values: []any{"n", 2, "extra", "x"}}).Result())
		e.is([]redis.XMessage{{ID: ours, Values: map[string]any{"n": "1", "note": "a\x00\xff"}}})(e.rdb.XRange(ctx, s.Key(), ours, ours).Result())
		assert.Equal(e, []stream.Message[parcel]{{ID: ours, Value: parcel{1, "a\x00\xff"}}, {ID: theirs, Value: parcel{N: 2}}},
			entriesOf(s.Range(ctx, stream.Start, stream.End)))
		assert.Equal(e, map[string]string{"n": "2", "extra": "x"}, entriesOf(s.Fields().Range(ctx, theirs, theirs))[0].Value)

		bad := must(s.Fields().Add(ctx, map[string]string{"n": "three"}))
		last := must(s.Add(ctx, parcel{N: 4}))
		var ids []string
		for m, err := range s.Range(ctx, bad, stream.End) {
			ids = append(ids, m.ID)
			if m.ID == bad {
				e.undecodable(err, s.Key(), "n")
			}
		}
		assert.Equal(e, []string{bad, last}, ids)
	})
}

func TestStreamRangesRemovesAndTrims(t *testing.T) {
	conform(t, func(e *env) {
		s := parcelsOn(e.c)
		assert.Empty(e, entriesOf(s.Range(ctx, stream.Start, stream.End)))
		ids := addParcels(e, 700)
		e.is(700)(s.Len(ctx))
		assert.Equal(e, ids, entryIDs(s.Range(ctx, stream.Start, stream.End)))
		for _, n := range []int{1, 32, 160, 600} { // some end where a page does
			want := slices.Clone(ids[5 : 5+n])
			assert.Equal(e, want, entryIDs(s.Range(ctx, ids[5], ids[4+n])))
			slices.Reverse(want)
			assert.Equal(e, want, entryIDs(s.RevRange(ctx, ids[5], ids[4+n])))
		}
		millis, _, _ := strings.Cut(ids[300], "-")
		assert.Contains(e, entryIDs(s.Range(ctx, millis, millis)), ids[300])
		assert.Contains(e, entryIDs(s.RevRange(ctx, millis, millis)), ids[300])

		e.is(2)(s.Remove(ctx, ids[0], ids[1], "1-1"))
		e.is(98)(s.TrimBefore(ctx, ids[100]))
		e.is(100)(s.Trim(ctx, 500))
		assert.Equal(e, ids[200:], entryIDs(s.Range(ctx, stream.Start, stream.End)))

		must(s.WithMaxLen(10).WithTTL(time.Hour).Add(ctx, parcel{}))
		e.is(10)(s.Len(ctx))
		e.near(float64(time.Hour), float64(time.Minute))(s.TTL(ctx))
	})
}

func TestStreamsRefuseBadInput(t *testing.T) {
	everywhere(t, func(e *env) {
		s := parcelsOn(e.c)
		invalid := e.fails(client.ErrInvalid)
		invalid(s.Fields().Add(ctx, nil))
		invalid(s.WithMaxLen(-1).Add(ctx, parcel{}))
		invalid(stream.New[int](e.c, "numbers").Add(ctx, 1))
		invalid(s.Remove(ctx, "1-x"))
		invalid(s.Trim(ctx, -1))
		invalid(s.TrimBefore(ctx, ""))
		invalid(nil, loopError(e, s.Range(ctx, "", stream.End)))
		invalid(nil, loopError(e, s.Follow(ctx, "$")))
		invalid(nil, loopError(e, stream.New[int](e.c, "numbers").Follow(ctx, stream.Start)))
		invalid(nil, s.Consume(ctx, "", stream.GroupOptions{}, acceptParcel))
		invalid(nil, s.Consume(ctx, "g", stream.GroupOptions{ClaimAfter: 30}, acceptParcel))
		invalid(nil, s.Consume(ctx, "g", stream.GroupOptions{}, nil))
		e.is(false)(s.Exists(ctx))

		ids, err := s.Fields().AddMany(ctx, []map[string]string{{"n": "1"}, {}, {"n": "3"}})
		invalid(nil, err)
		assert.Equal(e, entryIDs(s.Range(ctx, stream.Start, stream.End)), ids)

		e.ok(e.rdb.Set(ctx, e.c.Key("text"), "x", 0).Err())
		text := stream.New[parcel](e.c, "text")
		e.fails(client.ErrWrongType)(text.Add(ctx, parcel{}))
		e.fails(client.ErrWrongType)(nil, text.Consume(within(e, 10*time.Second), "g", stream.GroupOptions{}, acceptParcel))
		if !strings.HasPrefix(e.Target.Name, "miniredis") { // its XREAD takes any other key for a missing one
			e.fails(client.ErrWrongType)(nil, loopError(e, text.Follow(within(e, 10*time.Second), stream.Start)))
		}
	})
}

func TestAStreamAddIsNeverSentTwice(t *testing.T) {
	on(t, realRedis, func(e *env) {
		c, proxy := e.proxied()
		proxy.Arm(harness.CutAfter, "xadd")
		e.fails(client.ErrUnknownOutcome)(parcelsOn(c).Add(ctx, parcel{}))
		e.is(1)(parcelsOn(c).Len(ctx))
	})
}

// followParcels notes the IDs that a Follow yields, until the test ends.
func followParcels(e *env, c *client.Client, after string) *journal[string] {
	running, cancel := context.WithCancel(ctx)
	seen := new(journal[string])
	var loop sync.WaitGroup
	loop.Go(func() {
		for m, err := range parcelsOn(c).Follow(running, after) {
			assert.NoError(e, err)
			seen.add(m.ID)
		}
	})
	e.Cleanup(func() {
		cancel()
		loop.Wait()
	})
	return seen
}

func TestFollowYieldsEntriesAsTheyArrive(t *testing.T) {
	everywhere(t, func(e *env) {
		old := addParcels(e, 50)
		calls := new(journal[string])
		c := e.c.WithInterceptor(func(ctx context.Context, call client.Call, next func(context.Context) error) error {
			defer calls.add(call.Name)
			return next(ctx)
		})
		fromEnd := followParcels(e, c, stream.End)
		assert.Equal(e, []string{"Stream.Follow"}, calls.await(e, 1))
		fromStart := followParcels(e, e.c, stream.Start)
		fromID := followParcels(e, e.c, old[39])
		added := addParcels(e, 100)
		assert.Equal(e, added, fromEnd.await(e, 100))
		assert.Equal(e, slices.Concat(old, added), fromStart.await(e, 150))
		assert.Equal(e, slices.Concat(old[40:], added), fromID.await(e, 110))
	})
}

func TestFollowLosesItsConnectionWithNoGapAndNoRepeat(t *testing.T) {
	on(t, realRedis, func(e *env) {
		c, proxy := e.proxied()
		c, interruptions := journalOf(c, stream.Interrupted)
		seen := followParcels(e, c, stream.Start)
		var ids []string
		for len(interruptions.all()) == 0 {
			var last *harness.Trap
			for range 5 { // more than the client's retries
				last = proxy.Arm(harness.CutAfter, "xread")
			}
			ids = append(ids, addParcels(e, 40)...)
			<-last.Sprung
			ids = append(ids, addParcels(e, 40)...)
			seen.await(e, len(ids))
		}
		ids = append(ids, addParcels(e, 1)...)
		assert.Equal(e, ids, seen.await(e, len(ids)))
	})
}

func TestFollowFromTheEndOutlastsAFailureAtItsStart(t *testing.T) {
	on(t, []string{"redis"}, func(e *env) {
		addParcels(e, 3)
		c, proxy := e.proxied()
		c, interruptions := journalOf(c, stream.Interrupted)
		for range 5 { // more than the client's retries
			proxy.Arm(harness.CutAfter, "xrevrange")
		}
		reading := proxy.Arm(harness.Stall, "xread")
		seen := followParcels(e, c, stream.End)
		awaitSignal(e, reading.Sprung)
		reading.Release()
		assert.Equal(e, addParcels(e, 2), seen.await(e, 2))
		assert.NotEmpty(e, interruptions.all())
	})
}

func TestBlockingStreamReadsOutlastAShortReadTimeoutAndLeaveThePoolFree(t *testing.T) {
	s := ownServer(t, harness.Redis8)
	e := onServer(t, redis.UniversalOptions{Addrs: []string{s.Addr}, ReadTimeout: 80 * time.Millisecond, PoolSize: 8})
	var mu sync.Mutex
	var blocked, mostBlocked int
	waits := new(journal[error])
	e.rdb.AddHook(around(func(cmds []redis.Cmder, send func() error) error {
		if !slices.Contains(cmds[0].Args(), any("block")) {
			return send()
		}
		count := func(change int) {
			mu.Lock()
			defer mu.Unlock()
			blocked += change
			mostBlocked = max(mostBlocked, blocked)
		}
		count(1)
		defer count(-1)
		err := send()
		waits.add(err)
		return err
	}))
	for i := range 10 {
		followParcels(e, e.c, stream.Start)
		consumeParcels(e, e.c, fmt.Sprint("g", i), stream.GroupOptions{}, acceptParcel)
	}
	for _, err := range waits.await(e, 24) {
		assert.ErrorIs(e, err, redis.Nil)
	}
	mu.Lock()
	defer mu.Unlock()
	assert.Equal(e, 4, mostBlocked)
}

func TestClosingTheClientEndsConsumeFollowAndSubscribe(t *testing.T) {
	on(t, slices.Concat(realRedis, []string{"miniredis"}), func(e *env) {
		addParcels(e, 1)
		c := client.New(e.rdb).WithPrefix(e.c.Key(""))
		started := new(journal[string])
		messages := must(stream.NewChannel[int](c, "news").Listen(ctx))
		ended := new(journal[error])
		go func() { ended.add(loopError(e, messages)) }()
		go func() {
			for m, err := range parcelsOn(c).Follow(ctx, stream.Start) {
				started.add(m.ID)
				if err != nil {
					ended.add(err)
				}
			}
		}()
		go func() {
			ended.add(parcelsOn(c).Consume(ctx, "g", stream.GroupOptions{Grace: time.Hour}, func(ctx context.Context, m stream.Message[parcel]) error {
				started.add(m.ID)
				<-ctx.Done()
				return errors.New("stopped")
			}))
		}()
		started.await(e, 2)
		e.ok(c.Close())
		for _, err := range ended.await(e, 3) {
			assert.ErrorIs(e, err, client.ErrClosed)
		}
		e.fails(client.ErrClosed)(stream.NewChannel[int](c, "news").Listen(ctx))
	})
}
