package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
)

const (
	subscribeName = "Channel.Subscribe"

	// A connection that the network has dropped looks like a quiet channel, so the server is
	// pinged, and a connection that stays silent is given up.
	pingEvery  = 3 * time.Second
	maxSilence = 10 * time.Second
)

// subscription reads go-redis's PubSub by itself, because the Go channel that it offers hides
// refusals and drops messages.
type subscription struct {
	channel *client.Handle
	conn    *engine.Conn
	life    context.Context // it ends with the caller's context, the loop or the client
	end     func()
	used    atomic.Bool

	pubsub     *redis.PubSub
	disconnect context.CancelFunc
}

// subscribe returns a subscription that the server has confirmed.
func subscribe(ctx context.Context, channel *client.Handle) (*subscription, error) {
	s := &subscription{channel: channel, conn: handle.Client(channel).Conn()}
	// go-redis would turn a deadline into a timeout, which looks like a broken connection.
	s.life, s.end = context.WithCancel(context.WithoutCancel(ctx))
	forgetCaller := context.AfterFunc(ctx, s.end)
	forgetClient := s.conn.AfterClose(s.end)
	context.AfterFunc(s.life, func() {
		forgetCaller()
		forgetClient()
	})
	err := handle.Do(ctx, channel, subscribeName, func(ctx context.Context) error {
		if err := handle.Of(channel).Err(); err != nil {
			return err
		}
		return s.connect(ctx)
	})
	if err != nil {
		s.end()
		return nil, err
	}
	return s, nil
}

// connect replaces the connection. ctx bounds the attempt, and not the subscription.
func (s *subscription) connect(ctx context.Context) error {
	err := s.conn.Retry(ctx, engine.Transient, func() error {
		// A Ring panics when it has no shard left.
		return engine.Recovering(func() error { return s.connectOnce(ctx) })
	})
	switch {
	case err == nil:
		return nil
	case s.conn.Usable(ctx) != nil:
		return s.conn.Usable(ctx)
	case errors.Is(err, redis.ErrClosed):
		return fmt.Errorf("%w: %w", client.ErrClosed, err)
	case redis.IsPermissionError(err):
		return refusal{err}
	}
	return err
}

func (s *subscription) connectOnce(ctx context.Context) error {
	if err := cmp.Or(s.conn.Usable(ctx), s.conn.CheckHome(s.channel.Key())); err != nil {
		return err
	}
	pubsub := s.conn.Redis.Subscribe(ctx, s.channel.Key())
	connected, disconnect := context.WithCancel(s.life)
	go keepAlive(connected, pubsub)
	stopWatching := context.AfterFunc(ctx, disconnect)
	defer stopWatching()
	// The first reply is the confirmation, or the refusal.
	if _, err := pubsub.ReceiveTimeout(ctx, maxSilence); err != nil {
		disconnect()
		return err
	}
	s.pubsub = pubsub
	s.disconnect = disconnect
	return nil
}

// keepAlive pings until ctx ends. Then it closes pubsub, since nothing else interrupts a read.
func keepAlive(ctx context.Context, pubsub *redis.PubSub) {
	defer pubsub.Close()
	ticker := time.NewTicker(pingEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			// The reader notices a failure. Connecting anew may run the user's dialer.
			_ = engine.Recovering(func() error { return pubsub.Ping(ctx) })
		case <-ctx.Done():
			return
		}
	}
}

// payloads yields the messages, ErrMissed, and at last the error that has ended them, if any.
func (s *subscription) payloads(yield func(string, error) bool) {
	if s.used.Swap(true) {
		yield("", engine.Invalid("the messages of Listen can be ranged over only once"))
		return
	}
	defer s.end()
	for s.life.Err() == nil {
		payload, err := s.receive()
		if s.life.Err() != nil {
			break
		}
		if !yield(payload, err) || err != nil && !errors.Is(err, ErrMissed) {
			return
		}
	}
	if closed := s.conn.Usable(context.WithoutCancel(s.life)); closed != nil {
		yield("", closed)
	}
}

func (s *subscription) receive() (string, error) {
	for {
		received, err := s.pubsub.ReceiveTimeout(s.life, maxSilence)
		switch received := received.(type) {
		case *redis.Message:
			return received.Payload, nil
		case *redis.Subscription: // go-redis has connected anew by itself
			return "", ErrMissed
		}
		// An ACL's refusal of the ping shows just as well that the server is there.
		if err != nil && !engine.Says(err, "'ping'") {
			return "", s.reconnect(err)
		}
	}
}

// reconnect returns ErrMissed once the subscription stands again, or why it never will.
func (s *subscription) reconnect(err error) error {
	s.disconnect()
	if redis.IsPermissionError(err) {
		return refusal{err}
	}
	for failures := 0; s.life.Err() == nil; failures++ {
		notify(s.life, s.channel, Interrupted, named(s.life, s.channel, subscribeName, err))
		pause(s.life, failures)
		err = s.connect(s.life)
		if err == nil {
			return ErrMissed
		}
		if permanent(err) {
			break
		}
	}
	return err
}

// refusal is an ACL's error, whose own text would show the name of the channel.
type refusal struct{ cause error }

func (refusal) Error() string   { return "NOPERM the user may not subscribe to this channel" }
func (r refusal) Unwrap() error { return r.cause }
