package integration

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/integration/harness"
)

// bloomSoak builds a filter over and over while others add to it. Every round is checked.
type bloomSoak struct {
	*env
	filter *bloom.Filter[int64]
	// A fault that can lose writes holds stable, and adds one to rollbacks. The checks hold
	// it too, so that they see one state of the server.
	stable    sync.Mutex
	rollbacks atomic.Int64

	built, failed, adds, strangers, falsePositives int
}

const soakRows, soakRate = 40_000, 0.01

// round runs one Build with two adders beside it. Its rows start at first.
func (s *bloomSoak) round(first int64, random *rand.Rand) {
	var adders sync.WaitGroup
	var acknowledged [2][]int64
	building, stop := context.WithCancel(ctx)
	items, rollbacks := stepping(first, first+soakRows-1, 1), s.rollbacks.Load()
	err := s.filter.Build(within(s.env, 30*time.Second), func(yield func(int64, error) bool) {
		for n := range acknowledged {
			own := rand.New(rand.NewPCG(random.Uint64(), 0))
			adders.Go(func() { acknowledged[n] = s.addUntil(building, first, own) })
		}
		rows(items...)(yield)
	})
	stop()
	adders.Wait()

	s.stable.Lock()
	defer s.stable.Unlock()
	added := slices.Concat(acknowledged[:]...)
	found, lookup := s.lookUp(slices.Concat(items, added, stepping(-first-soakRows, -first-1, 1)))
	rolledBack := s.rollbacks.Load() != rollbacks
	switch {
	case err != nil:
		require.NotErrorIs(s, err, bloom.ErrFormat)
		s.failed++
		return
	case rolledBack && errors.Is(lookup, bloom.ErrLoading):
		return // the server has lost the end of the Build
	}
	s.ok(lookup)
	s.built++
	require.Equal(s, soakRows, trues(found[:soakRows]), "a Build gave nil, and rows are absent")
	if !rolledBack {
		s.adds += len(added)
		require.Equal(s, len(added), trues(found[soakRows:soakRows+len(added)]), "an add gave nil, and its item is absent")
	}
	s.strangers += soakRows
	s.falsePositives += trues(found[soakRows+len(added):])
}

// addUntil adds new items and the Build's own rows, singly and in bulk. It returns those that
// were acknowledged.
func (s *bloomSoak) addUntil(running context.Context, first int64, random *rand.Rand) (added []int64) {
	for running.Err() == nil && len(added) < 2*soakRows {
		from := first + random.Int64N(4*soakRows)
		items := stepping(from, from+[]int64{0, 0, 50, 5000}[random.IntN(4)], 1)
		var err error
		if len(items) == 1 {
			_, err = s.filter.Add(ctx, from)
		} else {
			_, err = s.filter.AddMany(ctx, items)
		}
		assert.NotErrorIs(s, err, bloom.ErrFormat)
		assert.NotErrorIs(s, err, bloom.ErrFull)
		if err == nil {
			added = append(added, items...)
		}
	}
	return added
}

// lookUp tries until it has the filter's own answer or error.
func (s *bloomSoak) lookUp(items []int64) (found []bool, err error) {
	s.ok(harness.Await(func() error {
		found, err = s.filter.ContainsMany(ctx, items)
		if errors.Is(err, bloom.ErrLoading) || errors.Is(err, bloom.ErrNoFilter) || errors.Is(err, bloom.ErrFormat) {
			return nil
		}
		return err
	}))
	return found, err
}

// endureBuilds runs rounds for a quarter of the soak's time. Beside each it injects a cut, and beside
// every other a loss: mark fixes the state to which the server will go back, and goBack takes
// it there.
func endureBuilds(e *env, cfg bloom.Config, mark, goBack func()) {
	c, proxy := e.proxied()
	s := &bloomSoak{env: e, filter: bloom.New[int64](c, "f", cfg)}
	random := rand.New(rand.NewPCG(*soakSeed, 17))
	end, losses := time.Now().Add(*soakTime/4), 0
	for round := int64(0); time.Now().Before(end) || s.built < 2 || losses < 2; round++ {
		require.True(e, round < 100 || s.built > 0, "no Build succeeds")
		pauses := [...]time.Duration{time.Duration(random.IntN(20_000)) * time.Microsecond, time.Duration(random.IntN(30_000)) * time.Microsecond}
		fault, loses := harness.CutBefore+harness.Fault(random.IntN(3)), round%2 == 1
		var faults sync.WaitGroup
		// What goes back to before its start takes any Build with it. So faults begin after that.
		began := make(chan struct{})
		begin := sync.OnceFunc(func() { close(began) })
		s.filter = s.filter.WithProgress(func(int64) { begin() })
		faults.Go(func() {
			<-began
			s.stable.Lock()
			defer s.stable.Unlock()
			if loses {
				mark()
			}
			time.Sleep(pauses[0])
			proxy.Arm(fault, "eval")
			time.Sleep(pauses[1])
			if loses {
				s.rollbacks.Add(1)
				losses++
				goBack()
			}
		})
		func() {
			defer faults.Wait()
			defer begin()
			s.round(1+round*5*soakRows, random)
		}()
	}
	rate := float64(s.falsePositives) / float64(s.strangers)
	fmt.Printf("%s: %d builds checked, %d failed, %d losses, %d added items checked, %.2f of the rate\n", e.Name(), s.built, s.failed, losses, s.adds, rate/soakRate)
	assert.LessOrEqual(e, rate, soakRate)
}

func TestBloomFaultMix(t *testing.T) {
	slow(t)
	bloomServer(t, func(e *env, s *harness.Server, backend bloom.Backend) {
		cfg := bloom.Config{Capacity: soakRows / 2, ErrorRate: soakRate, Backend: backend}
		e.Run("restarts", func(t *testing.T) {
			e := onServer(t, at(s.Addr))
			endureBuilds(e, cfg, func() { assert.NoError(t, s.Do("save")) }, func() { assert.NoError(t, s.Restart()) })
		})
		e.Run("failovers", func(t *testing.T) {
			cfg.Shards = 3
			pair := startPair(t, backend)
			e := newEnv(t, &harness.Target{Name: "pair", Dial: pair.client})
			endureBuilds(e, cfg, pair.letReplicaLag, pair.promoteReplica)
		})
	})
}

// failoverPair is a master and a replica behind one name, as a managed service has them.
type failoverPair struct {
	t       *testing.T
	servers [2]*harness.Server
	master  atomic.Int32
}

func startPair(t *testing.T, backend bloom.Backend) *failoverPair {
	args := []string{"--repl-diskless-sync-delay", "0"}
	if backend == bloom.Native {
		args = append(args, must(harness.BloomModule())...)
	}
	p := &failoverPair{t: t, servers: [2]*harness.Server{ownServer(t, harness.Redis8, args...), ownServer(t, harness.Redis8, args...)}}
	p.replicate()
	return p
}

func (p *failoverPair) roles() (master, replica *harness.Server) {
	n := p.master.Load()
	return p.servers[n], p.servers[1-n]
}

func (p *failoverPair) client(proxy *harness.Proxy) redis.UniversalClient {
	dial := new(net.Dialer).DialContext
	if proxy != nil {
		dial = proxy.Dial
	}
	return redis.NewClient(&redis.Options{Addr: p.servers[0].Addr, Dialer: func(ctx context.Context, network, _ string) (net.Conn, error) {
		master, _ := p.roles()
		return dial(ctx, network, master.Addr)
	}})
}

func (p *failoverPair) replicate() {
	master, replica := p.roles()
	assert.NoError(p.t, replica.Do("replicaof", "127.0.0.1", master.Port()))
	assert.NoError(p.t, master.AwaitReplica())
}

// letReplicaLag lets the replica catch up, and then gives it nothing more.
func (p *failoverPair) letReplicaLag() {
	master, replica := p.roles()
	marker := time.Now().String()
	assert.NoError(p.t, master.Do("set", marker, 1))
	assert.NoError(p.t, harness.Await(func() error { return replica.Admin.Get(ctx, marker).Err() }))
	assert.NoError(p.t, replica.Do("replicaof", "no", "one"))
}

func (p *failoverPair) promoteReplica() {
	old, _ := p.roles()
	old.Kill()
	p.master.Store(1 - p.master.Load())
	assert.NoError(p.t, old.Restart())
	p.replicate()
}
