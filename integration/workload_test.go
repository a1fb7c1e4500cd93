package integration

import (
	"context"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/geo"
	"github.com/rediskit/rediskit/lock"
	"github.com/rediskit/rediskit/pipeline"
	"github.com/rediskit/rediskit/scan"
)

// workload keeps all kinds of handle busy, and accounts for every write. Each write has
// a number of its own, so what the server holds shows how often it was applied.
type workload struct {
	ledger
	c       *client.Client
	auto    *client.Client
	locks   *lock.Locker
	leases  history
	backlog chan *jobQueue // filled, and still to be emptied
	next    atomic.Int64
	stop    context.CancelFunc
	workers sync.WaitGroup
}

const (
	scannedFields = 1500
	soakWorkers   = 8
)

func (w *workload) filter(c *client.Client) *bloom.Filter[int64] {
	return bloom.New[int64](c, "{w}filter", bloom.Config{Capacity: 2000, ErrorRate: 1e-4})
}

func startWorkload(e *env, c *client.Client, seed uint64) *workload {
	running, stop := context.WithCancel(ctx)
	w := &workload{
		ledger:  ledger{writes: map[string]map[int64]writeOutcome{}, succeeded: map[string]bool{}},
		c:       c,
		auto:    pipeline.Auto(c),
		locks:   lock.New(c, lock.Options{TTL: 500 * time.Millisecond}),
		leases:  history{began: time.Now()},
		backlog: make(chan *jobQueue, backlogLength),
		stop:    stop,
	}
	e.Cleanup(stop)
	must(w.filter(e.c).Create(ctx))
	filled(e, e.c.WithPrefix("{w}"), scannedFields)
	for id := range uint64(soakWorkers) {
		k := &worker{workload: w, via: []*client.Client{c, w.auto}[id%2], random: rand.New(rand.NewPCG(seed, id))}
		w.workers.Go(func() {
			for running.Err() == nil {
				k.step()
				time.Sleep(time.Millisecond)
			}
		})
	}
	return w
}

func (w *workload) numbers(count int64) []int64 {
	last := w.next.Add(count)
	return stepping(last-count+1, last, 1)
}

// worker is one goroutine of a workload.
type worker struct {
	*workload
	via    *client.Client // direct, or through Auto
	random *rand.Rand
	began  era // of the current step
}

func (k *worker) note(account string, n int64, err error) { k.record(account, n, k.began, err) }

// increment adds 1 to the field n, half of the time with an expiry.
func (k *worker) increment(c *client.Client, n int64) client.Op[int64] {
	ttl := time.Duration(k.random.IntN(2)) * time.Hour
	return bound.NewHash[int](c, "{w}counts").WithTTL(ttl).IncrByOp(strconv.FormatInt(n, 10), 1)
}

func (k *worker) step() {
	k.began = k.now()
	c, n := k.via, k.next.Add(1)
	switch kind := k.random.IntN(52); kind {
	case 0, 1:
		k.batch(pipeline.NewBatch(c))
	case 2, 3:
		k.batch(pipeline.NewAtomicBatch(c))
	case 4, 5:
		b := pipeline.NewBatcher(c, pipeline.BatcherOptions{})
		f := must(pipeline.Submit(ctx, b, k.increment(c, n)))
		_ = b.Close(ctx)
		k.note("counts", n, dropped(f.Result()))
	case 6, 7, 8:
		k.note("list", n, dropped(bound.NewList[int64](c, "{w}list").Push(ctx, bound.Back, n)))
	case 9, 10:
		k.note("scores", n, dropped(bound.NewSortedSet[int64](c, "{w}scores").IncrBy(ctx, n, 1)))
	case 11, 12:
		k.note("set", n, dropped(bound.NewSet[int64](c, "{w}set").Add(ctx, n)))
	case 13, 14:
		k.note("geo", n, geo.New[int64](c, "{w}geo").Add(ctx, n, geo.Point{}))
	case 15:
		k.note("hll", n, bound.NewHLL[int64](c, "{w}hll").Add(ctx, n))
	case 16:
		offsets := k.numbers(200)
		k.note("bits", offsets[199], bound.NewBitSet(c, "{w}bits").SetMany(ctx, offsets, true))
	case 17, 18, 19, 20, 21:
		k.addToFilter(k.numbers([]int64{600, 20, 20, 1, 1}[kind-17]))
	case 22:
		k.scanWithCalls()
	case 23, 24, 25, 26:
		k.lock()
	case 27, 28, 29, 30, 31, 32:
		k.workOnQueues(n)
	case 33, 34, 35:
		k.writeWithExpiry()
	case 36, 37, 38, 39, 40, 41:
		k.hurry(n)
	default:
		k.note("counts", n, dropped(k.increment(c, n).Run(ctx)))
	}
}

func (k *worker) batch(b *pipeline.Batch) {
	futures := map[int64]*pipeline.Future[int64]{}
	for _, n := range k.numbers(10) {
		futures[n] = pipeline.Queue(b, k.increment(k.via, n))
	}
	_ = b.Exec(ctx)
	for n, f := range futures {
		k.note("counts", n, dropped(f.Result()))
	}
}

func (k *worker) addToFilter(items []int64) {
	_, err := k.filter(k.via).AddMany(ctx, items)
	k.note("filter", items[0], err)
	found, lookup := k.filter(k.via).ContainsMany(ctx, items)
	if err == nil && lookup == nil && slices.Contains(found, false) && k.safe(k.began, k.now()) {
		k.violate("a lookup missed an item near %d", items[0])
	}
}

// scanWithCalls goes over a hash that does not change, and writes from inside the loop.
func (k *worker) scanWithCalls() {
	k.operations.Add(1)
	seen := map[string]bool{}
	for entry, err := range scan.Hash(ctx, k.via, "{w}h", scan.Options{Count: 200}) {
		if err != nil {
			return
		}
		if seen[entry.Field] || entry.Field != "f"+entry.Value {
			k.violate("a scan yielded %v wrongly, or twice", entry)
		}
		seen[entry.Field] = true
		if len(seen)%300 == 0 {
			n := k.next.Add(1)
			k.note("counts", n, dropped(k.increment(k.via, n).Run(ctx)))
		}
	}
	k.succeed("scans")
	if len(seen) != scannedFields {
		k.violate("a scan yielded %d fields", len(seen))
	}
}

func (k *worker) lock() {
	k.operations.Add(1)
	patience, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
	defer cancel()
	if lease, err := k.locks.Lock(patience, "{w}lock"); err == nil {
		k.leases.hold(lease, time.Millisecond)
		_ = lease.Unlock(ctx)
	}
}

func expiringCounter(c *client.Client, n int64) *bound.Value[int] {
	return bound.NewValue[int](c, "{w}expiring:"+strconv.FormatInt(n, 10))
}

// writeWithExpiry makes new keys that hold 1, by one call or in a batch, where they may merge.
// No other write comes to them, so none can make up for an expiry that was left out.
func (k *worker) writeWithExpiry() {
	rule := []expiry{{renew: 24 * time.Hour}, {ifNone: 24 * time.Hour}, {deadline: time.Now().Add(24 * time.Hour)}}[k.random.IntN(3)]
	counter := func(n int64) *bound.Value[int] { return with(expiringCounter(k.via, n), rule) }
	switch n := k.next.Add(1); k.random.IntN(3) {
	case 0:
		k.note("expiring", n, counter(n).Set(ctx, 1))
	case 1:
		k.note("expiring", n, dropped(counter(n).IncrBy(ctx, 1)))
	default:
		b := pipeline.NewBatch(k.via)
		futures := map[int64]*pipeline.Future[int64]{}
		for _, n := range k.numbers(3) {
			futures[n] = pipeline.Queue(b, counter(n).IncrByOp(1))
		}
		_ = b.Exec(ctx)
		for n, f := range futures {
			k.note("expiring", n, dropped(f.Result()))
		}
	}
}

// hurry writes through Auto, with a deadline that passes before, during or after the round
// trip. A Set may be sent again after a cut, and an increment may not.
func (k *worker) hurry(n int64) {
	patience := time.Microsecond << k.random.IntN(15)
	hurried, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	h, field := bound.NewHash[int](k.auto, "{w}hurried"), strconv.FormatInt(n, 10)
	if k.random.IntN(2) == 0 {
		k.note("hurried", n, h.Set(hurried, field, 1))
	} else {
		k.note("hurried", n, dropped(h.IncrBy(hurried, field, 1)))
	}
}
