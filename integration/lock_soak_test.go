package integration

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/lock"
	"github.com/rediskit/rediskit/pipeline"
)

// tenure is what one holder believed. It asked, and from began to ended saw its context alive.
type tenure struct {
	asked, began, ended time.Duration
	weight              int // how many of the permits it takes
	fence               int64
}

// tenureLog is the history of one name, which has so many permits. A lock has one, and the writer
// of an RW takes all.
type tenureLog struct {
	name    string
	permits int
	start   time.Time

	mu      sync.Mutex
	tenures []tenure
}

// hold keeps lease for about d, or until it ends, and records it.
func (l *tenureLog) hold(lease *lock.Lease, asked time.Time, weight int, d time.Duration) {
	t := tenure{asked: asked.Sub(l.start), began: time.Since(l.start), ended: -1, weight: weight, fence: lease.Fence()}
	for now := t.began; lease.Context().Err() == nil; now = time.Since(l.start) {
		t.ended = now
		if now-t.began >= d {
			break
		}
		time.Sleep(time.Millisecond)
	}
	if t.ended >= 0 {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.tenures = append(l.tenures, t)
	}
}

// violation returns what is wrong with the history, or nil. most is how many held at once.
func (l *tenureLog) violation() (most int, _ error) {
	slices.SortFunc(l.tenures, func(a, b tenure) int { return cmp.Compare(a.began, b.began) })
	var inside []tenure
	var ofWriters int64                        // the highest fence of those who were alone
	highest := make([]int64, len(l.tenures)+1) // of the first so many tenures
	given := make(map[int64]bool)
	for i, t := range l.tenures {
		inside = slices.DeleteFunc(inside, func(other tenure) bool { return other.ended < t.began })
		inside = append(inside, t)
		most = max(most, len(inside))
		taken := 0
		for _, holder := range inside {
			taken += holder.weight
		}
		// One who shares may have been granted before others who heard of theirs sooner.
		earlier, _ := slices.BinarySearchFunc(l.tenures, t.asked, func(other tenure, at time.Duration) int { return cmp.Compare(other.began, at) })
		if t.weight == l.permits {
			earlier = i
		}
		switch {
		case taken > l.permits:
			return most, fmt.Errorf("%d of %d permits were taken at %v", taken, l.permits, t.began)
		case given[t.fence] || t.fence <= max(highest[earlier], ofWriters):
			return most, fmt.Errorf("the fence did not rise at %v", t.began)
		case t.weight == l.permits:
			ofWriters = t.fence
		}
		given[t.fence] = true
		highest[i+1] = max(highest[i], t.fence)
	}
	return most, nil
}

// crowdAllKinds has four clients, half of them through Auto, contend for a lock, a semaphore and
// an RW until stop is called. sabotage, if set, is called by each new holder.
func crowdAllKinds(c *client.Client, sabotage func(*lock.Lease)) (stop func() []*tenureLog) {
	const permits, everyReader = 3, 1000
	o := lock.Options{TTL: 500 * time.Millisecond}
	now := time.Now()
	histories := []*tenureLog{
		{name: "{w}lock", permits: 1, start: now},
		{name: "{w}semaphore", permits: permits, start: now},
		{name: "{w}rw", permits: everyReader, start: now},
	}
	type way struct {
		get    getFunc
		weight int
	}
	running, cancel := context.WithCancel(ctx)
	var wg sync.WaitGroup
	work := func(l *tenureLog, ways []way, random *rand.Rand) {
		for running.Err() == nil {
			w := ways[random.IntN(len(ways))]
			patience, cancel := context.WithTimeout(running, time.Duration(1+random.IntN(400))*time.Millisecond)
			asked := time.Now()
			lease, err := w.get(patience, l.name)
			cancel()
			if err != nil {
				time.Sleep(2 * time.Millisecond)
				continue
			}
			if sabotage != nil {
				sabotage(lease)
			}
			d := time.Duration(random.IntN(4)) * time.Millisecond
			if random.IntN(200) == 0 { // it needs its renewals
				d = o.TTL + o.TTL/5
			}
			l.hold(lease, asked, w.weight, d)
			_ = lease.Unlock(ctx)
		}
	}
	for id, via := range []*client.Client{c, pipeline.Auto(c), c, pipeline.Auto(c)} {
		locks, slots, rw := lock.New(via, o), lock.NewSemaphore(via, permits, o), lock.NewRW(via, o)
		for kind, ways := range [][]way{
			{{locks.Lock, 1}, {locks.Lock, 1}, {locks.TryLock, 1}},
			{{slots.Acquire, 1}, {slots.Acquire, 1}, {slots.TryAcquire, 1}},
			{{rw.RLock, 1}, {rw.RLock, 1}, {rw.TryRLock, 1}, {rw.Lock, everyReader}},
		} {
			for twin := range 2 {
				random := rand.New(rand.NewPCG(*soakSeed, uint64(100*id+10*kind+twin)))
				wg.Go(func() { work(histories[kind], ways, random) })
			}
		}
	}
	return func() []*tenureLog {
		cancel()
		wg.Wait()
		return histories
	}
}

// endureLocks injects network faults, and now and then one of the others, and checks the histories.
func endureLocks(e *env, others func(proxy *harness.Proxy) []func()) {
	c, proxy := e.proxied()
	stop := crowdAllKinds(c, nil)
	random, rare := rand.New(rand.NewPCG(*soakSeed, 7)), others(proxy)
	faults := 0
	for end := time.Now().Add(*soakTime); time.Now().Before(end) || faults < 20*len(rare); faults++ {
		time.Sleep(time.Duration(random.IntN(15)) * time.Millisecond)
		if faults%20 == 19 {
			rare[faults/20%len(rare)]()
			continue
		}
		trap := proxy.Arm(harness.Fault(1+random.IntN(5)), "evalsha")
		<-trap.Sprung
		time.AfterFunc(time.Duration(random.IntN(100))*time.Millisecond, trap.Release)
	}
	for _, l := range stop() {
		most, err := l.violation()
		fmt.Printf("%s: %s had %d leases, at most %d at once, through %d faults\n", e.Name(), l.name, len(l.tenures), most, faults)
		assert.NoError(e, err, l.name)
		assert.Greater(e, len(l.tenures), 10, l.name)
		assert.Equal(e, l.permits > 1, most > 1, l.name)
		assert.NoError(e, harness.Await(func() error { return e.locker(lock.Options{}).TryDo(ctx, l.name, nothing) }), "it ends up free")
	}
}

func TestLockFaultMix(t *testing.T) {
	slow(t)
	t.Run("standalone", func(t *testing.T) {
		s := ownServer(t, harness.Redis8, "--appendonly", "yes", "--appendfsync", "always")
		e := onServer(t, redis.UniversalOptions{Addrs: []string{s.Addr}, ReadTimeout: 300 * time.Millisecond, DialerRetries: 1})
		endureLocks(e, func(proxy *harness.Proxy) []func() {
			// It lasts longer than a lease.
			during := func(set func(on bool)) func() {
				return func() {
					set(true)
					time.Sleep(600 * time.Millisecond)
					set(false)
				}
			}
			outOfMemory := func(on bool) { e.ok(s.Do("config", "set", "maxmemory", on)) }
			flush := func() { e.ok(s.Do("script", "flush")) }
			return []func(){proxy.CutAll, flush, func() { e.ok(s.Restart()) }, during(outOfMemory), during(proxy.Swallow)}
		})
	})
	t.Run("cluster", func(t *testing.T) {
		e, cluster := ownCluster(t, false)
		endureLocks(e, func(proxy *harness.Proxy) []func() {
			migrate := func() { e.ok(cluster.Migrate("{w}", func() { time.Sleep(5 * time.Millisecond) })) }
			return []func(){migrate, proxy.CutAll, func() { e.ok(e.rdb.ScriptFlush(ctx).Err()) }}
		})
	})
}

func TestTheHistoryCheckRejectsASabotagedLockOfEachKind(t *testing.T) {
	on(t, []string{"redis"}, func(e *env) {
		// Each holder's key vanishes under it.
		stop := crowdAllKinds(e.c, func(lease *lock.Lease) {
			e.rdb.Del(ctx, lease.Key())
			e.rdb.ZIncrBy(ctx, e.c.Key("sabotaged"), 1, lease.Key())
		})
		assert.Eventually(e, func() bool {
			return e.rdb.ZCount(ctx, e.c.Key("sabotaged"), "200", "+inf").Val() == 3
		}, time.Minute, 10*time.Millisecond)
		for _, l := range stop() {
			assert.Error(e, dropped(l.violation()), l.name)
		}
	})
}

func TestTheHistoryCheckJudgesOverlapsAndFences(t *testing.T) {
	const writer = 2
	for name, c := range map[string]struct {
		tenures []tenure
		legal   bool
	}{
		"two share":                    {[]tenure{{0, 1, 5, 1, 1}, {0, 2, 6, 1, 2}}, true},
		"three share":                  {[]tenure{{0, 1, 5, 1, 1}, {0, 2, 6, 1, 2}, {0, 3, 4, 1, 3}}, false},
		"a writer beside a reader":     {[]tenure{{0, 1, 5, 1, 1}, {0, 4, 6, writer, 2}}, false},
		"a reader that heard late":     {[]tenure{{0, 1, 2, 1, 2}, {0, 3, 4, 1, 1}}, true},
		"a later reader's fence":       {[]tenure{{0, 1, 2, 1, 2}, {3, 4, 5, 1, 1}}, false},
		"a reader's after a writer's":  {[]tenure{{0, 1, 2, writer, 2}, {0, 3, 4, 1, 1}}, false},
		"a writer's after a reader's":  {[]tenure{{0, 1, 2, 1, 2}, {0, 3, 4, writer, 1}}, false},
		"one fence for two that share": {[]tenure{{0, 1, 5, 1, 1}, {0, 2, 6, 1, 1}}, false},
	} {
		_, err := (&tenureLog{permits: 2, tenures: c.tenures}).violation()
		assert.Equal(t, c.legal, err == nil, name)
	}
}
