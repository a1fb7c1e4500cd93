package integration

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/lock"
)

// These tests are about semaphores and read/write locks. Each waiter has a Semaphore or an
// RW of its own where it stands for another process.

type getFunc = func(context.Context, string) (*lock.Lease, error)

// waitInTurn has each of gets join the queue of the held name "l", one after the other.
func waitInTurn(e *env, gets ...getFunc) []chan *lock.Lease {
	var leases []chan *lock.Lease
	for i, get := range gets {
		lease := make(chan *lock.Lease, 1)
		go func() { lease <- must(get(within(e, time.Minute), "l")) }()
		awaitState(e, true, int64(i+1))
		leases = append(leases, lease)
	}
	return leases
}

func TestSemaphore(t *testing.T) {
	everywhere(t, func(e *env) {
		semaphore := func(permits int) *lock.Semaphore { return lock.NewSemaphore(e.c, permits, lock.Options{}) }
		slots := semaphore(2)
		if !e.Has(harness.Locks) {
			e.fails(client.ErrUnsupported)(slots.TryAcquire(ctx, "l"))
			return
		}
		e.fails(client.ErrInvalid)(semaphore(0).Acquire(ctx, "l"))
		first, second := must(slots.Acquire(ctx, "l")), must(semaphore(2).TryAcquire(ctx, "l"))
		assert.Greater(e, second.Fence(), first.Fence())
		assert.ErrorIs(e, slots.TryDo(ctx, "l", nothing), lock.ErrNotAcquired)
		assert.ErrorIs(e, slots.Do(within(e, 20*time.Millisecond), "l", nothing), lock.ErrNotAcquired)
		awaitState(e, true, 0)

		waiting := waitInTurn(e, semaphore(2).Acquire, slots.Acquire, semaphore(2).Acquire)
		holders := []*lock.Lease{second, first}
		fence := second.Fence()
		for i, next := range waiting {
			e.ok(holders[i].Unlock(ctx))
			lease := <-next
			assert.Greater(e, lease.Fence(), fence)
			fence = lease.Fence()
			holders = append(holders, lease)
			awaitState(e, true, int64(len(waiting)-1-i))
		}
		unlockAll(e, holders)
		e.is(lock.State{})(e.locker(lock.Options{}).Inspect(ctx, "l"))

		lost := must(slots.Acquire(ctx, "l"))
		e.ok(e.rdb.Del(ctx, lost.Key()).Err())
		assert.ErrorIs(e, lost.Extend(ctx, time.Minute), lock.ErrLost)
		assert.ErrorIs(e, context.Cause(lost.Context()), lock.ErrLost)
		for _, key := range e.keys() {
			assert.Positive(e, e.rdb.PTTL(ctx, e.c.Key(key)).Val(), key)
		}
	})
}

func TestRW(t *testing.T) {
	everywhere(t, func(e *env) {
		e.needs(harness.Locks)
		another := func() *lock.RW { return lock.NewRW(e.c, lock.Options{}) }
		rw := another()
		readers := []*lock.Lease{must(rw.RLock(ctx, "l")), must(another().TryRLock(ctx, "l"))}
		e.ok(rw.TryRDo(ctx, "l", nothing))
		assert.ErrorIs(e, rw.TryDo(ctx, "l", nothing), lock.ErrNotAcquired)
		e.fails(lock.ErrNotAcquired)(e.locker(lock.Options{}).TryLock(ctx, "l"))

		waiting := waitInTurn(e, rw.Lock, rw.RLock, another().RLock, another().Lock, rw.RLock)
		e.fails(lock.ErrNotAcquired)(rw.TryRLock(ctx, "l"))
		unlockAll(e, readers)
		writer := <-waiting[0]
		awaitState(e, true, 4)
		e.ok(writer.Unlock(ctx))
		readers = []*lock.Lease{<-waiting[1], <-waiting[2]}
		awaitState(e, true, 2)
		unlockAll(e, readers)
		next := <-waiting[3]
		assert.Greater(e, min(readers[0].Fence(), readers[1].Fence()), writer.Fence())
		assert.Greater(e, next.Fence(), max(readers[0].Fence(), readers[1].Fence()))
		awaitState(e, true, 1)
		e.ok(next.Unlock(ctx))
		e.ok((<-waiting[4]).Unlock(ctx))
		e.ok(rw.TryDo(ctx, "l", nothing))
	})
}

func TestReadersGoOnWhenTheWriterBeforeThemGivesUp(t *testing.T) {
	onRealRedis(t, func(e *env) {
		rw := lock.NewRW(e.c, lock.Options{})
		holder := must(rw.RLock(ctx, "l"))
		impatient, giveUp := context.WithCancel(ctx)
		var wg sync.WaitGroup
		wg.Go(func() { e.fails(lock.ErrNotAcquired)(lock.NewRW(e.c, lock.Options{}).Lock(impatient, "l")) })
		awaitState(e, true, 1)
		leases := make([]*lock.Lease, 200) // more than are woken at once
		for i := range leases {
			wg.Go(func() { leases[i] = must(rw.RLock(within(e, 30*time.Second), "l")) })
		}
		awaitState(e, true, 201)
		giveUp()
		wg.Wait()
		unlockAll(e, append(leases, holder))
	})
}

func TestNoStreamOfReadersStarvesAWriter(t *testing.T) {
	onRealRedis(t, func(e *env) {
		// Each reader lets go only once the next is inside or in the queue, so the lock is never free.
		readers := lock.NewRW(e.c, lock.Options{})
		holder := must(readers.RLock(ctx, "l"))
		var written atomic.Bool
		var wg sync.WaitGroup
		wg.Go(func() {
			assert.NoError(e, lock.NewRW(e.c, lock.Options{}).Do(within(e, 20*time.Second), "l", nothing))
			written.Store(true)
		})
		for !written.Load() {
			next, err := readers.TryRLock(ctx, "l")
			e.ok(holder.Unlock(ctx))
			if err != nil {
				next = must(readers.RLock(ctx, "l"))
			}
			holder = next
		}
		wg.Wait()
		e.ok(holder.Unlock(ctx))
	})
}

func TestPermitsAreRenewedAndComeBackFromTheDead(t *testing.T) {
	onRealRedis(t, func(e *env) {
		o := lock.Options{TTL: time.Second}
		c, proxy := e.proxied()
		slots := lock.NewSemaphore(e.c, 3, o)
		living := must(slots.Acquire(ctx, "l"))
		doomed := lock.NewSemaphore(c, 3, o)
		dead := []*lock.Lease{must(doomed.Acquire(ctx, "l")), must(doomed.Acquire(ctx, "l"))}
		waiting := waitInTurn(e, slots.Acquire, slots.Acquire)
		proxy.Swallow(true)
		heirs := []*lock.Lease{<-waiting[0], <-waiting[1]}
		for _, lease := range dead {
			assert.ErrorIs(e, context.Cause(lease.Context()), lock.ErrLost)
		}
		e.fails(lock.ErrNotAcquired)(slots.TryAcquire(ctx, "l"))
		unlockAll(e, append(heirs, living))
	})
}

func TestAPermitKeepsItsMinHoldAndSurvivesCuts(t *testing.T) {
	onRealRedis(t, func(e *env) {
		c, proxy := e.proxied()
		slots := lock.NewSemaphore(c, 2, lock.Options{MinHold: time.Minute})
		e.ok(slots.TryDo(ctx, "l", nothing))
		var lease *lock.Lease
		cut(e, proxy, "evalsha", func() { lease = must(slots.TryAcquire(ctx, "l")) })
		cut(e, proxy, "evalsha", func() { e.ok(lease.Unlock(ctx)) })
		e.fails(lock.ErrNotAcquired)(slots.TryAcquire(ctx, "l"))
		e.ok(lock.NewSemaphore(e.c, 3, lock.Options{}).TryDo(ctx, "l", nothing))
		e.near(float64(time.Minute), float64(10*time.Second))(e.rdb.PTTL(ctx, lease.Key()).Result())
	})
}
