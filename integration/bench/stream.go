package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ThreeDotsLabs/watermill-redisstream/pkg/redisstream"
	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/stream"
)

// streamEntry has the fields that watermill writes, so that all sides read the same stream.
type streamEntry struct {
	UUID     string `redis:"_watermill_message_uuid"`
	Metadata string `redis:"metadata"`
	Payload  string `redis:"payload"`
}

const (
	streamKey   = "events"
	streamGroup = "workers"
	readingLoop = "go-redis, 100 at a time"
)

var streamAddWork = work{name: "stream-add", targets: []Target{{Peers: "rueidis, default", Ratio: 1}, {Peers: rueidisTuned, Ratio: 1}}, prepare: streamAdds}

func streamCases() (cases []Case) {
	for _, place := range everywhere {
		for _, size := range sizes {
			for _, c := range []Case{consumeCase(place, size), streamAddWork.crowded(place, 256, size)} {
				c.OnRequest = !place.home()
				cases = append(cases, c)
			}
		}
	}
	return append(cases, backlogCase())
}

func streamAdds(s *Site, n, size int) forms {
	payloads := texts(n, size)
	added := func(id string, err error) int64 { return yes(id != "", err) }
	return forms{
		ours: func(c *client.Client) func(int) int64 {
			events := stream.New[streamEntry](c, streamKey)
			return func(i int) int64 { return added(events.Add(ctx, streamEntry{UUID: "u", Payload: payloads[i]})) }
		},
		goRedis: func(r sender, i int) int64 {
			values := []any{redisstream.UUIDHeaderKey, "u", "metadata", "", "payload", payloads[i]}
			return added(r.XAdd(ctx, &redis.XAddArgs{Stream: streamKey, Values: values}).Result())
		},
		rueidis: func(r rueidis.Client, i int) int64 {
			entry := r.B().Xadd().Key(streamKey).Id("*").FieldValue().
				FieldValue(redisstream.UUIDHeaderKey, "u").FieldValue("metadata", "").FieldValue("payload", payloads[i])
			return added(r.Do(ctx, entry.Build()).ToString())
		},
		reset: func() { check(s.Redis.Del(ctx, streamKey).Err()) },
		take: func() any {
			entries := must(s.Redis.XRange(ctx, streamKey, "-", "+").Result())
			return slices.Sorted(slices.Values(each(entries, func(m redis.XMessage) string { return fmt.Sprint(m.Values) })))
		},
	}
}

// fillStream adds n entries.
func fillStream(s *Site, key string, n, size int) {
	events := stream.New[streamEntry](s.Kit, key)
	const chunk = 10_000
	entries := make([]streamEntry, min(n, chunk))
	for i, payload := range texts(len(entries), size) {
		entries[i] = streamEntry{UUID: strconv.Itoa(i), Payload: payload}
	}
	for left := n; left > 0; left -= chunk {
		must(events.AddMany(ctx, entries[:min(left, chunk)]))
	}
}

// A groupReader consumes the stream until ctx ends, and tells of each entry's payload.
type groupReader = func(ctx context.Context, handle func(payload string))

// consumerSide works off a backlog of n entries. Its time ends when all are acknowledged, and so
// leaves out how long the consumer then takes to stop.
func consumerSide(s *Site, name, key string, n int, consume groupReader) Side {
	var handled, bytes atomic.Int64
	var consumer sync.WaitGroup
	admin := s.BareRedis()
	return Side{
		Name: name, Items: n,
		Reset: func() {
			check(admin.XGroupDestroy(ctx, key, streamGroup).Err())
			check(admin.XGroupCreate(ctx, key, streamGroup, "0").Err())
			handled.Store(0)
			bytes.Store(0)
		},
		Run: func(m Metrics) {
			running, stop := context.WithCancel(ctx)
			all := make(chan struct{})
			began := time.Now()
			consumer.Go(func() {
				consume(running, func(payload string) {
					bytes.Add(int64(len(payload)))
					if handled.Add(1) == int64(n) {
						close(all)
					}
				})
			})
			<-all
			for must(admin.XPending(ctx, key, streamGroup).Result()).Count > 0 {
				time.Sleep(50 * time.Microsecond)
			}
			m[untilAcknowledged] = float64(time.Since(began)) / float64(n)
			stop()
			consumer.Wait()
		},
		Result: func() any { return []int64{handled.Load(), bytes.Load()} },
	}
}

// untilAcknowledged is the metric for the time of a consumerSide.
const untilAcknowledged = "ns until acknowledged"

func consumeWithKit(s *Site, key string) groupReader {
	events := stream.New[streamEntry](s.Kit, key)
	return func(ctx context.Context, handle func(string)) {
		check(events.Consume(ctx, streamGroup, stream.GroupOptions{}, func(_ context.Context, m stream.Message[streamEntry]) error {
			handle(m.Value.Payload)
			return nil
		}))
	}
}

func consumeByHand(s *Site, key string) groupReader {
	read := &redis.XReadGroupArgs{Group: streamGroup, Consumer: "loop", Streams: []string{key, ">"}, Count: 100, Block: 10 * time.Millisecond}
	return func(running context.Context, handle func(string)) {
		for running.Err() == nil {
			streams, err := s.Redis.XReadGroup(ctx, read).Result()
			if errors.Is(err, redis.Nil) {
				continue
			}
			ids := make([]string, 0, read.Count)
			for _, m := range must(streams, err)[0].Messages {
				handle(m.Values["payload"].(string))
				ids = append(ids, m.ID)
			}
			check(s.Redis.XAck(ctx, key, streamGroup, ids...).Err())
		}
	}
}

func consumeWithWatermill(s *Site, key string) groupReader {
	return func(ctx context.Context, handle func(string)) {
		// Closing a subscriber closes its client.
		subscriber := must(redisstream.NewSubscriber(redisstream.SubscriberConfig{Client: s.NewRedis(), ConsumerGroup: streamGroup}, nil))
		for m := range must(subscriber.Subscribe(ctx, key)) {
			handle(string(m.Payload))
			m.Ack()
		}
		check(subscriber.Close())
	}
}

func consumeCase(place Place, size int) Case {
	n := 10_000
	if place.Remote {
		n = 2000
	}
	return Case{
		Name: fmt.Sprintf("stream/consume/%v/%dB", place, size), Place: place, Rounds: 5, Collect: true,
		Targets: place.targets(
			Target{Metric: untilAcknowledged, Peers: "watermill", Ratio: 2},
			Target{Metric: untilAcknowledged, Peers: readingLoop, Ratio: 0.9}),
		Sides: func(s *Site) []Side {
			fillStream(s, streamKey, n, size)
			return []Side{
				consumerSide(s, "rediskit", streamKey, n, consumeWithKit(s, streamKey)),
				consumerSide(s, readingLoop, streamKey, n, consumeByHand(s, streamKey)),
				consumerSide(s, "watermill-redisstream", streamKey, n, consumeWithWatermill(s, streamKey)),
			}
		},
	}
}

// backlogCase compares the client's memory for a huge backlog with that for a small one.
func backlogCase() Case {
	return Case{
		Name: "memory/stream-backlog", OnRequest: true, Collect: true, Rounds: 1,
		Targets: []Target{{Metric: "peak MB", Limit: 8}},
		Sides: func(s *Site) (sides []Side) {
			for _, n := range []int{5_000_000, 50_000} {
				key := streamKey + round(n)
				fillStream(s, key, n, small)
				side := consumerSide(s, round(n)+" entries", key, n, consumeWithKit(s, key))
				run := side.Run
				side.Run = func(m Metrics) { peakHeap(m, func() { run(m) }) }
				side.Result = func() any { return must(stream.New[streamEntry](s.Kit, key).Backlog(ctx, streamGroup)).Lag }
				sides = append(sides, side)
			}
			return sides
		},
	}
}
