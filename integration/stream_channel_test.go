package integration

import (
	"context"
	"iter"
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

// tiding is one step of a subscriber's loop.
type tiding[T any] struct {
	value T
	err   error
}

// hear subscribes, and notes what comes until the test ends.
func hear[T any](e *env, channel *stream.Channel[T]) *journal[tiding[T]] {
	running, cancel := context.WithCancel(ctx)
	messages := must(channel.Listen(running))
	heard := new(journal[tiding[T]])
	var loop sync.WaitGroup
	loop.Go(func() {
		for v, err := range messages {
			heard.add(tiding[T]{v, err})
		}
	})
	e.Cleanup(func() {
		cancel()
		loop.Wait()
	})
	return heard
}

func TestAChannelCarriesTypedMessagesUnderThePrefix(t *testing.T) {
	everywhere(t, func(e *env) {
		e.needs(harness.Channels)
		for _, name := range []string{"news", "a", "b", "c"} { // they lie on different shards
			news := stream.NewChannel[parcel](e.c, name)
			assert.Equal(e, e.c.Key(name), news.Name())
			heard := hear(e, news)
			must(news.Publish(ctx, parcel{N: 1}))
			heard.await(e, 1)
			e.ok(e.rdb.Publish(ctx, e.c.Key(name), "no JSON").Err())
			heard.await(e, 2)
			must(stream.NewChannel[parcel](batched(e.c), name).Publish(ctx, parcel{N: 3}))
			all := heard.await(e, 3)
			assert.Equal(e, tiding[parcel]{value: parcel{N: 1}}, all[0])
			e.undecodable(all[1].err, news.Name(), "")
			assert.Equal(e, tiding[parcel]{value: parcel{N: 3}}, all[2])
		}
	})
}

func TestASubscriptionEndsWithItsLoopOrItsContext(t *testing.T) {
	on(t, []string{"miniredis", "redis", "redis6.2"}, func(e *env) {
		news := stream.NewChannel[int](e.c, "news")
		awaitReceivers := func(n int64) {
			assert.Eventually(e, func() bool { return must(news.Publish(ctx, 1)) == n }, 30*time.Second, time.Millisecond)
		}
		var loop sync.WaitGroup
		loop.Go(func() {
			for n, err := range news.Subscribe(ctx) {
				e.is(1)(n, err)
				break
			}
		})
		awaitReceivers(1)
		loop.Wait()
		awaitReceivers(0)

		running, cancel := context.WithCancel(ctx)
		messages := must(news.Listen(running))
		cancel()
		for _, err := range messages {
			assert.Fail(e, "nothing was published", "%v", err)
		}
		awaitReceivers(0)
		e.fails(client.ErrInvalid)(nil, loopError(e, messages))
		for _, err := range news.Subscribe(within(e, 20*time.Millisecond)) {
			assert.Fail(e, "nothing was published", "%v", err)
		}
	})
}

func TestASubscriptionThatAnACLRefusesIsAnError(t *testing.T) {
	s := ownServer(t, harness.Redis8, "--user", "app", "on", ">secret", "&app:*", "+@all")
	e := onServer(t, redis.UniversalOptions{Addrs: []string{s.Addr}, Username: "app", Password: "secret"})
	news := stream.NewChannel[int](e.c, "news")
	messages := must(news.Listen(ctx))
	e.ok(s.Do("acl", "setuser", "app", "resetchannels"))
	for _, err := range []error{loopError(e, messages), loopError(e, news.Subscribe(ctx)), dropped(news.Listen(ctx)), dropped(news.Publish(ctx, 1))} {
		require.True(e, redis.IsPermissionError(err), "%v", err)
		assert.NotContains(e, err.Error(), "news")
	}
}

func TestASubscriptionThatDropsAndComesBackSaysSo(t *testing.T) {
	on(t, realRedis, func(e *env) {
		c, proxy := e.proxied()
		c, interruptions := journalOf(c, stream.Interrupted)
		heard := hear(e, stream.NewChannel[int](c, "news"))
		proxy.CutAll()
		assert.ErrorIs(e, heard.await(e, 1)[0].err, stream.ErrMissed)
		must(stream.NewChannel[int](e.c, "news").Publish(ctx, 7))
		assert.Equal(e, tiding[int]{value: 7}, heard.await(e, 2)[1])
		assert.NotEmpty(e, interruptions.all())
	})
}

func TestASubscriptionNoticesASilentConnectionAndKeepsAQuietOne(t *testing.T) {
	slow(t)
	t.Parallel() // it only waits
	e := onServer(t, at(ownServer(t, harness.Redis8).Addr))
	quiet := hear(e, stream.NewChannel[int](e.c, "news"))
	c, proxy := e.proxied()
	c, interruptions := journalOf(c, stream.Interrupted)
	silent := hear(e, stream.NewChannel[int](c, "news"))
	proxy.Swallow(true)
	interruptions.await(e, 1)
	proxy.Swallow(false)
	assert.ErrorIs(e, silent.await(e, 1)[0].err, stream.ErrMissed)
	assert.Empty(e, quiet.all())
}

func TestASlowSubscriberGetsEveryMessageOrIsTold(t *testing.T) {
	s := ownServer(t, harness.Redis8)
	e := onServer(t, at(s.Addr))
	news := stream.NewChannel[string](e.c, "news")
	next, stop := iter.Pull2(must(news.Listen(within(e, time.Minute))))
	defer stop()
	sent := numbered("m", 1000) // go-redis's own channel holds 100
	for _, text := range sent {
		e.is(1)(news.Publish(ctx, text))
	}
	for _, want := range sent {
		text, err, _ := next()
		e.is(want)(text, err)
	}

	e.ok(s.Do("config", "set", "client-output-buffer-limit", "pubsub 1mb 0 0"))
	for receivers := int64(1); receivers > 0; {
		receivers = must(news.Publish(ctx, strings.Repeat("x", 100_000)))
	}
	for {
		_, err, more := next()
		require.True(e, more, "the loop has ended without a word")
		if err != nil {
			assert.ErrorIs(e, err, stream.ErrMissed)
			return
		}
	}
}
