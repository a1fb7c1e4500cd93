package lock

import (
	"container/list"
	"context"
	"sync"
	"time"
)

const (
	// heartbeat is how often a Locker's first waiter for a key asks again. That keeps
	// all of them alive in the queue (ALIVE in queue.lua), and makes up for lost
	// messages and for holders that publish none.
	heartbeat = 600 * time.Millisecond
	// deafPoll takes its place while there is no working subscription.
	deafPoll = 100 * time.Millisecond
)

// waitingRoom holds the waiters of a Locker, and decides when each asks the server again.
type waitingRoom struct {
	subscribe subscribeFunc

	mu           sync.Mutex
	byToken      map[string]*waiter
	lines        map[string]*line // by key
	subscription *subscription    // nil if there is none
}

// line is the waiters for one key, in the order of their arrival.
type line struct {
	waiters list.List
	alarm   *time.Timer // wakes the first at due; nil until somebody has slept
	due     time.Time
}

type waiter struct {
	key, token string
	ttl        time.Duration // for which it asks
	shares     bool          // it may be one of several holders

	woken  chan struct{}
	line   *line
	place  *list.Element
	queued bool  // as far as is known, it is in the server's queue
	given  grant // by a release that has passed the lock to it

	serverKey string // what hooks have made of key; empty until it is refused
}

// grant is a hold that a request has won which left at sent.
type grant struct {
	fence int64
	sent  time.Time
}

func newWaitingRoom(subscribe subscribeFunc) *waitingRoom {
	return &waitingRoom{subscribe: subscribe, byToken: make(map[string]*waiter), lines: make(map[string]*line)}
}

func (w *waiter) wake() {
	select {
	case w.woken <- struct{}{}:
	default:
	}
}

func (l *line) first() *waiter { return l.waiters.Front().Value.(*waiter) }

// enter comes before the first attempt, so that no message can be missed.
func (r *waitingRoom) enter(w *waiter) {
	w.woken = make(chan struct{}, 1)
	r.mu.Lock()
	defer r.mu.Unlock()
	w.line = r.lines[w.key]
	if w.line == nil {
		w.line = new(line)
		r.lines[w.key] = w.line
	}
	w.place = w.line.waiters.PushBack(w)
	r.byToken[w.token] = w
}

func (r *waitingRoom) leave(w *waiter, acquired bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	l := w.line
	wasFirst := l.first() == w
	l.waiters.Remove(w.place)
	delete(r.byToken, w.token)
	switch {
	case l.waiters.Len() == 0:
		delete(r.lines, w.key)
		if l.alarm != nil {
			l.alarm.Stop()
		}
	case wasFirst && (!acquired || w.shares && !r.hears()):
		// It may have been woken for all, or have left room of which no message will tell.
		l.first().wake()
	case acquired:
		r.setAlarm(l, w.ttl) // the new holder may let it expire
	}
	if len(r.byToken) == 0 {
		r.unsubscribeSoon()
	}
}

// answered notes the server's answer to an attempt of w. If that shows that the server has
// lost the line's places, as it does in a long pause, all ask again at once. One by one, each
// would come behind all who were served before it and have come back.
func (r *waitingRoom) answered(w *waiter, a answer) {
	granted := a.fence > 0
	r.mu.Lock()
	defer r.mu.Unlock()
	w.serverKey = a.key
	if !a.known && (w.queued || granted && !w.shares) {
		for place := w.line.waiters.Front(); place != nil; place = place.Next() {
			other := place.Value.(*waiter)
			if other != w && other.queued {
				other.queued = false
				other.wake()
			}
		}
	}
	w.queued = !granted
}

// next returns the waiter for key whose turn is likely to come first, or nil.
func (r *waitingRoom) next(key string) *waiter {
	r.mu.Lock()
	defer r.mu.Unlock()
	l := r.lines[key]
	if l == nil {
		return nil
	}
	for place := l.waiters.Front(); place != nil; place = place.Next() {
		w := place.Value.(*waiter)
		if w.given.fence == 0 {
			return w
		}
	}
	return nil
}

// handOver tells w that it holds the lock. If w has left meanwhile, it has either found
// that out by itself, or withdrawn.
func (r *waitingRoom) handOver(w *waiter, given grant) {
	r.mu.Lock()
	defer r.mu.Unlock()
	w.given = given
	w.wake()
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

// sleep returns when w should ask again, has been given the lock, or ctx has ended. A
// negative retryIn means that no holder expires.
func (r *waitingRoom) sleep(ctx context.Context, w *waiter, retryIn time.Duration) grant {
	r.mu.Lock()
	r.listen()
	r.setAlarm(w.line, retryIn)
	r.mu.Unlock()

	select {
	case <-w.woken:
	case <-ctx.Done():
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	given := w.given
	w.given = grant{}
	return given
}

// setAlarm makes sure that the first of l asks again at the next heartbeat, or just after
// expiresIn if that is sooner. r is locked.
func (r *waitingRoom) setAlarm(l *line, expiresIn time.Duration) {
	wait := deafPoll
	if r.hears() {
		wait = heartbeat
	}
	if expiresIn >= 0 {
		wait = min(wait, expiresIn+time.Millisecond)
	}
	due := time.Now().Add(wait)
	switch {
	case l.alarm == nil:
		l.alarm = time.AfterFunc(wait, func() { r.ring(l) })
	case l.due.IsZero() || due.Before(l.due):
		l.alarm.Reset(wait)
	default:
		return
	}
	l.due = due
}

// ring wakes the first of l, which sets the alarm again when it sleeps or leaves. A hook
// that takes a prefix from the context can spread a line over several of the server's keys,
// and then the first for each of them must ask.
func (r *waitingRoom) ring(l *line) {
	r.mu.Lock()
	defer r.mu.Unlock()
	l.due = time.Time{}
	asked := make(map[string]bool)
	for place := l.waiters.Front(); place != nil; place = place.Next() {
		w := place.Value.(*waiter)
		if !asked[w.serverKey] {
			asked[w.serverKey] = true
			w.wake()
		}
	}
}
