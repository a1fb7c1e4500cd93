package lock

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/internal/engine"
)

const (
	// channelPrefix and a Locker's id make the channel on which queue.lua wakes its waiters.
	channelPrefix = "rediskit:lock:"
	// linger keeps the subscription between the waits of a busy lock.
	linger = 50 * time.Millisecond
)

// subscription is a waiting room's time of listening. The room's mutex guards it.
type subscription struct {
	stop    context.CancelFunc
	idle    *time.Timer // set while nobody waits
	working bool
}

// A subscribeFunc passes on each token that is published, and whether it can hear them at
// all, until ctx ends.
type subscribeFunc func(ctx context.Context, heard func(token string), working func(bool))

// subscriber reads the subscription itself, because go-redis's channel API hides a
// refusal to subscribe.
func subscriber(rdb redis.UniversalClient, channel string) subscribeFunc {
	return func(ctx context.Context, heard func(string), working func(bool)) {
		pubsub := rdb.Subscribe(ctx, channel)
		context.AfterFunc(ctx, func() { _ = pubsub.Close() })
		for ctx.Err() == nil {
			received, err := pubsub.Receive(ctx)
			switch received := received.(type) {
			case *redis.Message:
				heard(received.Payload)
			case *redis.Subscription:
				working(true)
			}
			if err != nil { // the next Receive connects again
				working(false)
				_ = engine.Sleep(ctx, deafPoll)
			}
		}
	}
}

// hears reports whether messages reach the room. r is locked.
func (r *waitingRoom) hears() bool { return r.subscription != nil && r.subscription.working }

// listen makes sure that there is a subscription, and that it stays. r is locked.
func (r *waitingRoom) listen() {
	switch {
	case r.subscription == nil:
		ctx, stop := context.WithCancel(context.Background())
		r.subscription = &subscription{stop: stop}
		go r.receive(ctx, r.subscription)
	case r.subscription.idle != nil:
		r.subscription.idle.Stop()
		r.subscription.idle = nil
	}
}

func (r *waitingRoom) receive(ctx context.Context, sub *subscription) {
	// If a hook panics, the waiters are left with their timers.
	_ = engine.Recovering(func() error {
		r.subscribe(ctx, func(token string) { r.wake(token) }, func(working bool) { r.setWorking(sub, working) })
		return nil
	})
	r.setWorking(sub, false)
}

// unsubscribeSoon ends the subscription unless somebody listens again. r is locked.
func (r *waitingRoom) unsubscribeSoon() {
	sub := r.subscription
	if sub == nil || sub.idle != nil {
		return
	}
	var idle *time.Timer
	idle = time.AfterFunc(linger, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if sub.idle == idle {
			sub.stop()
			r.subscription = nil
		}
	})
	sub.idle = idle
}

// setWorking wakes the first of each line on a change, since a message may have
// been lost.
func (r *waitingRoom) setWorking(sub *subscription, working bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if sub.working == working || sub != r.subscription {
		return
	}
	sub.working = working
	for _, l := range r.lines {
		l.first().wake()
	}
}
