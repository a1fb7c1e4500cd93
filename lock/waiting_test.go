package lock

import (
	"context"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// roomWith returns a room with so many waiters for one key, and its number of subscriptions.
func roomWith(t *testing.T, count int, hears bool) (*waitingRoom, []*waiter, *atomic.Int64) {
	subscriptions := new(atomic.Int64)
	r := newWaitingRoom(func(ctx context.Context, _ func(string), working func(bool)) {
		subscriptions.Add(1)
		defer subscriptions.Add(-1)
		working(hears)
		select {
		case <-ctx.Done():
		case <-t.Context().Done():
		}
	})
	r.mu.Lock()
	r.listen()
	r.mu.Unlock()
	synctest.Wait()
	waiters := make([]*waiter, count)
	for i := range waiters {
		waiters[i] = &waiter{key: "l", token: strconv.Itoa(i), ttl: time.Minute}
		r.enter(waiters[i])
		r.answered(waiters[i], answer{})
	}
	return r, waiters, subscriptions
}

// slept returns for how long w sleeps, up to a minute.
func slept(r *waitingRoom, w *waiter, retryIn time.Duration) time.Duration {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	began := time.Now()
	r.sleep(ctx, w, retryIn)
	return time.Since(began)
}

func TestOnlyTheFirstWaiterAsksAgainByItself(t *testing.T) {
	for name, c := range map[string]struct {
		hears         bool
		waiter        int
		retryIn, want time.Duration
	}{
		"the heartbeat":       {true, 0, time.Hour, heartbeat},
		"no expiry":           {true, 0, -time.Millisecond, heartbeat},
		"the holder expires":  {true, 0, 40 * time.Millisecond, 41 * time.Millisecond},
		"with no messages":    {false, 0, time.Hour, deafPoll},
		"one who is not next": {true, 1, 40 * time.Millisecond, time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			r, waiters, _ := roomWith(t, 2, c.hears)
			assert.Equal(t, c.want, slept(r, waiters[c.waiter], c.retryIn), name)
		})
	}
}

func TestTheNextWaiterTakesOver(t *testing.T) {
	for name, c := range map[string]struct {
		acquired  bool
		ttl, want time.Duration
	}{
		"the first gives up":         {false, time.Minute, 0},
		"the first acquires":         {true, time.Minute, heartbeat},
		"the first acquires briefly": {true, 50 * time.Millisecond, 51 * time.Millisecond},
	} {
		synctest.Test(t, func(t *testing.T) {
			r, waiters, _ := roomWith(t, 2, true)
			waiters[0].ttl = c.ttl
			r.leave(waiters[0], c.acquired)
			assert.Equal(t, c.want, slept(r, waiters[1], time.Hour), name)
		})
	}
}

func TestOneLostPlaceWakesTheWholeLineOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, waiters, _ := roomWith(t, 3, true)
		r.answered(waiters[0], answer{known: true})
		assert.Empty(t, waiters[2].woken)
		r.answered(waiters[0], answer{})
		for _, w := range waiters[1:] {
			assert.Zero(t, slept(r, w, time.Hour))
			r.answered(w, answer{})
		}
		for _, w := range waiters {
			assert.Empty(t, w.woken)
		}
	})
}

func TestAHandoverReachesTheNextWaiterOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, waiters, _ := roomWith(t, 2, true)
		assert.Nil(t, r.next("another key"))
		given := grant{fence: 7, sent: time.Now()}
		r.handOver(r.next("l"), given)
		assert.Same(t, waiters[1], r.next("l"))
		assert.Equal(t, given, r.sleep(t.Context(), waiters[0], time.Hour))
		assert.Zero(t, r.sleep(t.Context(), waiters[0], time.Hour))
	})
}

func TestTheSubscriptionEndsSoonAfterTheLastWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, waiters, subscriptions := roomWith(t, 1, true)
		r.leave(waiters[0], false)
		time.Sleep(linger - time.Nanosecond)
		assert.EqualValues(t, 1, subscriptions.Load())
		time.Sleep(time.Nanosecond)
		synctest.Wait()
		assert.Zero(t, subscriptions.Load())
		assert.Empty(t, r.lines)
	})
}
