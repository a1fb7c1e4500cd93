package lock

import (
	"container/list"
	"context"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// channelPrefix and a Locker's id make the channel on which its waiters are woken.
	channelPrefix = "rediskit:lock:"

	// heartbeat is how often a Locker's first waiter for a key asks again. That keeps
	// all of them alive in the queue (ALIVE in acquire.lua), and makes up for lost
	// messages and for holders that publish none.
	heartbeat = 600 * time.Millisecond
	// deafPoll takes its place while there is no working subscription.
	deafPoll = 100 * time.Millisecond
	// linger keeps the subscription between the waits of a busy lock.
	linger = 50 * time.Millisecond
)

// waitingRoom holds the waiters of a Locker, and the subscription that wakes them.
type waitingRoom struct {
	rdb     redis.UniversalClient
	channel string

	mu           sync.Mutex
	byToken      map[string]*waiter
	lines        map[string]*list.List // by key, in the order of arrival
	subscription *subscription         // nil if there is none
}

type waiter struct {
	key, token string
	place      *list.Element
	woken      chan struct{}
}

func (w *waiter) wake() {
	select {
	case w.woken <- struct{}{}:
	default:
	}
}

type subscription struct {
	stop    context.CancelFunc
	idle    *time.Timer // set while nobody waits
	working bool
}

// enter comes before the first attempt, so that no message can be missed.
func (r *waitingRoom) enter(key, token string) *waiter {
	w := &waiter{key: key, token: token, woken: make(chan struct{}, 1)}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byToken == nil {
		r.byToken, r.lines = make(map[string]*waiter), make(map[string]*list.List)
	}
	if r.lines[key] == nil {
		r.lines[key] = list.New()
	}
	r.byToken[token], w.place = w, r.lines[key].PushBack(w)
	return w
}

func (r *waitingRoom) leave(w *waiter) {
	r.mu.Lock()
	defer r.mu.Unlock()
	line := r.lines[w.key]
	wasFirst := line.Front() == w.place
	line.Remove(w.place)
	delete(r.byToken, w.token)
	switch {
	case line.Len() == 0:
		delete(r.lines, w.key)
	case wasFirst: // the next takes over the heartbeat
		line.Front().Value.(*waiter).wake()
	}

	if sub := r.subscription; sub != nil && sub.idle == nil && len(r.byToken) == 0 {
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
}

// wake wakes the waiter that has token, and reports whether there is one.
func (r *waitingRoom) wake(token string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	w := r.byToken[token]
	if w != nil {
		w.wake()
	}
	return w != nil
}

// sleep returns true when w should ask again, or false when ctx has ended. A
// negative retryIn means that the holder does not expire.
func (r *waitingRoom) sleep(ctx context.Context, w *waiter, retryIn time.Duration) bool {
	r.mu.Lock()
	r.listen()
	first, interval := r.lines[w.key].Front() == w.place, heartbeat
	if !r.subscription.working {
		interval = deafPoll
	}
	r.mu.Unlock()

	var timer <-chan time.Time
	if first {
		if retryIn >= 0 {
			interval = min(interval, retryIn+time.Millisecond)
		}
		timer = time.After(interval)
	}
	select {
	case <-w.woken:
	case <-timer:
	case <-ctx.Done():
		return false
	}
	return true
}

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

// receive reads the subscription itself, because go-redis's channel API hides a
// refusal to subscribe.
func (r *waitingRoom) receive(ctx context.Context, sub *subscription) {
	pubsub := r.rdb.Subscribe(ctx, r.channel)
	context.AfterFunc(ctx, func() { _ = pubsub.Close() })
	for ctx.Err() == nil {
		received, err := pubsub.Receive(ctx)
		switch received := received.(type) {
		case *redis.Message:
			r.wake(received.Payload)
		case *redis.Subscription:
			r.setWorking(sub, true)
		}
		if err != nil { // the next Receive connects again
			r.setWorking(sub, false)
			select {
			case <-time.After(deafPoll):
			case <-ctx.Done():
			}
		}
	}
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
	for _, line := range r.lines {
		line.Front().Value.(*waiter).wake()
	}
}
