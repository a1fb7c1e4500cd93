package integration

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/cache"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/pipeline"
)

// versionCache is a cache of rows that are their own version numbers.
type versionCache interface {
	Get(ctx context.Context, id int) (int64, error)
	GetMany(ctx context.Context, ids []int) (map[int]int64, error)
	Invalidate(ctx context.Context, ids ...int) error
}

type versionLoader = func(context.Context, []int) (map[int]int64, error)

func guardedCache(values *bound.Values[int, int64], load versionLoader) versionCache {
	return cache.New(values, load, cache.Options{TTL: time.Hour})
}

// naiveCache stores whatever it has loaded.
type naiveCache struct {
	values *bound.Values[int, int64]
	load   versionLoader
}

func (n naiveCache) Get(ctx context.Context, id int) (int64, error) {
	found, err := n.GetMany(ctx, []int{id})
	return found[id], err
}

func (n naiveCache) GetMany(ctx context.Context, ids []int) (map[int]int64, error) {
	found, err := n.values.GetMany(ctx, ids)
	if err != nil || len(found) == len(ids) {
		return found, err
	}
	found, err = n.load(ctx, ids)
	return found, errors.Join(err, n.values.SetMany(ctx, found))
}

func (n naiveCache) Invalidate(ctx context.Context, ids ...int) error {
	return n.values.Delete(ctx, ids...)
}

const historyRows, historyClients = 3, 3

// cacheHistory has several clients read and change a few rows, under faults. Version 0 of a
// row, and every fifth after it, is no row at all.
type cacheHistory struct {
	e        *env
	newCache func(*bound.Values[int, int64], versionLoader) versionCache

	versions [historyRows]atomic.Int64 // in the database
	floors   [historyRows]atomic.Int64 // the latest version whose Invalidate has returned nil
	clients  [historyClients]atomic.Pointer[historyClient]

	checked, stale, loads, kills atomic.Int64
}

type historyClient struct {
	versionCache
	proxy  *harness.Proxy
	doomed atomic.Bool // it dies in its next load
}

// start gives seat i a new client.
func (h *cacheHistory) start(i int) {
	c, proxy := h.e.proxied()
	if i == 0 {
		c = pipeline.Auto(c)
	}
	seat := &historyClient{proxy: proxy}
	seat.versionCache = h.newCache(bound.NewValues[int, int64](c, "row:"), func(_ context.Context, ids []int) (map[int]int64, error) {
		rows := map[int]int64{}
		for _, id := range ids {
			if version := h.versions[id].Load(); version%5 != 0 {
				rows[id] = version
			}
		}
		time.Sleep(time.Duration(h.loads.Add(1)%8) * time.Millisecond)
		if seat.doomed.Swap(false) {
			_ = c.Close() // so it neither stores nor releases
			h.kills.Add(1)
		}
		return rows, nil
	})
	if old := h.clients[i].Swap(seat); old != nil {
		old.doomed.Store(true)
	}
}

func (h *cacheHistory) read(random *rand.Rand) {
	from := h.clients[random.IntN(historyClients)].Load()
	limited, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
	defer cancel()
	ids := random.Perm(historyRows)[:1+random.IntN(2)]
	floors := map[int]int64{}
	for _, id := range ids {
		floors[id] = h.floors[id].Load()
	}
	found := map[int]int64{}
	var err error
	if len(ids) == 1 {
		found[ids[0]], err = from.Get(limited, ids[0])
	} else {
		found, err = from.GetMany(limited, ids)
	}
	if err != nil && !errors.Is(err, client.ErrNotFound) {
		return
	}
	for id, floor := range floors {
		version := found[id]
		if version == 0 { // the latest version that has no row
			version = h.versions[id].Load() / 5 * 5
		}
		h.checked.Add(1)
		if version < floor {
			h.stale.Add(1)
		}
	}
}

// change is the only writer of its row.
func (h *cacheHistory) change(id int, random *rand.Rand) {
	version := h.versions[id].Add(1)
	if h.clients[random.IntN(historyClients)].Load().Invalidate(ctx, id) == nil {
		h.floors[id].Store(version)
	}
	time.Sleep(time.Duration(random.IntN(10)) * time.Millisecond)
}

func (h *cacheHistory) disturb(random *rand.Rand) {
	i := random.IntN(historyClients)
	victim := h.clients[i].Load()
	time.Sleep(15 * time.Millisecond)
	switch random.IntN(4) {
	case 0:
		victim.proxy.CutAll()
	case 1:
		victim.proxy.Arm(harness.CutAfter, "cache-claim")
	case 2:
		time.AfterFunc(20*time.Millisecond, victim.proxy.Arm(harness.Late, "cache-claim").Release)
	case 3:
		victim.doomed.Store(true)
		time.Sleep(10 * time.Millisecond)
		h.start(i)
	}
}

// run goes on until enough holds.
func (h *cacheHistory) run(enough func() bool) {
	for i := range historyClients {
		h.start(i)
	}
	var workers sync.WaitGroup
	var stop atomic.Bool
	defer workers.Wait()
	defer stop.Store(true)
	var seed uint64
	repeat := func(step func(*rand.Rand)) {
		seed++
		random := rand.New(rand.NewPCG(seed, 1))
		workers.Go(func() {
			for !stop.Load() {
				step(random)
				time.Sleep(100 * time.Microsecond)
			}
		})
	}
	for id := range historyRows {
		repeat(func(random *rand.Rand) { h.change(id, random) })
	}
	for range 12 {
		repeat(h.read)
	}
	repeat(h.disturb)
	h.e.eventually(enough)
}

func TestCacheHistory(t *testing.T) {
	everywhere(t, func(e *env) {
		h := &cacheHistory{e: e, newCache: guardedCache}
		h.run(func() bool { return h.loads.Load() > 80 && h.kills.Load() >= 2 && h.checked.Load() > 250 })
		e.Logf("%d reads checked, %d loads, %d killed", h.checked.Load(), h.loads.Load(), h.kills.Load())
		assert.Zero(e, h.stale.Load(), "reads older than an Invalidate that had returned")
	})
}

func TestCacheHistoryRejectsACacheThatStoresWhatItLoaded(t *testing.T) {
	on(t, []string{"redis"}, func(e *env) {
		h := &cacheHistory{e: e, newCache: func(values *bound.Values[int, int64], load versionLoader) versionCache {
			return naiveCache{values, load}
		}}
		h.run(func() bool { return h.stale.Load() > 0 })
		e.Logf("%d of %d reads were stale, after %d loads", h.stale.Load(), h.checked.Load(), h.loads.Load())
	})
}

func TestCacheHistoryWhileSlotsMigrate(t *testing.T) {
	slow(t)
	t.Parallel()
	e, cluster := ownCluster(t, false)
	e.c = e.c.WithPrefix("{moving}")
	h := &cacheHistory{e: e, newCache: guardedCache}
	migrated := make(chan error, 1)
	go func() {
		migrated <- cluster.Migrate("{moving}", func() {
			before := h.checked.Load()
			assert.Eventually(e, func() bool { return h.checked.Load() > before+20 }, 20*time.Second, time.Millisecond)
		})
	}()
	h.run(func() bool { return len(migrated) > 0 })
	e.ok(<-migrated)
	assert.Zero(e, h.stale.Load())
}
