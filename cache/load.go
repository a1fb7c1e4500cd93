package cache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
)

// loadName names what a load does, for whichever calls share it.
const loadName = "Cache.load"

// load is one call of the loader. Callers read its results once done is closed.
type load struct {
	token string // of its claims, if it has any
	began uint64 // by the clock of the loads, if it has none
	done  chan struct{}

	rows map[string]row // for each key that it has loaded
	err  error
}

// row is what the loader has given for one id.
type row struct {
	exists bool
	data   string
	err    error // why it cannot be encoded
}

// startClaimed starts the load of the wants that own has won. For the doubtful ones the
// reply to the claim was lost, so they are released.
func (l *lookup[K, V]) startClaimed(ctx context.Context, own *load, won, doubtful []want[K]) {
	ctx = context.WithoutCancel(ctx)
	c := l.Cache
	if len(doubtful) > 0 {
		go c.settleAside(ctx, own.token, keysOf(doubtful), releasing)
	}
	if len(won) == 0 {
		c.loads.close(own)
		close(own.done)
		return
	}
	go c.loadClaimed(ctx, own, won)
}

// loadClaimed loads wants while it keeps their claims, and stores what it can.
func (c *Cache[K, V]) loadClaimed(ctx context.Context, own *load, wants []want[K]) {
	keys := keysOf(wants)
	loaded := make(chan struct{})
	go c.renew(ctx, own.token, keys, loaded)
	own.rows, own.err = c.callLoader(ctx, wants)
	close(loaded)

	// The callers wait for the store, so that their next Get is a hit, but not for a dead server.
	finish := sync.OnceFunc(func() { close(own.done) })
	defer time.AfterFunc(patience, finish).Stop()
	defer finish()
	defer c.loads.close(own)
	settled := c.settleAside(ctx, own.token, keys, func(i int) action {
		row := own.rows[keys[i]]
		switch {
		case own.err != nil || row.err != nil:
			return releasing(i)
		case !row.exists:
			return action{"mark", spread(c.options.MissingTTL), noRow}
		}
		return action{"store", spread(c.options.TTL), row.data}
	})
	if !settled { // a server that refuses the row, as when it is full, still lets the claim go
		_ = engine.Recovering(func() error { return c.settle(ctx, own.token, keys, releasing) })
	}
}

// spread returns between 90% and all of ttl, and at least 1 ms.
func spread(ttl time.Duration) time.Duration { return max(ttl-rand.N(ttl/10+1), time.Millisecond) }

// renew keeps the claims on keys until stop is closed.
func (c *Cache[K, V]) renew(ctx context.Context, token string, keys []string, stop <-chan struct{}) {
	for {
		select {
		case <-stop:
			return
		case <-time.After(renewEvery):
			c.settleAside(ctx, token, keys, func(int) action { return action{"mark", claimTTL, token} })
		}
	}
}

// settleAside is settle on a goroutine of the library, where a failure can only be reported.
func (c *Cache[K, V]) settleAside(ctx context.Context, token string, keys []string, act func(i int) action) (settled bool) {
	err := engine.Recovering(func() error { return c.settle(ctx, token, keys, act) })
	if err != nil {
		c.scriptHealth.doubt(keys[0], err)
		c.redisFailed(ctx, keys[0], err)
	}
	return err == nil
}

// loadUnclaimed plans for the wants that Redis cannot serve, and starts the load of those that
// nobody in this process is loading. Nothing is stored.
func (l *lookup[K, V]) loadUnclaimed(ctx context.Context, p *plan[K]) {
	if len(p.unclaimed) == 0 {
		return
	}
	own, loading := l.loads.openUnclaimed(keysOf(p.unclaimed), l.began)
	var wants []want[K]
	var linger time.Duration
	for i, w := range p.unclaimed {
		if loading[i].began <= l.began {
			// It may have read the row before an Invalidate in another process.
			p.older = loading[i]
			p.again = append(p.again, w)
			continue
		}
		p.shares = append(p.shares, share[K]{w, loading[i]})
		if loading[i] == own {
			wants = append(wants, w)
		}
		if w.unanswered {
			linger = stragglers
		}
	}
	if len(wants) == 0 {
		return
	}
	c := l.Cache
	go func() {
		own.rows, own.err = c.callLoader(context.WithoutCancel(ctx), wants)
		close(own.done)
		time.AfterFunc(linger, func() { c.loads.closeUnclaimed(own, keysOf(wants)) })
	}()
}

// stragglers is how long a load is kept for the callers that began before it, and are still
// waiting for a dead server.
const stragglers = 5 * time.Second

var (
	errLoaderExited = errors.New("its goroutine exited")
	// errLoaderMissed stands for an error that would tell every caller of a load that its id has no row.
	errLoaderMissed = errors.New("its error is ErrNotFound; for an id that has no row, it must leave the id out and return no error")
)

// callLoader returns the rows of wants. It does not wait for a loader that ignores its context.
func (c *Cache[K, V]) callLoader(ctx context.Context, wants []want[K]) (rows map[string]row, err error) {
	c.counters.loads.Add(1)
	began := time.Now()
	limited, cancel := context.WithTimeout(ctx, c.options.LoadTimeout)
	defer cancel()
	defer c.client.Conn().AfterClose(cancel)()

	var loaded map[string]row
	ended := make(chan error, 1)
	go func() {
		err := errLoaderExited
		defer func() { ended <- err }()
		err = engine.Recovering(func() (err error) {
			loaded, err = c.encodedRows(limited, wants)
			return err
		})
	}()
	select {
	case err = <-ended:
		rows = loaded
	case <-limited.Done():
		err = limited.Err()
	}
	if errors.Is(err, client.ErrNotFound) {
		err = errLoaderMissed
	}
	if err != nil {
		err = fmt.Errorf("the loader failed: %w", cmp.Or(c.client.Conn().Usable(ctx), err))
		c.counters.loadFailures.Add(1)
		c.notify(ctx, client.Event{Kind: LoadFailed, Key: wants[0].key, Duration: time.Since(began), Err: err})
	}
	return rows, err
}

func (c *Cache[K, V]) encodedRows(ctx context.Context, wants []want[K]) (map[string]row, error) {
	ids := make([]K, len(wants))
	for i, w := range wants {
		ids[i] = w.id
	}
	values, err := c.loader(ctx, ids)
	if err != nil {
		return nil, err
	}
	rows := make(map[string]row, len(wants))
	for _, w := range wants {
		value, exists := values[w.id]
		r := row{exists: exists}
		if exists {
			r.data, r.err = c.values.Coder().Encode(value)
		}
		rows[w.key] = r
	}
	return rows, nil
}
