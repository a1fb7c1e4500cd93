package cache

import (
	"context"
	"slices"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/handle"
)

// WithFilter returns a copy that asks ids after each miss, and gives ErrNotFound for an id that
// is certainly not in it, with no load and no key. Add the id of each new row to the filter
// before calling Invalidate. While the filter is missing, loading or failing, the loader is
// asked, and [FilterFailed] says so. The copy shares c's loads and Stats. With nil, it has no
// filter.
func (c Cache[K, V]) WithFilter(ids *bloom.Filter[K]) *Cache[K, V] {
	c.filter = ids
	c.filterHealth = c.scriptHealth
	if ids != nil && !handle.Client(&ids.Handle).Conn().Same(c.client.Conn()) {
		_, c.filterHealth = newHealth(handle.Client(&ids.Handle))
	}
	return &c
}

// sift returns the wants that may have a row.
func (l *lookup[K, V]) sift(ctx context.Context, wants []want[K]) []want[K] {
	if l.filter == nil || len(wants) == 0 {
		return wants
	}
	if slices.ContainsFunc(wants, func(w want[K]) bool { return w.unanswered }) {
		return wants // the filter's server is likely the same, and the caller has waited enough
	}
	possible, err := l.askFilter(ctx, wants)
	if err != nil {
		if l.client.Conn().Usable(ctx) == nil {
			l.counters.filterFailures.Add(1)
			l.notify(ctx, client.Event{Kind: FilterFailed, Key: l.filter.Key(), Err: err})
		}
		return wants
	}
	l.counters.filtered.Add(int64(len(wants) - len(possible)))
	return possible
}

func (l *lookup[K, V]) askFilter(ctx context.Context, wants []want[K]) (possible []want[K], err error) {
	key := l.filter.Key()
	err = l.filterHealth.outage(ctx, key)
	if err != nil {
		return nil, err
	}
	defer l.filterHealth.watch(key)()
	lookups := handle.Map(slices.Values(wants), func(w want[K]) client.Op[bool] { return l.filter.ContainsOp(w.id) })
	next := 0
	err = handle.RunAll(ctx, &l.filter.Handle, maxLoad, lookups, func(maybe bool) {
		if maybe {
			possible = append(possible, wants[next])
		}
		next++
	})
	if err != nil {
		l.filterHealth.doubt(key, err)
	}
	return possible, err
}
