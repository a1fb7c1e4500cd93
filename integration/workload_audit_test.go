package integration

import (
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/geo"
	"github.com/rediskit/rediskit/scan"
)

// accounts names the kinds of write that an audit finds again on the server.
var accounts = []string{"counts", "hurried", "expiring", "list", "scores", "set", "geo", "bits", "filter"}

// era numbers the stretches of a run. In an odd one, the server may lose what it acknowledges.
type era int64

// writeOutcome is what the caller of a write was told, and when.
type writeOutcome struct {
	err          error
	began, ended era
}

// ledger is what a workload was told, and what it has found wrong.
type ledger struct {
	operations, unknown atomic.Int64
	current, firstSafe  atomic.Int64 // eras

	mu         sync.Mutex
	writes     map[string]map[int64]writeOutcome // by account, then by number
	queues     []*jobQueue
	succeeded  map[string]bool // the kinds of work that went through at least once
	violations []string
}

func (l *ledger) now() era { return era(l.current.Load()) }

// atRisk runs a fault that may undo the writes made while it runs.
func (l *ledger) atRisk(fault func()) {
	l.current.Add(1)
	defer l.current.Add(1)
	fault()
}

// distrustThePast says that the next fault may also undo the writes made before it.
func (l *ledger) distrustThePast() { l.firstSafe.Store(l.current.Load() + 1) }

// safe reports whether no fault can have undone what was done between two moments.
func (l *ledger) safe(began, ended era) bool {
	return began == ended && began%2 == 0 && began >= era(l.firstSafe.Load())
}

func (l *ledger) count(err error) {
	l.operations.Add(1)
	if errors.Is(err, client.ErrUnknownOutcome) {
		l.unknown.Add(1)
	}
}

func (l *ledger) succeed(kind string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.succeeded[kind] = true
}

func (l *ledger) record(account string, n int64, began era, err error) {
	l.count(err)
	if err == nil {
		l.succeed(account)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.writes[account] == nil {
		l.writes[account] = map[int64]writeOutcome{}
	}
	l.writes[account][n] = writeOutcome{err, began, l.now()}
}

func (l *ledger) violate(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.violations = append(l.violations, fmt.Sprintf(format, args...))
}

// notApplied reports whether err promises that a write did not happen.
func notApplied(err error) bool { return err != nil && !errors.Is(err, client.ErrUnknownOutcome) }

// audit compares the ledger of a stopped workload with what the server holds. It reads
// through the client that met the faults.
func (w *workload) audit() {
	applied := w.applied()
	for _, account := range accounts {
		for n, write := range w.writes[account] {
			times := applied[account][n]
			lost := times == 0 && write.err == nil && w.safe(write.began, write.ended)
			// A bulk call is atomic only for each chunk, so a failed one may have written.
			stray := times == 1 && notApplied(write.err) && account != "bits"
			if times > 1 || lost || stray {
				w.violate("write %d to %s gave %v, and was applied %d times", n, account, write.err, times)
			}
		}
	}
	for _, q := range w.queues {
		w.auditQueue(q)
	}
	w.auditLeases()
	// The names with a colon are those of helper keys, queues and expiring counters.
	for _, name := range must(scan.Collect(scan.Keys(ctx, w.c, scan.Options{Match: "{w}*:*"}))) {
		ttl, err := bound.NewValue[int](w.c, name).TTL(ctx)
		if ttl == client.NoExpiry || err != nil && !errors.Is(err, client.ErrNotFound) {
			w.violate("the key %s does not expire (error: %v)", name, err)
		}
	}
}

func (w *workload) auditLeases() {
	if w.safe(0, w.now()) && !w.leases.legal() {
		w.violate("two leases overlapped, or a fence did not rise")
	}
	given := map[leaseEvent]bool{}
	for _, op := range w.leases.ops {
		event := op.Input.(leaseEvent)
		if given[event] {
			w.violate("the fence %d was given twice", event.fence)
		}
		given[event] = true
	}
}

// applied returns how often the server has applied each write, by account and number.
func (w *workload) applied() map[string]map[int64]int {
	applied := map[string]map[int64]int{}
	for _, account := range accounts {
		applied[account] = map[int64]int{}
	}
	for _, account := range []string{"counts", "hurried"} {
		for field, times := range must(bound.NewHash[int](w.c, "{w}"+account).GetAll(ctx)) {
			applied[account][must(strconv.ParseInt(field, 10, 64))] = times
		}
	}
	for n := range w.writes["expiring"] {
		times, err := expiringCounter(w.c, n).Get(ctx)
		if !errors.Is(err, client.ErrNotFound) {
			applied["expiring"][n] = must(times, err)
		}
	}
	for _, m := range must(bound.NewSortedSet[int64](w.c, "{w}scores").Range(ctx, 0, -1)) {
		applied["scores"][m.Member] = int(m.Score)
	}
	var added []int64
	for n, write := range w.writes["filter"] {
		if write.err == nil {
			added = append(added, n)
		}
	}
	for i, found := range must(w.filter(w.c).ContainsMany(ctx, added)) {
		if found {
			applied["filter"][added[i]]++
		}
	}
	for account, numbers := range map[string][]int64{
		"list": must(bound.NewList[int64](w.c, "{w}list").Range(ctx, 0, -1)),
		"set":  must(bound.NewSet[int64](w.c, "{w}set").Members(ctx)),
		"geo":  must(members(geo.New[int64](w.c, "{w}geo").Within(ctx, geo.Point{}, 10))),
		"bits": must(scan.Collect(bound.NewBitSet(w.c, "{w}bits").Ones(ctx))),
	} {
		for _, n := range numbers {
			applied[account][n]++
		}
	}
	return applied
}
