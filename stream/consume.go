package stream

import (
	"cmp"
	"context"
	"net/url"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/slot"
)

// GroupOptions adjusts [Stream.Consume]. The zero value suits production.
type GroupOptions struct {
	// Concurrency is how many handlers this call runs at once. The default is 10. With 1, a
	// lone consumer handles entries in order, except for those that go back to the group.
	Concurrency int
	// ClaimAfter is how long a consumer may be silent before others take over its entries.
	// It does not limit a handler, whose entry stays claimed while it runs. All consumers
	// of a group should have the same. The default is 30 s, and the least is 100 ms.
	//
	// A failed entry is tried again after a 32nd of this time, and each further wait is
	// twice as long, up to ClaimAfter itself.
	ClaimAfter time.Duration
	// MaxTries is how often an entry is tried before it is set aside. The default is 10, which
	// with the default ClaimAfter spreads the tries over two and a half minutes.
	MaxTries int
	// Grace is how long running handlers have to finish once the context of Consume has ended.
	// Their own context ends after that, and so does the wait for a stalled server, which
	// gets at least a second after the last handler. The default is 20 s.
	Grace time.Duration
}

const minClaimAfter = 100 * time.Millisecond

func (o GroupOptions) withDefaults() GroupOptions {
	return GroupOptions{
		Concurrency: cmp.Or(o.Concurrency, 10),
		ClaimAfter:  cmp.Or(o.ClaimAfter, 30*time.Second),
		MaxTries:    cmp.Or(o.MaxTries, 10),
		Grace:       cmp.Or(o.Grace, 20*time.Second),
	}
}

func (o GroupOptions) check() error {
	switch {
	case o.Concurrency < 0 || o.MaxTries < 0 || o.Grace < 0:
		return engine.Invalid("Concurrency is %d, MaxTries %d and Grace %v, and none may be negative", o.Concurrency, o.MaxTries, o.Grace)
	case o.ClaimAfter < minClaimAfter:
		return engine.Invalid("ClaimAfter is %v, and must be at least %v", o.ClaimAfter, minClaimAfter)
	}
	return nil
}

// retryDelay returns how long an entry waits after so many failed tries.
func (o GroupOptions) retryDelay(tries int) time.Duration {
	const doublings = 5
	return o.ClaimAfter >> max(doublings+1-tries, 0)
}

const (
	consumeName = "Stream.Consume"
	handleName  = "Stream.Handle"
)

// Consume runs handler for the entries of a consumer group until ctx ends. All calls with one
// group name share its entries, in any number of processes. A missing stream or group is made,
// and a new group starts at the first entry. Making a group is a write, which applies the
// expiry of s. Nothing else that a consumer does renews it.
//
// Each entry is handled at least once, so handler must bear a repeat. It runs on several
// goroutines at once. If it returns nil, the entry is acknowledged. If it fails or panics, or
// the entry does not decode, the entry is tried again later, and in the end moves to
// [Stream.SetAside]. The entries of a consumer that has died are taken over.
//
// When ctx ends, running handlers finish and are acknowledged, the other entries go back to the
// group, and Consume returns nil. A handler that fails then does not use up a try. Consume
// returns an error only if waiting cannot mend it, such as a refusal by an ACL or ErrClosed.
// All other failures go to the client's observer.
//
// The interceptor sees the start as "Stream.Consume", and each try of an entry as
// "Stream.Handle". The handler gets the context that the interceptor passes on.
func (s *Stream[T]) Consume(ctx context.Context, group string, o GroupOptions, handler func(context.Context, Message[T]) error) error {
	o = o.withDefaults()
	err := cmp.Or(handle.Of(&s.Handle).Err(), checkGroup(group), o.check())
	if err == nil && handler == nil {
		err = engine.Invalid("the handler is nil")
	}
	if err == nil {
		err = newConsumer(&s.Handle, group, o, func(ctx context.Context, entry redis.XMessage) error {
			v, err := s.coder.Decode(entry.Values)
			if err != nil {
				return err
			}
			return handler(ctx, Message[T]{entry.ID, v})
		}).run(ctx)
	}
	return named(ctx, &s.Handle, consumeName, err)
}

func checkGroup(group string) error {
	if group == "" {
		return engine.Invalid("the name of the group is empty")
	}
	return nil
}

// The fields that an entry gains when it is set aside.
const (
	// IDField holds the ID that the entry has in its own stream.
	IDField = "rediskit:id"
	// ErrorField holds the text of its last failure, up to 1000 bytes.
	ErrorField = "rediskit:error"
)

// SetAside returns the stream of the entries that have used up their tries in group. Each has
// its own fields, and also [IDField] and [ErrorField], which [Stream.Fields] shows. After a
// crash or a lost reply an entry can be there twice.
//
// The library never trims, expires or deletes this stream, not even with s.
func (s *Stream[T]) SetAside(group string) *Stream[T] { return bind[T](*asideOf(&s.Handle, group)) }

// asideOf names a key in the slot of h, so that a replica never has an entry's
// acknowledgement without its copy.
func asideOf(h *client.Handle, group string) *client.Handle {
	aside := handle.WithKey(h, slot.Helper(h.Key(), "aside:"+url.QueryEscape(group)))
	handle.Of(aside).SetTTL(engine.Plain, 0)
	return aside
}
