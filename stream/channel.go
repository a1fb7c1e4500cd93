package stream

import (
	"context"
	"errors"
	"iter"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
)

// ErrMissed tells a subscriber that its subscription was down and stands again, so that it may
// have missed messages. It is the moment to reload whatever the messages keep up to date.
var ErrMissed = errors.New("the subscription was down, and messages may be missing")

// Channel is a pub/sub channel whose messages are of type T, coded as a bound.Value codes them.
// Redis keeps no message: for one that must not be missed, use a [Stream].
type Channel[T any] struct {
	handle client.Handle
	coder  *handle.Coder[T]
}

// NewChannel binds a Channel to name, under the client's prefix.
func NewChannel[T any](c *client.Client, name string) *Channel[T] {
	h, coder := handle.OfValues[T](c, name)
	return &Channel[T]{h, coder}
}

// Name returns the full name of the channel, prefix included.
func (c *Channel[T]) Name() string { return c.handle.Key() }

// Publish sends v to the present subscribers, and returns how many there are (PUBLISH). On a
// Cluster all of them get it, but only those on one node are counted. It is never sent twice: a
// lost reply gives ErrUnknownOutcome.
func (c *Channel[T]) Publish(ctx context.Context, v T) (receivers int64, err error) {
	return c.PublishOp(v).Run(ctx)
}

// PublishOp is the Op of Publish.
func (c *Channel[T]) PublishOp(v T) client.Op[int64] {
	data, err := c.coder.Encode(v)
	d := handle.Command(&c.handle, "Channel.Publish", engine.Once, "publish", data)
	d.Reader = func(ctx context.Context, words []any) redis.Cmder {
		cmd := redis.NewIntCmd(ctx, words...)
		cmd.SetFirstKeyPos(1) // a Ring would pick any shard, and not that of the subscribers
		return cmd
	}
	return handle.Op(fresh(d).Check(err), func(r any) (int64, error) { return r.(*redis.IntCmd).Val(), nil })
}

// Subscribe yields the messages that are published while its loop runs (SUBSCRIBE). The loop
// has a connection of its own, outside the pool, and ends with no error when ctx does.
//
// The loop may go on after two errors: a client.DecodeError for one message, and [ErrMissed]
// after a broken connection. No message is dropped without ErrMissed: a slow loop leaves its
// messages with the server, which cuts the connection when they are too many. Any other error,
// such as a refusal by an ACL or ErrClosed, is the last thing yielded.
//
// Nothing is subscribed until the loop starts. To know that the subscription stands before you
// publish or load, use [Channel.Listen]. The interceptor sees the first SUBSCRIBE, and no message.
func (c *Channel[T]) Subscribe(ctx context.Context) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		messages, err := c.Listen(ctx)
		if err == nil {
			messages(yield)
		} else if ctx.Err() == nil {
			var zero T
			yield(zero, err)
		}
	}
}

// Listen is like Subscribe, but subscribes at once, and returns when the server has confirmed
// it. So the messages include all that is published after Listen returns.
//
// The messages can be ranged over once. The subscription lasts until that loop or ctx ends.
func (c *Channel[T]) Listen(ctx context.Context) (messages iter.Seq2[T, error], err error) {
	sub, err := subscribe(ctx, &c.handle)
	if err != nil {
		return nil, err
	}
	return func(yield func(T, error) bool) {
		for payload, err := range sub.payloads {
			var v T
			if err == nil {
				v, err = c.coder.Decode("", payload)
			}
			if !yield(v, named(ctx, &c.handle, subscribeName, err)) {
				return
			}
		}
	}, nil
}
