package cache

import (
	"context"
	"errors"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/family"
)

// lookup is one call of Get or GetMany.
type lookup[K comparable, V any] struct {
	*Cache[K, V]
	name      string
	began     uint64 // by the clock of the loads
	found     map[K]V
	uncounted []want[K] // those that are not known to be hits or misses yet
	reported  bool      // it has told of a failure of Redis
	doubted   bool      // it has asked for a probe
}

// want is an id that a lookup has not found yet.
type want[K comparable] struct {
	id  K
	key string

	garbled    *string // the stored bytes, if they do not decode
	unclaimed  bool    // it must be loaded without Redis
	unanswered bool    // that is because Redis gave no answer to its read
}

// mayRead reports whether to try a plain read of w's key.
func (l *lookup[K, V]) mayRead(ctx context.Context, w *want[K]) bool {
	if err := l.readHealth.outage(ctx, w.key); err != nil {
		l.bypass(ctx, w, err)
		return false
	}
	return !l.recent.has(w.key)
}

// read looks for ids with plain reads, and returns those that it has not found.
func (l *lookup[K, V]) read(ctx context.Context, ids []K) (missed []want[K], _ error) {
	asked := make([]K, 0, len(ids))
	keys := make([]string, 0, len(ids))
	for _, id := range ids {
		key, err := l.key(id)
		if err != nil {
			return nil, err
		}
		w := want[K]{id: id, key: key}
		if !l.mayRead(ctx, &w) {
			missed = append(missed, w)
			continue
		}
		asked = append(asked, id)
		keys = append(keys, key)
	}
	if len(keys) == 0 {
		return missed, nil
	}
	defer l.readHealth.sample(keys...)()
	family.Read(ctx, l.client, l.name, keys, func(i int, data string, err error) {
		w := want[K]{id: asked[i], key: keys[i]}
		value, hit := l.examine(ctx, &w, data, err)
		if hit {
			l.found[w.id] = value
		} else {
			missed = append(missed, w)
		}
	})
	l.counters.hits.Add(int64(len(ids) - len(missed)))
	return missed, nil
}

// examine takes the outcome of a read of w's key. Unless that is a hit, it notes in w what to
// do next.
func (l *lookup[K, V]) examine(ctx context.Context, w *want[K], data string, err error) (value V, hit bool) {
	if err != nil {
		if !errors.Is(err, client.ErrNotFound) {
			w.unanswered = engine.Transient(err)
			l.failed(ctx, l.readHealth, w, err)
		}
		return value, false
	}
	value, err = l.values.Decode(ctx, l.name, w.key, data)
	if err != nil {
		w.garbled = new(data)
		l.counters.undecodable.Add(1)
		l.notify(ctx, client.Event{Kind: Undecodable, Key: w.key, Err: err})
	}
	return value, err == nil
}

// failed takes the failure of a command on w's key, of the kind that h looks after.
func (l *lookup[K, V]) failed(ctx context.Context, h *health, w *want[K], err error) {
	if !l.doubted {
		l.doubted = h.doubt(w.key, err)
	}
	l.bypass(ctx, w, err)
}

// bypass leaves w to the loader alone.
func (l *lookup[K, V]) bypass(ctx context.Context, w *want[K], err error) {
	w.unclaimed = true
	if !l.reported && l.client.Conn().Usable(ctx) == nil {
		l.reported = true
		l.redisFailed(ctx, w.key, err)
	}
}

// fetchOne is fetch for a Get.
func (l lookup[K, V]) fetchOne(ctx context.Context, w want[K]) (V, error) {
	l.found = make(map[K]V, 1)
	err := l.fetch(ctx, []want[K]{w})
	value, found := l.found[w.id]
	if err == nil && !found {
		err = client.ErrNotFound
	}
	return value, err
}

// fetch finds the rows that plain reads did not.
func (l *lookup[K, V]) fetch(ctx context.Context, wants []want[K]) error {
	l.uncounted = wants
	defer l.count()
	wants = l.sift(ctx, distinct(wants))
	for len(wants) > 0 {
		err := l.client.Conn().Usable(ctx)
		if err != nil {
			return err
		}
		wants, err = l.round(ctx, wants)
		if err != nil {
			return err
		}
	}
	return nil
}

// count adds the wants of a fetch to the Stats, once Redis has answered their first claim. A row
// that comes with that answer is a hit: the plain read was left out, or lagged behind the master.
func (l *lookup[K, V]) count() {
	var hits int64
	for _, w := range l.uncounted {
		if _, found := l.found[w.id]; found {
			hits++
		}
	}
	l.counters.hits.Add(hits)
	l.counters.misses.Add(int64(len(l.uncounted)) - hits)
	l.uncounted = nil
}

func distinct[K comparable](wants []want[K]) (firsts []want[K]) {
	seen := make(map[K]bool, len(wants))
	for _, w := range wants {
		if !seen[w.id] {
			firsts = append(firsts, w)
		}
		seen[w.id] = true
	}
	return firsts
}

// share is a want, and the load in this process that gives its row.
type share[K comparable] struct {
	want[K]
	load *load
}

// plan is what is to become of the wants in one round.
type plan[K comparable] struct {
	shares    []share[K]
	unclaimed []want[K]
	again     []want[K] // they need another round

	// The next round waits for one of the loads that keep those from this one, if any.
	rival   string // a claim of another process
	rivalAt int    // the index in again of a key that has it
	older   *load  // a load without a claim, which began too early to be shared
}

// round claims what it can and starts its loads, and only then waits for those of others, so
// that no two calls wait for each other. It returns what is still wanted.
func (l *lookup[K, V]) round(ctx context.Context, wants []want[K]) ([]want[K], error) {
	var p plan[K]
	l.claim(ctx, wants, &p)
	l.count()
	if err := l.client.Conn().Usable(ctx); err != nil {
		return nil, err
	}
	l.loadUnclaimed(ctx, &p)

	for _, s := range p.shares {
		if err := await(ctx, s.load.done); err != nil {
			return nil, err
		}
		if err := l.take(ctx, s, &p); err != nil {
			return nil, err
		}
	}
	switch {
	case p.rival != "":
		return p.again, l.awaitRival(ctx, &p.again[p.rivalAt], p.rival)
	case p.older != nil:
		return p.again, await(ctx, p.older.done)
	}
	return p.again, nil
}

// take decodes a row that was loaded, so that it is the caller's own and the same as a hit.
func (l *lookup[K, V]) take(ctx context.Context, s share[K], p *plan[K]) (err error) {
	if s.load.err != nil {
		return s.load.err
	}
	row, loaded := s.load.rows[s.key]
	if !loaded { // the load never learnt that its claim on this key was made
		s.unclaimed = true
		p.again = append(p.again, s.want)
		return nil
	}
	if !row.exists || row.err != nil {
		return row.err
	}
	l.found[s.id], err = l.values.Decode(ctx, l.name, s.key, row.data)
	return err
}

func await[T any](ctx context.Context, done <-chan T) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
