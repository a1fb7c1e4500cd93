package main

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bsm/redislock"
	"github.com/go-redsync/redsync/v4"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/rueidis/rueidislock"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/lock"
)

// A locker waits for a lock, and returns how to release it.
type locker func(ctx context.Context) (release func(), err error)

type lockLibrary struct {
	name string
	new  func(s *Site) locker // for one contender, with connections of its own
}

func kitLocker(s *Site) locker {
	locks := lock.New(client.New(s.NewRedis()), lock.Options{TTL: 10 * time.Second})
	return func(wait context.Context) (func(), error) {
		lease, err := locks.Lock(wait, "kit")
		return func() { check(lease.Unlock(ctx)) }, err
	}
}

func redislockEvery(interval time.Duration) func(*Site) locker {
	return func(s *Site) locker {
		locks := redislock.New(s.NewRedis())
		o := &redislock.Options{RetryStrategy: redislock.LinearBackoff(interval)}
		return func(wait context.Context) (func(), error) {
			l, err := locks.Obtain(wait, "redislock", 10*time.Second, o)
			return func() { check(l.Release(ctx)) }, err
		}
	}
}

func redsyncWith(options ...redsync.Option) func(*Site) locker {
	return func(s *Site) locker {
		locks := redsync.New(goredis.NewPool(s.NewRedis()))
		return func(wait context.Context) (func(), error) {
			m := locks.NewMutex("redsync", options...)
			return func() { must(m.Unlock()) }, m.LockContext(wait)
		}
	}
}

func rueidislockWith(o rueidislock.LockerOption) func(*Site) locker {
	return func(s *Site) locker {
		o.ClientOption = s.RueidisOption()
		locks := must(rueidislock.NewLocker(o))
		s.closers = append(s.closers, locks.Close)
		return func(wait context.Context) (func(), error) {
			_, release, err := locks.WithContext(wait, "rueidislock")
			return release, err
		}
	}
}

var lockLibraries = []lockLibrary{
	{"rediskit", kitLocker},
	{"redislock, default", redislockEvery(100 * time.Millisecond)},
	{"redislock, every 1 ms", redislockEvery(time.Millisecond)},
	{"redsync, default", redsyncWith()},
	{"redsync, every 1 ms", redsyncWith(redsync.WithRetryDelay(time.Millisecond), redsync.WithTries(math.MaxInt32))},
	{"rueidislock, default", rueidislockWith(rueidislock.LockerOption{})},
	{"rueidislock, one key", rueidislockWith(rueidislock.LockerOption{KeyMajority: 1, NoLoopTracking: true})},
}

// contention has 16 contenders hold the lock for 2 ms at a time, for 3 s. A wait that
// the end cuts short counts as long as it was.
func contention(s *Site, library lockLibrary) Side {
	var contenders []locker
	for range 16 {
		contenders = append(contenders, library.new(s))
	}
	var overlaps atomic.Int64
	return Side{Name: library.name, Reset: s.Flush, Result: func() any { return overlaps.Load() }, Run: func(m Metrics) {
		var (
			wg     sync.WaitGroup
			mu     sync.Mutex
			inside atomic.Int64
		)
		end := time.Now().Add(3 * time.Second)
		// The grace keeps a library from dropping a lock that is held when time is up.
		wait, cancel := context.WithDeadline(ctx, end.Add(20*time.Millisecond))
		defer cancel()
		for _, acquire := range contenders {
			wg.Go(func() {
				for time.Now().Before(end) {
					began := time.Now()
					release, err := acquire(wait)
					mu.Lock()
					m["worst wait ms"] = max(m["worst wait ms"], time.Since(began).Seconds()*1000)
					if err == nil {
						m["items"]++
					}
					mu.Unlock()
					if err != nil {
						continue
					}
					if inside.Add(1) > 1 && wait.Err() == nil {
						overlaps.Add(1)
					}
					time.Sleep(2 * time.Millisecond)
					inside.Add(-1)
					release()
				}
			})
		}
		wg.Wait()
	}}
}

func lockCases() []Case {
	return []Case{{
		Name: "lock/contended", OnRequest: true, Rounds: 3,
		Targets: []Target{{Metric: "worst wait ms", Peers: "default", Ratio: 20}, {Metric: "worst wait ms", Ratio: 5}, {Ratio: 1}},
		Sides: func(s *Site) (sides []Side) {
			for _, library := range lockLibraries {
				sides = append(sides, contention(s, library))
			}
			return sides
		},
	}, {
		Name: "lock/uncontended", Items: fewCalls, RoundTime: 100 * time.Millisecond,
		Targets: []Target{{Peers: "redislock", Ratio: 1 / 1.3}, {Metric: roundTrips, Limit: 2}},
		Sides: func(s *Site) (sides []Side) {
			for _, i := range []int{0, 1, 3, 6} {
				acquire, cycles := lockLibraries[i].new(s), 0
				sides = append(sides, Side{Name: lockLibraries[i].name, Result: func() any { return cycles }, Run: func(Metrics) {
					for cycles = 0; cycles < fewCalls; cycles++ {
						must(acquire(ctx))()
					}
				}})
			}
			return sides
		},
	}}
}
