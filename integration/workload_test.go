package integration

import (
	"context"
	"errors"
	"fmt"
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
	c       *client.Client
	lossy   bool // acknowledged writes may vanish
	leases  history
	stop    context.CancelFunc
	workers sync.WaitGroup

	next, operations, unknown atomic.Int64

	mu         sync.Mutex
	outcomes   map[string]map[int64]error // by key, then by number
	violations []string
}

const scannedFields = 1500

func (w *workload) filter(c *client.Client) *bloom.Filter[int64] {
	return bloom.New[int64](c, "{w}filter", bloom.Config{Capacity: 2000, ErrorRate: 1e-4})
}

func startWorkload(e *env, c *client.Client, seed uint64, lossy bool) *workload {
	w := &workload{c: c, lossy: lossy, leases: history{began: time.Now()}, outcomes: map[string]map[int64]error{}}
	must(w.filter(e.c).Create(ctx))
	filled(e, e.c.WithPrefix("{w}"), scannedFields)
	running, stop := context.WithCancel(ctx)
	w.stop = stop
	auto, locks := pipeline.Auto(c), lock.New(c, lock.Options{TTL: 500 * time.Millisecond})
	for worker := range uint64(8) {
		random, c := rand.New(rand.NewPCG(seed, worker)), []*client.Client{c, auto}[worker%2]
		w.workers.Go(func() {
			for running.Err() == nil {
				w.step(c, locks, random)
				time.Sleep(time.Millisecond)
			}
		})
	}
	return w
}

func (w *workload) note(key string, n int64, err error) {
	if w.operations.Add(1); errors.Is(err, client.ErrUnknownOutcome) {
		w.unknown.Add(1)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.outcomes[key] == nil {
		w.outcomes[key] = map[int64]error{}
	}
	w.outcomes[key][n] = err
}

func (w *workload) violate(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.violations = append(w.violations, fmt.Sprintf(format, args...))
}

func (w *workload) numbers(count int64) []int64 {
	last := w.next.Add(count)
	return stepping(last-count+1, last, 1)
}

func (w *workload) step(c *client.Client, locks *lock.Locker, random *rand.Rand) {
	n, counts := w.next.Add(1), bound.NewHash[int](c, "{w}counts").WithTTL(time.Duration(random.IntN(2))*time.Hour)
	increment := func(n int64) client.Op[int64] { return counts.IncrByOp(strconv.FormatInt(n, 10), 1) }
	switch kind := random.IntN(40); kind {
	case 0, 1, 2, 3:
		b, futures := []*pipeline.Batch{pipeline.NewBatch(c), pipeline.NewAtomicBatch(c)}[kind%2], map[int64]*pipeline.Future[int64]{}
		for _, n := range w.numbers(10) {
			futures[n] = pipeline.Queue(b, increment(n))
		}
		_ = b.Exec(ctx)
		for n, f := range futures {
			w.note("counts", n, dropped(f.Result()))
		}
	case 4, 5:
		b := pipeline.NewBatcher(c, pipeline.BatcherOptions{})
		f := must(pipeline.Submit(ctx, b, increment(n)))
		_ = b.Close(ctx)
		w.note("counts", n, dropped(f.Result()))
	case 6, 7, 8:
		w.note("list", n, dropped(bound.NewList[int64](c, "{w}list").Push(ctx, bound.Back, n)))
	case 9, 10:
		w.note("scores", n, dropped(bound.NewSortedSet[int64](c, "{w}scores").IncrBy(ctx, n, 1)))
	case 11, 12:
		w.note("set", n, dropped(bound.NewSet[int64](c, "{w}set").Add(ctx, n)))
	case 13, 14:
		w.note("geo", n, geo.New[int64](c, "{w}geo").Add(ctx, n, geo.Point{}))
	case 15:
		w.note("hll", n, bound.NewHLL[int64](c, "{w}hll").Add(ctx, n))
	case 16:
		offsets := w.numbers(200)
		w.note("bits", offsets[199], bound.NewBitSet(c, "{w}bits").SetMany(ctx, offsets, true))
	case 17, 18, 19, 20, 21:
		items := w.numbers([]int64{600, 20, 20, 1, 1}[kind-17])
		_, err := w.filter(c).AddMany(ctx, items)
		w.note("filter", items[0], err)
		if found, lookup := w.filter(c).ContainsMany(ctx, items); err == nil && lookup == nil && slices.Contains(found, false) && !w.lossy {
			w.violate("a lookup missed an item near %d", n)
		}
	case 22:
		fields, err := scan.Collect(scan.Hash(ctx, c, "{w}h", scan.Options{Count: 200}))
		if w.operations.Add(1); err == nil && len(fields) != scannedFields {
			w.violate("a scan yielded %d fields", len(fields))
		}
	case 23, 24, 25, 26:
		patience, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
		defer cancel()
		if lease, err := locks.Lock(patience, "{w}lock"); err == nil {
			w.leases.hold(lease, time.Millisecond)
			_ = lease.Unlock(ctx)
		}
		w.operations.Add(1)
	default:
		w.note("counts", n, dropped(increment(n).Run(ctx)))
	}
}

// audit stops the work, and compares the accounts with what the server holds. It reads
// through the client that met the faults.
func (w *workload) audit() {
	w.stop()
	w.workers.Wait()
	applied := map[string]map[int64]int{"counts": {}, "list": {}, "scores": {}, "set": {}, "geo": {}, "bits": {}, "filter": {}}
	for field, times := range must(bound.NewHash[int](w.c, "{w}counts").GetAll(ctx)) {
		applied["counts"][must(strconv.ParseInt(field, 10, 64))] = times
	}
	for _, m := range must(bound.NewSortedSet[int64](w.c, "{w}scores").Range(ctx, 0, -1)) {
		applied["scores"][m.Member] = int(m.Score)
	}
	var added []int64
	for n, err := range w.outcomes["filter"] {
		if err == nil {
			added = append(added, n)
		}
	}
	for i, found := range must(w.filter(w.c).ContainsMany(ctx, added)) {
		if found {
			applied["filter"][added[i]]++
		}
	}
	for key, numbers := range map[string][]int64{
		"list": must(bound.NewList[int64](w.c, "{w}list").Range(ctx, 0, -1)),
		"set":  must(bound.NewSet[int64](w.c, "{w}set").Members(ctx)),
		"geo":  must(members(geo.New[int64](w.c, "{w}geo").Within(ctx, geo.Point{}, 10))),
		"bits": must(scan.Collect(bound.NewBitSet(w.c, "{w}bits").Ones(ctx))),
	} {
		for _, n := range numbers {
			applied[key][n]++
		}
	}

	for key, times := range applied {
		for n, err := range w.outcomes[key] {
			// A bulk call is atomic only for each chunk, so a failed one may have written.
			certain := err != nil && !errors.Is(err, client.ErrUnknownOutcome) && key != "bits"
			if times[n] > 1 || times[n] == 0 && err == nil && !w.lossy || times[n] == 1 && certain {
				w.violate("write %d to %s gave %v, and was applied %d times", n, key, err, times[n])
			}
		}
	}
	if !w.lossy && !w.leases.legal() {
		w.violate("two leases overlapped, or a fence did not rise")
	}
	for _, name := range must(scan.Collect(scan.Keys(ctx, w.c, scan.Options{Match: "{w}*:*"}))) {
		if ttl, _ := bound.NewValue[int](w.c, name).TTL(ctx); ttl == client.NoExpiry {
			w.violate("the helper key %s does not expire", name)
		}
	}
}
