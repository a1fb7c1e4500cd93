package engine

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// Budget bounds the connections that one kind of work takes from the pool of each node,
// so that other calls always find one. It counts across all Clients on a go-redis client.
type Budget struct {
	// Share returns how many connections of a pool the work may have.
	Share func(poolSize int) int

	mu    sync.Mutex
	nodes map[any]*turns // only those in use
}

type turns struct {
	*semaphore.Weighted
	users int // who has a turn, or waits for one
}

// blocking is the budget of all that waits on the server: pops, stream reads and WAIT.
var blocking = &Budget{Share: func(poolSize int) int { return poolSize / 2 }}

// poolOf returns what tells the pool of key's node from others, and its size.
func (c *Conn) poolOf(ctx context.Context, key string) (id any, size int) {
	const smallestDefault = 10
	node, _ := c.Node(ctx, key)
	if node == nil {
		return c, smallestDefault
	}
	return node, node.Options().PoolSize
}

// Take waits for a turn on the node of key, first come first served. Call release after
// the round trip.
func (b *Budget) Take(ctx context.Context, c *Conn, key string) (release func(), err error) {
	return b.take(ctx, c, key, func(t *turns) error { return t.Acquire(ctx, 1) })
}

// tryTake returns nil if no turn is free.
func (b *Budget) tryTake(ctx context.Context, c *Conn, key string) (release func()) {
	release, _ = b.take(ctx, c, key, func(t *turns) error {
		if t.TryAcquire(1) {
			return nil
		}
		return context.DeadlineExceeded
	})
	return release
}

func (b *Budget) take(ctx context.Context, c *Conn, key string, acquire func(*turns) error) (release func(), err error) {
	node, poolSize := c.poolOf(ctx, key)
	t := b.enter(node, poolSize)
	if err := acquire(t); err != nil {
		b.leave(node, t)
		return nil, err
	}
	return func() {
		t.Release(1)
		b.leave(node, t)
	}, nil
}

func (b *Budget) enter(node any, poolSize int) *turns {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.nodes == nil {
		b.nodes = make(map[any]*turns)
	}
	if b.nodes[node] == nil {
		b.nodes[node] = &turns{Weighted: semaphore.NewWeighted(int64(max(b.Share(poolSize), 1)))}
	}
	b.nodes[node].users++
	return b.nodes[node]
}

func (b *Budget) leave(node any, t *turns) {
	b.mu.Lock()
	defer b.mu.Unlock()
	t.users--
	if t.users == 0 {
		delete(b.nodes, node)
	}
}

const (
	// blockFor is how long one command blocks. The server rounds it up by as much again.
	blockFor = 100 * time.Millisecond
	// pollEvery is how often a caller asks while it has no turn to block.
	pollEvery = 200 * time.Millisecond
)

// Poll calls ask until that finds something or fails, or ctx ends. ask sends one command on
// key, which may block for as long as it is told. That is 0, for not at all, while the
// node's budget is used up: such a caller holds no connection between its tries.
func (c *Conn) Poll(ctx context.Context, key string, ask func(block time.Duration) (found bool, err error)) error {
	var release func()
	for {
		if err := c.Usable(ctx); err != nil {
			if release != nil {
				release()
			}
			return err
		}
		_, poolSize := c.poolOf(ctx, key)
		mayBlock := blocking.Share(poolSize) > 0
		if release == nil && mayBlock {
			release = blocking.tryTake(ctx, c, key)
		}
		blocked := release != nil
		if found, err := askOnce(ask, release); found || err != nil {
			return err
		}
		release = nil
		if !blocked {
			release = c.awaitTurn(ctx, key, mayBlock)
		}
	}
}

func askOnce(ask func(block time.Duration) (bool, error), release func()) (bool, error) {
	if release == nil {
		return ask(0)
	}
	defer release()
	return ask(blockFor)
}

// awaitTurn returns nil if it is time to poll again.
func (c *Conn) awaitTurn(ctx context.Context, key string, mayBlock bool) (release func()) {
	ctx, cancel := context.WithTimeout(ctx, pollEvery)
	defer cancel()
	if !mayBlock {
		<-ctx.Done()
		return nil
	}
	release, _ = blocking.Take(ctx, c, key)
	return release
}
