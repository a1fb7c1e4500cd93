package integration

import (
	"context"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/assert"

	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/internal/slot"
	"github.com/rediskit/rediskit/lock"
)

// history records what holders believed: a lease begins when Lock has returned with
// a live context, and has ended by the last moment at which that was seen alive.
type history struct {
	began time.Time
	mu    sync.Mutex
	ops   []porcupine.Operation
}

type leaseEvent struct {
	begins bool
	fence  int64
}

// hold keeps lease for about d, or until it ends, and records it.
func (h *history) hold(lease *lock.Lease, d time.Duration) {
	first := time.Since(h.began)
	last := time.Duration(-1)
	for now := first; lease.Context().Err() == nil; now = time.Since(h.began) {
		if last = now; now-first >= d {
			break
		}
		time.Sleep(min(d, time.Millisecond))
	}
	if last < 0 {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.ops = append(h.ops,
		porcupine.Operation{Input: leaseEvent{true, lease.Fence()}, Call: int64(first), Return: int64(first)},
		porcupine.Operation{Input: leaseEvent{false, lease.Fence()}, Call: int64(last), Return: int64(last)})
}

// legal reports whether no two leases overlapped, and each had a higher fence.
func (h *history) legal() bool {
	return porcupine.CheckOperations(porcupine.Model{
		Init: func() any { return leaseEvent{} },
		Step: func(state, input, _ any) (bool, any) {
			before, event := state.(leaseEvent), input.(leaseEvent)
			if event.begins {
				return !before.begins && event.fence > before.fence, event
			}
			return before == leaseEvent{true, event.fence}, event
		},
	}, h.ops)
}

// contend runs 16 contenders, each behind a proxy that cuts and stalls.
func contend(e *env, duration time.Duration, sabotage func()) *history {
	const ttl = 600 * time.Millisecond
	h := &history{began: time.Now()}
	var wg sync.WaitGroup
	for seed := range uint64(16) {
		c, proxy := e.proxied()
		locks, random := lock.New(c, lock.Options{TTL: ttl}), rand.New(rand.NewPCG(seed, 9))
		wg.Go(func() {
			for time.Since(h.began) < duration {
				if fault := harness.Fault(random.IntN(12)); harness.CutBefore <= fault && fault <= harness.Late {
					time.AfterFunc(time.Duration(random.IntN(100))*time.Millisecond, proxy.Arm(fault, "evalsha").Release)
				}
				patience, cancel := context.WithTimeout(ctx, time.Duration(1+random.IntN(300))*time.Millisecond)
				lease, err := locks.Lock(patience, "l")
				if cancel(); err != nil {
					continue
				}
				sabotage()
				if random.IntN(100) == 0 { // it is cut off, and works for as long as its lease lets it
					proxy.Swallow(true)
					h.hold(lease, 3*ttl)
					proxy.Swallow(false)
				} else {
					h.hold(lease, 2*time.Millisecond)
				}
				_ = lease.Unlock(ctx)
			}
		})
	}
	wg.Wait()
	return h
}

func TestLeasesNeverOverlapUnderFaults(t *testing.T) {
	on(t, []string{"redis", "cluster"}, func(e *env) {
		h := contend(e, 4*time.Second, func() {})
		e.Logf("%d leases", len(h.ops)/2)
		assert.Greater(e, len(h.ops), 100)
		assert.True(e, h.legal())
	})
}

func TestTheCheckerCatchesABrokenLock(t *testing.T) {
	on(t, []string{"redis"}, func(e *env) {
		h := contend(e, time.Second, func() {
			e.rdb.Del(ctx, e.c.Key("l"))
			// Without the wake-up of a release, only a newcomer or a timer would notice.
			e.rdb.Del(ctx, slot.Helper(e.c.Key("l"), "lock-queue"))
			time.Sleep(time.Millisecond)
		})
		assert.False(e, h.legal())
	})
}
