package main

import (
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bsm/redislock"
	"github.com/go-redsync/redsync/v4"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/rueidis/rueidislock"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/lock"
	"github.com/rediskit/rediskit/pipeline"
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
					m[worstWait] = max(m[worstWait], time.Since(began).Seconds()*1000)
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

// A cycle locks a name and unlocks it. It calls inside in between.
type cycle func(name string, inside func())

func kitCycle(c *client.Client) cycle {
	locks := lock.New(c, lock.Options{TTL: 10 * time.Second})
	return func(name string, inside func()) {
		lease := must(locks.Lock(ctx, name))
		inside()
		check(lease.Unlock(ctx))
	}
}

func redislockCycle(rdb redislock.RedisClient) cycle {
	locks := redislock.New(rdb)
	o := &redislock.Options{RetryStrategy: redislock.LinearBackoff(time.Millisecond)}
	return func(name string, inside func()) {
		l := must(locks.Obtain(ctx, name, 10*time.Second, o))
		inside()
		check(l.Release(ctx))
	}
}

// distinctNames has 100 goroutines lock and unlock names for which nobody else asks.
func distinctNames(variant string, targets []Target, sides func(s *Site, side func(string, cycle) Side) []Side) Case {
	const goroutines, cycles = 100, 2000
	names := numbered("order:", cycles)
	return Case{
		Name: "lock/distinct/" + variant, Items: cycles, RoundTime: 300 * time.Millisecond, Targets: targets,
		Sides: func(s *Site) []Side {
			crowd := s.Crowd(goroutines)
			return sides(s, func(name string, run cycle) Side {
				var entered atomic.Int64
				enter := func() { entered.Add(1) }
				side := crowd.Side(name, cycles, func(i int) { run(names[i], enter) })
				side.Reset = func() { entered.Store(0) }
				side.Result = func() any { return entered.Load() }
				return side
			})
		},
	}
}

const (
	oneNameCycles = 1200
	// worstWait is the longest wait of a slice. Unlike the built-in metrics, it is not for each item.
	worstWait = "worst wait ms"
)

// oneName has 24 goroutines of one process take turns until they have made so many cycles
// between them. It holds the lock for no time, so that only the handover counts.
func oneName(crowd *Crowd, name string, run cycle) Side {
	var overlaps atomic.Int64
	return Side{Name: name, Result: func() any { return overlaps.Load() }, Run: func(m Metrics) {
		var begun, inside atomic.Int64
		waits := make([]time.Duration, len(crowd.starts))
		crowd.Do(len(waits), func(member int) {
			for begun.Add(1) <= oneNameCycles {
				began := time.Now()
				run(name, func() {
					waits[member] = max(waits[member], time.Since(began))
					if inside.Add(1) > 1 {
						overlaps.Add(1)
					}
					inside.Add(-1)
				})
			}
		})
		m[worstWait] = slices.Max(waits).Seconds() * 1000
	}}
}

func crowdedLockCases() []Case {
	const plain, pipelined = "redislock, plain", "redislock on AutoPipeline"
	return []Case{
		distinctNames("auto", []Target{{Peers: plain, Ratio: 2.5}, {Peers: pipelined, Ratio: 1.4}},
			func(s *Site, side func(string, cycle) Side) []Side {
				return []Side{
					side("rediskit", kitCycle(pipeline.Auto(s.Kit))),
					side(plain, redislockCycle(s.NewRedis())),
					side(pipelined, redislockCycle(must(s.BareRedis().AutoPipeline()))),
				}
			}),
		distinctNames("direct", []Target{{Ratio: 0.95}},
			func(s *Site, side func(string, cycle) Side) []Side {
				return []Side{side("rediskit", kitCycle(s.Kit)), side(plain, redislockCycle(s.NewRedis()))}
			}),
		{
			Name: "lock/one-name", Items: oneNameCycles, RoundTime: 300 * time.Millisecond,
			Targets: []Target{{Ratio: 1}, {Metric: worstWait, Ratio: 5}},
			Sides: func(s *Site) []Side {
				crowd := s.Crowd(24)
				return []Side{
					oneName(crowd, "rediskit", kitCycle(s.Kit)),
					oneName(crowd, "redislock, every 1 ms", redislockCycle(s.NewRedis())),
				}
			},
		},
	}
}

func lockCases() []Case {
	return slices.Concat(separateLockerCases(), crowdedLockCases(), limiterCases())
}

// separateLockerCases give each contender connections of its own, as processes have.
func separateLockerCases() []Case {
	return []Case{{
		Name: "lock/contended", OnRequest: true, Rounds: 3,
		Targets: []Target{{Metric: worstWait, Peers: "default", Ratio: 20}, {Metric: worstWait, Ratio: 5}, {Ratio: 1}},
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
